"""Shi and Malik's recursive two-way cuts, made best first."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Bools, Doubles, Ints
from .multilevel import multilevel_cut
from .ncut import Cut, Graph, subgraph
from .progress import checkpoint

Solver = Callable[[Graph], Cut]

_BINS = 10
_SMOOTHING_STEPS = 3


class Split(NamedTuple):
    """One step: `nodes` leave `region` by a cut whose Ncut is `value`.

    All nodes start in region 0, and the k-th split makes region k.
    """

    region: int
    nodes: Ints
    value: float


def splits(
    graph: Graph, solver: Solver = multilevel_cut, limit: float = np.inf, stability: float = 1.0
) -> Iterator[Split]:
    """Cut `graph` again and again, always in the region whose cut has the lowest Ncut.

    The work is done as the splits are asked for. A region stays whole if its Ncut is above
    `limit`, or the `evenness` of its eigenvector is above `stability`. Nodes keep the volume
    that they have in the whole graph.
    """
    waiting: list[tuple[float, int, Bools, Ints, Graph]] = []

    def offer(region: int, nodes: Ints, part: Graph) -> None:
        checkpoint()
        if part.size < 2:
            return
        side, value, vector = solver(part)
        if value > limit:
            return
        if vector is None or stability >= 1 or evenness(part, vector) <= stability:
            # The lighter side leaves, so that most of the picture keeps its label.
            heavy = 2 * part.volumes[side].sum() > part.volumes.sum()
            heapq.heappush(waiting, (value, region, ~side if heavy else side, nodes, part))

    offer(0, np.arange(graph.size, dtype=np.int32), graph)
    made = 0
    while waiting:
        value, region, side, nodes, part = heapq.heappop(waiting)
        made += 1
        yield Split(region, nodes[side], value)
        offer(region, nodes[~side], subgraph(part, ~side))
        offer(made, nodes[side], subgraph(part, side))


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
    sources = graph.sources
    degrees = graph.degrees
    for _ in range(_SMOOTHING_STEPS):
        vector = np.bincount(sources, graph.weights * vector[graph.neighbours]) / degrees
    bins = (vector - vector.min()) * (_BINS / max(np.ptp(vector), 1e-300))
    counts = np.bincount(np.minimum(bins.astype(np.intp), _BINS - 1), minlength=_BINS)
    return float(counts.min() / counts.max())
