import numpy as np
import pytest
from synthetic import assert_numbered

import napari_gestalt as gestalt
from napari_gestalt import clouds

RANDOM = np.random.default_rng


def test_defaults_part_the_three_clouds():
    assert gestalt.cut_points(clouds.grid()).tolist() == [1] * 12 + [2, 2, 3, 3]
    assert gestalt.cut_points(clouds.blocks()).tolist() == [1] * 40 + [2] * 50
    labels = gestalt.cut_points(clouds.ring_and_blobs())
    assert labels.max() == 3
    assert np.mean(labels == np.repeat([1, 2, 3], [80, 20, 20])) > 0.98


@pytest.mark.parametrize("sides", [(1, 1), (30, 1), (1, 1, 1)])
def test_an_even_cloud_stays_whole(sides):
    assert gestalt.cut_points(RANDOM(0).random((3000, len(sides))) * sides).max() == 1


def test_the_farthest_cluster_parts_first():
    truth = np.repeat([0, 1, 2], [200, 200, 30])
    points = RANDOM(0).normal(size=(430, 2)) + np.array([0, 30, 300])[truth, None]
    assert np.array_equal(gestalt.cut_points(points, count=2), 1 + (truth == 2))
    assert np.array_equal(gestalt.cut_points(points), 1 + truth)


@pytest.mark.parametrize("points", [clouds.grid(), clouds.ring_and_blobs()])
def test_unit_order_and_duplicates_change_nothing(points):
    expected = gestalt.cut_points(points, count=5)
    assert_numbered(expected)
    assert expected.max() == 5
    for unit in (1e-200, 0.37, 1e300):
        assert np.array_equal(gestalt.cut_points(points * unit, count=5), expected)
    twice = gestalt.cut_points(np.vstack([points, points[::-1]]), count=5)
    assert np.array_equal(twice, np.append(expected, expected[::-1]))


@pytest.mark.parametrize("size", range(5))
def test_tiny_clouds(size):
    points = np.arange(size)[:, None]
    assert gestalt.cut_points(points).tolist() == [1] * size
    assert gestalt.cut_points(0 * points, count=2).tolist() == [1] * size
    assert gestalt.cut_points(points, count=9).tolist() == list(range(1, size + 1))


def test_regularising_sets_a_lone_point_apart():
    points, report = np.vstack([clouds.blocks(), [40, 30]]), gestalt.Report()
    assert gestalt.cut_points(points)[-1] == 2
    assert gestalt.cut_points(points, regularise=True, report=report)[-1] == 3
    assert report.frames[0].count == 3
    assert report.frames[0].ncut < 1e-3


@pytest.mark.parametrize(
    ("points", "message"),
    [([1, 2], "shape"), ([[np.nan]], "finite"), ([["a"]], "real"), (np.ones((2, 17)), "limit")],
)
def test_bad_points_are_named(points, message):
    with pytest.raises(ValueError, match=message):
        gestalt.cut_points(points)
