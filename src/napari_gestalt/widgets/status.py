"""The Run and Cancel buttons, the progress bar, and the line that says how a run went."""

from collections.abc import Sequence

from magicgui.widgets import PushButton
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QWidget

from ..methods.report import Findings
from .parts import column, text_label

_ERROR_STYLE = "border-left: 3px solid #e5484d; padding-left: 4px;"


class RunControls:
    """Shows the state of a run; its owner connects the buttons."""

    def __init__(self) -> None:
        self.run = PushButton(text="Run", tooltip="Segment the image with these settings.")
        self.cancel = PushButton(text="Cancel", tooltip="Stop, and leave the layers as they are.")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(8)
        self.message = text_label()
        self.message.setMinimumWidth(1)  # One long word must not widen the dock.
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        buttons = QWidget()
        layout = QHBoxLayout(buttons)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.run.native, stretch=2)
        layout.addWidget(self.cancel.native, stretch=1)
        self.native = column(buttons, self.bar, self.message)
        self.show_outcome("")

    def show_progress(self, stage: str, share: float) -> None:
        """A run is under way."""
        self.bar.setValue(round(100 * share))
        self._show(f"{stage}…", "", busy=True)

    def show_outcome(self, text: str) -> None:
        """A run has ended."""
        self._show(text, "", busy=False)

    def show_error(self, text: str) -> None:
        """A run has failed, or could not start."""
        self._show(text, _ERROR_STYLE, busy=False)

    def _show(self, text: str, style: str, *, busy: bool) -> None:
        self.message.setText(text)
        if style != self.message.styleSheet():
            self.message.setStyleSheet(style)
        self.run.enabled, self.cancel.enabled = not busy, busy
        self.bar.setVisible(busy)


def summary(frames: Sequence[Findings], seconds: float) -> str:
    """What a run found, such as "12 labels, Ncut 0.031, in 0.2 s." Frames give a range."""

    def span(values: list[float], style: str) -> str:
        low, high = format(min(values), style), format(max(values), style)
        return low if low == high else f"{low} to {high}"

    counts = span([frame.count for frame in frames], ",")
    parts = [f"{counts} label{'s' * (counts != '1')}{' a frame' * (len(frames) > 1)}"]
    for name, value in vars(Findings()).items():
        found = [vars(frame)[name] for frame in frames if vars(frame)[name] is not None]
        if value is None and found:
            parts.append(f"{name.capitalize()} {span(found, '.3g')}")
    return f"{', '.join(parts)}, in {seconds:.2f} s."
