"""Cells that are outlined by bright membranes.

The leaves are watershed basins. The distance between two regions grows with the odds that their
border is a membrane: a product of powers of simple terms, each of which can be read from sums.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...core.arrays import Bools, Doubles, Floats, Ints
from ...core.frame import Frame
from ...core.kernels import kernel
from ...core.progress import checkpoint
from ..merging.log_linear import log_product
from ..merging.rounds import Merging, agglomerate, undivided
from ..merging.weights import weights
from ..pixels.filters import extend_past_mask, residual_noise, smooth
from ..pixels.ridges import contrast_grid, local_contrast, ridge_scale, ridge_strength
from ..pixels.statistics import FrameStatistics
from ..regions.basins import basins
from ..regions.components import components
from ..regions.region_graph import RegionGraph, add_rows, region_graph
from ..regions.shapes import diameters, typical_diameter
from ..regions.tiling import gather

# The rows that `_fill_terms` writes.
_TERMS = (
    "gaps",
    "fine ridge",
    "curvature along the ridge",
    "coarse ridge",
    "rise from the brighter side",
    "rise from the darker side",
    "brighter side",
    "texture",
    "smaller diameter",
    "larger diameter",
    "contact",
    "not an organelle",
)
_FLATTENING = 0.7  # Distances that span a narrower range merge in fewer rounds.
_SMOOTHING = 0.7  # Of the ridges' own scale.
_REACH = 130.0  # In sigmas: the overlap that tiles need to agree on the local contrast.
_GAP_HEIGHT = 0.2  # Below this share of the nearby ridges' height, a membrane has a gap.
_FULLNESS = 5.0
_LARGE = 40.0  # In sigmas: the diameter beyond which a region is no likelier to be a whole cell.
_SIZE_TOLERANCE = 1.1
_SPACE = 5.0  # A region this many times the next largest is taken for the space between cells.


def prepare_membranes(frame: Frame, size: float | None) -> Merging:
    """The merging that finds the cells of a one-channel `frame`, in O(pixels).

    A `size` moves Eps no further than it takes for the typical cell to have that diameter.
    """
    small, eps = frame.survey or frame, weights("membranes")["eps"]
    values = extend_past_mask(small.values, small.inside, small.spacing)[0]
    scale = ridge_scale(values, small.inside, small.spacing, small.noise)
    if scale is None:
        return undivided(frame, 1, eps, size)
    sigma = _SMOOTHING * scale
    leaves, graph, known = gather(
        frame, partial(_pieces, sigma=sigma), _REACH * sigma, contrast_grid(frame, sigma).factors
    )
    assert known.ridge_moments
    height = float(known.ridge_moments[1] / known.ridge_moments[0])
    noise = residual_noise(frame.noise, sigma, frame.shape, frame.spacing) / height
    merging = Merging(leaves, graph, MembraneDistance(frame, sigma, noise, graph), eps, size)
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
    """At each pixel: the first four of `_TERMS`, and the brightness that the rises compare."""
    maps = np.empty((5, *near.shape), np.float32)
    maps[0], maps[4] = near < _GAP_HEIGHT, far
    checkpoint()
    maps[1], maps[2] = ridge_strength(near, spacing, sigma)
    maps[3] = ridge_strength(smooth(near, 3**0.5 * sigma, spacing), spacing, 2 * sigma)[0]
    return maps


@dataclass
class MembraneDistance:
    """The distances across the borders of the `finest` graph, and of any merging of it."""

    frame: Frame
    sigma: float
    noise: float  # Over the height of the ridges.
    finest: RegionGraph

    @cached_property
    def _log_gain(self) -> Floats:
        ridge, curvature = self.finest.edge_sums[:, 1:3].sum(axis=0) + 1e-9
        terms = {
            "curvature along ridges": [curvature / ridge],
            "texture": [self.finest.sums[:, 1].sum() / self.finest.sizes.sum()],
            "axes": [max(self.frame.ndim, 2)],
            "noise": [self.noise],
        }
        return log_product(weights("membranes")["image"], terms, list(terms.values()))

    def __call__(self, graph: RegionGraph) -> Floats:
        out = np.empty((len(_TERMS), len(graph.edges)), np.float32)
        borders = graph.edges, graph.contact_areas, graph.edge_sums
        regions = graph.means, diameters(self.frame, graph.sizes), np.zeros(len(graph))
        _fill_terms(*borders, *regions, self.sigma, self.frame.ndim, out)
        logs = log_product(weights("membranes")["border"], _TERMS, out)
        return np.exp(_FLATTENING * (self._log_gain + logs))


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
