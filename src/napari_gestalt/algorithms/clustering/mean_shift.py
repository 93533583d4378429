"""The modes of a cloud's density, by mean shift with a flat kernel."""

import numpy as np

from ...core.arrays import Doubles, Floats
from ...core.kernels import in_chunks, kernel
from ...core.progress import checkpoint
from .weighted_points import LEAST_PIXELS, SAMPLE, Cloud, occupied_bins

MOST_SEEDS = 2048
_SEED_REACH = 0.7  # In bandwidths, as are the next two.
_BIN = 0.125
_SETTLED = 1e-3
_MOST_STEPS = 300
_SHARE_OF_SPREAD = 0.35
_NARROWEST = 0.1  # The least bandwidth, as a share of the full scale.


def sample_size(dimensions: int) -> int:
    """As many points as are quick to climb: on few, a flat kernel stalls at false modes."""
    # Only in few dimensions do bins pool many points.
    return 20 * SAMPLE if dimensions <= 3 else SAMPLE


def estimate_bandwidth(cloud: Cloud) -> float:
    """A share of the points' spread, but wide enough to span noise."""
    offsets = cloud.points - cloud.mean()[:, None]
    spread = np.average((offsets**2).sum(axis=0), weights=cloud.weights) ** 0.5
    # Two noisy points lie the root of 2 further apart than either does from their mean.
    noise = 2**0.5 * cloud.noise_reach(1)
    return float(f"{max(_SHARE_OF_SPREAD * spread, _NARROWEST * cloud.full_scale, noise):.3g}")


def find_modes(cloud: Cloud, bandwidth: float) -> Floats | None:
    """The (K, D) modes, densest first, and over `bandwidth` apart.

    Points are pooled in fine bins, and climbs start from bins that cover the cloud. The result
    is None if that takes more than `MOST_SEEDS` of them.
    """
    cells = (cloud.points - cloud.points.min(axis=1, keepdims=True)) / (_BIN * bandwidth)
    cloud = cloud.pooled(occupied_bins(cells.astype(np.int32))[1])
    # In many channels, noise alone would put every point out of every other's reach.
    reach = min(np.hypot(_SEED_REACH * bandwidth, 2**0.5 * cloud.noise), bandwidth)
    seeds = _cover(cloud.points, reach)
    if len(seeds) > MOST_SEEDS:
        return None
    masses = np.zeros(len(seeds))
    weights = cloud.weights.astype(np.float32)
    work = len(seeds) * cloud.points.size
    in_chunks(_climb, len(seeds), work, cloud.points, weights, float(bandwidth), seeds, masses)
    order = np.argsort(-masses, kind="stable")
    ends = seeds[order[masses[order] >= min(LEAST_PIXELS, masses.max())]]
    return _cover(ends.T, bandwidth)


def _cover(points: Floats, reach: float) -> Floats:
    """In order, each of (D, N) `points` that is not within `reach` of an earlier choice."""
    checkpoint()
    chosen = np.empty((len(points), MOST_SEEDS + 1), np.float32)
    count = _choose_apart(np.ascontiguousarray(points), float(reach), chosen)
    return np.ascontiguousarray(chosen.T[:count])


@kernel
def _choose_apart(points: Floats, reach: float, chosen: Floats) -> int:
    """Fill the columns of `chosen` for as long as it has room, and count them."""
    squares, count = np.zeros(chosen.shape[1], np.float32), 0
    for i in range(points.shape[1]):
        for c in range(len(points)):
            value = chosen[c, count] = points[c, i]
            for k in range(count):
                squares[k] += (chosen[c, k] - value) ** 2
        is_near = False
        for k in range(count):
            is_near |= squares[k] <= np.float32(reach**2)
            squares[k] = 0
        count += not is_near
        if count == len(squares):
            break
    return count


@kernel
def _climb(
    start: int,
    stop: int,
    points: Floats,
    weights: Floats,
    bandwidth: float,
    seeds: Floats,
    masses: Doubles,
) -> None:
    """Move each seed to the mean of the points in its window, until it stays."""
    channels, count = points.shape
    window, limit = np.empty(count, np.float32), np.float32(bandwidth**2)
    for s in range(start, stop):
        for _ in range(_MOST_STEPS):
            for i in range(count):
                window[i] = 0
            for c in range(channels):
                value = seeds[s, c]
                for i in range(count):
                    window[i] += (points[c, i] - value) ** 2
            mass = np.float32(0)
            for i in range(count):
                window[i] = weights[i] * np.float32(window[i] <= limit)
                mass += window[i]
            if mass == 0:
                break
            masses[s], moved = mass, np.float32(0)
            for c in range(channels):
                value, pull = seeds[s, c], np.float32(0)
                for i in range(count):
                    pull += window[i] * (points[c, i] - value)
                seeds[s, c] += pull / mass
                moved += (pull / mass) ** 2
            if moved < (_SETTLED * bandwidth) ** 2:
                break
