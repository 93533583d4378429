import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import block_reduce
from skimage.segmentation import watershed
from synthetic import assert_connected, blobs, frame_of, same_partition

from napari_gestalt.algorithms.pixels.derivatives import hessian_eigenvalues
from napari_gestalt.algorithms.pixels.distance import distance_transform
from napari_gestalt.algorithms.pixels.resample import CoarseGrid
from napari_gestalt.algorithms.regions.basins import basins
from napari_gestalt.algorithms.regions.shapes import moments, shapes

SHAPES = [(1, 40, 50), (9, 20, 30), (1, 1, 30), (6, 30, 1)]
SPACING = np.array([2.5, 1.0, 1.5])


@pytest.mark.parametrize("shape", SHAPES)
def test_depth_matches_scipy(shape):
    mask = blobs(shape) > 0.3
    expected = np.minimum(ndimage.distance_transform_edt(mask, SPACING), 7)
    assert np.allclose(distance_transform(mask, SPACING, 7.0), expected, atol=1e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_basins_match_scikit_image(shape):
    height = blobs(shape).astype(np.float32)
    assert same_partition(basins(height), watershed(-height, connectivity=1))


def test_a_plateau_is_one_basin_for_each_piece_of_the_mask():
    inside = np.ones((2, 5, 9), bool)
    inside[..., 4] = False
    labels = basins(np.zeros(inside.shape, np.float32), inside)
    assert_connected(labels)
    assert labels[1, 3].tolist() == [1, 1, 1, 1, 0, 2, 2, 2, 2]


def test_curvatures_are_the_hessian_s_eigenvalues():
    y, x = np.mgrid[:9, :9] * SPACING[1:, None, None]
    surface = (2 * y * y + 3 * x * y - x * x).astype(np.float32)
    assert hessian_eigenvalues(surface[None], SPACING)[:, 0, 4, 4] == pytest.approx(
        np.linalg.eigvalsh([[4, 3], [3, -2]])
    )


def test_the_coarse_grid_matches_scipy():
    volume = blobs((7, 31, 41)).astype(np.float32)
    grid = CoarseGrid(volume.shape, SPACING, 5)
    blocks = grid.shrink(volume)
    assert np.allclose(blocks, block_reduce(volume, (2, 5, 3), np.nanmean, np.nan), atol=1e-5)
    zoomed = ndimage.zoom(blocks, (2, 5, 3), order=1, mode="nearest", grid_mode=True)
    assert np.allclose(grid.enlarge(blocks), zoomed[:7, :31, :41], atol=1e-5)
    assert np.array_equal(
        grid.dilate(blocks, 23), ndimage.maximum_filter(blocks, 11, mode="nearest")
    )


@pytest.mark.parametrize("planes", [1, 21])
def test_a_ball_is_round_and_a_dumbbell_is_not(planes):
    z, y, x = np.mgrid[:planes, :50, :110] * SPACING[:, None, None, None]
    z -= z.mean()
    ball, left, right = (np.sqrt(z**2 + (y - 25) ** 2 + (x - at) ** 2) < 20 for at in (25, 90, 128))
    labels = (ball + 2 * (left | right)).astype(np.int32)
    frame = frame_of(labels, "ZYX", SPACING)
    found = shapes(frame, np.bincount(labels.ravel())[1:] * 1.0, moments(labels, 2, SPACING))
    assert [each[0] for each in found] == pytest.approx([40, 0, 1], rel=0.02, abs=0.01)
    assert found.non_ellipticity[1] > 0.06
    assert found.elongation[1] > 1.2
