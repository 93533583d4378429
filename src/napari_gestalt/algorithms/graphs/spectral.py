"""Eigenvectors of a graph, and Shi and Malik's cut along the second of them."""

from typing import Literal

import numpy as np

from ...core.arrays import Doubles
from ...core.progress import checkpoint
from .ncut import Cut, Graph, cut_between_pieces, ncut, sweep

Threshold = Literal["zero", "median", "best"]

_MOST_DENSE_NODES = 600
_SHIFT = 1e-9
# Factorising cannot be cancelled. These keep it to a few seconds.
_MOST_NODES, _WIDEST_BAND, _LITTLE_WORK = 250_000, 1000, 2e10


def eigenvectors(graph: Graph, count: int) -> tuple[Doubles, Doubles]:
    """The lowest solutions of (D - W) y = λ D y, after the constant one.

    Every node needs a positive volume. Returns up to `count` eigenvalues in rising order,
    and their vectors as rows. Each has y'Dy = 1 and its largest entry of sqrt(D) y positive.
    """
    from scipy.linalg import eigh

    count = min(count, graph.size - 1)
    roots = np.sqrt(graph.volumes)
    constant = roots / np.linalg.norm(roots)
    sources = graph.sources
    diagonal = graph.degrees / graph.volumes
    entries = -graph.weights / roots[sources] / roots[graph.neighbours]
    if graph.size <= max(_MOST_DENSE_NODES, 4 * count):
        # No eigenvalue is above 2, so this moves the constant solution past all others.
        laplacian = np.diag(diagonal) + 3 * np.outer(constant, constant)
        laplacian[sources, graph.neighbours] += entries
        values, columns = eigh(laplacian, subset_by_index=(0, count - 1), check_finite=False)
    else:
        values, columns = _sparse_solve(graph, diagonal, entries, constant, count)
    vectors = columns.T[:count]
    signs = np.sign(vectors[np.arange(count), np.abs(vectors).argmax(axis=1)])
    return np.maximum(values[:count], 0), np.ascontiguousarray(vectors * signs[:, None] / roots)


def spectral_cut(graph: Graph, split: Threshold = "best") -> Cut:
    """Split the second eigenvector at zero, at its median, or where the Ncut is lowest."""
    if graph.size > _MOST_NODES:
        raise ValueError(
            f"The spectral solver takes up to {_MOST_NODES:,} nodes, not {graph.size:,}: "
            "use the multilevel one."
        )
    if exact := cut_between_pieces(graph):
        return exact
    (vector,) = eigenvectors(graph, 1)[1]
    if split == "best":
        side = sweep(graph, vector)
    else:
        # By rank, so that neither ties nor rounding can leave a side empty.
        below = graph.size // 2 if split == "median" else int(np.count_nonzero(vector <= 0))
        side = np.ones(graph.size, np.bool_)
        side[np.argsort(vector, kind="stable")[: min(max(below, 1), graph.size - 1)]] = False
    return Cut(side, ncut(graph, side), vector)


def _sparse_solve(
    graph: Graph, diagonal: Doubles, entries: Doubles, constant: Doubles, count: int
) -> tuple[Doubles, Doubles]:
    from scipy import sparse
    from scipy.sparse import csgraph, linalg

    shape = (graph.size, graph.size)
    shifted = sparse.csc_array((entries, graph.neighbours, graph.starts), shape)
    shifted += sparse.diags_array(diagonal + _SHIFT, format="csc")
    # The factors of a graph with no narrow ordering are nearly dense: plain Lanczos needs none.
    ranks = np.argsort(csgraph.reverse_cuthill_mckee(shifted, symmetric_mode=True))
    band = int((ranks[graph.sources] - ranks[graph.neighbours]).max(initial=0))
    is_wide = band > _WIDEST_BAND and graph.size * band**2 > _LITTLE_WORK
    checkpoint()
    if not is_wide:
        factors = linalg.splu(
            shifted,
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )

    def solve(vector: Doubles) -> Doubles:
        checkpoint()
        vector = vector - constant * float(constant @ vector)
        solution: Doubles = 3 * vector - shifted @ vector if is_wide else factors.solve(vector)
        return solution - constant * float(constant @ solution)

    start = np.random.default_rng(0).standard_normal(graph.size)
    operator = linalg.LinearOperator(shape, solve, dtype=np.float64)
    values, columns = linalg.eigsh(operator, count, which="LA", v0=start, tol=1e-6)
    return (3 - values if is_wide else 1 / values)[::-1] - _SHIFT, columns[:, ::-1]
