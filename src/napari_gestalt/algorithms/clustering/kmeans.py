"""k-means on columns of features."""

import numpy as np

from ...core.arrays import Doubles, Floats, Ints
from ...core.kernels import in_chunks, kernel
from ..pixels.intensity import GOLDEN

_BLOCK = 512


def fit_centres(points: Floats, count: int, iterations: int = 8) -> Floats:
    """At most `count` centres, (K, C), of (C, N) `points`: Lloyd's method from k-means++.

    There are fewer if the points have fewer distinct values. The result is deterministic.
    """
    points = np.ascontiguousarray(points, np.float32)
    draws = (0.5 + np.arange(count) * GOLDEN) % 1
    centres = np.empty((count, len(points)), np.float32)
    centres = centres[: _seed(points, draws, centres)]
    weights = np.ones(points.shape[1])
    for _ in range(iterations):
        move_centres(points, weights, centres)
    return centres


def move_centres(points: Floats, weights: Doubles, centres: Floats) -> float:
    """Put each centre at the mean of its points, and return the longest step along an axis."""
    sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
    return _move(points, weights, nearest_centre(points, centres), sums, sizes, centres)


def nearest_centre(points: Floats, centres: Floats) -> Ints:
    """The index of the nearest of (K, C) `centres` for each of (C, N) `points`."""
    nearest = np.empty(points.shape[1], np.int32)
    work = points.size * len(centres) // 32
    in_chunks(_assign, len(nearest), work, np.ascontiguousarray(points), centres, nearest)
    return nearest


@kernel
def _seed(points: Floats, draws: Doubles, centres: Floats) -> int:
    channels, count = points.shape
    least, distance = np.empty(count, np.float32), np.empty(count, np.float32)
    least[:] = np.inf
    chosen = count // 2
    for k in range(len(centres)):
        distance[:] = 0
        for c in range(channels):
            value = centres[k, c] = points[c, chosen]
            for i in range(count):
                distance[i] += (points[c, i] - value) ** 2
        total = 0.0
        for i in range(count):
            least[i] = min(least[i], distance[i])
            total += least[i]
        if total == 0:
            return k + 1
        chosen, left = 0, total * draws[k] - least[0]
        while left >= 0 and chosen < count - 1:
            chosen += 1
            left -= least[chosen]
    return len(centres)


@kernel
def _assign(start: int, stop: int, points: Floats, centres: Floats, nearest: Ints) -> None:
    least, distance = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for low in range(start, stop, _BLOCK):
        count, best = min(_BLOCK, stop - low), nearest[low:]
        for i in range(count):
            least[i], distance[i], best[i] = np.inf, 0, 0
        for k in range(len(centres)):
            for c in range(len(points)):
                values, value = points[c, low:], centres[k, c]
                for i in range(count):
                    distance[i] += (values[i] - value) ** 2
            for i in range(count):
                # Centres come in rising order, so the last to come nearer is the highest.
                best[i] = max(best[i], np.int32(k) if distance[i] < least[i] else np.int32(0))
                least[i], distance[i] = min(distance[i], least[i]), 0


@kernel
def _move(
    points: Floats, weights: Doubles, nearest: Ints, sums: Doubles, sizes: Doubles, centres: Floats
) -> float:
    for i in range(len(nearest)):
        owner, weight = np.uint32(nearest[i]), weights[i]
        sizes[owner] += weight
        for c in range(len(points)):
            sums[owner, c] += weight * points[c, i]
    step = 0.0
    for k in range(len(centres)):
        for c in range(len(points) if sizes[k] else 0):
            step = max(step, abs(sums[k, c] / sizes[k] - centres[k, c]))
            centres[k, c] = sums[k, c] / sizes[k]
    return step
