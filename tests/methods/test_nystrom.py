import tracemalloc

import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cdist
from synthetic import blobs, frame_of, painted, patches, same_partition

import napari_gestalt as gestalt
from napari_gestalt.algorithms.clustering import nystrom

pytestmark = pytest.mark.parametrize("kernel", ["cosine", "gaussian"])


@pytest.mark.parametrize("channels", [1, 3])
def test_the_spectrum_is_that_of_a_dense_solve(kernel, channels):
    image = np.stack([blobs((30, 40), seed) for seed in range(channels)])
    points = frame_of(image, "CYX").values.reshape(channels, -1)
    spread = nystrom.spread_of(points)
    if kernel == "cosine":
        affinity = nystrom.cosine_affinity(np.full(channels, 20.0), spread)
        lifted = np.column_stack([points.T - 20, np.full(1200, spread)])
        weights = 1 - cdist(lifted, lifted, "cosine") / 2
    else:
        affinity = nystrom.gaussian_affinity(points, spread, 48)
        weights = np.exp(-cdist(points.T, points.T, "sqeuclidean") / (2 * spread**2))
        weights += nystrom.REGULARISER * weights.mean()
    degrees = weights.sum(axis=1)
    values, vectors = eigh(weights, np.diag(degrees), subset_by_index=(1197, 1199))
    found, projection = nystrom.spectrum(affinity, points, 3)
    assert found == pytest.approx(values[::-1], rel=1e-3)
    ours = projection @ affinity.terms(points) / np.sqrt(found)[:, None]
    assert np.abs(ours @ vectors[:, ::-1]) == pytest.approx(np.eye(3), abs=5e-3)


@pytest.mark.parametrize("channels", [None, 3])
def test_patches_are_found(kernel, channels):
    truth = patches(count=4)
    labels = gestalt.nystrom(painted(truth, channels, noise=0), count=4, kernel=kernel)
    assert same_partition(labels, truth)


@pytest.mark.parametrize("count", [2, 3])
def test_a_few_spots_are_parted_from_a_noisy_field(kernel, count):
    image = np.random.default_rng(0).poisson(20, (500, 500))
    for step in range(1, 7):
        image[70 * step : 70 * step + 5, 99:104] += 50 + 25 * step
    labels = gestalt.nystrom(image, count=count, kernel=kernel)
    assert (labels[72:430:70, 101] > 1).all()
    assert np.count_nonzero(labels > 1) < 400


def test_memory_is_a_few_copies_of_the_image(kernel):
    image = painted(patches((100, 100))).repeat(15, 0).repeat(15, 1)
    gestalt.nystrom(image[::9, ::9], kernel=kernel)
    tracemalloc.start()
    gestalt.nystrom(image, kernel=kernel)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * image.size
