import numpy as np
import pytest
from synthetic import assert_connected, assert_numbered, painted, patches

import napari_gestalt as gestalt

TRUTH = patches((150, 200))
PHOTO = painted(TRUTH, channels=3)


@pytest.mark.parametrize(
    ("shape", "channels", "axes"),
    [
        ((150, 200), None, "YX"),
        ((150, 200), 3, "YXS"),
        ((150, 200), 5, "YXC"),
        ((30, 50, 60), 2, "ZYXC"),
    ],
)
def test_defaults_find_the_regions(shape, channels, axes):
    truth = patches(shape, 4, seed=1)
    assert (
        gestalt.metrics.covering(
            gestalt.dbscan(painted(truth, channels), look_for="regions", axes=axes), truth
        )
        > 0.95
    )


@pytest.mark.parametrize("options", [{"variant": "published"}, {"variant": "plain", "eps": 4}])
def test_single_passes_keep_regions_apart_and_report_eps(options):
    report = gestalt.Report()
    labels = gestalt.dbscan(PHOTO, report=report, **options)
    assert_connected(labels)
    assert gestalt.metrics.asa(labels, TRUTH) > 0.98
    assert labels.max() < 60
    assert report.frames[0].eps > 0


def test_noise_can_stay_unmerged():
    image = PHOTO.copy()
    image[70:79, 98:107] = (255, 0, 255)
    merged, kept = (
        gestalt.dbscan(image, variant="plain", eps=4, keep_noise=keep) for keep in (False, True)
    )
    assert (kept == kept[74, 102]).sum() < 130 < (merged == merged[74, 102]).sum()


def test_levels_are_nested_and_match_dbscan():
    levels = gestalt.hierarchy(PHOTO)
    assert np.array_equal(levels.cut(), gestalt.dbscan(PHOTO))
    finer = levels.cut(eps=0)
    for count in (100, 20, 5, 1):
        labels = levels.cut(count=count)
        assert_numbered(labels)
        assert_connected(labels)
        assert labels.max() == count
        assert gestalt.metrics.asa(finer, labels) == 1
        finer = labels


def test_the_reported_eps_gives_the_same_labels():
    report = gestalt.Report()
    labels = gestalt.dbscan(PHOTO, count=4, report=report)
    assert np.array_equal(gestalt.dbscan(PHOTO, eps=report.frames[0].eps), labels)


@pytest.mark.parametrize("variant", ["rounds", "published", "plain"])
def test_a_constant_image_has_no_cut(variant):
    assert gestalt.dbscan(np.full((70, 90), 7), variant=variant).max() <= 1


@pytest.mark.parametrize(
    "options",
    [{"count": 3, "eps": 1}, {"count": 3, "variant": "plain"}, {"eps": 1, "variant": "published"}],
)
def test_options_that_conflict_are_refused(options):
    with pytest.raises(ValueError, match=r"eps|count"):
        gestalt.dbscan(PHOTO, **options)
