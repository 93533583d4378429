"""An image file as napari's layers: one for each channel, named, coloured and calibrated."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask.array as da
import numpy as np

from ..core.image import ImageRecord
from ..files.images import as_labels, labels_in, looks_like_labels, read_image
from ..files.labels import MOST_LOADED_BYTES, is_labels_file, read_labels
from .provenance import FILE_KEY, METADATA_KEY, PATH_KEY
from .saving import LayerData, layer_data

_COLOURS = ("cyan", "magenta", "yellow", "green", "red", "blue")
_MOST_HELD_BYTES = 2**27


def read_layers(path: Path, position: str | None = None) -> list[LayerData]:
    """The layers of the image or labels at `position` in a file. Large images stay on disk."""
    if is_labels_file(path):
        data, state, kind = layer_data(read_labels(path))
        if "source" in state["metadata"].get(METADATA_KEY, ()):
            state["metadata"][PATH_KEY] = str(path.resolve())
        return [(data, state, kind)]
    record = read_image(path, position)
    if record.is_labels or looks_like_labels(record):
        return [_labels_layer(record)]
    layers = image_layers(record)
    for inner in labels_in(path):
        layers.append(_labels_layer(read_image(inner), {METADATA_KEY: {"image": record.name}}))
    return layers


def read_stack(paths: Sequence[Path]) -> list[LayerData]:
    """Files of one shape, along a first axis that the user is asked to name."""
    records = [read_image(path) for path in paths]
    if len({(each.data.shape, each.axes) for each in records}) > 1:
        raise ValueError("These files differ in shape, so they cannot be opened as a stack.")
    if any((each.steps, each.unit) != (records[0].steps, records[0].unit) for each in records):
        raise ValueError("These files differ in pixel size, so they cannot be opened as a stack.")
    data = da.stack([_lazy(each.data) for each in records])
    return image_layers(replace(records[0], data=data, axes="?" + records[0].axes, coarser=()))


def image_layers(record: ImageRecord) -> list[LayerData]:
    """A layer for each channel of `record`."""
    axes, levels = _levels(record)
    # napari's own writer empties a TIFF before it reads the layer that is saved over it.
    is_tiff = record.path is not None and record.path.suffix.lower() in (".tif", ".tiff")
    if is_tiff and levels[0].nbytes <= _MOST_HELD_BYTES:
        levels = list(map(np.array, levels))
    about: dict[str, Any] = {
        "image": record.name,
        "opening": uuid4().hex,
        "path": record.path and str(record.path),
        "position": record.position,
        "remarks": list(record.remarks),
    }
    state = {**_geometry(record, axes), "rgb": "S" in axes, "multiscale": len(levels) > 1}
    count = levels[0].shape[axes.index("C")] if "C" in axes else 1
    usual = cycle(_COLOURS if count > 1 else ["gray"])
    layers = []
    for number, colour in zip(range(count), record.channel_colours or usual, strict=False):
        where = tuple(number if axis == "C" else slice(None) for axis in axes)
        arrays = [level[where] for level in levels]
        own, name = about | {"shape": arrays[0].shape}, record.name
        if record.channel_names:
            own["name"] = record.channel_names[number]
        if count > 1:
            name = own.get("name", f"{record.name} channel {number}")
            own |= {"channel": number, "name": own.get("name", str(number))}
        shown: dict[str, Any] = {"name": name, "metadata": {FILE_KEY: own | {"layer": name}}}
        if count > 1:
            # The lowest channel hides an image that was opened before.
            shown |= {"colormap": colour, "blending": "additive" if number else "translucent"}
        layers.append((arrays if state["multiscale"] else arrays[0], state | shown, "image"))
    return layers


def _labels_layer(record: ImageRecord, metadata: dict[str, Any] | None = None) -> LayerData:
    axes, levels = _levels(as_labels(record))
    if "C" in axes and levels[0].shape[axes.index("C")] == 1:
        levels = [level.squeeze(axes.index("C")) for level in levels]
        axes = axes.replace("C", "")
    state = {**_geometry(record, axes, "S"), "name": record.name, "metadata": metadata or {}}
    if levels[0].nbytes <= MOST_LOADED_BYTES:  # In memory, they can be edited.
        return np.array(levels[0]), state, "labels"
    return levels if record.coarser else levels[0], state, "labels"


def _levels(record: ImageRecord) -> tuple[str, list[Any]]:
    """The axes and the lazy arrays, in the order that napari shows: Y and X last, then colour."""
    axes = record.axes
    with suppress(ValueError):  # The panels ask about an axis that stays "?".
        axes = record.layout.axes
    order = sorted(range(len(axes)), key=lambda at: "YXS".find(axes[at]))
    levels = [_lazy(level).transpose(order) for level in (record.data, *record.coarser)]
    return "".join(axes[at] for at in order), levels


def _lazy(array: Any) -> Any:
    if isinstance(array, np.ndarray | da.Array):
        return array
    meta = np.empty((0,) * len(array.shape), array.dtype)
    return da.from_array(
        array, getattr(array, "chunks", "auto"), name=False, meta=meta, fancy=False
    )


def _geometry(record: ImageRecord, axes: str, dropped: str = "CS") -> dict[str, Any]:
    steps = {axis: (step, record.unit or "pixel") for axis, step in record.steps.items()}
    if record.time_step:
        steps["T"] = record.time_step, record.time_unit
    shown = [axis for axis in axes if axis not in dropped]
    scale, units = zip(*(steps.get(axis, (1.0, "pixel")) for axis in shown), strict=True)
    return {
        "scale": scale,
        "units": units,
        "translate": [record.origin.get(axis, 0.0) for axis in shown],
        "axis_labels": [axis.lower() for axis in shown],
    }
