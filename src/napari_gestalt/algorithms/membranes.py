"""Cells that are outlined by bright membranes.

The leaves are watershed basins. The distance between two regions grows with the odds that their
border is a membrane: a product of powers of simple terms, each of which can be read from sums.
"""

from bisect import bisect_left
from dataclasses import replace
from functools import partial

import numpy as np

from .arrays import Doubles, Floats
from .basins import basins
from .components import components
from .filters import extend_past_mask, smooth
from .frame import Frame
from .progress import checkpoint
from .region_graph import RegionGraph, region_graph
from .ridges import relief, ridge_scale, ridge_strength
from .rounds import Merging, merge_in_rounds
from .shapes import diameters, typical_diameter

# Each term's power, and the floor that is added to it first. Fitted on the first eight slices
# of the ISBI 2012 stack and on synthetic fluorescent tissue.
_TERMS = {
    "height": (1.0, 0.1),
    "gaps": (0.0, 0.03),
    "fine ridge": (0.0, 0.03),
    "bend along the ridge": (0.0, 0.02),
    "coarse ridge": (0.0, 0.03),
    "rise from the brighter side": (0.0, 0.1),
    "rise from the darker side": (0.0, 0.1),
    "brighter side": (0.0, 0.1),
    "texture": (0.0, 0.01),
    "smaller diameter": (0.1, 0.0),
    "larger diameter": (0.0, 0.0),
    "contact": (0.0, 0.0),
    "enclosure": (0.0, 0.05),
}
_POWERS, _FLOORS = np.array(list(_TERMS.values())).T.copy()
_EPS = 0.6
_SMOOTHING = 0.7  # Of the ridges' own scale.
_GAP_HEIGHT = 0.2
_LARGE = 40.0  # In sigmas: the diameter beyond which a region is no likelier to be a whole cell.
_SIZE_TOLERANCE = 1.1


def prepare_membranes(frame: Frame, size: float | None) -> Merging:
    """The merging that finds the cells of a one-channel `frame`, in O(pixels).

    A `size` moves Eps no further than it takes for the typical cell to have that diameter.
    """
    volume = extend_past_mask(frame.features, frame.inside, frame.spacing)[0]
    scale = ridge_scale(volume, frame.inside, frame.spacing, frame.noise)
    if scale is None:
        leaves = np.ones(frame.shape, np.int32) if frame.inside is None else frame.inside
        leaves = leaves.astype(np.int32)
        return Merging(leaves, region_graph(frame, leaves), lambda graph: graph.borders, _EPS, size)
    sigma = _SMOOTHING * scale
    near, far = relief(volume, frame.inside, frame.spacing, sigma)
    leaves = basins(-near, frame.inside)
    maps = _border_maps(near, far, frame.spacing, sigma)
    graph = region_graph(replace(frame, features=np.stack([far, maps[2]])), leaves, maps)
    merging = Merging(leaves, graph, partial(_distance, frame=frame, sigma=sigma), _EPS, size)
    return merging if size is None else merging._replace(eps=_eps_for(size, merging, frame))


def _border_maps(near: Floats, far: Floats, spacing: Doubles, sigma: float) -> Floats:
    """The first five terms at each pixel, and the level from which the rises are taken."""
    maps = np.empty((6, *near.shape), np.float32)
    maps[0], maps[1], maps[5] = np.clip(near, 0, 1.5), near < _GAP_HEIGHT, far
    checkpoint()
    maps[2], maps[3] = ridge_strength(near, spacing, sigma)
    maps[4] = ridge_strength(smooth(near, 3**0.5 * sigma, spacing), spacing, 2 * sigma)[0]
    return maps


def _distance(graph: RegionGraph, frame: Frame, sigma: float) -> Doubles:
    logs = np.log(np.maximum(_terms(graph, frame, sigma), 0) + _FLOORS[:, None])
    return np.asarray(np.exp(np.einsum("k,ke->e", _POWERS, logs)))


def _terms(graph: RegionGraph, frame: Frame, sigma: float) -> Doubles:
    """The terms, in the order of their table, for each edge."""
    u, v = graph.edges.T.astype(np.intp)
    *along_border, level = graph.mean_cues.T
    inner, texture = graph.means.T
    brighter, darker = np.maximum(inner[u], inner[v]), np.minimum(inner[u], inner[v])
    widths = diameters(frame, graph.sizes)
    smaller, larger = np.minimum(widths[u], widths[v]), np.maximum(widths[u], widths[v])
    outlines = np.bincount(u, graph.borders, len(graph)) + np.bincount(v, graph.borders, len(graph))
    return np.array(
        [
            *along_border,
            level - brighter,
            level - darker,
            brighter,
            np.maximum(texture[u], texture[v]),
            np.minimum(smaller / sigma, _LARGE),
            np.minimum(larger / sigma, _LARGE),
            graph.borders ** (1 / max(frame.ndim - 1, 1)) / smaller,
            1 - graph.borders / np.minimum(outlines[u], outlines[v]),
        ]
    )


def _eps_for(size: float, merging: Merging, frame: Frame) -> float:
    """The Eps nearest to the default at which the typical diameter is about `size`."""
    graph = merging.graph
    merges, heights, _ = merge_in_rounds(graph, merging.distance)
    levels = np.unique(np.append(heights, merging.eps))

    def typical(eps: float) -> float:
        groups = components(len(graph), merges[: np.searchsorted(heights, eps, "right")])
        return typical_diameter(frame, np.bincount(groups, graph.sizes))

    found, default = typical(merging.eps), int(np.searchsorted(levels, merging.eps))
    if found < size / _SIZE_TOLERANCE:
        last = len(levels) - 1
        return float(levels[bisect_left(levels, size / _SIZE_TOLERANCE, default, last, key=typical)])
    if found > size * _SIZE_TOLERANCE:
        return float(levels[bisect_left(levels, size * _SIZE_TOLERANCE, 0, default, key=typical)])
    return merging.eps
