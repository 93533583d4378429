"""Cells that are outlined by bright membranes.

The leaves are watershed basins. The distance between two regions grows with the odds that their
border is a membrane: a product of powers of simple terms, each of which can be read from sums.
"""

from bisect import bisect_left
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Bools, Doubles, Floats, Ints
from ...core.frame import Frame
from ...core.kernels import kernel
from ...core.progress import checkpoint
from ..merging.log_linear import LogLinearModel
from ..merging.rounds import Merging, agglomerate, undivided
from ..pixels.filters import extend_past_mask, residual_noise, smooth
from ..pixels.ridges import contrast_grid, local_contrast, ridge_scale, ridge_strength
from ..pixels.statistics import FrameStatistics
from ..regions.basins import basins
from ..regions.components import components
from ..regions.region_graph import RegionGraph, add_rows, region_graph
from ..regions.shapes import diameters, typical_diameter
from ..regions.tiling import gather

# Fitted on the first eight slices of the ISBI 2012 stack and on synthetic fluorescent tissue.
_TERMS = LogLinearModel(
    {
        "gaps": (-0.12, 0.03),
        "fine ridge": (0.13, 0.03),
        "bend along the ridge": (-0.47, 0.02),
        "coarse ridge": (0.48, 0.03),
        "rise from the brighter side": (0.19, 0.1),
        "rise from the darker side": (0.23, 0.1),
        "brighter side": (0.07, 0.1),
        "texture": (-0.13, 0.01),
        "smaller diameter": (0.06, 0.0),
        "larger diameter": (-0.02, 0.0),
        "contact": (0.05, 0.0),
        "not an organelle": (0.51, 0.05),
    }
)
# Terms of the whole image, by which the same ridge counts for less in crowded tissue.
_IMAGE_TERMS = LogLinearModel(
    {
        "bend along ridges": (-0.69, 0.0),
        "texture": (-0.64, 0.01),
        "axes": (0.43, 0.0),
        "noise": (0.27, 0.03),
    }
)
_FLATTENING = 0.7  # Distances that span a narrower range merge in fewer rounds.
_EPS = 3.7
_SMOOTHING = 0.7  # Of the ridges' own scale.
_REACH = 130.0  # In sigmas: how far the surroundings are felt.
_GAP_HEIGHT = 0.2
_FULLNESS = 5.0
_LARGE = 40.0  # In sigmas: the diameter beyond which a region is no likelier to be a whole cell.
_SIZE_TOLERANCE = 1.1
_SPACE = 5.0  # A region this many times the next largest is taken for the space between cells.


def prepare_membranes(frame: Frame, size: float | None) -> Merging:
    """The merging that finds the cells of a one-channel `frame`, in O(pixels).

    A `size` moves Eps no further than it takes for the typical cell to have that diameter.
    """
    small = frame.survey or frame
    values = extend_past_mask(small.values, small.inside, small.spacing)[0]
    scale = ridge_scale(values, small.inside, small.spacing, small.noise)
    if scale is None:
        return undivided(frame, 1, _EPS, size)
    sigma = _SMOOTHING * scale
    leaves, graph, known = gather(
        frame, partial(_pieces, sigma=sigma), _REACH * sigma, contrast_grid(frame, sigma).factors
    )
    assert known.ridge_moments
    height = float(known.ridge_moments[1] / known.ridge_moments[0])
    ridge, bend = graph.edge_sums[:, 1:3].sum(axis=0) + 1e-9
    texture = graph.sums[:, 1].sum() / graph.sizes.sum()
    noise = residual_noise(frame.noise, sigma, frame.shape, frame.spacing) / height
    log_gain = _IMAGE_TERMS.log([[bend / ridge], [texture], [max(frame.ndim, 2)], [noise]])

    def distance(graph: RegionGraph) -> Floats:
        return np.exp(_FLATTENING * (log_gain + _TERMS.log(_terms(graph, frame, sigma))))

    merging = Merging(leaves, graph, distance, _EPS, size)
    return merging if size is None else merging._replace(eps=_eps_for(size, merging, frame))


def _pieces(
    frame: Frame, known: FrameStatistics, sigma: float
) -> tuple[Ints, RegionGraph, FrameStatistics]:
    near, far, moments = local_contrast(frame, sigma, known.ridge_moments)
    leaves = basins(-near, frame.inside)
    maps = _border_maps(near, far, frame.spacing, sigma)
    graph = region_graph(replace(frame, values=np.stack([far, maps[1]])), leaves, maps)
    return leaves, graph, replace(known, ridge_moments=moments)


def _border_maps(near: Floats, far: Floats, spacing: Doubles, sigma: float) -> Floats:
    """The first four terms at each pixel, and the level from which the rises are taken."""
    maps = np.empty((5, *near.shape), np.float32)
    maps[0], maps[4] = near < _GAP_HEIGHT, far
    checkpoint()
    maps[1], maps[2] = ridge_strength(near, spacing, sigma)
    maps[3] = ridge_strength(smooth(near, 3**0.5 * sigma, spacing), spacing, 2 * sigma)[0]
    return maps


def _terms(graph: RegionGraph, frame: Frame, sigma: float) -> Floats:
    """The terms, in the order of their table, for each edge."""
    outlines, widths = np.zeros(len(graph)), diameters(frame, graph.sizes)
    out = np.empty((12, len(graph.edges)), np.float32)
    regions = graph.means, widths, outlines
    _fill_terms(graph.edges, graph.contact_areas, graph.edge_sums, *regions, sigma, frame.ndim, out)
    return out


@kernel
def _fill_terms(
    edges: Ints,
    contact_areas: Doubles,
    edge_sums: Doubles,
    means: Doubles,
    widths: Doubles,
    outlines: Doubles,
    sigma: float,
    ndim: int,
    out: Floats,
) -> None:
    for edge in range(len(edges)):
        outlines[edges[edge, 0]] += contact_areas[edge]
        outlines[edges[edge, 1]] += contact_areas[edge]
    for edge in range(len(edges)):
        u, v, border = np.uint32(edges[edge, 0]), np.uint32(edges[edge, 1]), contact_areas[edge]
        ridge, level = edge_sums[edge, 1] / border, edge_sums[edge, 4] / border
        brighter, darker = max(means[u, 0], means[v, 0]), min(means[u, 0], means[v, 0])
        smaller, larger = min(widths[u], widths[v]), max(widths[u], widths[v])
        # An organelle is enclosed and full of ridges; a lone cell is enclosed and clear.
        roughness = max(means[u, 1], means[v, 1])
        fullness = min(max(_FULLNESS * roughness / (ridge + 1e-9) - 1, 0.0), 1.0)
        terms = (
            edge_sums[edge, 0] / border,
            ridge,
            edge_sums[edge, 2] / border,
            edge_sums[edge, 3] / border,
            level - brighter,
            level - darker,
            brighter,
            roughness,
            min(smaller / sigma, _LARGE),
            min(larger / sigma, _LARGE),
            (np.sqrt(border) if ndim == 3 else border) / smaller,
            1 - fullness * border / min(outlines[u], outlines[v]),
        )
        for k in range(len(terms)):
            out[k, edge] = max(terms[k], 0.0)


def is_space(sizes: Doubles) -> Bools:
    """Which region, if any, is the space between lone cells."""
    ordered = np.sort(sizes[sizes > 0])
    return np.asarray(sizes > (_SPACE * ordered[-2] if len(ordered) > 2 else np.inf))


def _eps_for(size: float, merging: Merging, frame: Frame) -> float:
    """The Eps nearest to the default at which the typical diameter is about `size`."""
    graph = merging.graph
    tree = agglomerate(merging).whole_tree()
    levels = np.unique(np.append(tree.heights, merging.eps))

    def regions(eps: float) -> tuple[Ints, Doubles]:
        groups = components(len(graph), tree.merges[: tree.steps(eps)])
        return groups, add_rows(graph.sizes, groups, int(groups.max()) + 1)

    def typical(eps: float, counted: Doubles = graph.sizes) -> float:
        groups, sizes = regions(eps)
        return typical_diameter(frame, add_rows(counted, groups, len(sizes)))

    default = int(np.searchsorted(levels, merging.eps))
    least, most = size / _SIZE_TOLERANCE, size * _SIZE_TOLERANCE
    if typical(merging.eps) < least:
        return float(levels[bisect_left(levels, least, default, len(levels) - 1, key=typical)])
    # The space between lone cells is no cell, and must not be broken up to fit the size.
    groups, sizes = regions(merging.eps)
    of_cells = partial(typical, counted=graph.sizes * ~is_space(sizes)[groups])
    if of_cells(merging.eps) <= most:
        return merging.eps
    return float(levels[max(bisect_left(levels, most, 0, default, key=of_cells) - 1, 0)])
