"""Bring a Labels, Image or Shapes layer onto another layer's pixels, as a mask or as labels."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from napari.layers import Labels, Layer, Shapes

from ..core.arrays import Array, Bools, Doubles
from ..core.axes import load
from ..core.progress import checkpoint
from ..pipeline.stack import MOST_PIXELS, covers
from .placement import Grid, levels_of

_ELLIPSE_CORNERS = 90


def mask_loader(layer: Layer, grid: Grid, shape: tuple[int, ...]) -> Callable[[], Bools]:
    """Read `layer` now, and return the slow step that puts it on the pixels of `grid`.

    The mask has the last axes of `shape`, as many as `layer` has.
    """
    if not isinstance(layer, Shapes):
        read = partial(_inside, layer.ndim)
        return _loader(layer, grid, shape, read, "The mask", "the image")
    _check_dimensions(layer, shape, "The mask", "the image")
    shape = shape[-layer.ndim :]
    _check_size("The mask", shape)
    return partial(_fill, _outlines(layer), Grid.of(layer).to(grid.last(layer.ndim)), shape)


def labels_loader(
    layer: Labels, grid: Grid, shape: tuple[int, ...], target: str
) -> Callable[[], Array]:
    """Like `mask_loader`, but keeps the labels' values. `target` names `grid` in errors."""
    return _loader(layer, grid, shape, _values, f"“{layer.name}”", target)


def reach_loader(
    layer: Labels, grid: Grid, shape: tuple[int, ...], target: str
) -> Callable[[], Bools]:
    """Like `mask_loader`, but true wherever `layer` covers `grid`, whatever its values."""
    return _loader(layer, grid, shape, _everywhere, f"“{layer.name}”", target)


def _loader(
    layer: Layer,
    grid: Grid,
    shape: tuple[int, ...],
    read: Callable[[Any], Array],
    name: str,
    target: str,
) -> Callable[[], Array]:
    _check_dimensions(layer, shape, name, target)
    grid, shape = grid.last(layer.ndim), shape[-layer.ndim :]
    levels = levels_of(layer)
    zooms = [abs(np.linalg.det(grid.to(Grid.of(layer, i)))) for i in range(len(levels))]
    level = int(np.abs(np.log(zooms)).argmin())
    array, own = levels[level], Grid.of(layer, level)
    _check_size(name, shape, array.shape)
    same_shape = array.shape[: layer.ndim] == shape
    if same_shape and grid.matches(own):
        return partial(read, array)
    if same_shape and own.is_plain:
        raise misplaced(name, target)
    return partial(_resample, partial(read, array), grid.to(own), shape)


def misplaced(name: str, target: str) -> ValueError:
    """The error for layers of one shape that the viewer draws in different places."""
    return ValueError(
        f"{name} has the shape of {target} but does not lie on it: "
        "give it the same scale, translation and units."
    )


def _check_dimensions(layer: Layer, shape: tuple[int, ...], name: str, target: str) -> None:
    if layer.ndim > len(shape):
        raise ValueError(f"{name} has {layer.ndim} dimensions, but {target} has only {len(shape)}.")


def _check_size(name: str, *shapes: tuple[int, ...]) -> None:
    if max(map(prod, shapes)) > MOST_PIXELS:
        raise ValueError(
            f"{name} is limited to {MOST_PIXELS:,} pixels: crop it, or use a coarser level."
        )


def _inside(ndim: int, array: Any) -> Bools:
    inside = covers(load(array))
    return inside if inside.ndim == ndim else np.asarray(inside[..., :3].any(axis=-1))


def _values(array: Any) -> Array:
    values = load(array)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _everywhere(array: Any) -> Bools:
    return np.ones(array.shape, bool)


def _resample(read: Callable[[], Array], to_layer: Doubles, shape: tuple[int, ...]) -> Array:
    from scipy.ndimage import affine_transform

    values = read()
    checkpoint()
    moved = affine_transform(values, to_layer, output_shape=shape, order=0, mode="grid-constant")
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
