"""The multilevel Ncut solver: coarsen the graph, cut it while small, and refine on the way back."""

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.kernels import kernel
from ...core.progress import checkpoint
from .ncut import Cut, Graph, contract, cut_between_pieces, sweep
from .refinement import move_nodes
from .spectral import eigenvectors

_GROUP_SIZE = 6
_SPARED_SHARE = 0.25
_LOOSE = 0.3
_VECTORS = 4
# Up to this many nodes, refining every eigenvector's cut is cheap beside the rest.
_MOST_NODES_FOR_ALL = 4000
# Coarse nodes make a border ragged, which misleads where the weights are even. So for a graph
# larger than the above, levels up to this size also offer the sweep of a smoothed vector.
_MOST_NODES_TO_SWEEP = 15_000
_SMOOTHING_STEPS, _SMOOTHING_SHARE = 10, 0.7


def multilevel_cut(graph: Graph) -> Cut:
    """A cut of low Ncut through a graph of two or more nodes, in about O(E).

    Its vector is the coarsest level's second eigenvector, carried back to the nodes.
    """
    # The dense solve is cubic; this keeps it in proportion to the other work.
    coarsest_size = min(max(np.sqrt(graph.size), 48), 300)
    levels, is_large = [], graph.size > _MOST_NODES_FOR_ALL
    while graph.size > coarsest_size:
        groups = _groups(graph, int(coarsest_size * _SPARED_SHARE))
        levels.append((graph, groups))
        graph = contract(graph, groups)

    # Grouping keeps separate pieces apart, so they are looked for where that is cheap.
    if exact := cut_between_pieces(graph):
        side = exact.side
        for _, groups in reversed(levels):
            side = side[groups]
        return Cut(side, 0.0)

    vectors = eigenvectors(graph, _VECTORS)[1]
    vector = vectors[0]
    cuts = _best_first([move_nodes(graph, sweep(graph, each)) for each in vectors])
    for graph, groups in reversed(levels):
        checkpoint()
        kept = cuts if graph.size <= _MOST_NODES_FOR_ALL else cuts[:1]
        sides, vector = [cut.side.take(groups) for cut in kept], vector.take(groups)
        if is_large and graph.size <= _MOST_NODES_TO_SWEEP:
            vector = graph.smoothed(vector, _SMOOTHING_STEPS, _SMOOTHING_SHARE)
            sides.append(sweep(graph, vector))
        cuts = _best_first([move_nodes(graph, side) for side in sides])
    return Cut(cuts[0].side, cuts[0].value, vector)


def coarsen(graph: Graph, size: int) -> tuple[Graph, Ints]:
    """A graph of at most `size` nodes, and the node of it that holds each node of `graph`."""
    owners = np.arange(graph.size, dtype=np.int32)
    while graph.size > size:
        groups = _groups(graph, int(size * _SPARED_SHARE))
        graph, owners = contract(graph, groups), groups[owners]
    return graph, owners


def refine(graph: Graph, side: Bools, depth: int = 0) -> Cut:
    """Move nodes across a cut while that lowers its Ncut. Both sides need some volume.

    With a `depth`, groups of nodes move first, at that many coarser levels.
    """
    if depth:
        kinds, groups = np.unique(2 * _groups(graph, 0) + side, return_inverse=True)
        coarse = contract(graph, groups.astype(np.int32))
        side = refine(coarse, kinds % 2 == 1, depth - 1).side[groups]
        checkpoint()
    return move_nodes(graph, side)


def _groups(graph: Graph, spared: int) -> Ints:
    """A coarse node for each node. Up to `spared` loosely tied nodes stay alone.

    Such a node is by itself the side of a good cut, which merging it would hide.
    """
    checkpoint()
    ties = graph.degrees / np.maximum(graph.volumes, 1e-300)
    loose = np.flatnonzero(ties < _LOOSE * ties.mean())
    loose = loose[np.argsort(ties[loose], kind="stable")[:spared]]
    groups, counts = np.full(graph.size, -1, np.int32), np.zeros(graph.size, np.int32)
    groups[loose], counts[: len(loose)] = np.arange(len(loose)), _GROUP_SIZE
    _group_strongest(graph, groups, counts, len(loose), np.full(graph.size + 1, -1, np.int32))
    return groups


def _best_first(cuts: list[Cut]) -> list[Cut]:
    """Sort `cuts`, dropping repeats and those that are too far behind to catch up."""
    cuts = sorted(cuts, key=lambda cut: cut.value)
    kept = cuts[:1]
    for cut in cuts[1:]:
        if kept[-1].value * (1 + 1e-9) < cut.value < 2 * kept[0].value:
            kept.append(cut)
    return kept


@kernel
def _group_strongest(graph: Graph, groups: Ints, counts: Ints, made: int, overflows: Ints) -> None:
    """Put each node in the group of its strongest neighbour by w (1/d_i + 1/d_j).

    Groups are limited in size, or a flat area would collapse in one step. Nodes that hang on
    a full group share its overflow group, as do nodes with no edge, so each level shrinks.
    """
    starts, neighbours, weights, volumes = graph
    size = len(groups)
    for node in range(size):
        if groups[node] >= 0:
            continue
        best_free = best_full = 0.0
        free, full = -1, size
        for entry in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            other = np.uint32(neighbours[entry])
            strength = weights[entry] * (1 + volumes[node] / volumes[other])
            if groups[other] >= 0 and counts[np.uint32(groups[other])] >= _GROUP_SIZE:
                if strength > best_full:
                    best_full, full = strength, groups[other]
            elif strength > best_free:
                best_free, free = strength, neighbours[entry]
        if best_free > 0.7 * best_full:
            if groups[free] < 0:
                groups[free], counts[made] = made, 1
                made += 1
            group = groups[free]
        else:
            if overflows[full] < 0 or counts[overflows[full]] >= _GROUP_SIZE:
                overflows[full] = made
                made += 1
            group = overflows[full]
        groups[node] = group
        counts[group] += 1
