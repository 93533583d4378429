"""A cloud of points in parts, by normalized cuts."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.cuts.point_cut import point_cut
from ..algorithms.graphs.ncut import ncut
from ..core.arrays import Doubles, Ints
from ..core.options import checked
from ..core.progress import listening
from ..pipeline.report import Findings, Report
from ..pipeline.schedule import Progress

_MOST_POINTS, _MOST_COORDINATES = 1_000_000, 16
_STEPS = 2.0**36


@checked
def cut_points(
    points: ArrayLike,
    *,
    count: Annotated[int | None, {"min": 1, "max": 10_000}] = None,
    regularise: bool = False,
    report: Report | None = None,
) -> Ints:
    """Part a cloud of points at its gaps, whatever the shapes of its clusters.

    Parameters
    ----------
    points : (N, D) array
        Up to a million points with up to 16 finite coordinates, all in one unit.
    count : int, optional
        How many parts to make. Without it, cutting stops when no clear gap is left.
    regularise : bool
        Tie each point to itself too. A lone, far point then becomes a part of its own, and
        does not join the nearest cluster.
    report : Report, optional
        Hears of progress, and keeps the count and the Ncut.

    Returns
    -------
    (N,) int32 array
        Numbered from 1 in the order of their first points. Points at one place count once
        and share a label, so there are no more parts than places.

    References
    ----------
    Shi and Malik, "Normalized cuts and image segmentation", IEEE TPAMI 22(8), 2000.

    Examples
    --------
    >>> cut_points([[0, 0], [0, 1], [1, 0], [9, 9], [9, 8], [8, 9]]).tolist()
    [1, 1, 1, 2, 2, 2]
    """
    places, owners = np.unique(_read(points), axis=0, return_inverse=True)
    report, findings = report or Report(), Findings()
    report.frames = []
    parts = np.zeros(len(places), np.int32)
    if len(places) > 1:
        with listening(Progress(report, 1)):
            parts, graph = point_cut(places, count, regularise)
        findings.ncut = ncut(graph, parts) if parts.any() else None
    parts = parts[owners.ravel()]
    firsts = np.unique(parts, return_index=True)[1]
    findings.count = len(firsts)
    report.frames.append(findings)
    return (np.argsort(np.argsort(firsts)) + 1).astype(np.int32)[parts]


def _read(points: ArrayLike) -> Doubles:
    """The points on a fine grid of whole numbers, where the unit cannot break ties."""
    array = np.asarray(points)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"points must hold real numbers, not {array.dtype}.")
    if array.ndim != 2 or not array.shape[1]:
        raise ValueError(f"points must have the shape (N, D), not {array.shape}.")
    if len(array) > _MOST_POINTS or array.shape[1] > _MOST_COORDINATES:
        raise ValueError(
            f"points has the shape {array.shape}, over the limit of {_MOST_POINTS:,} points "
            f"with {_MOST_COORDINATES} coordinates."
        )
    if not np.isfinite(array).all():
        raise ValueError("points must be finite, but some are NaN or infinite.")
    halves = array.astype(np.float64) / 2  # Halved, so that differences cannot overflow.
    halves -= halves.min(axis=0, initial=np.inf)
    return np.asarray(np.rint(halves / (halves.max(initial=0) or 1) * _STEPS))
