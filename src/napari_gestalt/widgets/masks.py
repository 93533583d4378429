"""Bring a Labels, Image or Shapes layer onto an image's pixels, as a mask."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from napari.layers import Layer, Shapes

from ..algorithms.arrays import Bools, Doubles
from ..algorithms.progress import checkpoint
from ..methods.frames import MOST_PIXELS, covers
from .grid import Grid, levels_of

_ELLIPSE_CORNERS = 90


def mask_loader(layer: Layer, grid: Grid, shape: tuple[int, ...]) -> Callable[[], Bools]:
    """Read `layer` now, and return the slow step that puts it on the pixels of `grid`.

    The mask has the last axes of `shape`, as many as `layer` has.
    """
    if layer.ndim > len(shape):
        raise ValueError(
            f"The mask has {layer.ndim} dimensions, but the image has only {len(shape)}."
        )
    grid, shape = grid.last(layer.ndim), shape[-layer.ndim :]
    if isinstance(layer, Shapes):
        _check_size(shape)
        return partial(_fill, _outlines(layer), Grid.of(layer).to(grid), shape)

    levels = levels_of(layer)
    zooms = [abs(np.linalg.det(grid.to(Grid.of(layer, i)))) for i in range(len(levels))]
    level = int(np.abs(np.log(zooms)).argmin())
    array, own = levels[level], Grid.of(layer, level)
    _check_size(shape, array.shape)
    same_shape = array.shape[: layer.ndim] == shape
    if same_shape and grid.matches(own):
        return partial(_load, array, layer.ndim)
    if same_shape and np.array_equal(own.matrix(own.units), np.eye(layer.ndim + 1)):
        # Pixel for pixel, or as drawn? Either could be meant.
        raise ValueError(
            "The mask has the image's shape but does not lie on it: "
            "give it the image's scale, translation and units."
        )
    return partial(_resample, array, grid.to(own), shape)


def _check_size(*shapes: tuple[int, ...]) -> None:
    if max(map(prod, shapes)) > MOST_PIXELS:
        raise ValueError(
            f"A mask is limited to {MOST_PIXELS:,} pixels: crop it, or use a coarser level."
        )


def _load(array: Any, ndim: int) -> Bools:
    inside = covers(np.asarray(array))
    return inside if inside.ndim == ndim else np.asarray(inside[..., :3].any(axis=-1))


def _resample(array: Any, to_mask: Doubles, shape: tuple[int, ...]) -> Bools:
    from scipy.ndimage import affine_transform

    inside = _load(array, len(shape))
    checkpoint()
    moved = affine_transform(inside, to_mask, output_shape=shape, order=0, mode="grid-constant")
    return np.asarray(moved)


def _outlines(layer: Shapes) -> list[Doubles]:
    """The corners of each shape that has an inside."""
    outlines = []
    for corners, kind in zip(layer.data, layer.shape_type, strict=True):
        if kind == "ellipse":  # Stored as its bounding box.
            angles = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)
            radii = (corners[[1, 3]] - corners[0]) / 2
            outlines.append(corners.mean(axis=0) + np.c_[np.cos(angles), np.sin(angles)] @ radii)
        elif kind in ("rectangle", "polygon"):
            outlines.append(np.array(corners))
    if not outlines:
        raise ValueError("The mask has no rectangle, ellipse or polygon: draw one first.")
    return outlines


def _fill(outlines: list[Doubles], to_image: Doubles, shape: tuple[int, ...]) -> Bools:
    from skimage.measure import grid_points_in_poly

    inside = np.zeros(shape, bool)
    for outline in outlines:
        checkpoint()
        corners = outline @ to_image[:-1, :-1].T + to_image[:-1, -1]
        spans = np.ptp(corners, axis=0) > 1e-3
        if spans.sum() > 2:
            raise ValueError("A shape of the mask does not lie in one plane of the image.")
        start = np.clip(np.rint(corners.min(axis=0)), 0, shape).astype(int)
        stop = np.clip(np.rint(corners.max(axis=0)) + 1, 0, shape).astype(int)
        box = inside[tuple(map(slice, start, stop))]
        if spans.sum() == 2 and box.size:
            filled = grid_points_in_poly((stop - start)[spans], (corners - start)[:, spans])
            box |= filled.reshape(box.shape)
    return inside
