"""The size, centroid and mean values of each label, whatever numbers the labels have."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Doubles, Longs
from ...core.progress import checkpoint

_CHUNK = 2**19


class LabelSums(NamedTuple):
    """For each label but 0, in rising order: (N,) pixels, (N, 3) centroids and (N, C) means."""

    labels: Array
    pixels: Longs
    centroids: Doubles
    means: Doubles


def label_sums(labels: Array, channels: Array) -> LabelSums:
    """Describe (Z, Y, X) `labels` over (C, Z, Y, X) `channels`. Means skip what is not finite."""
    flat = labels.reshape(-1)
    is_dense = flat.min() >= 0 and flat.max() <= flat.size
    names = np.arange(int(flat.max()) + 1) if is_dense else np.unique(flat)
    values = [channel.reshape(-1) for channel in channels]
    pixels, places = np.zeros(len(names), np.int64), np.zeros((3, len(names)))
    sums, counted = np.zeros((2, len(values), len(names)))
    step = max(_CHUNK, len(names))
    for start in range(0, flat.size, step):
        checkpoint()
        at = start + np.flatnonzero(flat[start : start + step])
        rows = flat[at].astype(np.intp) if is_dense else np.searchsorted(names, flat[at])
        pixels += np.bincount(rows, minlength=len(names))
        for total, place in zip(places, np.unravel_index(at, labels.shape), strict=True):
            total += np.bincount(rows, place, len(names))
        for total, number, channel in zip(sums, counted, values, strict=True):
            own = channel[at].astype(np.float64)
            is_finite = np.isfinite(own)
            total += np.bincount(rows, np.where(is_finite, own, 0), len(names))
            number += np.bincount(rows, is_finite, len(names))
    found = pixels > 0
    means = np.divide(sums, counted, out=np.full_like(sums, np.nan), where=counted > 0)
    centroids = places[:, found] / pixels[found]
    return LabelSums(names[found], pixels[found], centroids.T, means[:, found].T)
