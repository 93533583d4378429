"""Small pieces of layout that the panels share."""

from html import escape
from typing import Any

from magicgui.widgets import ComboBox, Widget
from qtpy.QtCore import QEvent, QSize, Qt
from qtpy.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

_LABEL_WIDTH = 112


def text_label(text: str = "") -> QLabel:
    """A label that wraps, and never takes a user's text for markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def drop_down(choices: Any) -> ComboBox:
    """A combo box that long names do not widen."""
    box = ComboBox(choices=choices)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


def column(*widgets: QWidget) -> QWidget:
    """`widgets` one above the other, with no margin."""
    holder = QWidget()
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return holder


def parse_number(text: str, kind: type, name: str) -> Any:
    """`text` as an int or a float, or a ValueError about the control called `name`."""
    try:
        return kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number such as 2.5"
        raise ValueError(f"{name} needs {wanted}, not “{text}”.") from None


class Row(QWidget):
    """A control with its name and tooltip. All rows line up, whatever holds them."""

    def __init__(self, name: str, control: Widget | QWidget, tip: str) -> None:
        super().__init__()
        self.label = text_label(name)
        self.label.setFixedWidth(_LABEL_WIDTH)
        self.setToolTip(f"<p>{escape(tip)}</p>")  # Qt wraps only rich text.
        native = control.native if isinstance(control, Widget) else control
        native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        native.setMinimumWidth(140)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.label)
        layout.addWidget(native, stretch=1)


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
        self.setMinimumWidth(_LABEL_WIDTH + 180)

    def sizeHint(self) -> QSize:  # noqa: N802
        width = self.minimumWidth()
        return QSize(width, self._content.heightForWidth(max(width, self.width())))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.LayoutRequest:
            self.updateGeometry()
        return super().event(event)
