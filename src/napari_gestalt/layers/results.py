"""The layers that runs have made. A later run reuses a layer unless the user has edited it."""

from dataclasses import dataclass
from inspect import unwrap
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari.components import LayerList
from napari.layers import Labels, Layer
from napari.utils import CyclicLabelColormap

from ..core.arrays import Ints
from .edits import Snapshot
from .features import drop_measurements
from .placement import Grid
from .provenance import METADATA_KEY, bind
from .source import Source

_OUTLINE_COLOUR = "#00d0ff"


@dataclass
class _Record:
    """A result as it was made from the layer `origin`. With no `snapshot`, it counts as edited."""

    kind: str
    origin: ref[Layer] | None
    grids: tuple[Grid, Grid] | None  # Of the result and of its origin.
    snapshot: Snapshot | None


class Results:
    """The last layer of each kind that was made from each input among `layers`."""

    def __init__(self, layers: LayerList) -> None:
        self._layers = layers
        self._records: WeakKeyDictionary[Layer, _Record] = WeakKeyDictionary()

    def last(self, kind: str, origin: Layer | None = None) -> Any:
        """The open layer of this `kind` that was last made from `origin`, or None."""
        for layer, record in self._records.items():
            is_same = record.kind == kind and (record.origin and record.origin()) == origin
            if is_same and layer in self._layers:
                return layer
        return None

    def reusable(self, kind: str, origin: Layer | None = None) -> Any:
        """The same, but None if the user has edited that layer."""
        layer = self.last(kind, origin)
        return None if layer is None or self.is_edited(layer) else layer

    def record(self, layer: Layer, kind: str, origin: Layer | None = None) -> None:
        """Make `layer`, as it is now, the last of its `kind`."""
        if (earlier := self.last(kind, origin)) is not None:
            del self._records[earlier]
        grids = origin and (Grid.of(layer), Grid.of(origin))
        self._records[layer] = _Record(kind, origin and ref(unwrap(origin)), grids, Snapshot(layer))

    def mark_unedited(self, layer: Layer) -> None:
        """Call this after the plugin itself has renamed a result or written to it."""
        if layer in self._records and self._records[layer].snapshot:
            self._records[layer].snapshot = Snapshot(layer)

    def mark_edited(self, layer: Layer) -> None:
        """Count a result as edited even after an undo, so that no run clears its history."""
        if layer in self._records:
            self._records[layer].snapshot = None

    def is_edited(self, layer: Layer) -> bool:
        """Whether the user has changed a result, or has moved it away from its origin."""
        record, grid = self._records[layer], Grid.of(layer)
        if record.snapshot is None or not record.snapshot.matches(layer):
            return True
        if record.origin is None or record.grids is None or grid.matches(record.grids[0]):
            return False
        # A new pixel size moves an image and its labels alike, which is no edit.
        then = record.grids[0].to(record.grids[1].last(layer.ndim))
        return not np.allclose(then, grid.to(Grid.of(record.origin()).last(layer.ndim)))

    def show_labels(
        self,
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
        layer, kept = self.last(kind, source.image), None
        if layer is not None and (layer in source.layers or self.is_edited(layer)):
            layer, kept = None, layer
        if layer is not None and layer.ndim != data.ndim:
            self._layers.remove(layer)
            layer = None

        if layer is None:
            layer = _hidden_labels(data, grid, f"{source.title} {kind}", outlines, source)
            self._layers.append(layer)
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
        self.record(layer, kind, source.image)
        return layer, kept


def _hidden_labels(data: Ints, grid: Grid, name: str, outlines: bool, source: Source) -> Labels:
    # Hidden meanwhile, or napari would colour and outline every pixel again at each step.
    layer = Labels(data, name=name, opacity=0.7 if outlines else 0.5, visible=False)
    grid.apply(layer)
    layer.contour = int(outlines)
    # One colour reads best, but napari's 3D view fills the labels and needs many.
    if outlines and "Z" not in source.axes:
        layer.colormap = CyclicLabelColormap(colors=["transparent", _OUTLINE_COLOUR])
    bind(layer, source.image)
    return layer


def _forget_history(layer: Labels) -> None:
    """Otherwise undo or redo would write old pixels into the new data."""
    mode, editable = layer.mode, layer.editable
    layer.editable = False  # The one public way to clear it.
    layer.editable, layer.mode = editable, mode
