"""The sliders that change a result without running again."""

import numpy as np
from magicgui.widgets import PushButton
from qtpy.QtCore import QSignalBlocker, Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QSlider, QWidget

from ...core.options import Option
from ...pipeline.tree_levels import Levels
from ...state.wording import counted, short_number
from .parts import beside, column, set_tip, text_label

_TRAVEL = 1_000_000
_LEVELS_A_PAGE = 10
_TICKS_A_UNIT = 10


class _Slider(QWidget):
    """A `bar` below its `reading` and a `reset` button. It starts hidden."""

    def __init__(self, tip: str, what: str) -> None:
        super().__init__()
        self.bar = QSlider(Qt.Orientation.Horizontal)
        set_tip(self.bar, f"{tip} The next run uses the value that you leave it at.")
        self.bar.setMinimumHeight(20)
        self.reading = text_label()
        self.reset = PushButton(text="Reset", tooltip=f"Go back to the {what} of the run.")
        column(beside(self.reading, self.reset.native), self.bar, holder=self)
        self.hide()


class LevelSlider(_Slider):
    """Emits `moved` with a level, or None for the run's own. Hidden without levels."""

    moved = Signal(object)

    def __init__(self) -> None:
        super().__init__(
            "Merge or split the regions without running again. The arrow keys move one level.",
            "level",
        )
        self.level: int | None = None
        self._ticks, self._home = np.zeros(1, int), 0
        self.bar.actionTriggered.connect(self._on_action)
        self.bar.valueChanged.connect(self._on_value)
        self.reset.native.clicked.connect(self._on_reset)

    def offer(self, levels: Levels | None) -> None:
        """Span these `levels`, with the handle at the one that the run gave."""
        self.setVisible(levels is not None and len(levels) > 1)
        if levels is not None:
            # Spaced by the log of the region count, or the coarse levels would share one pixel.
            logs = np.log(np.maximum(levels.totals, 1))
            shares = np.abs(logs - logs[0]) / (np.ptp(logs) or 1)
            self._ticks = (_TRAVEL * shares).astype(int) + np.arange(len(levels))
            self._home = int(np.abs(levels.totals - sum(levels.counts(None))).argmin())
        self._go_home()

    def describe(self, title: str, value: float, counts: list[int]) -> None:
        """Say where the slider stands. `counts` has the regions of each frame."""
        regions = counted(sum(counts), "region") + " in all" * (len(counts) > 1)
        self.reading.setText(f"{title} {short_number(value)}: {regions}")
        self.reset.enabled = self.level is not None

    @property
    def position(self) -> int:
        """The level nearest to the handle."""
        return int(np.abs(self._ticks - self.bar.value()).argmin())

    def move_to(self, level: int) -> None:
        """Move the handle, as the user would."""
        self.bar.setValue(int(self._ticks[level]))

    def _go_home(self) -> None:
        self.level = None
        self.bar.blockSignals(True)
        self.bar.setRange(0, int(self._ticks[-1]))
        self.move_to(self._home)
        self.bar.blockSignals(False)

    def _on_action(self, action: int) -> None:
        # Qt's numbers for a step up and down, and a page up and down.
        stride = {1: 1, 2: -1, 3: _LEVELS_A_PAGE, 4: -_LEVELS_A_PAGE}.get(action)
        if stride is None and not self.bar.isSliderDown():  # The wheel moves by single ticks.
            nudge = self.bar.sliderPosition() - self.bar.value()
            stride = int(np.sign(nudge)) if abs(nudge) <= self.bar.pageStep() else None
        if stride is not None:
            level = np.clip(self.position + stride, 0, len(self._ticks) - 1)
            self.bar.setSliderPosition(int(self._ticks[level]))

    def _on_value(self) -> None:
        if self.position != self.level:
            self.level = self.position
            self.moved.emit(self.level)

    def _on_reset(self) -> None:
        self._go_home()
        self.moved.emit(None)


class SensitivitySlider(_Slider):
    """Emits `moved` when its `value` changes, which is None for the run's own."""

    moved = Signal()

    def __init__(self) -> None:
        super().__init__(
            "Bring in fainter objects, or drop them, without running again.", "sensitivity"
        )
        self.value: float | None = None
        self._home = 0.0
        self.bar.setSingleStep(_TICKS_A_UNIT // 2)
        self.bar.valueChanged.connect(lambda ticks: self._move(ticks / _TICKS_A_UNIT))
        self.reset.native.clicked.connect(lambda: self._move(None))

    def offer(self, option: Option | None, value: float = 0.0) -> None:
        """Span the range of `option`, with the handle at the run's `value`; or hide."""
        self.setVisible(option is not None)
        self._home = value
        if option is not None:
            with QSignalBlocker(self.bar):
                self.bar.setRange(
                    *(round(option.limits[it] * _TICKS_A_UNIT) for it in ("min", "max"))
                )
        self._show(None)

    def move_to(self, value: float) -> None:
        """Move the handle, as the user would."""
        self.bar.setValue(round(value * _TICKS_A_UNIT))

    def _show(self, value: float | None) -> None:
        self.value, shown = value, self._home if value is None else value
        with QSignalBlocker(self.bar):
            self.move_to(shown)
        self.reading.setText(f"Sensitivity {shown:g}")
        self.reset.enabled = value is not None

    def _move(self, value: float | None) -> None:
        self._show(value)
        self.moved.emit()
