"""The Run, Preview and Cancel buttons, the progress bar, and the line that says how a run went."""

from collections.abc import Iterator
from contextlib import contextmanager

from magicgui.widgets import PushButton
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QMenu, QProgressBar

from .parts import beside, column
from .poller import Runner

_ERROR_STYLE = "border-left: 3px solid #e5484d; padding-left: 4px;"
_WARNING_STYLE = (
    "border-left: 3px solid #f5a524; background: rgba(245, 165, 36, 50); padding: 4px;"
    "font-weight: bold;"
)


class Message(QLabel):
    """The line that says how something went. It never takes a user's text for markup."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)  # One long word must not widen the dock.
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)

    def show_outcome(self, text: str) -> None:
        """Show `text` plainly."""
        self._show(text, "")

    def show_error(self, text: str) -> None:
        """Show `text` with a red mark."""
        self._show(text, _ERROR_STYLE)

    def show_progress(self, stage: str, share: float) -> None:
        """Name the work that is under way."""
        self.show_outcome(f"{stage}…")

    def _show(self, text: str, style: str) -> None:
        self.setText(text)
        if style != self.styleSheet():
            self.setStyleSheet(style)


@contextmanager
def errors_in(status: "Message | RunControls") -> Iterator[None]:
    """End the block at a ValueError, which means bad input, and show its text in `status`."""
    try:
        yield
    except ValueError as error:
        status.show_error(str(error))


class RunControls:
    """Shows the state of a run; its owner connects the buttons."""

    def __init__(
        self, text: str = "Run", tip: str = "Segment the image with these settings."
    ) -> None:
        self.run = PushButton(text=text, tooltip=tip)
        self.cancel = PushButton(text="Cancel", tooltip="Stop, and leave the layers as they are.")
        self.preview = PushButton(
            text="Preview…", tooltip="Try these settings on a part of the image, in its own layer."
        )
        self.preview_menu = QMenu(self.preview.native)
        self.preview.native.setMenu(self.preview_menu)
        self.preview.native.setStyleSheet("QPushButton::menu-indicator { width: 0; }")
        self.bar = QProgressBar()
        self.bar.setTextVisible(False)
        self.bar.setFixedHeight(8)
        self.message = Message()
        self.warning = Message()
        self.warning.setStyleSheet(_WARNING_STYLE)
        buttons = beside(self.run.native, self.preview.native, self.cancel.native)
        self.native = column(buttons, self.bar, self.warning, self.message)
        self.show_outcome("")

    def follow(self, runner: Runner) -> None:
        """For a panel with no previews: show the progress and errors of `runner`, and stop it."""
        self.preview.hide()
        runner.progressed.connect(self.show_progress)
        runner.failed.connect(self.show_error)
        self.cancel.native.clicked.connect(runner.cancel)
        self.cancel.native.clicked.connect(lambda: self.show_outcome("Cancelled."))

    def show_progress(self, stage: str, share: float) -> None:
        """A run is under way."""
        self.bar.setValue(round(100 * share))
        self.message.show_progress(stage, share)
        self._set_busy(True)

    def show_outcome(self, text: str, warning: str = "") -> None:
        """A run has ended. A `warning` stands out above the `text`."""
        self.message.show_outcome(text)
        self._set_busy(False, warning)

    def show_error(self, text: str) -> None:
        """A run has failed, or could not start."""
        self.message.show_error(text)
        self._set_busy(False)

    def _set_busy(self, busy: bool, warning: str = "") -> None:
        self.warning.setText(warning)
        self.warning.setVisible(bool(warning))
        self.run.enabled, self.cancel.enabled = not busy, busy
        self.preview.enabled = not busy
        self.bar.setVisible(busy)
