"""A layer's pixel size: read with its unit, written as text, and corrected."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pint
from napari.layers import Image, Layer

from ..core.axes import Layout
from ..core.units import parse_sizes
from .placement import Grid

Steps = tuple[float | None, ...]


def layer_spacing(layer: Layer, level: int, layout: Layout) -> tuple[Steps, Any]:
    """The pixel size along each spatial axis, all in the unit of X, and that unit.

    An axis whose unit is of another kind, such as planes that are only counted, has None.
    """
    unit = layer.units[layout.axes.index("X")]
    steps = Grid.of(layer, level).steps(unit)
    places = map(layout.axes.index, layout.spatial_axes)
    return tuple(
        float(steps[at]) if layer.units[at].is_compatible_with(unit) else None for at in places
    ), unit


def layer_time_step(layer: Layer, axes: str) -> dict[str, Any]:
    """The `time_step` and `time_unit` that `measure` takes, if the layer has them."""
    if "T" not in axes or not (unit := layer.units[axes.index("T")]).is_compatible_with("second"):
        return {}
    return {"time_step": float(layer.scale[axes.index("T")]), "time_unit": unit_symbol(unit)}


def unit_symbol(unit: Any) -> str:
    """The short name of one of napari's units."""
    return "px" if str(unit) == "pixel" else f"{unit:~P}"


def spacing_text(spacing: Steps, unit: str) -> str:
    """Such as "2, 0.5, 0.5 µm". It is empty for a layer that has no pixel size."""
    if unit == "px" and set(spacing) <= {1, None}:
        return ""
    return ", ".join("?" if step is None else f"{step:.6g}" for step in spacing) + f" {unit}"


def parse_spacing(text: str, axes: str, usual: str) -> tuple[dict[str, float], str]:
    """The steps that `text` gives for the spatial `axes`, and their unit, by default `usual`."""
    # "2,5" is one number in much of the world, and two in the rest.
    if re.search(r"(?<![\d.])\d+,\d+(?![\d.])", text):
        raise ValueError(
            "Pixel size needs a point for decimals, as in 2.5, and a space between "
            "numbers, as in 2, 5."
        )
    sizes, unit = parse_sizes(re.sub(r"\?\s*,?", "", text), usual)
    plane = axes.replace("Z", "")
    if len(sizes) > len(axes):
        raise ValueError(f"Pixel size needs one number for each of {', '.join(axes)}.")
    given = axes if len(sizes) == len(axes) else plane
    return dict(zip(given, sizes * (len(given) // len(sizes)), strict=True)), unit


def calibrated(image: Image, level: int, axes: str, steps: Mapping[str, float], unit: str) -> Grid:
    """The grid of `image` with these `steps` at `level`. Other axes stay as they are."""
    old, places = Grid.of(image), [axes.index(axis) for axis in steps]
    new_unit = pint.get_application_registry().Unit("pixel" if unit == "px" else unit)
    units = tuple(new_unit if at in places else own for at, own in enumerate(old.units))
    zoom = np.ones(image.ndim)
    sizes = replace(Grid.of(image, level), units=units).steps(new_unit)
    zoom[places] = np.array(list(steps.values())) / sizes[places]
    # A place on the stage stays where it is. An offset in pixels grows with the pixels.
    shifts = [
        (1.0 * own).m_as(new) if own.is_compatible_with("m") and new.is_compatible_with("m") else by
        for own, new, by in zip(old.units, units, zoom, strict=True)
    ]
    return replace(old, scale=old.scale * zoom, translate=old.translate * shifts, units=units)


def move_together(image: Image, grid: Grid, others: Iterable[Layer]) -> None:
    """Put `image` on `grid`, and keep the `others` over the same pixels of it."""
    moves = [(image, grid)]
    for layer in others:
        if layer is not image and layer.ndim <= image.ndim:
            to_image = Grid.of(layer).to(Grid.of(image).last(layer.ndim))
            zoom = np.diag(to_image)[:-1]
            if np.allclose(to_image[:-1, :-1], np.diag(zoom)):
                moved = grid.last(layer.ndim).shifted(to_image[:-1, -1].tolist())
                moves.append((layer, replace(moved, scale=moved.scale * zoom)))
    for layer, own in moves:
        own.apply(layer)
