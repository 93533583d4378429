"""An image in two parts, by one normalized cut."""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.clustering.hill_climbing import colour_classes
from ..algorithms.clustering.kmeans import nearest_centre
from ..algorithms.cuts.affinity import affinity_graph
from ..algorithms.cuts.class_cut import class_cut, denoised
from ..algorithms.cuts.pixel_cut import outer_border, refine_pixels
from ..algorithms.cuts.sides import Lean
from ..algorithms.graphs.evolution import Evolution, class_affinities
from ..algorithms.graphs.ncut import graph_of_matrix, ncut
from ..algorithms.graphs.recursive_cuts import Solver
from ..algorithms.pixels.intensity import sample_pixels
from ..algorithms.regions.appearance import describe
from ..algorithms.regions.components import relabel
from ..algorithms.regions.region_graph import region_sums
from ..algorithms.regions.tiling import one_region
from ..core.arrays import Bools, Doubles, Ints
from ..core.frame import Frame, Tiles
from ..core.options import Count, checked
from ..core.progress import checkpoint
from ..pipeline.fitting import counted, fit_on_frames, within_specimen
from ..pipeline.oversegment import described, is_constant, oversegment
from ..pipeline.report import Findings, Report
from ..pipeline.stack import Spacing, Stack
from .cut_graph import Criterion, solver_for

_USUAL = Evolution()
_DENOISING_REACH = 16.0
_FRAMES = 5
_SAMPLE = 16_384


@checked
def bipartition(
    image: ArrayLike,
    *,
    by: Literal["appearance", "space"] = "appearance",
    criterion: Criterion = "normalized",
    solver: Literal["multilevel", "evolution"] = "multilevel",
    bins: Annotated[int, {"min": 2, "max": 64}] = 20,
    sigma: Annotated[float | None, {"min": 0.1, "max": 1000.0}] = None,
    population: Annotated[int | None, {"min": 4, "max": 5000}] = None,
    generations: Annotated[int, {"min": 1, "max": 10_000}] = _USUAL.generations,
    mutation: Annotated[float, {"min": 0.0, "max": 2.0}] = _USUAL.mutation,
    crossover: Annotated[float, {"min": 0.0, "max": 1.0}] = _USUAL.crossover,
    seed: Annotated[int, {"min": 0, "max": 2**31 - 1}] = _USUAL.seed,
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
    criterion : {"normalized", "minimum"}
        "minimum" makes the lightest cut, which tends to take off a small piece.
    solver : {"multilevel", "evolution"}
        "evolution" is a published method for a cut by appearance: the histogram's peaks give
        colour classes, and differential evolution (HBDE) parts them.
    bins : int
        For evolution, the histogram's bins along each channel. More give more classes.
    sigma : float, optional
        For evolution, the colour distance over which classes are alike, where an image's
        range is 100. By default it is the root mean square distance between them.
    population : int, optional
        How many cuts evolve together: by default 10 for each class.
    generations : int
        For how many steps they evolve.
    mutation : float
        Evolution's F: how far the difference of two members moves a third.
    crossover : float
        Evolution's CR: the chance that a gene of a trial comes from the mutant.
    seed : int
        Evolution's random seed.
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
        2 on the foreground, which looks alike in all frames, 1 on the other side, and 0 outside
        the mask. An image with nothing to part is all 1. The `report` has the Ncut of these
        labels: near 0 for a clean cut. With evolution it is that of the class graph.

    References
    ----------
    Shi and Malik, "Normalized cuts and image segmentation", IEEE TPAMI 22(8), 2000.

    Examples
    --------
    >>> import numpy as np
    >>> bipartition(np.pad(np.full((4, 4), 9), 8))[10, 6:14]
    array([1, 1, 2, 2, 2, 2, 1, 1], dtype=int32)
    """

    if solver == "evolution" and by == "space":
        raise ValueError("solver='evolution' needs by='appearance'.")
    solve = solver_for(solver, criterion=criterion)
    if solver == "evolution":
        solve = Evolution(population, generations, mutation, crossover, seed).cut
    refine = refine and superpixels is None

    def part(frame: Frame, usual: Doubles | None) -> tuple[Bools, float | None, Lean]:
        """The foreground of a frame in memory, its Ncut, and the lean of either side."""
        border = outer_border(frame)
        checkpoint("Cutting")
        if by == "space":
            # Refining could wipe out the small piece that a minimum cut takes off.
            is_refined = refine and criterion == "normalized"
            side, value = _by_space(frame, solve, is_refined, superpixel_count)
        elif solver == "evolution":
            side, value = _by_peaks(frame, solve, bins, sigma)
            side = side if refine else _by_vote(frame, side, superpixel_count)
        else:
            cut = class_cut(frame, border, solve, usual)
            side = cut.side if refine else _by_vote(frame, cut.side, superpixel_count)
            return side, cut.ncut(side), cut.lean
        pixels = sample_pixels(frame.shape, frame.inside, _SAMPLE)
        points = frame.values.reshape(len(frame.values), -1)[:, pixels]
        lean = Lean.of(points, side.take(pixels), side.take(border))
        return side if lean.is_foreground(usual) else ~side, value, lean

    def usual_difference(frames: Iterator[Frame]) -> Doubles | None:
        parts = (counted(frame.survey or frame) for frame in frames)
        leans = [part(each, None)[2] for each in parts if not is_constant(each)]
        return np.sum([it.evidence * it.difference for it in leans], axis=0) if leans else None

    def recipe(frame: Frame, findings: Findings) -> Ints:
        if is_constant(frame):
            return one_region(frame)
        if (tiles := frame.tiles) is not None:
            if by == "space":
                return _by_space_in_tiles(frame, tiles, solve, superpixel_count, usual, findings)
            if solver == "evolution" or not refine:
                raise ValueError(
                    "In tiles, a cut by appearance needs the default solver and refine."
                )
            return _by_appearance_in_tiles(tiles, solve, usual, findings)
        labels, specimen = one_region(frame), counted(frame)
        side, value, _ = part(specimen, usual)
        side = side & specimen.mask
        if 0 < np.count_nonzero(side) < specimen.pixel_count:
            findings.ncut = value
            labels += side
        return labels

    stack = Stack.of(image, axes, spacing, mask, per_plane, superpixels)
    usual = fit_on_frames(stack, report, _FRAMES, usual_difference) if len(stack) > 1 else None
    return stack.segment(recipe, report, classes=True)


def _by_peaks(
    frame: Frame, solve: Solver, bins: int, sigma: float | None
) -> tuple[Bools, float | None]:
    centres = colour_classes(frame, bins)
    if len(centres) < 2:
        return np.zeros(frame.shape, np.bool_), None
    cut = solve(graph_of_matrix(class_affinities(centres, sigma)))
    classes = nearest_centre(frame.values.reshape(len(frame.values), -1), centres)
    return cut.side[classes].reshape(frame.shape), cut.value


def _by_vote(frame: Frame, side: Bools, superpixel_count: int | None) -> Bools:
    """Each superpixel on the side of most of its pixels."""
    pieces = oversegment(frame, superpixel_count)
    sizes, votes = region_sums(pieces, side[None].astype(np.float32))
    return relabel(pieces, 2 * votes[:, 0] > sizes) > 0


def _by_space(
    frame: Frame, solve: Solver, refine: bool, superpixel_count: int | None
) -> tuple[Bools, float | None]:
    pieces, looks = described(frame, superpixel_count)
    checkpoint("Cutting")
    graph = affinity_graph(frame, looks)
    if graph.size < 2:
        return pieces > 0, None
    cut = solve(graph)
    side = relabel(pieces, cut.side) > 0
    if not refine:
        return side, ncut(graph, cut.side)
    checkpoint("Refining")
    side = refine_pixels(frame, side)
    return side, _ncut_in_space(frame, pieces, side)


def _by_space_in_tiles(
    frame: Frame,
    tiles: Tiles,
    solve: Solver,
    superpixel_count: int | None,
    usual: Doubles | None,
    findings: Findings,
) -> Ints:
    pieces, looks = described(frame, superpixel_count)
    if (graph := affinity_graph(frame, looks)).size < 2:
        return pieces
    side = solve(graph).side
    findings.ncut = ncut(graph, side)
    colours = (looks.sums.T / looks.sizes).astype(np.float32)
    lean = Lean.of(colours, side, side.repeat(tiles.rim().astype(int)))
    return relabel(pieces, 1 + (side == lean.is_foreground(usual)))


def _by_appearance_in_tiles(
    tiles: Tiles, solve: Solver, usual: Doubles | None, findings: Findings
) -> Ints:
    """Cut the classes of an overview, and then sort every pixel into them."""
    small, strides = tiles.through(within_specimen).overview(denoised, _DENOISING_REACH)
    cut = class_cut(small, outer_border(small), solve, usual)
    if (cut.side & small.mask).any():
        findings.ncut = cut.ncut(cut.side)
    classify, lighting = cut.classify, cut.lighting

    def stage(window: Frame) -> Ints:
        features = denoised(specimen := within_specimen(window))
        if lighting is not None:
            spans = zip(window.origin, window.shape, strides, strict=True)
            blocks = np.ix_(*(np.arange(at, at + n) // k for at, n, k in spans))
            features = features - lighting[:, *blocks]
        side = classify(features.reshape(len(features), -1)).reshape(window.shape)
        return one_region(window) * (1 + (side & specimen.mask))

    return tiles.classify(stage, _DENOISING_REACH, 2)


def _ncut_in_space(frame: Frame, pieces: Ints, side: Bools) -> float:
    """The Ncut of `side` on the graph of the superpixels, each parted where the border runs."""
    halves = np.where(pieces > 0, 2 * pieces - side, 0)
    is_used = np.bincount(halves.ravel())[1:] > 0
    regions, _ = describe(frame, relabel(halves, np.cumsum(is_used, dtype=np.int32)))
    return ncut(affinity_graph(frame, regions), np.flatnonzero(is_used) % 2)
