import numpy as np
import pytest
from skimage.measure import regionprops
from skimage.segmentation import slic
from synthetic import assert_connected, blobs, painted, patches

import napari_gestalt as gestalt


@pytest.mark.parametrize(
    ("shape", "channels", "axes"),
    [
        ((90, 120), None, "YX"),
        ((90, 120), 3, "YXS"),
        ((90, 120), 7, "YXC"),
        ((20, 40, 50), 2, "ZYXC"),
    ],
)
@pytest.mark.parametrize("smoothing", [0, 1.5])
def test_superpixels_follow_edges(shape, channels, axes, smoothing):
    truth = patches(shape)
    labels = gestalt.superpixels(
        painted(truth, channels), count=100, smoothing=smoothing, axes=axes
    )
    assert_connected(labels)
    assert labels.max() == pytest.approx(100, rel=0.2)
    assert gestalt.metrics.asa(labels, truth) > 0.99


def test_noisy_16_bit_data_is_cut_as_well_as_by_tuned_scikit_image():
    truth = patches((150, 150), 12)
    image = painted(truth, noise=20).astype(np.uint16) * 4 + 33_000
    peer = max(
        gestalt.metrics.asa(slic(image, 150, compactness, channel_axis=None), truth)
        for compactness in (0.1, 0.3, 1)
    )
    assert gestalt.metrics.asa(gestalt.superpixels(image, count=150), truth) >= peer


@pytest.mark.parametrize("colour", [1, (0, 1, 0)])
def test_thin_filaments_get_superpixels_of_their_own(colour):
    y, x = np.indices((200, 200))
    lines = ((y + 2 * x) % 70 < 4) | (y % 50 == 1) | (y % 50 == 2)
    image = np.multiply.outer(
        200 * lines + np.random.default_rng(0).integers(9, size=x.shape), colour
    )
    labels = gestalt.superpixels(image.astype(np.uint8))
    shares = np.bincount(labels.ravel(), lines.ravel())[1:] / np.bincount(labels.ravel())[1:]
    assert np.mean(shares[labels[lines] - 1] > 0.5) > 0.95


def test_pieces_are_round_in_physical_space_whatever_the_unit():
    image = blobs((12, 120, 120))
    labels = gestalt.superpixels(image, size=3, compactness=300, spacing=(1, 0.1, 0.1))
    extents = np.median([region.image.shape for region in regionprops(labels)], axis=0)
    assert extents * (1, 0.1, 0.1) == pytest.approx([3, 3, 3], rel=0.35)
    in_metres = gestalt.superpixels(image, size=3e-6, compactness=300, spacing=(1e-6, 1e-7, 1e-7))
    assert np.array_equal(labels, in_metres)


@pytest.mark.parametrize(
    ("shape", "spacing"), [((2, 200, 200), None), ((8, 80, 80), (40, 1, 1)), ((1, 3, 3000), None)]
)
def test_the_count_holds_in_thin_and_coarse_stacks(shape, spacing):
    labels = gestalt.superpixels(
        blobs(shape), count=200, compactness=100, axes="ZYX", spacing=spacing
    )
    assert labels.max() == pytest.approx(200, rel=0.2)


def test_the_count_is_of_superpixels_in_the_mask():
    mask = np.zeros((200, 200), bool)
    mask[30:130, 50:150] = True
    labels = gestalt.superpixels(blobs(mask.shape), count=200, mask=mask)
    assert labels.max() == pytest.approx(200, rel=0.25)


def test_more_superpixels_than_pixels_gives_one_each():
    assert gestalt.superpixels(blobs((5, 6)), count=1000).max() == 30


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 5, "size": 3}, "not both"),
        ({"size": 0.2}, "less than one pixel"),
        ({"count": 2.5}, "count must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gestalt.superpixels(np.eye(9), **options)
