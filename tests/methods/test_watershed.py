import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from skimage.segmentation import find_boundaries
from synthetic import assert_connected, painted, patches

import napari_gestalt as gestalt


@pytest.mark.parametrize("noise", [0, 3, 12])
@pytest.mark.parametrize("channels", [None, 3])
def test_defaults_find_the_patches(noise, channels):
    truth = patches()
    labels = gestalt.watershed(painted(truth, channels, noise))
    assert labels.max() == 5
    assert gestalt.metrics.covering(labels, [truth]) > 0.93


@pytest.mark.parametrize(("borders", "sign"), [("bright", 1), ("dark", -1)])
def test_lines_part_cells(borders, sign):
    truth = patches()
    image = sign * 80 * find_boundaries(truth) + np.random.default_rng(0).normal(0, 8, truth.shape)
    assert gestalt.metrics.covering(gestalt.watershed(image, borders=borders), [truth]) > 0.95


@pytest.mark.parametrize("count", [1, 2, 30, 500])
def test_a_count_is_met_with_connected_regions(count):
    labels = gestalt.watershed(data.coins(), count=count)
    assert labels.max() == count
    assert_connected(labels)


def test_a_constant_image_is_one_region_for_each_piece_of_the_mask():
    mask = np.ones((20, 30), bool)
    assert (gestalt.watershed(mask, count=5) == 1).all()
    mask[:, 9] = False
    labels = gestalt.watershed(np.ones(mask.shape), mask=mask, count=1)
    assert np.array_equal(labels > 0, mask)
    assert labels.max() == 2


def test_a_volume_follows_its_spacing_in_any_unit():
    truth = patches((48, 60, 60), 4)[::3]
    labels, scaled = (
        gestalt.watershed(painted(truth), spacing=(3 * unit, unit, unit)) for unit in (1, 1e-6)
    )
    assert np.array_equal(labels, scaled)
    assert gestalt.metrics.covering(labels, [truth]) > 0.88


def test_water_does_not_leak_between_far_planes():
    z, y, x = np.ogrid[:9, :80, :80]
    drum = (abs(z - 4) < 3) & (np.hypot(y - 40, x - 40) < 26)
    labels = gestalt.watershed(drum, spacing=(20, 1, 1))
    assert gestalt.metrics.dice(labels != labels[0, 0, 0], drum) > 0.7


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_a_plateau_is_shared_down_its_middle(axis):
    wall = np.moveaxis(np.tile(np.repeat([0, 9, 0], [6, 20, 14]), (7, 8, 1)), 2, axis)
    labels = gestalt.watershed(wall, borders="bright", smoothing=0)
    assert np.bincount(labels.ravel()).tolist() == [0, 16 * 56, 24 * 56]


def test_a_rough_specimen_with_no_outline_is_parted_from_noisy_glass():
    random = np.random.default_rng(0)
    disc = np.hypot(*np.indices((300, 300)) - 150) < 55
    grain = ndimage.gaussian_filter(random.normal(0, 30, disc.shape), 1)
    labels = gestalt.watershed(grain * disc + random.normal(0, 8, disc.shape))
    assert gestalt.metrics.dice(labels != labels[30, 30], disc) > 0.85
