import numpy as np
import pytest
from scipy import ndimage

from napari_gestalt.algorithms.pixels.filters import bilateral, extend_past_mask, smooth


@pytest.mark.parametrize("shape", [(1, 40, 50), (9, 20, 30), (1, 1, 7), (2, 3, 1)])
def test_smooth_matches_scipy(shape):
    volume = np.random.default_rng(0).random((2, *shape), np.float32)
    spacing = np.array([2.0, 1.0, 1.5])
    expected = ndimage.gaussian_filter(volume, (0, *(2 / spacing)), mode="nearest", truncate=3)
    assert np.allclose(smooth(volume, 2.0, spacing), expected, atol=1e-5)


@pytest.mark.parametrize("axis", [1, 2, 3])
def test_bilateral_removes_noise_and_keeps_an_edge(axis):
    clean = 60.0 * (np.indices((2, 12, 14, 16))[axis] > 5)
    noisy = (clean + np.random.default_rng(0).normal(0, 2, clean.shape)).astype(np.float32)
    error = bilateral(noisy, 1.5, 2.0, np.ones(3)) - clean
    assert np.abs(error).max() < 2


def test_the_rim_of_a_mask_is_no_edge():
    inside = np.zeros((1, 20, 20), bool)
    inside[:, :, :10] = True
    features = np.where(inside, 70, 0).astype(np.float32)[None]
    assert np.allclose(extend_past_mask(features, inside, np.ones(3))[..., :16], 70)
