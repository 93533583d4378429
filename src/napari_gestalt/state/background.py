"""Work on a thread of its own, which reports its progress and can be cancelled."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from numba.core import event

from ..core.progress import listening

Progress = Callable[[str, float], None]
Work = Callable[[Progress], Any]

COMPILING = "Compiling for this computer, which happens only on first use"


class Task:
    """Runs ``work(progress)`` on a thread, and then holds its `result` or an `error` to show."""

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


compiler = _Compiler()
event.register("numba:compile", compiler)
