"""Normalized cuts of a user's own graph."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.graphs.evolution import Evolution
from ..algorithms.graphs.minimum_cut import minimum_cut
from ..algorithms.graphs.multilevel import multilevel_cut
from ..algorithms.graphs.ncut import Graph, graph_of_rows, ncut
from ..algorithms.graphs.recursive_cuts import Solver
from ..algorithms.graphs.spectral import Threshold, spectral_cut
from ..core.arrays import Bools, Doubles
from ..core.options import checked

Criterion = Literal["normalized", "minimum"]

_ASYMMETRY = 1e-6
_LIGHTEST = 1e-100
_DROPPED_BITS = 24
_TOP_EXPONENT = 960  # Leaves room to add up any number of weights.


@checked
def cut_graph(
    weights: Any,
    *,
    criterion: Criterion = "normalized",
    solver: Literal["multilevel", "spectral", "evolution"] = "multilevel",
    split: Threshold = "best",
) -> Bools:
    """Part a graph in two by a normalized or a minimum cut.

    Parameters
    ----------
    weights : (N, N) array or SciPy sparse matrix
        Symmetric, finite and not negative, with N at least 2. Their scale does not matter.
        The diagonal counts toward a node's volume.
    criterion : {"normalized", "minimum"}
        "minimum" finds the lightest cut exactly, which is often around a single node.
    solver : {"multilevel", "spectral", "evolution"}
        "multilevel" cuts a coarsened graph and refines the cut, in about linear time.
        "spectral" is Shi and Malik's: it thresholds the second eigenvector. "evolution" is
        differential evolution, for up to 256 nodes.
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
    side = solver_for(solver, split, criterion)(_read(weights, criterion == "minimum")).side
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


def solver_for(solver: str, split: Threshold = "best", criterion: str = "normalized") -> Solver:
    """The two-way cut that these options name."""
    if criterion == "minimum" and solver != "multilevel":
        raise ValueError(f"solver={solver!r} needs criterion='normalized'.")
    if solver == "spectral":
        return partial(spectral_cut, split=split)
    if split != "best":
        raise ValueError(f"split={split!r} needs solver='spectral'.")
    if solver == "evolution":
        return Evolution().cut
    return minimum_cut if criterion == "minimum" else multilevel_cut


def _read(weights: Any, exactly: bool = False) -> Graph:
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
    if exactly:
        np.ldexp(matrix.data, _TOP_EXPONENT - np.frexp(heaviest)[1], out=matrix.data)
    else:
        _standardise(matrix.data, heaviest)
    mirror = matrix.T.tocsr()
    if (matrix != mirror).nnz:
        if abs(matrix - mirror).max() > _ASYMMETRY * matrix.data.max():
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
