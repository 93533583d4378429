"""Normalized cuts of a cloud of points, on a graph of near neighbours with local scales."""

from itertools import islice, takewhile

import numpy as np

from ...core.arrays import Doubles, Ints, Longs
from ...core.progress import checkpoint
from ..graphs.ncut import Graph, graph_of_rows
from ..graphs.recursive_cuts import regions_after, splits
from ..regions.components import components

_NEIGHBOURS = 15
_SCALE_NEIGHBOUR = 7
_MOST_SCALE = 1.5
_TAIL = 1e-6
_QUERIES = 2048
_LIMIT = 0.01  # Of the Ncut that an even cloud would have.


def point_cut(points: Doubles, count: int | None, regularise: bool) -> tuple[Ints, Graph]:
    """A part, from 0, for each of two or more distinct (N, D) `points`, and their graph."""
    checkpoint("Neighbours")
    distances, neighbours = _nearest(points)
    scales = distances[:, max(min(_SCALE_NEIGHBOUR, len(points) // 3), 1) - 1]
    # A few outliers take their scale from the cluster beside them, and not from the gap.
    scales = np.minimum(scales, _MOST_SCALE * np.median(scales[neighbours], axis=1))
    graph = _graph(points, distances, neighbours, scales)
    if regularise:
        graph = graph._replace(volumes=graph.volumes + 1)

    def usual_ncut(*sides: Ints) -> float:
        """Up to a factor, the Ncut if the cloud were even: it falls with the sides' lengths."""
        lengths = (np.sqrt(points[s].var(axis=0).sum()) / np.median(scales[s]) for s in sides)
        return float(sum(1 / (1 + length) for length in lengths))

    checkpoint("Cutting")
    steps = splits(graph, contrast=usual_ncut)
    made = islice(steps, count - 1) if count else takewhile(lambda s: s.level < _LIMIT, steps)
    return regions_after(graph.size, made), graph


def _nearest(points: Doubles) -> tuple[Doubles, Longs]:
    from scipy.spatial import KDTree

    tree, ranks = KDTree(points), list(range(2, min(_NEIGHBOURS + 1, len(points)) + 1))
    found = []
    for start in range(0, len(points), _QUERIES):
        checkpoint()
        found.append(tree.query(points[start : start + _QUERIES], ranks))
    return np.vstack([each[0] for each in found]), np.vstack([each[1] for each in found])


def _graph(points: Doubles, distances: Doubles, neighbours: Longs, scales: Doubles) -> Graph:
    from scipy import sparse

    size = len(points)
    # The denser end's scale, so that sparse surroundings do not cling to a tight cluster.
    lengths = distances / np.minimum(scales[:, None], scales[neighbours])
    edges = _edges(np.arange(size), neighbours)
    weights = (np.exp(-(lengths**2)) + _tail(lengths)).ravel()
    # Faint ties between separate pieces make the farthest of them part first.
    while len(leaders := np.unique(components(size, edges), return_index=True)[1]) > 1:
        gaps, others = _nearest(points[leaders])
        edges = np.vstack([edges, _edges(leaders, leaders[others])])
        weights = np.append(weights, _tail(gaps / np.median(scales)))
    checkpoint()
    matrix = sparse.csr_array((weights, tuple(edges.T)), (size, size))
    checkpoint()
    matrix = matrix.maximum(matrix.T)
    return graph_of_rows(matrix.indptr, matrix.indices, matrix.data)


def _edges(nodes: Longs, neighbours: Longs) -> Ints:
    sources = np.repeat(nodes, neighbours.shape[1])
    return np.column_stack([sources, neighbours.ravel()]).astype(np.int32)


def _tail(lengths: Doubles) -> Doubles:
    return _TAIL / (1 + lengths**2)
