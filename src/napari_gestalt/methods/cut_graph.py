"""Normalized cuts of a user's own graph."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.arrays import Bools, Doubles
from ..algorithms.multilevel import multilevel_cut
from ..algorithms.ncut import Graph, graph_of_rows, ncut
from ..algorithms.recursive_cuts import Solver
from ..algorithms.spectral import Threshold, spectral_cut
from .options import checked

_ASYMMETRY = 1e-6
_LIGHTEST = 1e-100
_DROPPED_BITS = 24


@checked
def cut_graph(
    weights: Any,
    *,
    solver: Literal["multilevel", "spectral"] = "multilevel",
    split: Threshold = "best",
) -> Bools:
    """Part a graph in two by a normalized cut.

    Parameters
    ----------
    weights : (N, N) array or SciPy sparse matrix
        Symmetric, finite and not negative, with N at least 2. Their scale does not matter.
        The diagonal counts toward a node's volume.
    solver : {"multilevel", "spectral"}
        "multilevel" cuts a coarsened graph and refines the cut, in about linear time.
        "spectral" is Shi and Malik's: it thresholds the second eigenvector.
    split : {"zero", "median", "best"}
        Where the spectral solver thresholds; "best" is where the Ncut is lowest.

    Returns
    -------
    (N,) bool array
        Each node's side. Node 0 has False, and neither side is empty. A disconnected graph
        is parted between its pieces.

    References
    ----------
    Shi and Malik, "Normalized cuts and image segmentation", IEEE TPAMI 22(8), 2000.

    Examples
    --------
    >>> cut_graph([[0, 9, 0, 0], [9, 0, 1, 0], [0, 1, 0, 9], [0, 0, 9, 0]]).tolist()
    [False, False, True, True]
    """
    side = solver_for(solver, split)(_read(weights)).side
    return ~side if side[0] else side


def ncut_value(weights: Any, side: ArrayLike) -> float:
    """The Ncut of a partition: cut / vol(A) + cut / vol(B), from 0 to 2.

    Parameters
    ----------
    weights : (N, N) array or SciPy sparse matrix
        As for `cut_graph`.
    side : (N,) bool array
        Each node's side; neither may be empty. A cut of no edge has the value 0.

    Examples
    --------
    >>> ncut_value([[0, 1], [1, 0]], [False, True])
    2.0
    """
    graph, side = _read(weights), np.asarray(side)
    if side.shape != (graph.size,) or not np.isin(side, (0, 1)).all():
        raise ValueError(f"side must hold True or False for each of the {graph.size} nodes.")
    if side.all() or not side.any():
        raise ValueError("side must have a node on each side.")
    return ncut(graph, side)


def solver_for(solver: str, split: Threshold) -> Solver:
    """The two-way cut that these options name."""
    if solver == "spectral":
        return partial(spectral_cut, split=split)
    if split != "best":
        raise ValueError(f"split={split!r} needs solver='spectral'.")
    return multilevel_cut


def _read(weights: Any) -> Graph:
    from scipy import sparse

    if not sparse.issparse(weights):
        weights = np.asarray(weights)
    if weights.dtype.kind not in "biuf":
        raise ValueError(f"weights must hold real numbers, not {weights.dtype}.")
    if weights.ndim != 2 or weights.shape[0] != weights.shape[1]:
        raise ValueError(f"weights must be a square matrix, not of shape {weights.shape}.")
    if weights.shape[0] < 2:
        raise ValueError("weights must have at least two nodes to cut between.")
    matrix = sparse.csr_array(weights.astype(np.float64))  # A copy, which is ours to change.
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    lightest, heaviest = matrix.data.min(initial=0), matrix.data.max(initial=0)
    if not np.isfinite([lightest, heaviest]).all():
        raise ValueError("weights must be finite, but some are NaN or infinite.")
    if lightest < 0:
        raise ValueError(f"weights must not be negative, but one is {lightest:g}.")
    _standardise(matrix.data, heaviest)
    mirror = matrix.T.tocsr()
    if (matrix != mirror).nnz:
        if abs(matrix - mirror).max() > _ASYMMETRY:
            raise ValueError("weights must be symmetric; (weights + weights.T) / 2 is.")
        matrix = (matrix + mirror) / 2
    return graph_of_rows(matrix.indptr, matrix.indices, matrix.data)


def _standardise(weights: Doubles, heaviest: float) -> None:
    """Scale in place to at most 1, and round off the error by which scales could break ties."""
    weights /= heaviest
    np.maximum(weights, _LIGHTEST, out=weights)
    bits = weights.view(np.int64)
    bits += 1 << (_DROPPED_BITS - 1)
    bits &= -1 << _DROPPED_BITS
