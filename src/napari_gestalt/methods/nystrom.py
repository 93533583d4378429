"""An image in classes, by spectral clustering of its pixels."""

from collections.abc import Iterable
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.clustering.nystrom import (
    cosine_affinity,
    gaussian_affinity,
    spectral_classifier,
    spread_of,
)
from ..algorithms.cuts.class_cut import denoised, sample_with_rare
from ..algorithms.pixels.colour import light_axis
from ..algorithms.pixels.intensity import spread_indices
from ..algorithms.regions.tiling import one_region
from ..core.arrays import Ints
from ..core.frame import Frame
from ..core.options import checked
from ..core.progress import checkpoint
from ..pipeline.cluster import Labeller, Points, segment_clusters
from ..pipeline.report import Findings, Report
from ..pipeline.stack import Spacing, Stack

# The cosine kernel's lift and the Gaussian's sigma, in units of the values' spread.
_HEIGHT, _SIGMA = 1.5, 1.0
# The least lift, in noise deviations. With less, a background's noise splits into classes.
_NOISES = 20.0
_MOST_POINTS = 65_536


@checked
def nystrom(
    image: ArrayLike,
    *,
    count: Annotated[int, {"min": 1, "max": 64}] = 3,
    kernel: Literal["cosine", "gaussian"] = "cosine",
    sigma: Annotated[float | None, {"min": 0.1, "max": 1000.0}] = None,
    samples: Annotated[int, {"min": 2, "max": 512}] = 48,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Sort pixels into classes of like colour or intensity, by spectral clustering.

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    count : int
        How many classes to make; 2 parts objects from their background.
    kernel : {"cosine", "gaussian"}
        How alike two pixels are. "cosine" has no scale to set, and is faster. "gaussian"
        with a small sigma follows drawn-out clusters of colour.
    sigma : float, optional
        The Gaussian's width, where an image's range is 100. By default it is the pixels'
        root mean square distance from their mean.
    samples : int
        How many landmark colours stand for the Gaussian. A small sigma needs more.
    {inputs}

    Returns
    -------
    labels : int32 array
        From 1 for the darkest class, alike in all frames, with 0 outside the mask. An image
        with few distinct values can have fewer classes than `count`.

    References
    ----------
    Fowlkes, Belongie, Chung and Malik, "Spectral grouping using the Nyström method",
    IEEE TPAMI 26(2), 2004.

    Examples
    --------
    >>> import numpy as np
    >>> nystrom(np.tile(np.repeat([0, 9, 4], 20), (30, 1)))[0, [10, 30, 50]].tolist()
    [1, 3, 2]
    """
    if kernel == "cosine" and sigma is not None:
        raise ValueError("sigma needs kernel='gaussian'.")

    def prepare(frame: Frame) -> Points:
        return Points(frame, denoised(frame), "pixels", None)

    def fit(frames: Iterable[Points]) -> Labeller:
        parts = []
        for last in frames:
            parts.append(last.values[:, sample_with_rare(last.counted, last.values)])
        checkpoint("Eigenvectors")
        sample = np.hstack(parts)
        sample = sample[:, spread_indices(sample.shape[1], _MOST_POINTS)]
        spread = spread_of(sample)
        if kernel == "cosine":
            origin = np.median(sample, axis=1).astype(np.float64)
            affinity = cosine_affinity(origin, max(_HEIGHT * spread, _NOISES * last.frame.noise))
        else:
            affinity = gaussian_affinity(sample, sigma or _SIGMA * spread, samples)
        classify = spectral_classifier(affinity, sample, count)
        used, owners = np.unique(classify(sample), return_inverse=True)
        lightness = np.bincount(owners, light_axis(last.frame) @ sample)
        numbers = np.ones(count, np.int32)
        numbers[used[np.argsort(lightness / np.bincount(owners))]] = np.arange(len(used)) + 1

        def label(points: Points, _: Findings) -> Ints:
            checkpoint("Labelling")
            labels = one_region(points.frame)
            labels *= numbers[classify(points.values)].reshape(labels.shape)
            return labels

        return label

    return segment_clusters(Stack.of(image, axes, spacing, mask, per_plane), report, prepare, fit)
