"""An image in two parts, by one normalized cut."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.affinity import affinity_graph
from ..algorithms.appearance import describe
from ..algorithms.arrays import Bools, Ints, Longs
from ..algorithms.class_cut import class_cut
from ..algorithms.components import relabel
from ..algorithms.frame import Frame
from ..algorithms.multilevel import multilevel_cut
from ..algorithms.ncut import ncut
from ..algorithms.pixel_cut import outer_border, refine_pixels
from ..algorithms.progress import checkpoint
from ..algorithms.region_graph import region_sums
from .cut_stages import is_constant, one_region, over_segment
from .frames import Spacing, segment
from .options import Count, checked
from .report import Findings, Report


@checked
def bipartition(
    image: ArrayLike,
    *,
    by: Literal["appearance", "space"] = "appearance",
    refine: bool = True,
    superpixel_count: Count = None,
    superpixels: ArrayLike | None = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Part an image in two: foreground from background, or along its weakest boundary.

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    by : {"appearance", "space"}
        "appearance" parts what looks different, wherever it lies, such as nuclei from their
        background. "space" parts the image where its two sides are most weakly joined.
    refine : bool
        Place the border pixel by pixel. Otherwise it follows superpixels, and objects
        smaller than one are lost. Superpixels that you give are always followed.
    superpixel_count : int, optional
        About how many superpixels to use: by default 1,000, or 3,000 in 3D. A refined cut
        by appearance uses none.
    {inputs}

    Returns
    -------
    labels : int32 array
        2 on the side with less of the border of the image or mask, 1 on the other side, and
        0 outside the mask. An image with nothing to part is all 1. The `report` has the Ncut
        of these labels: near 0 for a clean cut.

    References
    ----------
    Shi and Malik, "Normalized cuts and image segmentation", IEEE TPAMI 22(8), 2000.

    Examples
    --------
    >>> import numpy as np
    >>> bipartition(np.pad(np.full((4, 4), 9), 8))[10, 6:14]
    array([1, 1, 2, 2, 2, 2, 1, 1], dtype=int32)
    """

    refine = refine and superpixels is None

    def recipe(frame: Frame, findings: Findings) -> Ints:
        labels = one_region(frame)
        if is_constant(frame):
            return labels
        border = outer_border(frame)
        if by == "appearance":
            side, value = _by_appearance(frame, border, refine, superpixel_count)
        else:
            side, value = _by_space(frame, refine, superpixel_count)
        sides = side & (labels > 0), ~side & (labels > 0)
        if all(each.any() for each in sides):
            findings.ncut = value
            labels += _foreground(frame, border, *sides)
        return labels

    return segment(
        recipe, image, axes, spacing, mask, report, per_plane, classes=True, superpixels=superpixels
    )


def _by_appearance(
    frame: Frame, border: Longs, refine: bool, superpixel_count: int | None
) -> tuple[Bools, float | None]:
    checkpoint("Cutting")
    cut = class_cut(frame, border)
    side = cut.side
    if not refine:
        pieces = over_segment(frame, superpixel_count)
        sizes, votes = region_sums(pieces, side[None].astype(np.float32))
        side = relabel(pieces, 2 * votes[:, 0] > sizes) > 0
    return side, cut.ncut(side)


def _by_space(
    frame: Frame, refine: bool, superpixel_count: int | None
) -> tuple[Bools, float | None]:
    pieces = over_segment(frame, superpixel_count)
    checkpoint("Cutting")
    graph = affinity_graph(describe(frame, pieces), frame.ndim)
    if graph.size < 2:
        return pieces > 0, None
    cut = multilevel_cut(graph)
    side = relabel(pieces, cut.side) > 0
    if not refine:
        return side, cut.value
    checkpoint("Refining")
    side = refine_pixels(frame, side)
    return side, _ncut_in_space(frame, pieces, side)


def _ncut_in_space(frame: Frame, pieces: Ints, side: Bools) -> float:
    """The Ncut of `side` on the graph of the superpixels, each parted where the border runs."""
    halves = np.where(pieces > 0, 2 * pieces - side, 0)
    is_used = np.bincount(halves.ravel())[1:] > 0
    regions = describe(frame, relabel(halves, np.cumsum(is_used, dtype=np.int32)))
    return ncut(affinity_graph(regions, frame.ndim), np.flatnonzero(is_used) % 2)


def _foreground(frame: Frame, border: Longs, first: Bools, second: Bools) -> Bools:
    """The side with less of the `border`; of two with as much, the brighter."""
    lead = np.count_nonzero(first.take(border)) - np.count_nonzero(second.take(border))
    lightness = frame.features[0]
    return second if (lead or lightness[second].mean() - lightness[first].mean()) > 0 else first
