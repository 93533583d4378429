"""A sortable table of a Labels layer's objects, which stays true as the layer changes."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QEvent

from ...analysis.measure import Table
from ...layers.classes import with_class_names
from ...layers.edits import GEOMETRY_EVENTS, PIXEL_EVENTS, checksum
from ...layers.features import put_measurements, table_of
from ...layers.measuring import LayerMeasurer
from ...layers.source import Source
from ...layers.viewport import look_at
from ...state.wording import counted
from .layer_list import listen
from .poller import Runner, countdown
from .sheet import Sheet

_CHANGES = (*PIXEL_EVENTS, *GEOMETRY_EVENTS, "metadata", "features")
_QUIET_MS = 150


class ObjectTable(Sheet):
    """Measures the layer that it follows, in the background, into the layer's `features`."""

    _writing = False  # Shared, or two tables of one layer would trigger each other for ever.

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__("objects.csv")
        self._viewer = viewer
        self.layer: Labels | None = None
        self._source: Source | None = None
        self._measurer: LayerMeasurer | None = None
        self._state: object = None
        self._runner = Runner(self, self._on_measured, self._clear)
        self._quiet = countdown(self, _QUIET_MS, self._measure)
        self._ties = ExitStack()
        self.view.clicked.connect(self._go_to)
        self.view.selectionModel().currentRowChanged.connect(self._go_to)
        viewer.layers.events.removed.connect(self._on_removed)
        self.follow(None)

    @property
    def busy(self) -> bool:
        """Whether the rows may be behind the layer, or are being saved."""
        return self._quiet.isActive() or self._runner.busy or super().busy

    def follow(self, layer: Labels | None, source: Source | None = None) -> None:
        """Show the objects of `layer`, with their means in `source`, which has the same pixels."""
        self._ties.close()
        self.layer, self._source = layer, source
        self._runner.cancel()
        self._quiet.stop()
        self._clear("No labels are chosen." if layer is None else "Measuring…")
        if layer is not None:
            listen(layer, _CHANGES, self._on_change, self._ties)
            self._measure()

    def _clear(self, message: str) -> None:
        self._state = None
        self.show_table({}, message)

    def changeEvent(self, event: QEvent) -> None:  # noqa: N802
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.follow(None)  # Its dock was closed.
        super().changeEvent(event)

    def _on_removed(self, event: Any) -> None:
        if event.value is self.layer:
            self.follow(None)

    def _on_change(self, event: Any) -> None:
        if self._writing:
            return
        if event.type != "set_data":
            self._state = None
        self._runner.cancel()
        self.export_button.enabled = False
        self._quiet.start()

    def _measure(self) -> None:
        assert self.layer is not None
        try:
            measurer = LayerMeasurer(self.layer, self._source)
        except ValueError as error:
            self._clear(str(error))
            return
        self._runner.call("Measuring", _measure_if_changed, measurer, self._state)

    def _on_measured(self, outcome: tuple[object, LayerMeasurer, Table | None]) -> None:
        assert self.layer is not None
        self._state, measurer, table = outcome
        self.export_button.enabled = True
        if table is None:
            return
        self._measurer, ObjectTable._writing = measurer, True
        try:
            put_measurements(self.layer, with_class_names(table, self.layer))
        finally:
            ObjectTable._writing = False
        message = f"{counted(len(table['label']), 'object')} in “{self.layer.name}”"
        self.show_table(table_of(self.layer), message)

    def _go_to(self, index: Any) -> None:
        if index.isValid() and self.layer is not None and self._measurer is not None:
            row = self.rows.order[index.row()]
            self.layer.selected_label = int(self.rows.table["label"][row])
            look_at(self._viewer, self.layer, *self._measurer.whereabouts(row))


def _measure_if_changed(
    measurer: LayerMeasurer, earlier: object
) -> tuple[object, LayerMeasurer, Table | None]:
    state = checksum(measurer.labels) if isinstance(measurer.labels, np.ndarray) else None
    return state, measurer, measurer.measure() if state is None or state != earlier else None
