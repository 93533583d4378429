"""Bright objects: which pieces of the foreground belong together, and which are objects at all.

Both questions are answered by a product of powers of terms that do not depend on the scale of
length or brightness. The powers come from logistic regression; docs/objects.md has the data.
"""

from dataclasses import replace

import numpy as np

from .arrays import Bools, Doubles, Ints
from .basins import basins, depth
from .curvature import curvatures, gradients
from .filters import smooth
from .foreground import Foreground, find_foreground
from .frame import Frame
from .progress import checkpoint
from .region_graph import RegionGraph, region_graph
from .rounds import Merging
from .shapes import moments, shapes

# The odds that two touching pieces are different objects.
_APART = {
    "level along the border": -3.94,
    "valley along the border": 1.18,
    "slope along the border": 0.16,
    "ratio of levels": 6.38,
    "share of the smaller one's surface": -0.12,
    "deficit of the union": 0.95,
    "deficit of the parts": -0.84,
    "elongation of the union": 0.65,
    "diameter of the union": 1.55,
    "its excess over the size": 0.8,
    "smallness of the smaller": -0.25,
    "constant": 0.51,
}
# The odds that a region is an object.
_REAL = {
    "diameter": 3.88,
    "smallness": -0.82,
    "level": 1.04,
    "dimness": 0.42,
    "level over noise": 1.65,
    "slope at the rim": 3.3,
    "level at the rim": -2.02,
    "valleys inside": -2.0,
    "deficit": -1.98,
    "elongation": -0.49,
    "cut by the image's edge": 9.76,
    "few pixels": 2.32,
    "constant": -5.49,
}
_EVEN_ODDS = 1.0
_ROOT = 5  # Distances are this root of the odds, which keeps the rounds few.
_HEIGHT_BLUR, _HEIGHT_PER_LEVEL = 0.021, 0.326
# Columns of the graph's sums; the first three are also its cues.
_LEVEL, _VALLEY, _SLOPE, _RIM, _RIM_LEVEL, _RIM_SLOPE, _EDGE = range(7)
_MOMENTS = slice(7, None)


def prepare_objects(frame: Frame, size: float) -> Merging:
    """Cut the foreground of a one-channel frame at every neck and dip, ready to merge."""
    checkpoint("Finding the foreground")
    found = find_foreground(frame, size)
    checkpoint("Parting objects")
    height = np.log(np.maximum(found.level / found.outline, 0.5))
    height *= _HEIGHT_PER_LEVEL * size / 2
    height += depth(found.mask, frame.spacing, 2 * size)
    leaves = basins(smooth(height, max(_HEIGHT_BLUR * size, 0.5), frame.spacing), found.mask)
    del height
    odds = _Odds(frame, size, found.contrast, found.noise)
    graph = _describe(frame, size, found, leaves)
    return Merging(leaves, graph, odds.distances, _EVEN_ODDS, size, odds.are_objects)


def _describe(frame: Frame, size: float, found: Foreground, leaves: Ints) -> RegionGraph:
    maps = np.empty((3, *frame.shape), np.float32)
    np.maximum(found.level, found.outline / 2, out=maps[_LEVEL])
    np.maximum(curvatures(found.level, frame.spacing)[1], 0, out=maps[_VALLEY])
    gradients(found.level[None], np.ones(1, np.float32), frame.spacing, maps[_SLOPE:])
    maps[_VALLEY] *= found.sigma * size / 10
    maps[_SLOPE] *= size / 10

    # With the background as one more region, its borders are the objects' rims.
    count = int(leaves.max())
    is_background = ~found.mask if frame.inside is None else frame.inside & ~found.mask
    labels = leaves + is_background * np.int32(count + 1)
    graph = region_graph(replace(frame, features=maps), labels, maps)
    is_rim = graph.edges[:, 1] == count
    rims = np.zeros((count, 4))
    rims[graph.edges[is_rim, 0], :3] = np.column_stack(
        [graph.borders, graph.cues[:, [_LEVEL, _SLOPE]]]
    )[is_rim]
    for axis in np.flatnonzero(np.array(frame.shape) > 1):
        faces = np.bincount(leaves.take([0, -1], axis).ravel(), minlength=count + 1)
        rims[:, 3] += faces[1:] * frame.pixel_volume / frame.spacing[axis]
    graph = graph.subset(np.arange(len(graph)) < count)
    return replace(graph, sums=np.hstack([graph.sums, rims, moments(leaves, count, frame.spacing)]))


class _Odds:
    """Judges the regions of a graph from `_describe`, or of any merging of it."""

    def __init__(self, frame: Frame, size: float, contrast: float, noise: float) -> None:
        self._frame, self._size, self._contrast, self._noise = frame, size, contrast, noise

    def distances(self, graph: RegionGraph) -> Doubles:
        return np.asarray(np.exp(_log_odds(_APART, self.edge_terms(graph)) / _ROOT))

    def are_objects(self, graph: RegionGraph) -> Bools:
        return _log_odds(_REAL, self.region_terms(graph)) > 0

    def edge_terms(self, graph: RegionGraph) -> list[Doubles]:
        sizes, sums = graph.sizes, graph.sums
        u, v = graph.edges.T
        smaller, both = np.where(sizes[u] < sizes[v], u, v), sizes[u] + sizes[v]
        parts = shapes(self._frame, sizes, sums[:, _MOMENTS])
        union = shapes(self._frame, both, sums[u, _MOMENTS] + sums[v, _MOMENTS])
        levels, lacking = sums[:, _LEVEL] / sizes, parts.deficit * sizes
        dimmer = np.minimum(levels[u], levels[v])
        level, valley, slope = graph.mean_cues.T / dimmer
        return [
            level,
            valley + 0.05,
            slope + 0.05,
            np.maximum(levels[u], levels[v]) / dimmer,
            graph.borders / (graph.borders + sums[smaller, _RIM]),
            union.deficit + 0.01,
            (lacking[u] + lacking[v]) / both + 0.01,
            union.elongation,
            union.diameter / self._size,
            np.maximum(union.diameter / self._size, 1),
            np.minimum(2 * parts.diameter[smaller] / self._size, 1),
        ]

    def region_terms(self, graph: RegionGraph) -> list[Doubles]:
        sizes, sums = graph.sizes, graph.sums
        shape = shapes(self._frame, sizes, sums[:, _MOMENTS])
        level, rim = sums[:, _LEVEL] / sizes, sums[:, _RIM] + 1e-9
        return [
            np.minimum(shape.diameter / self._size, 1.5),
            np.minimum(1.6 * shape.diameter / self._size, 1),
            level / self._contrast,
            np.minimum(2 * level / self._contrast, 1),
            level / (level + 10 * self._noise),
            sums[:, _RIM_SLOPE] / rim / level + 0.05,
            sums[:, _RIM_LEVEL] / rim / level + 0.05,
            sums[:, _VALLEY] / sums[:, _LEVEL] + 0.05,
            # Capped, so that no shape alone can rule out a clear object.
            np.minimum(shape.deficit, 0.15) + 0.03,
            np.minimum(shape.elongation, 2),
            np.minimum(sums[:, _EDGE] / (rim + sums[:, _EDGE]), 0.35) + 1,
            sizes / (sizes + 10),
        ]


def _log_odds(table: dict[str, float], terms: list[Doubles]) -> Doubles:
    *powers, constant = table.values()
    return np.asarray(np.einsum("k,kn->n", powers, np.log(terms)) + constant)
