"""The table of an image that is too large to load, measured block by block."""

from functools import partial
from itertools import product
from math import isqrt
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.axes import load
from ..core.image import ImageRecord
from .columns import column_of
from .measure import Table, measure


def measure_in_blocks(
    labels: Any, image: ImageRecord, per_plane: bool = False, block: int = 2**24
) -> Table:
    """As `measure`, but reading about `block` pixels of a frame at a time."""
    layout, steps = image.layout, image.steps
    times, planes, rows, columns = layout.shape_of("TZYX")
    side = max(isqrt(block // planes), 1)
    is_split = side < max(rows, columns)
    is_named = "S" not in layout.axes and len(image.channel_names) == image.channel_count
    measured = partial(
        measure,
        axes=layout.axes,
        spacing=image.spacing,
        per_plane=per_plane,
        unit=image.unit,
        channel_names=image.channel_names if is_named else None,
        time_step=image.time_step,
        time_unit=image.time_unit,
    )
    parts, weights = [], []
    for time, top, left in product(range(times), range(0, rows, side), range(0, columns, side)):
        box = {
            "T": slice(time, time + 1),
            "Y": slice(top, top + side),
            "X": slice(left, left + side),
        }
        own = labels[tuple(box.get(axis, slice(None)) for axis in layout.label_axes)]
        values = load(image.data[tuple(box.get(axis, slice(None)) for axis in layout.axes)])
        part = measured(own, values)
        shifts = {"centroid_y": top * steps.get("Y", 1), "centroid_x": left * steps.get("X", 1)}
        shifts |= {"frame": time, "time": time * (image.time_step or 0)}
        parts.append({name: it + shifts.get(name.split()[0], 0) for name, it in part.items()})
        weights.append(dict.fromkeys(part, part["pixels"]))
        if is_split and not (finite := np.isfinite(values)).all():  # A mean skips the others.
            shares = measured(own, finite).items()
            weights[-1] |= {n: it * part["pixels"] for n, it in shares if n.startswith("mean")}
    return _combined(_stacked(parts), _stacked(weights)) if is_split else _stacked(parts)


def _stacked(tables: list[Table]) -> Table:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _combined(table: Table, weights: Table) -> Table:
    """One row for each object, from its rows in the blocks that it reaches into."""
    keys = table.get("frame", 0) * 2**32 + table["label"].astype(np.int64)
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    power = 3 if any(name.startswith("volume") for name in table) else 2

    def combine(name: str, values: Array) -> Array:
        match column_of(name).combine:
            case "same":
                return np.asarray(values[firsts])
            case "sum":
                return np.bincount(rows, values).astype(values.dtype)
            case "diameter":
                return np.asarray(np.bincount(rows, values**power) ** (1 / power))
            case "mean":
                sums = np.bincount(rows, np.where(weights[name], values * weights[name], 0))
                counts = np.bincount(rows, weights[name])
                return sums / np.where(counts, counts, np.nan)

    return {name: combine(name, values) for name, values in table.items()}
