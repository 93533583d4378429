"""Objects from a model's maps of foreground, boundary and depth.

The leaves are basins of depth. They merge across weak boundaries, and more readily where that
gives an object of the examples' size.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Doubles, Floats, Ints
from ...core.frame import Frame
from ..merging.rounds import Merging
from ..merging.weights import weights
from ..regions.basins import basins
from ..regions.region_graph import RegionGraph, region_graph

EPS = 1.0
"""Distances are the odds that two regions are different objects."""

_MOST_SURPRISE = 3.0


class ObjectSizes(NamedTuple):
    """The typical diameter, the spread of the log of the area, and the least area, in pixels."""

    size: float
    spread: float
    least_area: float


def fragments(frame: Frame, maps: Floats) -> tuple[Ints, RegionGraph]:
    """The basins of the foreground, and their graph of sums of the three `maps`."""
    foreground, boundary, depth = maps
    leaves = basins(depth - boundary / 2, (foreground > 0.5) & frame.mask)
    return leaves, region_graph(replace(frame, values=maps), leaves, maps[1:])


def merging_of(
    frame: Frame, leaves: Ints, graph: RegionGraph, sizes: ObjectSizes, eps: float
) -> Merging:
    """The merging of the `fragments` of `frame`."""
    apart, real = weights("learned")["apart"], weights("learned")["real"]
    width = float(frame.spacing[2])

    def areas(pixels: Doubles) -> Doubles:
        """In a volume, the mean area of the sections of a ball."""
        measure = pixels * frame.pixel_volume / width**frame.ndim
        return 0.806 * measure ** (2 / 3) if frame.ndim == 3 else measure

    def surprise(pixels: Doubles) -> Doubles:
        scores = np.log(areas(pixels) / (np.pi / 4 * sizes.size**2)) / sizes.spread
        return np.asarray(np.minimum(np.log1p(scores**2 / 2), _MOST_SURPRISE))

    def distance(graph: RegionGraph) -> Array:
        boundary, depth = graph.edge_means.T
        pair, inner = graph.sizes[graph.edges], graph.means[graph.edges, 2].min(axis=1)
        log_odds = (
            apart["bias"]
            + apart["boundary"] * _logit(boundary)
            + apart["depth"] * depth
            + apart["inner"] * inner
            + apart["whole"] * surprise(pair.sum(axis=1))
            + apart["parts"] * surprise(pair).max(axis=1)
        )
        return np.asarray(np.exp(log_odds))

    def keep(graph: RegionGraph) -> Array:
        foreground, _, depth = graph.means.T
        relative = np.log(areas(graph.sizes) / sizes.least_area)
        return np.asarray(
            real["bias"]
            + real["foreground"] * _logit(foreground)
            + real["depth"] * depth
            + real["speck"] * np.minimum(relative, 0)
        )

    return Merging(leaves, graph, distance, eps, sizes.size * width, keep)


def _logit(chances: Array) -> Array:
    return np.asarray(np.log((chances + 0.02) / (1.02 - chances)))
