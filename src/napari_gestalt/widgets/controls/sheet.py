"""A table that sorts and exports as CSV."""

from typing import Any

import numpy as np
from magicgui.widgets import PushButton
from qtpy.QtCore import QAbstractTableModel, Qt
from qtpy.QtWidgets import QFileDialog, QTableView, QWidget

from ...analysis.measure import Table
from ...files.tables import write_csv
from ...state.wording import short_number
from .parts import beside, column, text_label
from .poller import Runner


class _Rows(QAbstractTableModel):
    """Shows arrays as they are, so that only the cells in view cost anything."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.table: Table = {}
        self.order = np.arange(0)
        self._sorting = -1, Qt.SortOrder.AscendingOrder

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self.table, self.order = table, np.arange(len(next(iter(table.values()), ())))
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


class Sheet(QWidget):
    """The `rows` in a `view`, over a `message` and a button that offers to save `file_name`."""

    def __init__(self, file_name: str) -> None:
        super().__init__()
        self._file_name = file_name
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
        column(self.view, beside(self.message, self.export_button.native), holder=self, margin=4)

        self._exporter = Runner(self, self.message.setText, self.message.setText)
        self.export_button.native.clicked.connect(self._ask_where)

    @property
    def busy(self) -> bool:
        """Whether the rows are being saved."""
        return self._exporter.busy

    def show_table(self, table: Table, message: str) -> None:
        """Replace the rows, and keep the way they are sorted."""
        self.rows.show(table)
        self.view.resizeColumnsToContents()
        self.message.setText(message)
        self.export_button.enabled = bool(table)

    def export(self, path: str) -> None:
        """Save the rows as they are sorted, in the background."""
        table = {name: values[self.rows.order] for name, values in self.rows.table.items()}
        self._exporter.call("Saving", _save, path, table)

    def _ask_where(self) -> None:
        path, _ = QFileDialog.getSaveFileName(self, "Export CSV", self._file_name, "CSV (*.csv)")
        if path:
            self.export(path)


def _save(path: str, table: Table) -> str:
    try:
        write_csv(path, table)
    except OSError as error:
        return f"“{path}” could not be saved: {error.strerror}."
    return f"Saved “{path}”."
