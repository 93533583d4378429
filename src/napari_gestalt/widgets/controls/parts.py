"""Small pieces of layout that the panels share."""

from html import escape
from typing import Any

from magicgui.widgets import ComboBox, Widget
from qtpy.QtCore import QEvent, QSize, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from .closing import delete_when_closed

_LABEL_WIDTH = 120
_CONTROL_WIDTH = 160
_SCROLL_BAR_WIDTH = 24


def text_label(text: str = "") -> QLabel:
    """A label that wraps, and never takes a user's text for markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def heading(text: str) -> QLabel:
    """The title of a part of a panel."""
    label = text_label(text)
    label.setStyleSheet("font-weight: bold;")
    return label


def drop_down(choices: Any) -> ComboBox:
    """A combo box that long names do not widen."""
    box = ComboBox(choices=choices)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def column(
    *widgets: QWidget, holder: QWidget | None = None, stretch: bool = False, margin: int = 0
) -> QWidget:
    """`widgets` one above the other, in `holder` or a new widget."""
    holder = holder or QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    if stretch:  # A whole panel, which keeps to the top of its dock.
        layout.setContentsMargins(8, 8, 8, 8)
        layout.addStretch()
    return holder


def beside(*widgets: QWidget, wide: int = 0, holder: QWidget | None = None) -> QWidget:
    """`widgets` side by side. The one at `wide` takes the spare room."""
    holder = holder or QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for number, widget in enumerate(widgets):
        layout.addWidget(widget, stretch=int(number == wide))
    return holder


def in_pairs(*widgets: QWidget) -> QWidget:
    """`widgets` in rows of two."""
    holder = QWidget()
    layout = QGridLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for number, widget in enumerate(widgets):
        layout.addWidget(widget, *divmod(number, 2))
    return holder


def set_tip(widget: QWidget, text: str) -> None:
    """Give `widget` a tooltip that wraps, which Qt does only for rich text."""
    widget.setToolTip(f"<p>{escape(text)}</p>")


def show_below(viewer: Any, widget: QWidget, name: str) -> None:
    """Show `widget` in a dock under the canvas. Closing the dock deletes it."""
    if (dock := widget.parentWidget()) is None:
        dock = viewer.window.add_dock_widget(widget, name=name, area="bottom")
        delete_when_closed(widget)
    dock.show()
    widget.show()


def open_panel(viewer: Any, name: str) -> Any:
    """Bring the plugin's panel of this name to the front, in a tab, and return it."""
    dock, panel = viewer.window.add_plugin_dock_widget("napari-gestalt", name, tabify=True)
    dock.show()
    dock.raise_()
    return panel


class Row(QWidget):
    """A control with its name and tooltip. All rows line up, whatever holds them."""

    def __init__(self, name: str, control: Widget | QWidget, tip: str) -> None:
        super().__init__()
        self.label = text_label(name)
        self.label.setFixedWidth(_LABEL_WIDTH)
        set_tip(self, tip)
        native = control.native if isinstance(control, Widget) else control
        native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        native.setMinimumWidth(_CONTROL_WIDTH)
        beside(self.label, native, wide=1, holder=self)


class CheckList(QWidget):
    """A tick box for each of some items, in `boxes`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.boxes: dict[Any, QCheckBox] = {}
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(2)

    def offer(self, choices: list[tuple[str, Any]]) -> None:
        """Show these names and items. Those that were ticked stay so."""
        ticked = self.ticked()
        while self.boxes:
            box = self.boxes.popitem()[1]
            box.hide()
            box.deleteLater()
        for name, item in choices:
            self.boxes[item] = box = QCheckBox(name.replace("&", "&&"))  # Not a shortcut.
            box.setChecked(item in ticked)
            box.toggled.connect(self.changed)
            self._layout.addWidget(box)

    def tick(self, items: list[Any]) -> None:
        """Tick these items and no others."""
        for item, box in self.boxes.items():
            box.setChecked(item in items)

    def ticked(self) -> list[Any]:
        """The ticked items, in the order shown."""
        return [item for item, box in self.boxes.items() if box.isChecked()]


class Fold(QWidget):
    """A button that shows or hides `content`, which starts hidden."""

    def __init__(self, title: str, content: QWidget) -> None:
        super().__init__()
        self._title, self._content = title, content
        self.button = QPushButton()
        self.button.setCheckable(True)
        self.button.setStyleSheet("text-align: left; background: transparent; padding-left: 0;")
        self.button.toggled.connect(self._show)
        column(self.button, content, holder=self)
        self._show(False)

    def _show(self, is_open: bool) -> None:
        self.button.setText(f"{'▾' if is_open else '▸'} {self._title}")
        self._content.setVisible(is_open)


class Scroller(QScrollArea):
    """As tall as its content where there is room, and scrolling where there is not."""

    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self._content = content
        self.setWidget(content)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.setMinimumWidth(_LABEL_WIDTH + _CONTROL_WIDTH + _SCROLL_BAR_WIDTH)

    def sizeHint(self) -> QSize:  # noqa: N802
        width = self.minimumWidth()
        # Text wraps most when a scroll bar takes its share of the width.
        wrapped = self._content.heightForWidth(max(width, self.width()) - _SCROLL_BAR_WIDTH)
        frame = self.height() - self.viewport().height()
        return QSize(width, max(wrapped, self._content.sizeHint().height()) + frame)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().event(event)
