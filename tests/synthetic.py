"""Small images whose right answer is known, and checks that every result must pass."""

import numpy as np
from scipy import ndimage
from skimage.measure import label

from napari_gestalt.pipeline.stack import Stack


def frame_of(image, axes=None, spacing=None, mask=None):
    return next(iter(Stack(image, axes, spacing, mask)))


def patches(shape=(90, 120), count=5, seed=0):
    """Voronoi cells, numbered from 1."""
    seeds = np.random.default_rng(seed).random((count, len(shape))) * shape
    offsets = np.indices(shape)[None] - seeds.reshape(count, -1, *[1] * len(shape))
    return (offsets**2).sum(axis=1).argmin(axis=0) + 1


def painted(truth, channels=None, noise=2.0, seed=0):
    """An 8-bit image in which each label has its own value; channels come last."""
    random = np.random.default_rng(seed)
    levels = np.linspace(30, 225, truth.max())
    values = np.stack([random.permutation(levels) for _ in range(channels or 1)], axis=-1)
    image = values[truth - 1] + random.normal(0, noise, (*truth.shape, channels or 1))
    image = image.clip(0, 255).astype(np.uint8)
    return image if channels else image[..., 0]


def blobs(shape, seed=0):
    """Smooth random values from 0 to 1."""
    image = ndimage.gaussian_filter(np.random.default_rng(seed).random(shape), 2)
    return (image - image.min()) / max(np.ptp(image), 1e-9)


def assert_numbered(labels):
    assert labels.dtype == np.int32
    assert labels.min() >= 0
    assert np.array_equal(np.unique(labels[labels > 0]), np.arange(1, labels.max() + 1))


def assert_connected(labels):
    assert label(labels, connectivity=1).max() == labels.max()


def same_partition(first, second):
    pairs = np.unique(np.stack([first.ravel(), second.ravel()]), axis=1)
    return pairs.shape[1] == len(np.unique(first)) == len(np.unique(second))


def spots(radius=8, seed=0, levels=(1000,), side=160):
    """Bright discs on a grid, with noise. Each has the next of `levels`; 0 leaves it out."""
    y, x = np.indices((side, side))
    pitch = 4 * radius
    is_disc = np.hypot(y % pitch - pitch / 2, x % pitch - pitch / 2) < radius
    level = np.take(levels, y // pitch * (side // pitch) + x // pitch, mode="wrap")
    return np.random.default_rng(seed).poisson(200 + level * is_disc).astype(np.uint16)
