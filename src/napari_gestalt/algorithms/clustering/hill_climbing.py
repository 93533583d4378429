"""Colour classes, from the peaks of a histogram."""

import numpy as np

from ...core.arrays import Array, Floats, Ints
from ...core.frame import Frame
from ...core.kernels import kernel
from ...core.progress import checkpoint
from ..pixels.colour import light_axis
from .kmeans import nearest_centre
from .lloyd import refine, with_outlying
from .weighted_points import SAMPLE, Cloud, occupied_bins, stratified_sample

_MOST_AXES = 8
_MOST_PEAKS = 48
_NARROWEST = 0.02  # A bin, as a share of the full scale.
# A peak must stand this many standard errors above its saddle, and by this share of itself.
_SIGNIFICANCE, _PROMINENCE = 3.0, 0.3


def colour_classes(frame: Frame, bins: int = 20) -> Floats:
    """The (K, C) centres of the histogram's peaks, refined by k-means, from dark to bright.

    The histogram has up to `bins` bins along each channel, or along each of the leading
    principal axes where there are more than three. Only the occupied bins of a sample are
    kept, so memory does not grow with them. Each centre is the nearest to some pixel.
    """
    centres = peak_centres(colour_cloud(frame), bins)
    return np.asarray(centres[np.argsort(centres @ light_axis(frame), kind="stable")])


def colour_cloud(frame: Frame) -> Cloud:
    """Enough of the frame's pixels for a histogram."""
    values = frame.values.reshape(len(frame.values), -1)
    pixels, weights = stratified_sample(values, frame.inside, 2 * SAMPLE)
    return Cloud.of(frame, values.take(pixels, axis=1), weights)


def peak_centres(cloud: Cloud, bins: int = 20) -> Floats:
    """The centres of `colour_classes`, in any order."""
    centres = refine(cloud, with_outlying(cloud, _peaks(cloud, bins)))
    return np.asarray(centres[np.unique(nearest_centre(cloud.points, centres))])


def _peaks(cloud: Cloud, bins: int) -> Floats:
    """The mean of the points in each bin that is a peak, and not one by chance."""
    cells, owners = occupied_bins(_cells(cloud, bins))
    histogram = cloud.pooled(owners)
    heights, variances = histogram.weights, np.bincount(owners, cloud.weights**2)

    checkpoint()
    falling = np.argsort(-heights, kind="stable")
    saddles = _saddles(np.ascontiguousarray(cells[falling].T, np.int16))
    heights, variances = np.append(heights[falling], 0), np.append(variances[falling], 0)
    rise = heights[:-1] - heights[saddles]
    error = np.sqrt(variances[:-1] + variances[saddles])
    is_peak = rise > np.maximum(_SIGNIFICANCE * error, _PROMINENCE * heights[:-1])
    is_peak[0] = True
    peaks = np.flatnonzero(is_peak)[:_MOST_PEAKS]
    return np.ascontiguousarray(histogram.points.T[falling[peaks]])


def _cells(cloud: Cloud, bins: int) -> Ints:
    """Each point's bin, (A, N). No bin is so narrow that it would resolve noise."""
    along = cloud.points - cloud.mean()[:, None]
    narrowest = max(_NARROWEST * cloud.full_scale, cloud.noise / cloud.channels**0.5)
    if cloud.channels > 3:
        # Unweighted, so that rare classes have a say in the axes.
        axes = np.linalg.eigh(along @ along.T)[1][:, ::-1][:, :_MOST_AXES]
        along = axes.T @ along
        narrowest = max(2 * narrowest, np.ptp(along[0]) / bins)
    widths = np.maximum(np.ptp(along, axis=1) / bins, narrowest)
    cells = (along - along.min(axis=1, keepdims=True)) / widths[:, None]
    return np.asarray(np.minimum(cells, bins - 1), np.int32)


@kernel
def _saddles(cells: Array) -> Ints:
    """For (A, N) bins from high to low, the bin at which each one's hill meets a higher hill.

    That is itself for a bin on a slope or later on a plateau, and -1 for a hill on its own.
    """
    count = cells.shape[1]
    saddles, tops = np.empty(count, np.int32), np.empty(count, np.int32)
    touches = np.zeros(count + 8, np.bool_)
    eights = touches[: count // 8 * 8 + 8].view(np.int64)
    for i in range(count):
        saddles[i], tops[i], own = -1, i, i
        touches[:i] = True
        for axis in range(len(cells)):
            below = np.int16(cells[axis, i] - 1)
            for j in range(i):
                touches[j] &= np.uint16(cells[axis, j] - below) <= np.uint16(2)
        for eight in range(i // 8 + 1):
            for j in range(8 * eight, 8 * eight + 8 * (eights[eight] != 0)):
                if not touches[j]:
                    continue
                top = j
                while tops[top] != top:
                    tops[top] = tops[tops[top]]
                    top = tops[top]
                if top != own:
                    own, lower = min(top, own), max(top, own)
                    tops[lower], saddles[lower] = own, i
    return saddles
