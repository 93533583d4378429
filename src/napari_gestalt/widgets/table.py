"""A sortable table of a Labels layer's objects, which stays true as the layer changes."""

import zlib
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import PushButton
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QAbstractTableModel, Qt, QTimer
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QTableView, QVBoxLayout, QWidget

from ..algorithms.progress import listening
from ..files.tables import write_csv
from ..methods.measure import Table
from .features import put_measurements, table_of
from .gauge import Gauge
from .parts import short_number, text_label
from .runner import Progress, Runner
from .source import Source
from .view import look_at

# Undo sends only set_data, and so does a move to another plane.
_CHANGES = ("paint", "data", "set_data", "scale", "affine", "units", "axis_labels")
_QUIET_MS = 150


class _Rows(QAbstractTableModel):
    """Shows arrays as they are, so that only the cells in view cost anything."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.table: Table = {}
        self.order = np.arange(0)
        self._sorting = -1, Qt.SortOrder.AscendingOrder

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self.table, self.order = table, np.arange(len(table.get("label", ())))
        column, direction = self._sorting
        if 0 <= column < len(table):
            values = list(table.values())[column]
            if values.dtype == object:
                values = np.array([str(value).casefold() for value in values])
            self.order = np.argsort(values, kind="stable")
            if direction == Qt.SortOrder.DescendingOrder:
                self.order = self.order[::-1]
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = column, order
        self.show(self.table)

    def rowCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self.table)

    def headerData(self, section: int, orientation: Any, role: int = 0) -> Any:  # noqa: N802
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return list(self.table)[section] if is_title and section < len(self.table) else None

    def data(self, index: Any, role: int = 0) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = list(self.table.values())[index.column()][self.order[index.row()]]
        if isinstance(value, float | np.floating):
            return "" if np.isnan(value) else short_number(float(value), 4)
        return str(value)


class ObjectTable(QWidget):
    """Measures the layer that it follows, in the background, into the layer's `features`."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = viewer
        self.layer: Labels | None = None
        self._source: Source | None = None
        self._gauge: Gauge | None = None
        self._state: object = None
        self._writing = False
        self.rows = _Rows(self)
        self.view = QTableView()
        self.view.setModel(self.rows)
        self.view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.view.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.view.verticalHeader().hide()
        self.view.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.view.horizontalHeader().setResizeContentsPrecision(20)
        self.view.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.view.setSortingEnabled(True)
        self.message = text_label()
        self.export_button = PushButton(text="Export CSV…", tooltip="Save the rows in this order.")
        footer, layout = QHBoxLayout(), QVBoxLayout(self)
        footer.addWidget(self.message, stretch=1)
        footer.addWidget(self.export_button.native)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addWidget(self.view, stretch=1)
        layout.addLayout(footer)

        self._runner, self._exporter = Runner(self), Runner(self)
        self._runner.returned.connect(self._on_measured)
        self._runner.failed.connect(self._clear)
        self._exporter.returned.connect(self.message.setText)
        self._exporter.failed.connect(self.message.setText)
        self._quiet = QTimer(self)
        self._quiet.setSingleShot(True)
        self._quiet.timeout.connect(self._measure)
        self.view.clicked.connect(self._go_to)
        self.view.selectionModel().currentRowChanged.connect(self._go_to)
        self.export_button.native.clicked.connect(self._ask_where)
        viewer.layers.events.removed.connect(self._on_removed)
        self.follow(None)

    @property
    def busy(self) -> bool:
        """Whether the rows may be behind the layer, or are being saved."""
        return self._quiet.isActive() or self._runner.busy or self._exporter.busy

    def follow(self, layer: Labels | None, source: Source | None = None) -> None:
        """Show the objects of `layer`, with their means in `source`, which has the same pixels."""
        if self.layer is not None:
            for name in (*_CHANGES, "features"):
                getattr(self.layer.events, name).disconnect(self._on_change)
        self.layer, self._source = layer, source
        self._runner.cancel()
        self._quiet.stop()
        self._clear("No labels are chosen." if layer is None else "Measuring…")
        if layer is not None:
            for name in (*_CHANGES, "features"):
                getattr(layer.events, name).connect(self._on_change)
            self._measure()

    def export(self, path: str) -> None:
        """Save the rows as they are sorted, in the background."""
        table = {name: column[self.rows.order] for name, column in self.rows.table.items()}
        self._exporter.start(partial(_save, path, table))

    def _ask_where(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self, "Export CSV", "objects.csv", "CSV (*.csv)")
        if path:
            self.export(path)

    def _clear(self, message: str) -> None:
        self._state = None
        self.rows.show({})
        self.message.setText(message)
        self.export_button.enabled = False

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
        self._quiet.start(_QUIET_MS)

    def _measure(self) -> None:
        assert self.layer is not None
        try:
            gauge = Gauge(self.layer, self._source)
        except ValueError as error:
            self._clear(str(error))
            return
        self._runner.start(partial(_measure_if_changed, gauge, self._state))

    def _on_measured(self, outcome: tuple[object, Gauge, Table | None]) -> None:
        assert self.layer is not None
        self._state, gauge, table = outcome
        self.export_button.enabled = True
        if table is None:
            return
        self._gauge, self._writing = gauge, True
        try:
            put_measurements(self.layer, table)
        finally:
            self._writing = False
        self.rows.show(table_of(self.layer))
        self.view.resizeColumnsToContents()
        count = self.rows.rowCount()
        self.message.setText(f"{count:,} object{'s' * (count != 1)} in “{self.layer.name}”")

    def _go_to(self, index: Any) -> None:
        if index.isValid() and self.layer is not None and self._gauge is not None:
            row = self.rows.order[index.row()]
            self.layer.selected_label = int(self.rows.table["label"][row])
            look_at(self._viewer, self.layer, *self._gauge.whereabouts(row))


def _measure_if_changed(
    gauge: Gauge, earlier: object, progress: Progress
) -> tuple[object, Gauge, Table | None]:
    state = None
    if isinstance(gauge.labels, np.ndarray):
        state = zlib.crc32(np.ascontiguousarray(gauge.labels).data)
        if state == earlier:
            return state, gauge, None
    with listening(lambda _: progress("Measuring", 0.0)):
        return state, gauge, gauge.measure()


def _save(path: str, table: Table, progress: Progress) -> str:
    try:
        write_csv(path, table)
    except OSError as error:
        return f"“{path}” could not be saved: {error.strerror}."
    return f"Saved “{path}”."
