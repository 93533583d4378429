import numpy as np
import pytest
from scipy.ndimage import generate_binary_structure
from skimage.morphology import reconstruction
from skimage.segmentation import watershed

from napari_gestalt.algorithms.regions.flooding import Landscape


def flood_levels(surface, sources, allowed):
    """The lowest level at which water from `sources` reaches each pixel through `allowed` ones."""
    walls = np.where(allowed, surface, 1e9)
    faces = generate_binary_structure(3, 1)
    return reconstruction(np.where(sources, walls, 1e9), walls, "erosion", faces)


@pytest.mark.parametrize("shape", [(1, 60, 70), (9, 20, 25), (1, 1, 200), (1, 220, 240)])
@pytest.mark.parametrize("masked", [0, 0.2])
def test_flooding_basins_is_flooding_pixels(shape, masked):
    random = np.random.default_rng(0)
    size = np.prod(shape)
    surface = (random.permutation(size) - size // 2).reshape(shape).astype(np.float32)
    inside = random.random(shape) >= masked
    landscape = Landscape.of(surface, inside)
    is_marked = landscape.greatest(12)
    markers = np.append(0, np.cumsum(is_marked) * is_marked)[landscape.labels]
    expected = watershed(surface, markers, mask=inside)
    labels = landscape.flood(is_marked)
    assert np.array_equal(labels > 0, inside)
    # A basin that two lakes reach over the same pixel may go to either.
    assert np.mean(labels == expected) > 0.9
    lowest = flood_levels(surface, markers > 0, inside)
    for label in np.argsort(-np.bincount(labels.ravel())[1:])[:4] + 1:
        own = labels == label
        assert np.array_equal(flood_levels(surface, markers == label, own)[own], lowest[own])


def test_a_lake_ends_at_its_depth_below_the_pass():
    landscape = Landscape.of(np.array([[[0, 5, 2, 9, 1, 1]]], np.float32), None)
    assert landscape.dynamics.tolist() == [np.inf, 3, 8]
    assert landscape.flood(landscape.greatest(2)).tolist() == [[[1, 1, 1, 2, 2, 2]]]
