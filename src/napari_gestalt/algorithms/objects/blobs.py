"""Bright objects: which pieces of the foreground belong together, and which are objects at all.

Both questions are answered by a product of powers of terms that do not depend on the scale of
length or brightness. The powers are in `merging/weights/objects.toml`.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Doubles, Floats, Ints
from ...core.frame import Frame
from ...core.progress import checkpoint
from ..merging.log_linear import log_product
from ..merging.rounds import Merging
from ..merging.weights import weights
from ..pixels.derivatives import gradients, hessian_eigenvalues
from ..pixels.distance import distance_transform
from ..pixels.filters import smooth
from ..pixels.statistics import FrameStatistics
from ..regions.basins import basins
from ..regions.region_graph import RegionGraph, region_graph
from ..regions.shapes import moments, shapes
from ..regions.tiling import affordable, gather
from .foreground import Foreground, find_foreground, grids

Terms = dict[str, Doubles]

_LEAST_OVER_NOISE = 0.38  # An object stands at least six deviations above the noise.
_PLAIN_LEVEL, _CRISP_SLOPE = 0.45, 0.6
_REACH = 7.0  # In object diameters: the overlap that tiles need to agree on the background.
_LEAST_REACH = 1.5  # Where memory is short: enough to see an object whole.
_EVEN_ODDS = 1.0
_ROOT = 10  # Distances are this root of the odds, which keeps the rounds few.
_HEIGHT_BLUR, _HEIGHT_PER_LEVEL = 0.05, 0.4
# Columns of the graph's sums; the first four are also the columns of its `edge_sums`.
_LEVEL, _VALLEY, _DEPTH, _SLOPE, _RIM, _RIM_LEVEL, _RIM_SLOPE, _EDGE = range(8)
_MOMENTS = slice(8, None)


def prepare_objects(frame: Frame, size: float, known: FrameStatistics | None = None) -> Merging:
    """Cut the foreground of a one-channel frame at every neck and dip, ready to merge."""
    grid, wide = grids(frame, size)
    leaves, graph, known = gather(
        frame,
        partial(_pieces, size=size),
        affordable(frame, _REACH * size, _LEAST_REACH * size),
        grid.factors * wide.factors,
        known,
    )
    assert known.contrasts
    odds = ObjectOdds(frame, size, known.contrasts[-1], known.noise or 0.0)
    return Merging(leaves, graph, odds, _EVEN_ODDS, size, odds.are_objects, known)


def _pieces(
    frame: Frame, known: FrameStatistics, size: float
) -> tuple[Ints, RegionGraph, FrameStatistics]:
    checkpoint("Finding the foreground")
    found = find_foreground(frame, size, known.contrasts)
    checkpoint("Parting objects")
    height = np.log(np.maximum(found.level / found.outline, 0.5))
    height *= _HEIGHT_PER_LEVEL * size / 2
    depths = distance_transform(found.mask, frame.spacing, 2 * size)
    height += depths
    leaves = basins(smooth(height, max(_HEIGHT_BLUR * size, 0.5), frame.spacing), found.mask)
    del height
    known = replace(known, contrasts=found.contrasts, noise=known.noise or found.noise)
    return leaves, _describe(frame, size, found, depths, leaves), known


def _describe(
    frame: Frame, size: float, found: Foreground, depths: Floats, leaves: Ints
) -> RegionGraph:
    maps = np.empty((4, *frame.shape), np.float32)
    maps[_DEPTH] = depths
    np.maximum(found.level, found.outline / 2, out=maps[_LEVEL])
    # A finer spacing scales the derivatives for free.
    eigenvalues = hessian_eigenvalues(found.level, frame.spacing / (found.sigma * size / 10) ** 0.5)
    np.maximum(eigenvalues[1], 0, out=maps[_VALLEY])
    del eigenvalues
    gradients(found.level[None], np.ones(1, np.float32), frame.spacing * 10 / size, maps[_SLOPE:])

    # With the background as one more region, its borders are the objects' rims.
    count = int(leaves.max())
    is_background = ~found.mask if frame.inside is None else frame.inside & ~found.mask
    labels = leaves + is_background * np.int32(count + 1)
    graph = region_graph(replace(frame, values=maps), labels, maps)
    is_rim = graph.edges[:, 1] == count
    rims = np.zeros((count, 4))
    rims[graph.edges[is_rim, 0], :3] = np.column_stack(
        [graph.contact_areas, graph.edge_sums[:, [_LEVEL, _SLOPE]]]
    )[is_rim]
    for axis in np.flatnonzero(np.array(frame.shape) > 1):
        faces = np.bincount(leaves.take([0, -1], axis).ravel(), minlength=count + 1)
        rims[:, 3] += faces[1:] * frame.pixel_volume / frame.spacing[axis]
    graph = graph.subset(np.arange(len(graph)) < count)
    return replace(
        graph,
        sums=np.hstack([graph.sums, rims, moments(leaves, count, frame.spacing, frame.origin)]),
    )


def log_odds(question: str, terms: Terms) -> Floats:
    """The log odds by one table of `objects.toml`: "apart", "necked" or "real"."""
    fitted = weights("objects")
    intercept: float = fitted["intercepts"][question]
    return log_product(fitted[question], terms, list(terms.values())) + intercept


class ObjectOdds:
    """Judges the regions of a graph from `_describe`, or of any merging of it."""

    def __init__(self, frame: Frame, size: float, contrast: float, noise: float) -> None:
        self._frame, self._size, self._contrast, self._noise = frame, size, contrast, noise
        self._blur_gain = np.hypot(1, 12 / size)  # Pixels blur a small object's rim the most.

    def __call__(self, graph: RegionGraph) -> Floats:
        """The distance across each edge: above 1 if a dip or a neck makes two objects likely."""
        apart, necked = self.edge_terms(graph)
        odds = np.maximum(log_odds("apart", apart), log_odds("necked", necked))
        return np.asarray(np.exp(odds / _ROOT))

    def are_objects(self, graph: RegionGraph) -> Doubles:
        terms = self.region_terms(graph)
        diameter, level, over_noise = terms["diameter"], terms["level"], terms["level over noise"]
        # What is as large and bright as the others counts, however blurred or oddly shaped.
        is_plain = (diameter > 0.7) & (level > _PLAIN_LEVEL) & (over_noise > 0.5)
        # So does what is round and sharp, if small or dim; a speck is both.
        is_round = (terms["non-ellipticity"] < 0.05) & (terms["elongation"] < 1.1)
        is_sharp = (terms["slope at the rim"] > _CRISP_SLOPE) & (over_noise > 0.6)
        is_crisp = is_round & is_sharp & (graph.sizes > 30) & (level * diameter > 0.04)
        odds = np.maximum(log_odds("real", terms), np.where(is_plain | is_crisp, 1, -np.inf))
        return np.where(over_noise > _LEAST_OVER_NOISE, odds, -np.inf)

    def edge_terms(self, graph: RegionGraph) -> tuple[Terms, Terms]:
        """The terms of the "apart" odds and of the "necked" odds, for each edge."""
        sizes, sums = graph.sizes, graph.sums
        u, v = graph.edges.T
        smaller, both = np.where(sizes[u] < sizes[v], u, v), sizes[u] + sizes[v]
        parts = shapes(self._frame, sizes, sums[:, _MOMENTS])
        union = shapes(self._frame, both, sums[u, _MOMENTS] + sums[v, _MOMENTS])
        levels, misfit = sums[:, _LEVEL] / sizes, parts.non_ellipticity * sizes
        dimmer = np.minimum(levels[u], levels[v])
        border, depths = graph.edge_means.T, sums[:, _DEPTH] / sizes
        shape = {
            "non-ellipticity of the union": union.non_ellipticity + 0.01,
            "non-ellipticity of the parts": (misfit[u] + misfit[v]) / both + 0.01,
        }
        least, across = parts.diameter[smaller] / self._size, union.diameter / self._size
        surface = graph.contact_areas + sums[smaller, _RIM]
        return {
            "level along the border": border[_LEVEL] / dimmer,
            "valley along the border": border[_VALLEY] / dimmer + 0.05,
            "ratio of levels": np.maximum(levels[u], levels[v]) / dimmer,
            "share of the smaller one's surface": graph.contact_areas / surface,
            **shape,
            "elongation of the union": union.elongation,
            "diameter of the union": across,
            "its excess over the size": np.maximum(across, 1),
            "smallness of the smaller": np.minimum(2 * least, 1),
        }, {
            "depth along the border": border[_DEPTH] / np.minimum(depths[u], depths[v]),
            **shape,
            "smallness of the smaller": np.minimum(least / 0.6, 1),
            "smallness of the union": np.minimum(across / 1.2, 1),
        }

    def region_terms(self, graph: RegionGraph) -> Terms:
        """The terms of the "real" odds, for each region."""
        sizes, sums = graph.sizes, graph.sums
        shape = shapes(self._frame, sizes, sums[:, _MOMENTS])
        level, rim = sums[:, _LEVEL] / sizes, sums[:, _RIM] + 1e-9
        diameter, cut_off = shape.diameter / self._size, sums[:, _EDGE] / (rim + sums[:, _EDGE])
        noise = 10 * self._noise * (1 + 2 * cut_off)  # Smoothing leaves more at the image's edge.
        return {
            "diameter": np.minimum(diameter, 1),
            "its excess over the size": np.maximum(diameter, 1),
            "diameter, allowing for the image's edge": np.minimum(diameter * (1 + 6 * cut_off), 1),
            "level": level / self._contrast,
            "dimness": np.minimum(2 * level / self._contrast, 1),
            "level over noise": level / (level + noise),
            "slope at the rim": sums[:, _RIM_SLOPE] / rim / level * self._blur_gain + 0.05,
            "level at the rim": sums[:, _RIM_LEVEL] / rim / level + 0.05,
            "valleys inside": sums[:, _VALLEY] / sums[:, _LEVEL] + 0.05,
            # Capped, so that no shape alone can rule out a clear object.
            "non-ellipticity": np.minimum(shape.non_ellipticity, 0.15) + 0.03,
            "elongation": np.minimum(shape.elongation, 2),
        }
