"""k-means on a cloud of weighted points, run to convergence from several starts."""

import numpy as np

from ...core.arrays import Doubles, Floats
from .kmeans import move_centres
from .weighted_points import LEAST_PIXELS, Cloud

_STARTS = 6
_FIRST_ROUNDS, _MOST_ROUNDS = 10, 100
_TRIALS = 3
_SETTLED = 2e-4  # Centres that move by less than this share of the full scale have converged.
_FAR = 0.4  # A point this share of the full scale from every centre is an outlier.
_MOST_OUTLYING = 16


def best_centres(cloud: Cloud, count: int) -> Floats:
    """At most `count` centres, (K, D); fewer if the cloud has fewer distinct points.

    Starts are judged by their inertia beyond the reach of noise. Plain inertia would rather
    halve the noise of a large background than give a few bright spots a class.
    """
    random = np.random.default_rng(0)
    starts = [_seed(cloud, count, random) for _ in range(min(_STARTS, 1 + 100 // count))]
    if cloud.noise:
        rare = with_outlying(cloud, cloud.mean()[None].astype(np.float32))[:count]
        starts.append(_seed(cloud, count, random, rare))
    tried = [refine(cloud, start, _FIRST_ROUNDS) for start in starts]
    return refine(cloud, min(tried, key=lambda centres: _misfit(cloud, centres)))


def refine(cloud: Cloud, centres: Floats, rounds: int = _MOST_ROUNDS) -> Floats:
    """Move `centres` by Lloyd's method, unless that draws one from a rare class into noise."""
    moved = centres.copy()
    for _ in range(rounds):
        step = move_centres(cloud.points, cloud.weights, moved)
        if step < _SETTLED * cloud.full_scale:
            break
    return centres if _misfit(cloud, moved) > 2 * _misfit(cloud, centres) else moved


def with_outlying(cloud: Cloud, centres: Floats) -> Floats:
    """Add centres for pixels that are far from all `centres`.

    Blurred spots are only a thin tail of the background's values, with no peak of their own.
    """
    distances = cloud.squared_distances(centres)
    order = np.argsort(distances, kind="stable")
    below = np.cumsum(cloud.weights[order])
    median = distances[order[np.searchsorted(below, below[-1] / 2)]] ** 0.5
    # The more channels there are, the less distances vary about their median.
    usual = median * min(3, 1 + 3.5 / cloud.channels**0.5)
    reach = max(_FAR * cloud.full_scale, cloud.noise_reach(4.5), usual)
    for _ in range(_MOST_OUTLYING):
        is_far = distances > reach**2
        # Take the outliers near the farthest one, as the mean of all may lie between two kinds.
        farthest = cloud.points[:, distances.argmax()]
        group = is_far & (cloud.squared_distances(farthest[None]) < distances)
        if cloud.weights[group].sum() >= LEAST_PIXELS:
            centre = np.average(cloud.points[:, group], axis=1, weights=cloud.weights[group])
            centres = np.vstack([centres, centre], dtype=np.float32)
            distances = np.minimum(distances, cloud.squared_distances(centres[-1:]))
        elif not group.any():
            break
        distances[group] = 0
    return centres


def _misfit(cloud: Cloud, centres: Floats) -> float:
    squares = cloud.squared_distances(centres)
    beyond = np.maximum(squares - cloud.noise_reach(3) ** 2, 0)
    # A trace of plain inertia decides between fits that leave nothing but noise.
    return float(((beyond + 1e-5 * squares) * cloud.weights).sum())


def _seed(
    cloud: Cloud, count: int, random: np.random.Generator, first: Floats | None = None
) -> Floats:
    """Greedy k-means++, on from the `first` centres."""

    def draw(odds: Doubles, number: int) -> Floats:
        below = np.cumsum(odds)
        chosen = np.searchsorted(below, (1 - random.random(number)) * below[-1])
        return np.asarray(cloud.points.T[chosen])

    centres = list(draw(cloud.weights, 1) if first is None else first)
    least = cloud.squared_distances(np.array(centres))
    while len(centres) < count and least.any():
        trials = draw(least * cloud.weights, _TRIALS)
        after = [np.minimum(least, cloud.squared_distances(each[None])) for each in trials]
        best = int(np.argmin([(each * cloud.weights).sum() for each in after]))
        centres.append(trials[best])
        least = after[best]
    return np.array(centres)
