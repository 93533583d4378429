"""Work off the GUI thread. The GUI polls it, so no other thread ever touches Qt."""

import logging
import math
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from numba.core import event
from qtpy.QtCore import QObject, QTimer, Signal  # type: ignore[attr-defined]

from ...core.progress import listening

Progress = Callable[[str, float], None]
Work = Callable[[Progress], Any]

COMPILING = "Compiling for this computer, which happens only on first use"
_POLL_MS = 5


class Job:
    """Runs ``work(progress)`` on a thread. Once cancelled, `progress` and checkpoints stop it."""

    def __init__(self, work: Work, stage: str = "Reading") -> None:
        self.stage, self.share = stage, 0.0
        self.result: Any = None
        self.error: str | None = None
        self._cancelled = False
        self.thread = threading.Thread(target=self._run, args=(work,), name="gestalt-job")
        self.thread.start()

    def cancel(self) -> None:
        """Stop at the next report of progress."""
        self._cancelled = True

    def _progress(self, stage: str, share: float) -> None:
        if self._cancelled or not threading.main_thread().is_alive():
            raise CancelledError
        self.stage, self.share = stage, share

    def _run(self, work: Work) -> None:
        try:
            with listening(lambda stage: self._progress(stage or self.stage, self.share)):
                self.result = work(self._progress)
        except CancelledError:
            self.error = "The run was cancelled."
        except ValueError as error:
            self.error = str(error)
        except MemoryError:
            self.error = "There is not enough memory: crop the image, or use a coarser level."
        except Exception as error:
            if threading.main_thread().is_alive():  # Thread pools refuse work while Python exits.
                logging.getLogger(__name__).exception("A run failed")
            cause = str(error).strip().partition("\n")[0]
            self.error = f"The run failed with {type(error).__name__}: {cause}"


class _Compiler(event.Listener):  # type: ignore[misc]
    """Knows whether numba is compiling, on any thread."""

    _GAP_SECONDS = 0.3  # Bridges the pause between one kernel and the next.
    _depth, _ended = 0, -math.inf

    def on_start(self, _: object) -> None:
        self._depth += 1

    def on_end(self, _: object) -> None:
        self._depth -= 1
        self._ended = time.monotonic()

    @property
    def busy(self) -> bool:
        return self._depth > 0 or time.monotonic() - self._ended < self._GAP_SECONDS


_compiler = _Compiler()
event.register("numba:compile", _compiler)


class Runner(QObject):
    """One job at a time, heard of on the GUI thread. It stops when its panel is closed."""

    progressed = Signal(str, float)
    returned = Signal(object)
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._jobs: list[Job] = []  # At most one. A list, which can outlive this object.
        # Not `destroyed`: the garbage collector empties a slot before Qt gets to call it.
        weakref.finalize(self, _drop, self._jobs)
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._poll)

    @property
    def busy(self) -> bool:
        """Whether an outcome is awaited."""
        return bool(self._jobs)

    def start(self, work: Work, stage: str = "Reading") -> None:
        """Start `work`, in place of any that is running."""
        self.cancel()
        self._jobs.append(Job(work, stage))
        self._timer.start(_POLL_MS)

    def call(self, stage: str, function: Callable[..., Any], *arguments: Any) -> None:
        """The same for a function that tells of its progress only by checkpoints."""
        self.start(lambda _: function(*arguments), stage)

    def wait(self, seconds: float | None = None) -> None:
        """Block until the job ends or for `seconds`, and tell how it stands."""
        if self.busy:
            self._jobs[0].thread.join(seconds)
            self._poll()

    def cancel(self) -> None:
        """Be free at once. The job stops when it can, and nothing more is heard of it."""
        _drop(self._jobs)
        self._timer.stop()

    def _poll(self) -> None:
        (job,) = self._jobs
        if job.thread.is_alive():
            self.progressed.emit(COMPILING if _compiler.busy else job.stage, job.share)
            return
        self.cancel()
        if job.error is None:
            self.returned.emit(job.result)
        else:
            self.failed.emit(job.error)


def countdown(parent: QObject, milliseconds: int, action: Callable[[], object]) -> QTimer:
    """A timer that does `action` once, when it has not been started again for this long."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(action)
    return timer


def _drop(jobs: list[Job]) -> None:
    while jobs:
        jobs.pop().cancel()
