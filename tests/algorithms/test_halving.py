import numpy as np
import pytest
from scipy import ndimage
from synthetic import assert_connected

from napari_gestalt.algorithms.regions.components import label_pieces, number_in_order
from napari_gestalt.algorithms.regions.half_resolution import doubled, halved
from napari_gestalt.core.frame import Frame

CASES = pytest.mark.parametrize(
    ("shape", "strides"),
    [
        ((1, 10, 13), (1, 2, 2)),
        ((1, 11, 12), (1, 2, 2)),
        ((6, 7, 8), (2, 2, 2)),
        ((5, 6, 7), (2, 1, 2)),
        ((4, 7, 6), (2, 2, 1)),
    ],
)


@CASES
def test_halving_is_a_binomial_filter_at_every_second_pixel(shape, strides):
    expected = features = np.random.default_rng(0).random((2, *shape), np.float32)
    for axis in np.flatnonzero(np.equal(strides, 2)):
        expected = ndimage.convolve1d(expected, [0.25, 0.5, 0.25], axis + 1, mode="nearest")
    dz, dy, dx = strides
    small = halved(Frame(features, None, np.ones(3)), np.array(strides))
    assert small.values == pytest.approx(expected[:, ::dz, ::dy, ::dx], abs=1e-6)


@CASES
def test_a_pixel_between_joins_the_likelier_region_and_none_is_cut(shape, strides):
    random, (dz, dy, dx) = np.random.default_rng(0), strides
    features = random.random((2, *shape), np.float32)
    coarse = label_pieces(random.integers(1, 4, shape)[::dz, ::dy, ::dx])
    colours = random.random((coarse.max(), 2), np.float32)
    expected = np.zeros(shape, int)
    expected[::dz, ::dy, ::dx] = coarse
    for axis in (2, 1, 0):
        lines, values = np.moveaxis(expected, axis, -1), np.moveaxis(features, axis + 1, -1)
        for *line, at in np.argwhere(lines == 0):
            if strides[axis] == 2 and at % 2 and lines[*line, at - 1]:
                sides = lines[*line, at - 1 : at + 2 : 2]
                misses = np.linalg.norm(colours[sides - 1] - values[:, *line, at], axis=1)
                lines[*line, at] = sides[misses.argmin()]
    labels = doubled(coarse, colours, features, np.array(strides))
    assert np.array_equal(labels, expected)
    assert_connected(labels)


def test_labels_are_numbered_by_their_first_pixels():
    assert number_in_order(np.array([3, 3, 1, 4, 1], np.int32)).tolist() == [1, 1, 2, 3, 2]
