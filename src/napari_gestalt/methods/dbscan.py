"""Objects and regions by adaptive DBSCAN over superpixels."""

from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms import single_pass
from ..algorithms.arrays import Ints
from ..algorithms.components import relabel
from ..algorithms.frame import Frame
from ..algorithms.hierarchy import Hierarchy
from ..algorithms.progress import checkpoint
from ..algorithms.region_distance import RegionDistance
from ..algorithms.region_graph import region_graph
from ..algorithms.rounds import merge_in_rounds
from ..algorithms.slic import slic, step_for
from .frames import Spacing, segment
from .options import Count, checked
from .report import Findings, Report

_REGION_EPS = 0.34
_PAPER_COUNT, _PAPER_COMPACTNESS = 400, 20.0


@checked
def dbscan(
    image: ArrayLike,
    *,
    count: Count = None,
    eps: Annotated[float | None, {"min": 0.0, "max": 1e6}] = None,
    variant: Literal["rounds", "published", "plain"] = "rounds",
    min_points: Annotated[int, {"min": 1, "max": 100}] = 2,
    keep_noise: bool = False,
    superpixel_count: Count = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    report: Report | None = None,
) -> Ints:
    """Find an image's objects or regions, by adaptive DBSCAN over its superpixels.

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    count : int, optional
        Merge until this many regions are left, in place of stopping at Eps.
    eps : float, optional
        The distance up to which touching regions merge; higher gives fewer. By default it
        is chosen for you.
    variant : {"rounds", "published", "plain"}
        "rounds" merges a little at a time, by colour, texture and edges. The others are one
        pass over mean colours: "published" gives each superpixel its own Eps, and "plain"
        uses one for all.
    min_points : int
        MinPts of a single pass: how many superpixels, itself included, must be within Eps of
        one for a cluster to grow from it.
    keep_noise : bool
        Leave superpixels that fit no cluster of a single pass as labels of their own.
    superpixel_count : int, optional
        How many superpixels to start from. More follow finer detail.
    {inputs}

    Returns
    -------
    labels : int32 array
        In the image's shape less its channels; numbered from 1, with 0 outside the mask.
        The `report` gets the Eps.
    """

    def recipe(frame: Frame, findings: Findings) -> Ints:
        levels = _region_hierarchy(frame, superpixel_count)
        findings.eps = levels.eps if eps is None else eps
        return levels.cut(eps=eps, count=count)

    return segment(recipe, image, axes, spacing, mask, report)


def region_superpixels(frame: Frame, count: int | None = None) -> Ints:
    """The superpixels from which regions are built: 1,000 for a small photo, more for more."""
    checkpoint("Superpixels")
    count = count or max(min(round(2.55 * frame.pixel_count**0.5), frame.pixel_count // 9), 1)
    return slic(frame, step_for(frame, count), 10.0)


def _region_hierarchy(frame: Frame, superpixel_count: int | None) -> Hierarchy:
    labels = region_superpixels(frame, superpixel_count)
    checkpoint("Describing regions")
    distance = RegionDistance(frame, labels)
    checkpoint("Merging")
    return Hierarchy(labels, *merge_in_rounds(distance.graph, distance), _REGION_EPS)
