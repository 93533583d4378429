"""Work off the GUI thread. The GUI polls it, so no other thread ever touches Qt."""

import weakref
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject, QTimer, Signal  # type: ignore[attr-defined]

from ...state.background import COMPILING, Task, Work, compiler

_POLL_MS = 5
# Each poll takes the interpreter from the work, so a long task is polled less often.
_QUICK_POLLS, _SLOW_POLL_MS = 400, 50


class Runner(QObject):
    """Runs one task at a time, and signals on the GUI thread. Closing its panel cancels it."""

    progressed = Signal(str, float)
    returned = Signal(object)
    failed = Signal(str)

    def __init__(self, parent: QObject, *slots: Callable[..., object]) -> None:
        """Connect any `slots` to `returned`, `failed` and `progressed`, in that order."""
        super().__init__(parent)
        for signal, slot in zip((self.returned, self.failed, self.progressed), slots, strict=False):
            signal.connect(slot)
        self._tasks: list[Task] = []  # At most one, in a list that the finalizer shares.
        # Not `destroyed`: the garbage collector empties a slot before Qt gets to call it.
        weakref.finalize(self, _drop, self._tasks)
        self._timer, self._polls = QTimer(self), 0
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        """Whether an outcome is awaited."""
        return bool(self._tasks)

    def start(self, work: Work, stage: str = "Reading") -> None:
        """Start `work`, in place of any that is running."""
        self.cancel()
        self._tasks.append(Task(work, stage))
        self._polls = 0
        self._timer.start(_POLL_MS)

    def call(self, stage: str, function: Callable[..., Any], *arguments: Any) -> None:
        """The same for a function that tells of its progress only by checkpoints."""
        self.start(lambda _: function(*arguments), stage)

    def wait(self, seconds: float | None = None) -> None:
        """Block until the task ends or for `seconds`, and send the signal that is due."""
        if self.busy:
            self._tasks[0].thread.join(seconds)
            self._poll()

    def cancel(self) -> None:
        """Cancel the task without waiting for it. It sends no more signals."""
        _drop(self._tasks)
        self._timer.stop()

    def _poll(self) -> None:
        (task,) = self._tasks
        if task.thread.is_alive():
            self._polls += 1
            if self._polls == _QUICK_POLLS:
                self._timer.setInterval(_SLOW_POLL_MS)
            self.progressed.emit(COMPILING if compiler.busy else task.stage, task.share)
            return
        self.cancel()
        if task.error is None:
            self.returned.emit(task.result)
        else:
            self.failed.emit(task.error)


def countdown(parent: QObject, milliseconds: int, action: Callable[[], object]) -> QTimer:
    """A timer that does `action` once, when it has not been started again for this long."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(action)
    return timer


def _drop(tasks: list[Task]) -> None:
    while tasks:
        tasks.pop().cancel()
