"""Writing to a Labels layer through its history, and finding labels that it does not use."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QObject, Signal  # type: ignore[attr-defined]

from ...core.arrays import Array
from ...core.progress import checkpoint
from ...layers.classes import classes_of
from ...layers.edits import PIXEL_EVENTS
from ...state.editing.target import Pixels, Target
from ...state.workspace import workspace_of
from ..controls.layer_list import listen
from ..controls.poller import Runner, countdown

_QUIET_MS = 200
_PIXELS_A_READ = 2**24


class Watcher(QObject):
    """Says when a layer's pixels may have changed, by a tool, by undo or from code."""

    edited = Signal()

    def __init__(self, parent: QObject, viewer: ViewerModel) -> None:
        super().__init__(parent)
        self._dims, self._ties = viewer.dims, ExitStack()
        self.layer: Labels | None = None
        self._note_view()
        for name in ("point", "order", "ndisplay"):
            getattr(viewer.dims.events, name).connect(self._note_view, position="last")

    def watch(self, layer: Labels | None) -> None:
        """Watch this layer in place of the last."""
        self._ties.close()
        if layer is not None:
            listen(layer, PIXEL_EVENTS, self._on_event, self._ties)
        self.layer = layer

    def _view(self) -> object:
        return self._dims.point, self._dims.order, self._dims.ndisplay

    def _note_view(self, event: Any = None) -> None:
        self._noted = self._view()

    def _on_event(self, event: Any) -> None:
        # Undo and a move to another plane both send set_data. Only a move changes the view.
        if event.type != "set_data" or self._view() == self._noted:
            self.edited.emit()


class Editor(Watcher):
    """Edits the layer that it watches. Its highest label is looked up in the background."""

    def __init__(self, parent: QObject, viewer: ViewerModel) -> None:
        super().__init__(parent, viewer)
        self._viewer, self.results = viewer, workspace_of(viewer).results
        self._highest: int | None = None
        self._given = 0  # The highest label that was written here or offered as unused.
        self._reserved: set[int] = set()
        self._is_writing = False
        self._runner = Runner(self, self._on_scanned)
        self._quiet = countdown(self, _QUIET_MS, self._scan)
        self.edited.connect(self._on_edited)

    def watch(self, layer: Labels | None) -> None:
        super().watch(layer)
        self._given, self._reserved = 0, set()
        self._on_edited()

    @contextmanager
    def step(self, layer: Labels) -> Iterator[None]:
        """Make all that is written meanwhile one step of undo."""
        try:
            with layer.block_history():
                yield
                self._is_writing = True  # Leaving the block sends the paint event.
        finally:
            self._is_writing = False

    def write(self, target: Target, pixels: Pixels, values: int | Array) -> None:
        """Set `pixels` to one label, or to one each."""
        if not len(pixels[0]):
            return
        layer, highest = target.layer, int(np.max(values))
        for label in (int(np.min(values)), highest):
            check_fits(layer, label)
        self.results.mark_edited(layer)
        self._given = max(self._given, highest)
        layer.data_setitem(target.indices(pixels), values)
        if self._viewer.layers.extent.units not in (None, layer.units):
            layer.refresh(extent=False)  # napari's partial redraw can miss the plane in view.

    def reserve(self, label: int) -> None:
        """Never offer `label` as unused: a gesture in the backlog may be about to paint it."""
        self._reserved.add(label)

    def unused_label(self) -> int:
        """A label that is in no frame and names no class: the next highest, or else a gap."""
        layer = self.layer
        assert layer is not None
        if self._highest is None:
            self._highest = _highest(layer.data)
        classes = classes_of(layer)
        label = max(self._highest, self._given, *classes, 0) + 1
        while label in self._reserved:
            label += 1
        if label > _limits(layer)[1]:
            used = self._reserved.union(
                classes, *(np.unique(each).tolist() for each in _slabs(layer.data))
            )
            label = next(each for each in count(1) if each not in used)
            check_fits(layer, label)
        self._given = max(self._given, label)
        return label

    def _on_edited(self) -> None:
        if not self._is_writing:
            self._highest = None
            self._runner.cancel()
            self._quiet.start()

    def _scan(self) -> None:
        if self.layer is not None and self._highest is None:
            self._runner.call("Reading", _highest, self.layer.data)

    def _on_scanned(self, highest: int) -> None:
        self._highest = highest


def check_fits(layer: Labels, label: int) -> None:
    """Raise a ValueError if the layer's dtype would wrap `label`."""
    low, high = _limits(layer)
    if not low <= label <= high:
        raise ValueError(
            f"“{layer.name}” is {layer.data.dtype}, which cannot hold the label {label}. "
            "Right-click the layer and choose Convert data type."
        )


def _limits(layer: Labels) -> tuple[int, int]:
    dtype = np.dtype(layer.data.dtype)
    return (0, 1) if dtype.kind == "b" else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def _slabs(data: Any) -> Iterator[Array]:
    step = max(_PIXELS_A_READ // int(np.prod(data.shape[1:])), 1)
    return (np.asarray(data[start : start + step]) for start in range(0, data.shape[0], step))


def _highest(data: Any) -> int:
    highest = 0
    for slab in _slabs(data):
        checkpoint()
        highest = max(highest, int(slab.max()))
    return highest
