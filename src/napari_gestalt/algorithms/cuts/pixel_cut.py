"""The borders of a two-way cut, pixel by pixel."""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Bools, Doubles, Floats, Longs
from ...core.frame import Frame
from ...core.progress import checkpoint
from ..graphs.multilevel import refine
from ..graphs.ncut import graph_of_edges
from ..pixels.filters import extend_past_mask, smooth

Slices = tuple[slice, ...]

_REACH = 6  # Pixels by which a border may move.
_MOST_NODES = 1_000_000  # The band stops widening at this size.
_DEPTH = 2
_FLOOR = 0.01
_PULL = 1.0
_CORE_VOLUME = 1000.0  # Times that of the band.


def outer_border(frame: Frame) -> Longs:
    """The flat indices of the pixels at the rim of the mask, or else of the image."""
    if frame.inside is None:
        rim = np.zeros(frame.shape, np.bool_)
        for axis, _, _ in _neighbours(frame):
            np.moveaxis(rim, axis, 0)[[0, -1]] = True
        return np.flatnonzero(rim)
    inside = frame.inside
    core = inside.copy()
    for axis, before, after in _neighbours(frame):
        core[before] &= inside[after]
        core[after] &= inside[before]
        np.moveaxis(core, axis, 0)[[0, -1]] = False
    return np.flatnonzero(inside & ~core)


def refine_pixels(frame: Frame, side: Bools) -> Bools:
    """Move the border between the sides to lower the Ncut of the graph of touching pixels.

    Only a band along the border takes part. The rest of each side is one heavy node, to which
    the pixels that look like that side are tied.
    """
    inside = frame.mask
    band = _band(frame, side, inside)
    if not (count := int(np.count_nonzero(band))):
        return side
    nodes = np.add(side, count, dtype=np.int32)
    nodes[band] = np.arange(count)
    features = extend_past_mask(frame.values, frame.inside, frame.spacing)
    features = smooth(features, min(frame.noise / 4, 1.0), frame.spacing)

    edges, steps, areas = [], [], []
    for axis, before, after in _neighbours(frame):
        faces = (band[before] | band[after]) & inside[before] & inside[after]
        edges.append(np.column_stack([nodes[before][faces], nodes[after][faces]]))
        steps.append(sum(np.square(each[before][faces] - each[after][faces]) for each in features))
        areas.append(np.full(len(edges[-1]), 1 / frame.spacing[axis]))
    squares = np.concatenate(steps)
    likeness = np.exp(-squares / (2 * squares.mean() + 1e-6)) + _FLOOR
    checkpoint()
    pulls = _pulls(features[:, band], side[band])
    edges.append(np.column_stack([np.arange(count), count + (pulls > 0)]))
    weights = np.append(np.concatenate(areas) * likeness, _PULL * np.abs(pulls))
    graph = graph_of_edges(count + 2, np.concatenate(edges), weights)
    # Both fixed sides get one large volume: with their own, the smaller would gain by swelling.
    graph.volumes[count:] = _CORE_VOLUME * graph.volumes.sum()

    sides = refine(graph, np.append(side[band], [False, True]), _DEPTH).side
    refined: Bools = sides[nodes]
    return refined if 0 < np.count_nonzero(refined & inside) < frame.pixel_count else side


def _pulls(points: Floats, side: Bools) -> Doubles:
    """For each of (C, N) `points`, from -1 at the mean of the False side to 1 at the other's."""
    false, true = (points[:, side == each].mean(axis=1, dtype=np.float64) for each in (False, True))
    along = (true - false) @ (points - (true + false)[:, None] / 2)
    # Sides that differ by less than their pixels do pull only weakly.
    scale = np.square(true - false).sum() / 2 + points.var(axis=1).sum() + 1e-6
    return np.asarray(np.clip(along / scale, -1, 1))


def _band(frame: Frame, side: Bools, inside: Bools) -> Bools:
    band = np.zeros(frame.shape, np.bool_)
    for _, before, after in _neighbours(frame):
        faces = (side[before] != side[after]) & inside[before] & inside[after]
        band[before] |= faces
        band[after] |= faces
    for distance in range(2, _REACH + 1):
        if np.count_nonzero(band) > _MOST_NODES:
            break
        for axis, before, after in _neighbours(frame):
            if distance * frame.spacing[axis] <= _REACH:
                band[before] |= band[after]
                band[after] |= band[before]
        band &= inside
    return band


def _neighbours(frame: Frame) -> Iterator[tuple[int, Slices, Slices]]:
    """Each axis that has faces, and the slices of the pixels before and after them."""
    for axis, length in enumerate(frame.shape):
        if length > 1:
            checkpoint()
            others = (slice(None),) * axis
            yield axis, (*others, slice(-1)), (*others, slice(1, None))
