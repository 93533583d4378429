"""Labels layers that a run made, which later runs update until they are edited or renamed."""

import zlib
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels
from napari.utils import CyclicLabelColormap

from ..core.arrays import Ints
from .features import drop_measurements, has_own_features
from .placement import Grid
from .provenance import METADATA_KEY, bind
from .source import Source

_OUTLINE_COLOUR = "#00d0ff"


@dataclass(frozen=True)
class _Record:
    """A result as it was made. Layers send no event for a direct write, hence the checksum."""

    image: ref[Image]
    kind: str
    name: str
    data: ref[Ints]
    checksum: int
    grid: Grid
    image_grid: Grid
    is_kept: bool = False


# Shared by all panels, so that one which is closed and opened again finds its layers.
_records: WeakKeyDictionary[Labels, _Record] = WeakKeyDictionary()


def show_labels(
    viewer: ViewerModel,
    source: Source,
    labels: Ints,
    *,
    kind: str,
    settings: dict[str, Any],
    outlines: bool = False,
) -> tuple[Labels, Labels | None]:
    """Show `labels` on the source's image, in the last layer of this `kind` if that is safe.

    Returns the layer, and the earlier one if that was left alone for its edits or as an input.
    """
    data, grid = source.place(np.ascontiguousarray(labels))
    layer, kept = last_result(viewer, source.image, kind), None
    if layer is not None and (layer in source.layers or _is_edited(layer)):
        del _records[layer]
        layer, kept = None, layer
    if layer is not None and layer.ndim != data.ndim:
        viewer.layers.remove(layer)
        layer = None

    if layer is None:
        layer = _add_labels(viewer, data, grid, f"{source.title} {kind}", outlines, source)
    else:
        _forget_history(layer)
        drop_measurements(layer)
        layer.data = data
        if not Grid.of(layer).matches(grid) or layer.units != grid.units:
            grid.apply(layer)
        layer.axis_labels = grid.axis_labels
        if not layer.visible:  # Setting it also resets the user's tool.
            layer.visible = True
    layer.metadata[METADATA_KEY] = settings
    _records[layer] = _Record(
        ref(source.image),
        kind,
        layer.name,
        ref(layer.data),
        _checksum(data),
        grid,
        Grid.of(source.image),
    )
    return layer, kept


def _add_labels(
    viewer: ViewerModel, data: Ints, grid: Grid, name: str, outlines: bool, source: Source
) -> Labels:
    # Hidden meanwhile, or napari would colour and outline every pixel again at each step.
    layer = Labels(data, name=name, opacity=0.7 if outlines else 0.5, visible=False)
    grid.apply(layer)
    layer.contour = int(outlines)
    # One colour reads best, but napari's 3D view fills the labels and needs many.
    if outlines and "Z" not in source.axes:
        layer.colormap = CyclicLabelColormap(colors=["transparent", _OUTLINE_COLOUR])
    bind(layer, source.image)
    viewer.add_layer(layer)
    layer.visible = True
    return layer


def seal(layer: Labels) -> None:
    """Take the pixels and the name that a result has now for our own, after changing them."""
    if layer in _records:
        _records[layer] = replace(_records[layer], name=layer.name, checksum=_checksum(layer.data))


def keep(layer: Labels) -> None:
    """Count a result as edited for good, so that a run cannot cost it its history or classes."""
    if layer in _records:
        _records[layer] = replace(_records[layer], is_kept=True)


def last_result(viewer: ViewerModel, image: Image, kind: str) -> Labels | None:
    """The layer that the next result of this `kind` would go to, if it is not edited."""
    for layer, record in _records.items():
        if record.image() is image and record.kind == kind and layer in viewer.layers:
            return layer
    return None


def _is_edited(layer: Labels) -> bool:
    record, grid = _records[layer], Grid.of(layer)
    # A new pixel size moves the image and its labels alike.
    then = record.grid.to(record.image_grid.last(len(record.grid.scale)))
    now = grid.to(Grid.of(record.image()).last(layer.ndim))
    return (
        record.is_kept
        or layer.name != record.name
        or layer.data is not record.data()
        or has_own_features(layer)
        or not (grid.matches(record.grid) or np.allclose(then, now))
        or _checksum(layer.data) != record.checksum
    )


def _checksum(data: Any) -> int:
    return zlib.crc32(data)


def _forget_history(layer: Labels) -> None:
    """Otherwise undo or redo would write old pixels into the new data."""
    mode, editable = layer.mode, layer.editable
    layer.editable = False  # The one public way to clear it.
    layer.editable, layer.mode = editable, mode
