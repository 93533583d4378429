"""Lowering a cut's Ncut by moving nodes, in the manner of Fiduccia and Mattheyses.

A pass makes the best move that is left, even one that does harm, and in the end returns to the
best cut that it saw. That straightens a border where no single move would help.
"""

from heapq import heappop, heappush

import numpy as np

from ...core.arrays import Bools, Doubles, Longs
from ...core.kernels import kernel
from ...core.progress import checkpoint
from .ncut import Cut, Graph

_PASSES = 6
_LEAST_GAIN = 1e-3
_PATIENCE = 0.5  # Fruitless moves that end a pass, for each node on the border.
_LEAST_PATIENCE, _MOST_PATIENCE = 4, 2000


def move_nodes(graph: Graph, side: Bools) -> Cut:
    """A cut no worse than `side`, both of whose sides need some volume."""
    side = side.copy()
    across, degrees, keys = np.empty((3, graph.size))
    moves = np.empty(graph.size, np.int64)
    _measure(graph, side, across, degrees)
    for _ in range(_PASSES):
        checkpoint()
        before, value = _pass(graph, side, across, degrees, keys, moves)
        if value >= before * (1 - _LEAST_GAIN):
            break
    return Cut(side, value)


@kernel
def _measure(graph: Graph, side: Bools, across: Doubles, degrees: Doubles) -> None:
    starts, neighbours, weights, _ = graph
    for node in range(len(side)):
        crossing = degree = 0.0
        for entry in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            degree += weights[entry]
            crossing += weights[entry] * (side[np.uint32(neighbours[entry])] != side[node])
        across[node], degrees[node] = crossing, degree


@kernel
def _ncut(cut: float, volume: float, other_volume: float, shift: float) -> float:
    """The Ncut once `shift` has passed to `volume`; 4, above any, if that empties a side."""
    if min(volume + shift, other_volume - shift) <= 1e-6 * abs(shift):
        return 4.0
    return max(cut, 0.0) * (1 / (volume + shift) + 1 / (other_volume - shift))


@kernel
def _pass(
    graph: Graph, side: Bools, across: Doubles, degrees: Doubles, keys: Doubles, moves: Longs
) -> tuple[float, float]:
    """Improve `side` in place, and return its Ncut before and after."""
    starts, neighbours, _, volumes = graph
    first_cut = first_true = first_false = 0.0
    for node in range(len(side)):
        first_cut += across[node] / 2
        first_true += volumes[node] * side[node]
        first_false += volumes[node] * (not side[node])
        keys[node] = 0.0

    # A node's key is the Ncut that its move would have given at the start; -1 once it has moved.
    heap = [(4.0, -1)]
    for node in range(len(side)):
        if across[node] > 0:
            shift = -volumes[node] if side[node] else volumes[node]
            change = degrees[node] - 2 * across[node]
            keys[node] = _ncut(first_cut + change, first_true, first_false, shift)
            heappush(heap, (keys[node], node))
    patience = min(_LEAST_PATIENCE + _PATIENCE * len(heap), _MOST_PATIENCE)

    cut, true, false = first_cut, first_true, first_false
    before = best = _ncut(cut, true, false, 0.0)
    least = 1e-6 * min(true, false)  # Less than this could be the sums' rounding error.
    made = kept = 0
    while made - kept < patience:
        key, node = heappop(heap)
        if node < 0:
            break
        shift = -volumes[node] if side[node] else volumes[node]
        change = degrees[node] - 2 * across[node]
        value = _ncut(cut + change, true, false, shift)
        if key != keys[node] or value == 4 or min(true + shift, false - shift) < least:
            continue
        cut, true, false = cut + change, true + shift, false - shift
        _flip(graph, side, across, degrees, node)
        keys[node], moves[made] = -1.0, node
        made += 1
        if value < best * (1 - 1e-9):
            best, kept = value, made
        for entry in range(starts[node], starts[node + 1]):
            other = neighbours[entry] + 0  # Adding 0 makes it an int64, as `node` is.
            if keys[other] >= 0:
                shift = -volumes[other] if side[other] else volumes[other]
                change = degrees[other] - 2 * across[other]
                keys[other] = _ncut(first_cut + change, first_true, first_false, shift)
                heappush(heap, (keys[other], other))
    for move in range(kept, made):
        _flip(graph, side, across, degrees, moves[move])
    return before, best


@kernel
def _flip(graph: Graph, side: Bools, across: Doubles, degrees: Doubles, node: int) -> None:
    starts, neighbours, weights, _ = graph
    side[node] = not side[node]
    across[node] = max(degrees[node] - across[node], 0.0)
    for entry in range(starts[node], starts[node + 1]):
        other = neighbours[entry]
        change = -weights[entry] if side[other] == side[node] else weights[entry]
        across[other] = max(across[other] + change, 0.0)
