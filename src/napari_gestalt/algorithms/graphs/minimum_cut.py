"""The exact minimum cut of a whole graph (Nagamochi and Ibaraki; Padberg and Rinaldi).

Weights stay floating-point and are only added and compared, so there is no capacity to overflow.
"""

import heapq

import numpy as np

from ...core.arrays import Bools, Doubles, Ints
from ...core.kernels import kernel
from ...core.progress import checkpoint
from ..regions.components import components
from .ncut import Cut, Graph, contract

_MOST_EDGES = 2_000_000


def minimum_cut(graph: Graph) -> Cut:
    """The lightest cut through a graph of two or more nodes. Its value is its weight.

    Each round takes O(E log N), and merges nodes that no cut below the best so far can part.
    """
    if (edges := len(graph.weights) // 2) > _MOST_EDGES:
        raise ValueError(f"A minimum cut takes up to {_MOST_EDGES:,} edges, not {edges:,}.")
    owners = np.arange(graph.size, dtype=np.int32)
    best = Cut(owners == 0, np.inf)
    while graph.size > 1 and best.value > 0:
        checkpoint()
        degrees = graph.degrees
        if degrees.min() < best.value:
            best = Cut(owners == degrees.argmin(), float(degrees.min()))
        pairs = np.zeros((2, graph.size, 2), np.int32)
        _pair_dominant(graph, degrees, np.zeros(graph.size, np.bool_), pairs[0])
        _pair_inseparable(graph, best.value, np.zeros(graph.size), pairs[1])
        checkpoint()
        groups = components(graph.size, pairs.reshape(-1, 2))
        groups -= groups.min()
        graph, owners = contract(graph, groups), groups[owners]
    return best


@kernel
def _pair_dominant(graph: Graph, degrees: Doubles, taken: Bools, pairs: Ints) -> None:
    """Match nodes along edges with half of their weight: crossing one never adds to a cut."""
    starts, neighbours, weights, _ = graph
    for node in range(len(degrees)):
        for entry in range(starts[node], starts[node + 1]):
            other = neighbours[entry]
            if 2 * weights[entry] >= degrees[node] and not taken[node] and not taken[other]:
                taken[node] = taken[other] = True
                pairs[node, 0], pairs[node, 1] = node, other


@kernel
def _pair_inseparable(graph: Graph, bound: float, ties: Doubles, pairs: Ints) -> None:
    """Visit nodes by their tie to those visited, and pair those whose tie reaches `bound`.

    That tie is a lower bound on any cut between the node and the one that last added to it.
    """
    starts, neighbours, weights, _ = graph
    for root in range(len(ties)):
        waiting = [(0.0, root)]
        while waiting:
            node = heapq.heappop(waiting)[1]
            if ties[node] < 0:
                continue
            is_bound, is_last, ties[node] = ties[node] >= bound, True, -1.0
            for entry in range(starts[node], starts[node + 1]):
                other = np.int64(neighbours[entry])
                is_last = is_last and ties[other] < 0
                if 0 <= ties[other] < bound:
                    ties[other] = min(ties[other] + weights[entry], bound)
                    heapq.heappush(waiting, (-ties[other], int(other)))
                    pairs[other, 0], pairs[other, 1] = node, other
            # With all its neighbours visited, its tie is its degree, whatever the rounding.
            if not is_last and not is_bound:
                pairs[node, 0] = pairs[node, 1] = 0
