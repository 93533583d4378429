"""Adaptive DBSCAN in rounds.

One pass of DBSCAN leaks through any weak link. Here each round takes only a small Eps, fitted
to the distances that remain, and the clusters that it forms are measured afresh for the next.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Doubles, Ints
from ...core.frame import Frame
from ...core.kernels import kernel
from ...core.progress import checkpoint
from ..regions.components import components, relabel
from ..regions.region_graph import RegionGraph
from ..regions.tiling import one_region
from .merge_tree import MergeTree

Distance = Callable[[RegionGraph], Array]

_SHARE_OF_MODE = 0.6
_LEAST_GROWTH = 1.1
_SPECK = 0.05
_LEAST_DISTANCE = 1e-6


class Merging(NamedTuple):
    """What to merge: the finest regions, their graph, its distance and where to stop.

    `size` is the typical diameter that the distance assumes, if it assumes one. `keep` gives
    the log odds that each region at `eps` is real; the others become background.
    """

    leaves: Ints
    graph: RegionGraph
    distance: Distance
    eps: float
    size: float | None
    keep: Callable[[RegionGraph], Array] | None = None


def undivided(frame: Frame, count: int, eps: float, size: float | None) -> Merging:
    """A frame with nothing to merge: a `count` of 1 region, or of none."""
    sizes, nothing = np.full(count, float(frame.pixel_count)), np.zeros((0, 0))
    graph = RegionGraph(
        sizes, np.zeros((count, 0)), np.zeros((0, 2), np.int32), np.zeros(0), nothing
    )
    return Merging(
        one_region(frame) * np.int32(count), graph, lambda graph: graph.contact_areas, eps, size
    )


def inverse_gaussian_mode(mean: Array, mean_inverse: Array) -> Array:
    """The mode of the likeliest inverse Gaussian, from the means of x and of 1 / x."""
    ratio = 1.5 * np.maximum(mean * mean_inverse - 1, 0)
    return np.asarray(mean / (np.hypot(1, ratio) + ratio))


class Agglomeration(NamedTuple):
    """The `tree` of a `merging` up to its Eps, and the `graph` of the leaves that it kept.

    Those leaves are by then in `groups`, whose graph is `regions`. They were kept from among
    the `candidates`.
    """

    merging: Merging
    tree: MergeTree
    graph: RegionGraph
    groups: Ints
    regions: RegionGraph
    candidates: "Candidates"

    def whole_tree(self) -> MergeTree:
        """The tree, merged on past Eps until no two regions touch."""
        later, higher, _, _ = merge_in_rounds(self.regions, self.merging.distance)
        members = np.unique(self.groups, return_index=True)[1].astype(np.int32)
        merges = np.vstack([self.tree.merges, members[later]])
        return replace(self.tree, merges=merges, heights=np.append(self.tree.heights, higher))


class Candidates(NamedTuple):
    """A `merging` up to its Eps with nothing dropped, and each region's log `odds`, if any."""

    merging: Merging
    merges: Ints
    heights: Doubles
    groups: Ints
    regions: RegionGraph
    odds: Array | None

    def kept(self, least_odds: float) -> Agglomeration:
        """Drop the regions whose log odds of being real are under `least_odds`."""
        merging, merges, heights, groups, regions, odds = self
        leaves, graph = merging.leaves, merging.graph
        if odds is not None:
            is_real = odds > least_odds
            is_kept = is_real[groups]
            numbers, is_inner = np.cumsum(is_kept, dtype=np.int32), is_kept[merges[:, 0]]
            leaves = relabel(leaves, numbers * is_kept)
            graph, regions, groups = graph.subset(is_kept), regions.subset(is_real), groups[is_kept]
            merges, heights = numbers[merges[is_inner]] - 1, heights[is_inner]
        tree = MergeTree(leaves, len(graph), merges, heights, merging.eps)
        return Agglomeration(merging, tree, graph, groups, regions, self)


def agglomerate(merging: Merging, least_odds: float = 0.0) -> Agglomeration:
    """Merge up to Eps, and drop the regions whose log odds of being real are under `least_odds`."""
    checkpoint("Merging")
    merges, heights, groups, regions = merge_in_rounds(merging.graph, merging.distance, merging.eps)
    odds = merging.keep(regions) if merging.keep else None
    return Candidates(merging, merges, heights, groups, regions, odds).kept(least_odds)


def merge_in_rounds(
    graph: RegionGraph, distance: Distance, limit: float = np.inf
) -> tuple[Ints, Doubles, Ints, RegionGraph]:
    """Merge until no distance is within `limit`. Eps rises geometrically, so rounds are few.

    Returns the merges and their heights, as in `MergeTree`, each node's region, and the
    regions' graph.
    """
    members = groups = np.arange(len(graph), dtype=np.int32)
    merges, heights = [np.zeros((0, 2), np.int32)], [np.zeros(0)]
    while len(graph.edges):
        checkpoint()
        distances = np.maximum(distance(graph), _LEAST_DISTANCE, dtype=float)
        mode = inverse_gaussian_mode(distances.mean(), (1 / distances).mean())
        eps = max(_SHARE_OF_MODE * float(mode), _LEAST_GROWTH * float(distances.min()))
        near = np.flatnonzero(distances <= min(eps, limit))
        if not len(near):
            break
        near = near[np.argsort(distances[near], kind="stable")]
        is_taken, is_linked = np.zeros(len(near), bool), np.zeros(len(graph), bool)
        _take_links(graph.edges.take(near, axis=0), graph.sizes, is_taken, is_linked)
        links = near[is_taken]
        pairs = graph.edges[links]
        merges.append(members[pairs])
        heights.append(distances[links])
        into = components(len(graph), pairs)
        graph, groups = graph.merged(into), into.take(groups)
        members, former = np.empty(len(graph), np.int32), members
        members[into] = former
    return np.concatenate(merges), np.maximum.accumulate(np.concatenate(heights)), groups, graph


@kernel
def _take_links(edges: Ints, sizes: Doubles, is_taken: Bools, is_linked: Bools) -> None:
    """Mark which of `edges`, nearest first, merge in this round, and their nodes.

    A cluster takes one link, since that changes its distances. A much smaller partner
    hardly does, so a background takes in all its specks at once.
    """
    for i in range(len(edges)):
        small, large = edges[i, 0], edges[i, 1]
        if sizes[small] > sizes[large]:
            small, large = large, small
        if not is_linked[small] and (not is_linked[large] or sizes[small] < _SPECK * sizes[large]):
            is_taken[i] = is_linked[small] = is_linked[large] = True
