"""Weighted graphs, and the Ncut of their partitions (Shi and Malik, 2000).

Ncut(A, B) = cut / vol(A) + cut / vol(B), where cut is the weight between the two sides and
a side's volume is all the weight at its nodes.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Doubles, Ints, Longs
from ...core.kernels import kernel
from ..regions.components import components


class Graph(NamedTuple):
    """An undirected graph in compressed rows, with each edge stored at both of its ends.

    Node i's edges are ``starts[i]:starts[i + 1]``, and their weights are positive. A
    self-loop is never cut, so it is no edge here and counts only in `volumes`.
    """

    starts: Longs
    neighbours: Ints
    weights: Doubles
    volumes: Doubles

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.volumes)

    @property
    def sources(self) -> Ints:
        """The node at which each entry of `neighbours` is stored."""
        return np.repeat(np.arange(self.size, dtype=np.int32), self.starts[1:] - self.starts[:-1])

    @property
    def degrees(self) -> Doubles:
        """The weight of each node's edges: its volume less any self-loop."""
        return self.times(np.ones(self.size))

    def times(self, vector: Doubles) -> Doubles:
        """The product of the edges' weights, as a matrix, and `vector`."""
        product = np.empty(self.size)
        _multiply(self, vector, product)
        return product

    def smoothed(self, vector: Doubles, steps: int, share: float = 1.0) -> Doubles:
        """`vector`, moved at each step by this `share` of the way to its neighbours' mean."""
        gains = share / self.degrees
        for _ in range(steps):
            vector = (1 - share) * vector + gains * self.times(vector)
        return vector


class Cut(NamedTuple):
    """A side for each node, its Ncut, and the eigenvector behind it, if there is one."""

    side: Bools
    value: float
    vector: Doubles | None = None


def graph_of_rows(starts: Array, neighbours: Array, weights: Array) -> Graph:
    """The graph of a symmetric matrix in compressed rows; zeros and the diagonal may be stored."""
    size = len(starts) - 1
    graph = _room(size, len(neighbours))
    _drop_loops(
        starts.astype(np.int64),
        neighbours.astype(np.int32, copy=False),
        weights.astype(np.float64, copy=False),
        graph,
    )
    return _trimmed(graph)


def graph_of_matrix(weights: Array) -> Graph:
    """The graph of a dense symmetric matrix."""
    size = len(weights)
    return graph_of_rows(
        np.arange(size + 1) * size, np.tile(np.arange(size), size), weights.ravel()
    )


def graph_of_edges(size: int, edges: Array, weights: Array) -> Graph:
    """The graph with these (E, 2) `edges`, each given once."""
    sources = edges.T.ravel()
    order = np.argsort(sources, kind="stable")
    starts = np.searchsorted(sources[order], np.arange(size + 1))
    return graph_of_rows(starts, edges.T[::-1].ravel()[order], np.tile(weights, 2)[order])


def subgraph(graph: Graph, keep: Bools) -> Graph:
    """The nodes to `keep`, with the edges between them. Each keeps its volume."""
    part = _room(int(np.count_nonzero(keep)), len(graph.neighbours))
    _copy_nodes(graph, keep, np.cumsum(keep, dtype=np.int32) - 1, part)
    return _trimmed(part)


def contract(graph: Graph, groups: Ints) -> Graph:
    """One node for each of the `groups`, numbered from 0. Partitions keep their Ncut."""
    size = int(groups.max()) + 1
    coarse = _room(size, len(graph.neighbours) + 2)
    coarse.weights[-1] = 0
    firsts, slots = np.full(size, -1, np.int32), np.full(size, -1, np.int64)
    _add_up_groups(graph, groups, firsts, np.empty_like(groups), slots, coarse)
    return _trimmed(coarse)


def ncut(graph: Graph, parts: Array) -> float:
    """The sum of cut / volume over `parts`, numbered from 0. A part of no volume adds 0."""
    coarse = contract(graph, parts.astype(np.int32))
    return float(np.sum(coarse.weights / coarse.volumes[coarse.sources]))


def sweep(graph: Graph, vector: Doubles) -> Bools:
    """The nodes above the threshold of `vector` that has the lowest Ncut. O(E + N log N)."""
    order, values = threshold_cuts(graph, vector)
    side = np.zeros(graph.size, np.bool_)
    side[order[1 + np.argmin(values) :]] = True
    return side


def threshold_cuts(graph: Graph, vector: Doubles) -> tuple[Longs, Doubles]:
    """The nodes by rising `vector`, and the Ncut of parting them after each but the last."""
    order = np.argsort(vector, kind="stable")
    values = np.zeros(graph.size + 1)
    _sweep(graph, order, np.empty(graph.size, np.bool_), values)
    return order, values[1:-1]


def cut_between_pieces(graph: Graph) -> Cut | None:
    """A cut of no edge, with about half of the volume on each side; None if there is none."""
    pieces = components(graph.size, np.column_stack([graph.sources, graph.neighbours]))
    pieces = pieces - pieces.min()
    if not pieces.any():
        return None
    volumes = np.bincount(pieces, graph.volumes)
    order = np.argsort(-volumes, kind="stable")
    totals = np.cumsum(volumes[order])
    chosen = np.ones(len(volumes), np.bool_)
    chosen[order[: 1 + np.argmin(np.abs(totals[:-1] - totals[-1] / 2))]] = False
    return Cut(chosen[pieces], 0.0)


def _room(size: int, entries: int) -> Graph:
    starts = np.zeros(size + 1, np.int64)
    return Graph(starts, np.empty(entries, np.int32), np.empty(entries), np.zeros(size))


def _trimmed(graph: Graph) -> Graph:
    used = graph.starts[-1]
    return Graph(graph.starts, graph.neighbours[:used], graph.weights[:used], graph.volumes)


@kernel
def _multiply(graph: Graph, vector: Doubles, product: Doubles) -> None:
    starts, neighbours, weights, _ = graph
    for node in range(len(product)):
        total = 0.0
        for entry in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
            total += weights[entry] * vector[np.uint32(neighbours[entry])]
        product[node] = total


@kernel
def _drop_loops(starts: Longs, neighbours: Ints, weights: Doubles, graph: Graph) -> None:
    new_starts, new_neighbours, new_weights, volumes = graph
    used = 0
    for node in range(len(volumes)):
        for entry in range(starts[node], starts[node + 1]):
            volumes[node] += weights[entry]
            if neighbours[entry] != node and weights[entry] > 0:
                new_neighbours[used] = neighbours[entry]
                new_weights[used] = weights[entry]
                used += 1
        new_starts[node + 1] = used


@kernel
def _copy_nodes(graph: Graph, keep: Bools, numbers: Ints, part: Graph) -> None:
    starts, neighbours, weights, volumes = graph
    new_starts, new_neighbours, new_weights, new_volumes = part
    used = 0
    for node in range(len(volumes)):
        if keep[node]:
            for entry in range(starts[node], starts[node + 1]):
                if keep[neighbours[entry]]:
                    new_neighbours[used] = numbers[neighbours[entry]]
                    new_weights[used] = weights[entry]
                    used += 1
            new_starts[numbers[node] + 1] = used
            new_volumes[numbers[node]] = volumes[node]


@kernel
def _add_up_groups(
    graph: Graph, groups: Ints, firsts: Ints, following: Ints, slots: Longs, coarse: Graph
) -> None:
    starts, neighbours, weights, volumes = graph
    new_starts, new_neighbours, new_weights, new_volumes = coarse
    for node in range(len(groups)):  # A linked list of each group's members.
        following[node] = firsts[groups[node]]
        firsts[groups[node]] = node
    used = 0
    for group in range(len(firsts)):
        # No branch, since none could be foreseen: the group's own weight goes to a spare slot.
        row, member = used, firsts[group]
        slots[group] = len(new_weights) - 1
        while member >= 0:
            new_volumes[group] += volumes[member]
            for entry in range(np.uint64(starts[member]), np.uint64(starts[member + 1])):
                other = np.uint32(groups[np.uint32(neighbours[entry])])
                is_new = slots[other] < row
                slot = np.uint64(slots[other] + is_new * (used - slots[other]))
                new_weights[np.uint64(used)] = 0
                slots[other], new_neighbours[slot] = slot, other
                new_weights[slot] += weights[entry]
                used += is_new
            member = following[member]
        slots[group], new_starts[group + 1] = -1, used


@kernel
def _sweep(graph: Graph, order: Longs, passed: Bools, values: Doubles) -> None:
    """Set ``values[k]`` to the Ncut between the first k nodes in `order` and the rest."""
    starts, neighbours, weights, volumes = graph
    # Each side's term is summed from its own end, or rounding would swamp a light side.
    size = len(order)
    for backward in range(2):
        cut = volume = 0.0
        for node in range(size):
            passed[node] = False
        for step in range(size):
            place = size - 1 - step if backward else step
            node = order[place]
            for entry in range(starts[node], starts[node + 1]):
                cut += -weights[entry] if passed[neighbours[entry]] else weights[entry]
            passed[node] = True
            volume += volumes[node]
            values[place + 1 - backward] += cut / volume
