import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from synthetic import same_partition, spots

from napari_gestalt import Calibration, Report, calibrate, dbscan, hierarchy
from napari_gestalt.core.axes import Layout
from napari_gestalt.pipeline.remarks import NO_KIND
from napari_gestalt.pipeline.shared_calibration import Vote, consensus, poll
from napari_gestalt.pipeline.tree_levels import Levels
from napari_gestalt.workflow.steps import STEPS

EMPTY = spots(levels=[0])
FADING = spots(levels=[1000, 1000, 1000, 200, 60, 30, 15])


def vote(size, weight=1, kind="bright_objects"):
    return Vote(Calibration(kind, (0,), size, size), weight)


def test_the_vote_is_on_the_kind_and_takes_the_weighted_median_size():
    votes = [vote(5), vote(6), vote(20, 9), vote(40, 2), vote(7, 10, "dark_objects")]
    assert consensus(votes).calibration == vote(20).calibration
    assert consensus([]) is None


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.none()
        | st.builds(
            vote, st.integers(3, 9), st.integers(1, 3), st.sampled_from(["regions", "dark_objects"])
        ),
        max_size=40,
    ),
    st.integers(2, 7),
)
def test_a_poll_is_the_same_in_reverse_and_finds_any_voter(votes, wanted):
    def result(order):
        return poll(len(order), wanted, lambda indices: [order[i] for i in indices])

    assert result(votes) == result(votes[::-1])
    assert (result(votes) is None) == (not any(votes))


def test_frames_share_a_calibration_whatever_their_order():
    movie = np.stack([EMPTY, spots(9, 1), spots(8, 2), spots(8, 3), spots(10, 4)])
    labels = dbscan(movie, axes="TYX", report=(report := Report()))
    assert np.array_equal(labels, dbscan(movie[::-1], axes="TYX")[::-1])
    assert len({frame.size for frame in report.frames[1:]}) == 1
    assert [frame.count for frame in report.frames[2:4]] == [25, 25]
    assert not report.remarks


def test_a_frame_that_does_not_fit_is_named():
    movie = np.stack([spots(20), *(spots(5, seed) for seed in range(4))])
    dbscan(movie, axes="TYX", report=(report := Report()))
    assert [frame.count for frame in report.frames] == [4, 64, 64, 64, 64]
    (remark,) = report.remarks
    assert "frame 0." in remark


def test_images_share_a_calibration_and_keep_their_intensity_scales():
    images = [spots(8), spots(9) // 4, spots(8, 1) * 20]
    shared = calibrate(images)
    assert Calibration.from_plain(json.loads(json.dumps(shared.plain()))) == shared
    for image in images:
        dbscan(image, calibration=shared, report=(report := Report()))
        assert report.calibration == shared
    assert report.frames[0].count == 25
    with pytest.raises(ValueError, match="list"):
        calibrate(images[0])


def test_a_calibration_written_by_hand_is_used():
    dbscan(spots(), calibration=Calibration("dark_objects", size=30), report=(report := Report()))
    assert report.frames[0].look_for == "dark_objects"


def test_the_report_says_when_no_kind_fits():
    shaded = ndimage.sobel(ndimage.gaussian_filter(1.0 * (spots() > spots().mean()), 1.5))
    noise = np.random.default_rng(0).normal(0, 0.05, shaded.shape)
    dbscan(shaded + noise, report=(report := Report()))  # As in DIC.
    assert report.frames[0].is_known is False
    assert report.remarks[0].startswith(NO_KIND)


def test_sensitivity_brings_in_objects_and_leaves_the_others():
    low, usual, high = (dbscan(FADING, sensitivity=it) for it in (-8, 0, 8))
    assert low.max() <= usual.max() <= high.max()
    assert low.max() < high.max()
    assert same_partition(usual, high * (usual > 0))
    assert np.array_equal(hierarchy(FADING, sensitivity=8).cut(), high)


@pytest.mark.parametrize("options", [{}, {"sensitivity": -3.0}, {"eps": 50.0}, {"count": 5}])
def test_levels_at_another_sensitivity_are_those_of_a_run(options):
    image = np.maximum(FADING, np.roll(FADING, 13, axis=1))
    labels = dbscan(image, **options, report=(report := Report(keep_details=True)))
    dial = STEPS["dbscan"].level_option
    levels = Levels(dial, Layout.of(image.shape, None), labels, report.frames, options)
    assert np.array_equal(levels.sifted(options.get("sensitivity", 0)).labels(None), labels)
    for sensitivity, level in [(-6, None), (8, None), (8, 0), (4, len(levels) - 1)]:
        sifted = levels.sifted(sensitivity)
        cut = {} if level is None else {"eps": levels.value(level), "count": None}
        expected = dbscan(image, **options | cut | {"sensitivity": sensitivity})
        assert same_partition(sifted.labels(level), expected)
        assert sifted.counts(level) == [expected.max()]
