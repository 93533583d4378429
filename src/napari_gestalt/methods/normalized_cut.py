"""An image in many regions, by normalized cuts."""

from functools import partial
from itertools import islice, tee
from typing import Annotated, Literal

from numpy.typing import ArrayLike

from ..algorithms.cuts.affinity import affinity_graph, contrast
from ..algorithms.graphs.kway_cut import MOST_PARTS, kway_cut
from ..algorithms.graphs.ncut import ncut
from ..algorithms.graphs.recursive_cuts import (
    HIGHEST_LIMIT,
    regions_after,
    splits,
    tree_of_splits,
    within_limit,
)
from ..algorithms.graphs.spectral import Threshold
from ..algorithms.regions.components import relabel
from ..algorithms.regions.tiling import one_region
from ..core.arrays import Ints
from ..core.frame import Frame
from ..core.options import Count, checked
from ..core.progress import checkpoint
from ..pipeline.oversegment import described, is_constant
from ..pipeline.report import Details, Findings, Report
from ..pipeline.stack import Spacing, Stack
from .cut_graph import Criterion, solver_for

# The lowest limits that are chosen. Without colour, an even area is less readily cut.
_COLOUR_LIMIT, _GREY_LIMIT = 0.005, 0.025
_TREE_SPLITS = 300


@checked
def normalized_cut(
    image: ArrayLike,
    *,
    count: Annotated[int | None, {"min": 1, "max": 100_000}] = None,
    criterion: Criterion = "normalized",
    strategy: Literal["recursive", "k-way"] = "recursive",
    limit: Annotated[float | None, {"min": 0.0, "max": 200.0}] = None,
    stability: Annotated[float, {"min": 0.0, "max": 1.0}] = 0.06,
    solver: Literal["multilevel", "spectral"] = "multilevel",
    split: Threshold = "best",
    superpixel_count: Count = None,
    superpixels: ArrayLike | None = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Part an image into regions that are alike within and weakly joined to each other.

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    count : int, optional
        How many regions to make. Without it, cutting stops by itself.
    criterion : {"normalized", "minimum"}
        "minimum" makes the lightest cuts, which tend to take off small pieces. Without a
        count, it makes as many regions as "normalized" would.
    strategy : {"recursive", "k-way"}
        "recursive" cuts one region in two at a time, the best cut first. "k-way" makes up to
        200 regions at once, by k-means on the leading eigenvectors.
    limit : float, optional
        Without a count, the highest Ncut at which a region is still cut, if its sides look
        wholly unlike; like sides need a lower one. Higher gives more regions. By default
        it is chosen from the image, between 0.005 and 0.06.
    stability : float
        Without a count, a region stays whole if its eigenvector varies so evenly that its
        histogram's smallest bin is over this share of the largest. 1 turns the test off.
    solver : {"multilevel", "spectral"}
        How each recursive cut is found. "spectral" is Shi and Malik's method, and slower.
    split : {"zero", "median", "best"}
        Where the spectral solver thresholds the eigenvector; "best" is at the lowest Ncut.
    superpixel_count : int, optional
        About how many superpixels to cut between: by default 1,000, or 3,000 in 3D, and at
        least 8 for each region of the count.
    {inputs}

    Returns
    -------
    labels : int32 array
        Numbered from 1, with 0 outside the mask. A constant image is one region, whatever the
        `count`. The `report` has the Ncut: the sum of cut / volume over the regions.

    References
    ----------
    Shi and Malik, "Normalized cuts and image segmentation", IEEE TPAMI 22(8), 2000.

    Examples
    --------
    >>> import numpy as np
    >>> stripes = np.tile(np.repeat([0, 9, 4], 20), (30, 1))
    >>> len(set(normalized_cut(stripes, count=3)[0, [10, 30, 50]]))
    3
    """
    if strategy == "k-way" and count is not None and count > MOST_PARTS:
        raise ValueError(f"A k-way cut makes at most {MOST_PARTS} regions: use the recursive one.")
    if strategy == "k-way" and (solver, split) != ("multilevel", "best"):
        raise ValueError("solver and split need strategy='recursive'.")
    if strategy == "k-way" and criterion == "minimum":
        raise ValueError("criterion='minimum' needs strategy='recursive'.")
    solve = solver_for(solver, split, criterion)

    def recipe(frame: Frame, findings: Findings) -> Ints:
        if is_constant(frame):
            if strategy == "recursive":
                findings.explain(lambda: Details(tree_of_splits(one_region(frame), 1, [], 0)))
            return one_region(frame)
        pieces, looks = described(frame, superpixel_count, count or 2)
        graph = affinity_graph(frame, looks)
        if count and (superpixel_count or superpixels is not None) and count > graph.size:
            raise ValueError(
                f"{graph.size} superpixels cannot make {count} regions: use more of them."
            )
        checkpoint("Cutting")
        if strategy == "k-way":
            regions = kway_cut(graph, count, limit)
        else:
            usual = _COLOUR_LIMIT if frame.is_colour else _GREY_LIMIT
            least, most = (usual, HIGHEST_LIMIT) if limit is None else (limit, limit)
            unlike, wanted = partial(contrast, looks), count
            if criterion == "normalized":
                cuts = splits(graph, solve, unlike, 1 if count else stability, most)
            else:
                cuts = splits(graph, solve)
                normalized = splits(graph, contrast=unlike, stability=stability, limit=most)
                wanted = count or 1 + len(within_limit(normalized, least, most))
            steps, again = tee(cuts)
            made = list(islice(steps, wanted - 1)) if wanted else within_limit(steps, least, most)
            regions = regions_after(graph.size, made)

            def details() -> Details:
                deep = list(islice(again, max(_TREE_SPLITS, 2 * len(made))))
                tree = tree_of_splits(pieces, graph.size, deep, len(made))
                return Details(tree, len(deep) - len(made))

            findings.explain(details)
        findings.ncut = ncut(graph, regions) if regions.any() else None
        return relabel(pieces, regions + 1)

    return Stack.of(image, axes, spacing, mask, per_plane, superpixels).segment(recipe, report)
