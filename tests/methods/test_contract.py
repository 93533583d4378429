"""What holds for every method in the table."""

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.segmentation import find_boundaries
from synthetic import assert_numbered, blobs, painted, patches, same_partition

import napari_gestalt as gestalt
from napari_gestalt.core.options import help_of, options_of
from napari_gestalt.workflow.steps import STEPS, image_steps

GREY = painted(patches((60, 80)))


@pytest.fixture(params=image_steps(), scope="module")
def method(request):
    return STEPS[request.param].function


def ball(shape, seed):
    """Label 2 is a ball at a random place, on label 1."""
    radius = min(shape) / 3
    centre = np.random.default_rng(seed).uniform(radius + 1, np.subtract(shape, radius + 2))
    return 1 + (radius > np.linalg.norm(np.indices(shape).T - centre, axis=-1).T)


def assert_follows(labels, truth):
    """Next to the true border, where no grid or guess is right, the labels keep to one side."""
    near = ndimage.binary_dilation(find_boundaries(truth))
    assert len(np.unique(labels)) < labels.size / 20  # A label for each pixel would fit anything.
    assert gestalt.metrics.asa(labels[near][None] + 1, truth[near][None]) > 0.8


@pytest.mark.parametrize("shape", [(60, 80), (24, 30, 40)])
@pytest.mark.parametrize("channels", [None, 3])
def test_labels_follow_the_image(method, shape, channels):
    axes = "ZYX"[-len(shape) :] + "C" * bool(channels)
    for seed in range(2):
        truth = ball(shape, seed)
        assert_follows(method(painted(truth, channels), axes=axes), truth)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    lengths=st.fixed_dictionaries(
        {"Y": st.integers(1, 24), "X": st.integers(1, 24)},
        optional={"T": st.integers(1, 2), "Z": st.integers(1, 5), "C": st.integers(1, 4)},
    ),
    share=st.sampled_from([0, 0.3, 0.97, 1]),
    seed=st.integers(0, 99),
)
def test_labels_fit_the_image_and_its_mask(method, lengths, share, seed):
    random = np.random.default_rng(seed)
    axes = "".join(random.permutation(list(lengths)))
    image = blobs([lengths[axis] for axis in axes], seed)
    mask = random.random([lengths[axis] for axis in axes if axis != "C"]) < share
    before = image.copy()
    labels = method(image, axes=axes, mask=mask)
    assert labels.shape == mask.shape
    assert not labels[~mask].any()
    assert np.array_equal(image, before)
    for frame in (
        np.moveaxis(labels, axes.replace("C", "").index("T"), 0) if "T" in axes else [labels]
    ):
        assert_numbered(frame)


def test_gain_offset_and_container_change_nothing(method):
    expected = method(GREY)
    assert not same_partition(method(GREY[::-1]), expected)
    frozen = GREY.astype(">u2") * 16 + 33_000
    frozen.flags.writeable = False
    for image in (frozen, GREY * 1e-9 - 1, da.from_array(GREY, 25), GREY.tolist()):
        assert np.array_equal(method(image), expected)
    assert np.array_equal(method(GREY.T, axes="XY").T, expected)


def test_nan_is_outside_the_mask_and_what_is_outside_does_not_matter(method):
    image = GREY.astype(float)
    image[10:20, 30:50], image[40, 40] = np.nan, np.inf
    assert np.array_equal(method(image), method(GREY, mask=np.isfinite(image)))
    image[40, 40] = np.nan
    assert np.array_equal(method(image), method(GREY, mask=image))


def test_progress_rises_and_its_callback_can_stop_the_work(method):
    shares = []
    report = gestalt.Report(lambda _, share: shares.append(share))
    labels = method(np.stack([GREY, GREY]), axes="TYX", report=report)
    assert shares == sorted(shares)
    assert 0.5 <= shares[-1] < 1
    assert [each.count for each in report.frames] == [labels.max()] * 2
    with pytest.raises(ZeroDivisionError):
        method(GREY, report=gestalt.Report(lambda *_: 1 / 0))


def test_frames_side_by_side_come_back_in_order(method):
    truths = [ball((60, 80), seed) for seed in range(6)]
    movie = np.stack([painted(truth) for truth in truths])
    mask = np.ones(movie.shape, bool)
    mask[2] = False
    labels = method(movie, axes="TYX", mask=mask)
    for time in (0, 1, 3, 4, 5):
        assert_follows(labels[time], truths[time])
    assert np.array_equal(method(movie, axes="TYX", mask=mask), labels)
    assert not labels[2].any()
    with pytest.raises(ZeroDivisionError):
        method(movie, axes="TYX", report=gestalt.Report(lambda _, share: 1 / int(share < 0.3)))


def test_every_option_has_help(method):
    assert all(help_of(method)[name] for name in options_of(method))


@pytest.mark.parametrize(
    ("image", "inputs", "message"),
    [
        (np.zeros(9), {}, "at least 2 dimensions"),
        (np.zeros((3, 9, 9)), {}, "give its axes"),
        (np.zeros((0, 9)), {}, "empty"),
        (np.zeros((9, 9), complex), {}, "real numbers"),
        (GREY, {"axes": "ZYX"}, "names 3 dimensions"),
        (GREY, {"axes": "YQ"}, "axes takes"),
        (GREY, {"spacing": (1, 0)}, "spacing needs"),
        (GREY, {"spacing": (1, 1, 1)}, "spacing needs"),
        (GREY, {"mask": np.ones((3, 3))}, "mask array has shape"),
        (np.broadcast_to(0, (50_000, 50_000)), {}, "over the limit"),
    ],
)
def test_bad_input_is_named(method, image, inputs, message):
    with pytest.raises(ValueError, match=message):
        method(image, **inputs)
