"""The table and the picture that go with labels. Neither loads a huge image whole."""

from collections.abc import Sequence
from itertools import product
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np

from ..analysis.measure import Table, measure
from ..core.arrays import Array
from ..core.axes import Layout, load
from ..files.replacing import replacing

_BLOCK = 2**24
_WIDEST_PICTURE = 4096
_CHANNEL_COLOURS = np.array([(0, 1, 0), (1, 0, 1), (0, 0.6, 1), (1, 0.3, 0)], np.float32)
_OUTLINE = (255, 255, 0)


def measure_in_blocks(
    labels: Any,
    image: Any,
    layout: Layout,
    spacing: Sequence[float | None] | None,
    unit: str | None,
    block: int = _BLOCK,
    *,
    channel_names: Sequence[str] | None = None,
    time_step: float | None = None,
    time_unit: str = "s",
) -> Table:
    """As `measure`, but reading about `block` pixels of a frame at a time."""
    times, planes, rows, columns = layout.shape_of("TZYX")
    side = max(isqrt(block // planes), 1)
    steps = {a: it or 1 for a, it in zip(layout.spatial_axes, spacing or (1, 1, 1), strict=False)}
    parts = []
    for time, top, left in product(range(times), range(0, rows, side), range(0, columns, side)):
        box = {
            "T": slice(time, time + 1),
            "Y": slice(top, top + side),
            "X": slice(left, left + side),
        }
        part = measure(
            labels[tuple(box.get(axis, slice(None)) for axis in layout.label_axes)],
            image[tuple(box.get(axis, slice(None)) for axis in layout.axes)],
            axes=layout.axes,
            spacing=spacing,
            per_plane=layout.per_plane,
            unit=unit,
            channel_names=channel_names,
            time_step=time_step,
            time_unit=time_unit,
        )
        shifts = {"frame": time, "centroid_y": top * steps["Y"], "centroid_x": left * steps["X"]}
        shifts["time"] = time * (time_step or 0)
        parts.append({name: it + shifts.get(name.split()[0], 0) for name, it in part.items()})
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return table if len(parts) == times else _pooled(table)


def _pooled(table: Table) -> Table:
    """One row for each object, from its rows in the blocks that it reaches into."""
    keys = table.get("frame", 0) * 2**32 + table["label"].astype(np.int64)
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    pixels = np.bincount(rows, table["pixels"])
    power = 3 if any(name.startswith("volume") for name in table) else 2

    def pool(name: str, column: Array) -> Array:
        if name.split()[0] in ("frame", "time", "label"):
            return np.asarray(column[firsts])
        if name.startswith("diameter"):
            return np.asarray(np.bincount(rows, column**power) ** (1 / power))
        if name.startswith(("centroid", "mean")):
            return np.bincount(rows, column * table["pixels"]) / pixels
        return np.bincount(rows, column).astype(column.dtype)

    return {name: pool(name, column) for name, column in table.items()}


def write_overlay(path: Path, labels: Any, image: Any, layout: Layout) -> None:
    """Draw the labels' outlines on the middle plane of the first frame, as a PNG."""
    from PIL import Image

    planes, rows, columns = layout.shape_of("ZYX")
    every = slice(None, None, -(-max(rows, columns) // _WIDEST_PICTURE))
    box = slice(planes // 2, planes // 2 + 1), every, every
    plain = Layout(layout.label_axes, layout.shape_of(layout.label_axes))
    regions = load(plain.channels(labels, 0, box))[0, 0]
    picture = _as_rgb(load(layout.channels(image, 0, box))[:, 0], "S" in layout.axes)
    picture[1:][regions[1:] != regions[:-1]] = _OUTLINE
    picture[:, 1:][regions[:, 1:] != regions[:, :-1]] = _OUTLINE
    with replacing(path) as partial:
        Image.fromarray(picture).save(partial, "PNG", compress_level=1)


def _as_rgb(channels: Array, is_colour: bool) -> Array:
    if is_colour and channels.dtype == np.uint8:
        return np.moveaxis(channels, 0, -1).copy()
    colours = np.eye(3) if is_colour else _CHANNEL_COLOURS if len(channels) > 1 else np.ones((1, 3))
    picture = np.zeros((*channels.shape[1:], 3), np.float32)
    for number, channel in enumerate(channels):
        values = channel.astype(np.result_type(channel.dtype, np.float32))
        finite = values[np.isfinite(values)]
        low, high = np.percentile(finite, [0.5, 99.8]) if finite.size else (0, 0)
        shown = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1).astype(np.float32)
        picture += shown[..., None] * colours[number % len(colours)].astype(np.float32)
    return np.asarray(255 * picture.clip(0, 1), np.uint8)
