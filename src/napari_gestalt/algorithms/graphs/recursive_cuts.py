"""Shi and Malik's recursive two-way cuts, made best first."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Doubles, Ints
from ...core.progress import checkpoint
from ..merging.merge_tree import MergeTree
from ..regions.components import relabel
from .multilevel import multilevel_cut
from .ncut import Cut, Graph, subgraph

Solver = Callable[[Graph], Cut]
Contrast = Callable[[Ints, Ints], float]

HIGHEST_LIMIT = 0.06
"""No chosen limit is higher: such cuts run through even areas."""

_WANTED_SPLITS = 4
_BINS = 10
_FEW = 0.01
_SMOOTHING_STEPS = 3


class Split(NamedTuple):
    """One step: `nodes` leave `region` once the limit reaches `level`.

    All nodes start in region 0, and the k-th split makes region k.
    """

    region: int
    nodes: Ints
    level: float


def splits(
    graph: Graph,
    solver: Solver = multilevel_cut,
    contrast: Contrast = lambda first, second: 1.0,
    stability: float = 1.0,
    limit: float = 0.0,
) -> Iterator[Split]:
    """Cut `graph` down to single nodes, always where Ncut over the sides' `contrast` is lowest.

    The work is done as the splits are asked for, and their levels never fall. A region whose
    eigenvector's `evenness` is above `stability` is cut only above `limit`. Nodes keep the
    volume that they have in the whole graph.
    """
    waiting: list[tuple[float, int, Bools, Ints, Graph]] = []

    def offer(region: int, nodes: Ints, part: Graph) -> None:
        checkpoint()
        if part.size < 2:
            return
        side, value, vector = solver(part)
        cost = value / contrast(nodes[side], nodes[~side])
        # A few nodes that stand apart are no threshold of a smooth vector.
        is_tested = stability < 1 and cost <= limit and _FEW < side.mean() < 1 - _FEW
        if is_tested and vector is not None and evenness(part, vector) > stability:
            cost = float(np.nextafter(limit, np.inf))
        # The lighter side leaves, so that most of the picture keeps its label.
        heavy = 2 * part.volumes[side].sum() > part.volumes.sum()
        heapq.heappush(waiting, (cost, region, ~side if heavy else side, nodes, part))

    offer(0, np.arange(graph.size, dtype=np.int32), graph)
    made, level = 0, 0.0
    while waiting:
        cost, region, side, nodes, part = heapq.heappop(waiting)
        made, level = made + 1, max(level, cost)
        yield Split(region, nodes[side], level)
        offer(region, nodes[~side], subgraph(part, ~side))
        offer(made, nodes[side], subgraph(part, side))


def within_limit(steps: Iterator[Split], least: float, most: float) -> list[Split]:
    """The `steps` up to the limit `least`, which rises toward `most` if they would be few."""
    taken: list[Split] = []
    for split in steps:
        if len(taken) < _WANTED_SPLITS:
            least = min(max(least, split.level), most)
        if split.level > least:
            break
        taken.append(split)
    return taken


def tree_of_splits(pieces: Ints, size: int, steps: list[Split], made: int) -> MergeTree:
    """The `steps` on `size` `pieces`, reversed. By default it leaves the first `made` standing.

    A height is minus a split's level, so that heights never fall.
    """
    merges = np.array([(split.region, k) for k, split in enumerate(steps, 1)][::-1], np.int32)
    heights = -np.array([split.level for split in reversed(steps)])
    eps = -steps[made].level if made < len(steps) else -np.inf
    leaves = relabel(pieces, regions_after(size, steps) + 1)
    return MergeTree(leaves, len(steps) + 1, merges.reshape(-1, 2), heights, eps)


def regions_after(size: int, steps: Iterable[Split]) -> Ints:
    """The region, from 0, of each of `size` nodes after these first `steps` of `splits`."""
    regions = np.zeros(size, np.int32)
    for made, split in enumerate(steps, 1):
        regions[split.nodes] = made
    return regions


def evenness(graph: Graph, vector: Doubles) -> float:
    """The smallest bin of an eigenvector's histogram over the largest: the stability test.

    A vector that varies smoothly fills every bin, and then no threshold is better than the next.
    """
    # A coarse level's vector has steps, which would leave bins empty for no reason.
    vector = graph.smoothed(vector, _SMOOTHING_STEPS)
    bins = (vector - vector.min()) * (_BINS / max(np.ptp(vector), 1e-300))
    counts = np.bincount(np.minimum(bins.astype(np.intp), _BINS - 1), minlength=_BINS)
    return float(counts.min() / counts.max())
