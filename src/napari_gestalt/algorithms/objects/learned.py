"""Objects from a model's maps of foreground, boundary and depth.

The leaves are basins of depth. They merge across weak boundaries, and more readily where that
gives an object of the examples' size.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Doubles, Floats, Ints
from ...core.frame import Frame
from ..merging.rounds import Agglomeration, Merging
from ..merging.weights import weights
from ..regions.basins import basins
from ..regions.region_graph import RegionGraph, region_graph
from ..regions.shapes import diameters

EPS = 1.0
"""Distances are the odds that two regions are different objects."""

_MOST_SURPRISE = 3.0
_LEAST_TO_RESCALE = 10
# The log of how unlike the examples the objects' size is, and of how far it is followed.
_UNLIKE, _FOLLOWED = np.log([1.25, 1.5, 2]), np.log([1, 1.5, 2])


class Typical(NamedTuple):
    """The examples' diameter and least area in pixels, their log area's spread, and log odds."""

    size: float
    spread: float
    least_area: float
    odds: float


def fragments(frame: Frame, maps: Floats) -> tuple[Ints, RegionGraph]:
    """The basins of the foreground, and their graph."""
    foreground, boundary, depth = maps
    leaves = basins(depth - boundary / 2, (foreground > 0.5) & frame.mask)
    values = np.stack([foreground * depth, depth])
    return leaves, region_graph(replace(frame, values=values), leaves, maps[1:])


def merging_of(
    frame: Frame, leaves: Ints, graph: RegionGraph, typical: Typical, eps: float
) -> Merging:
    """The merging of the `fragments` of `frame`."""
    apart, real = weights("learned")["apart"], weights("learned")["real"]
    width = float(frame.spacing[2])

    def areas(pixels: Doubles) -> Doubles:
        """In a volume, the mean area of the sections of a ball."""
        measure = pixels * frame.pixel_volume / width**frame.ndim
        return 0.806 * measure ** (2 / 3) if frame.ndim == 3 else measure

    def surprise(pixels: Doubles) -> Doubles:
        scores = np.log(areas(pixels) / (np.pi / 4 * typical.size**2)) / typical.spread
        return np.asarray(np.minimum(np.log1p(scores**2 / 2), _MOST_SURPRISE))

    def distance(graph: RegionGraph) -> Array:
        boundary, depth = graph.edge_means.T
        pair, inner = graph.sizes[graph.edges], graph.means[graph.edges, 1].min(axis=1)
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
        weighted, depth = graph.means.T
        foreground = weighted / (depth + 1e-9)  # The core counts, since any rim is in doubt.
        relative = np.log(areas(graph.sizes) / typical.least_area)
        return np.asarray(
            real["bias"]
            - typical.odds
            + real["volume"] * (frame.ndim == 3)
            + real["foreground"] * _logit(foreground)
            + real["depth"] * depth
            + real["speck"] * np.minimum(relative, 0)
        )

    return Merging(leaves, graph, distance, eps, typical.size * width, keep)


def size_factor(frame: Frame, merged: Agglomeration) -> float:
    """How much wider than the model expects the objects are; 1 unless that is plain."""
    if len(merged.regions) < _LEAST_TO_RESCALE or not merged.merging.size:
        return 1.0
    ratio = np.log(np.median(diameters(frame, merged.regions.sizes)) / merged.merging.size)
    return float(np.exp(np.sign(ratio) * np.interp(abs(ratio), _UNLIKE, _FOLLOWED)))


def _logit(chances: Array) -> Array:
    return np.asarray(np.log((chances + 0.02) / (1.02 - chances)))
