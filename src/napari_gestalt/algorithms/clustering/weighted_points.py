"""Pixels as a small cloud of weighted points, in which rare values are not lost."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Bools, Doubles, Floats, Ints, Longs
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel
from ...core.progress import checkpoint
from ..pixels.intensity import sample_pixels, spread_indices
from ..pixels.normalize import FULL_SCALE

SAMPLE = 8192
LEAST_PIXELS = 4
"""Fewer than these make no class."""

_TAIL = 4  # The sampled values at each end of a channel that count as rare.
_TAIL_LEVELS = 2


@dataclass(frozen=True)
class Cloud:
    """(D, N) `points`, each of which stands for `weights` pixels.

    `noise` is the root mean square distance by which noise moves a point, over `channels`
    channels. `full_scale` is one channel's usual range.
    """

    points: Floats
    weights: Doubles
    noise: float = 0.0
    channels: int = 1
    full_scale: float = FULL_SCALE

    @classmethod
    def of(cls, frame: Frame, points: Floats, weights: Doubles, pooled: float = 1) -> "Cloud":
        """A cloud of `frame`, whose points are each the mean of about `pooled` pixels."""
        channels = len(frame.values)
        full_scale = FULL_SCALE if frame.is_colour else FULL_SCALE / channels**0.5
        points = np.ascontiguousarray(points, np.float32)
        return cls(points, weights, frame.noise / pooled**0.5, channels, full_scale)

    @classmethod
    def joined(cls, clouds: Sequence["Cloud"]) -> "Cloud":
        """The clouds of several frames as one, thinned to the size of the largest."""
        if len(clouds) == 1:
            return clouds[0]
        points = np.hstack([each.points for each in clouds])
        weights = np.concatenate([each.weights for each in clouds])
        count = max(SAMPLE, *(len(each.weights) for each in clouds))
        chosen, shares = stratified_sample(points, None, count)
        return replace(
            clouds[0], points=points.take(chosen, axis=1), weights=weights[chosen] * shares
        )

    def noise_reach(self, deviations: float) -> float:
        """How far noise moves a point, at this many `deviations` above the usual."""
        return float(self.noise * (1 + deviations / self.channels**0.5))

    def mean(self) -> Doubles:
        """The mean of the pixels."""
        return np.asarray(np.average(self.points, axis=1, weights=self.weights))

    def pooled(self, owners: Ints) -> "Cloud":
        """One point at the mean of each group of points; `owners` numbers these from 0."""
        weights = np.bincount(owners, self.weights).astype(np.float64)
        means = [np.bincount(owners, row * self.weights) / weights for row in self.points]
        return replace(self, points=np.array(means, np.float32), weights=weights)

    def squared_distances(self, centres: Floats) -> Floats:
        """From each point to the nearest of (K, D) `centres`."""
        least = np.full(len(self.weights), np.inf, np.float32)
        _lower(self.points, np.ascontiguousarray(centres, np.float32), least)
        return least


def occupied_bins(cells: Ints) -> tuple[Ints, Ints]:
    """The distinct columns of (A, N) `cells`, as (B, A), and which of them each column is."""
    order = np.lexsort(cells.astype(np.uint16) if cells.max() < 2**16 else cells)  # Radix sort.
    is_first = np.append(True, np.diff(cells.take(order, axis=1)).any(axis=0))
    owners = np.empty(len(order), np.int32)
    owners[order] = np.cumsum(is_first) - 1
    return cells.T[order[is_first]], owners


def stratified_sample(values: Floats, inside: Bools | None, count: int) -> tuple[Longs, Doubles]:
    """Some columns of (C, N) `values`, and for how many each stands. O(CN).

    About `count` are evenly spread. The ends of each channel's range are sampled more densely,
    and their ends again, so that a few bright spots in a large field are among the result.
    """
    total = values.shape[1] if inside is None else int(np.count_nonzero(inside))
    chosen = sample_pixels(values.shape[1:], inside, count)
    columns, weights = [], []
    pool = None
    for _ in range(_TAIL_LEVELS):
        if len(chosen) == total:
            break
        ordered = np.sort(values.take(chosen, axis=1), axis=1)
        low, high = ordered[:, _TAIL, None], ordered[:, -1 - _TAIL, None]
        is_rare = _is_beyond(values if pool is None else values.take(pool, axis=1), low, high)
        if pool is None:
            pool = np.flatnonzero(is_rare if inside is None else is_rare & inside.reshape(-1))
        else:
            pool = pool[is_rare]
        usual = chosen[~_is_beyond(values.take(chosen, axis=1), low, high)]
        columns.append(usual)
        weights.append(np.full(len(usual), (total - len(pool)) / max(len(usual), 1)))
        chosen, total = pool[spread_indices(len(pool), count // 8)], len(pool)
    columns.append(chosen)
    weights.append(np.full(len(chosen), total / max(len(chosen), 1)))
    return np.concatenate(columns), np.concatenate(weights)


def _is_beyond(values: Floats, low: Floats, high: Floats) -> Bools:
    checkpoint()
    found = np.zeros(values.shape[1], bool)
    in_chunks(_mark_beyond, len(found), values.size // 8, values, low.ravel(), high.ravel(), found)
    return found


@kernel
def _mark_beyond(
    start: int, stop: int, values: Floats, low: Floats, high: Floats, found: Bools
) -> None:
    out = found[start:stop]
    for c in range(len(values)):
        row, least, most = values[c, start:stop], low[c], high[c]
        for i in range(len(row)):
            out[i] |= (row[i] < least) | (row[i] > most)


@kernel
def _lower(points: Floats, centres: Floats, least: Floats) -> None:
    distance = np.zeros(len(least), np.float32)
    for k in range(len(centres)):
        for c in range(len(points)):
            value = centres[k, c]
            for i in range(len(least)):
                distance[i] += (points[c, i] - value) ** 2
        for i in range(len(least)):
            least[i], distance[i] = min(least[i], distance[i]), 0
