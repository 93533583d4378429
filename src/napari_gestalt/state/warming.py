"""Get compiling out of the way: before the user presses Run, and before a method is timed."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from threading import Thread
from typing import TypeVar

import numpy as np
from numba.core import event

from ..core.kernels import can_cache, thread_count
from ..methods.split import split
from ..pipeline.report import Report
from ..workflow.precompile import precompile
from ..workflow.steps import STEPS, StepKind
from .background import Progress, Task

T = TypeVar("T")
_warming: dict[str, Task] = {}


def warm_up(name: str) -> None:
    """Compile a method's kernels while the user is still looking at its panel."""
    if name not in _warming:
        _warming[name] = Task(partial(run_on_tiny_images, STEPS[name]))


def stop_warming() -> None:
    """Call this before a run. numba compiles one kernel at a time, and the run needs only some."""
    for task in _warming.values():
        task.cancel()


def run_on_tiny_images(method: StepKind, progress: Progress) -> None:
    """Compile the kernels that most images need."""
    import_module("pandas")  # Or napari imports it on the GUI thread, for its first Labels layer.
    precompile(method, report=Report(on_progress=progress))


@cache
def compile_ahead(name: str) -> None:
    """Give a method's later stages to another process, since numba compiles on one core."""
    if STEPS[name].is_slow_to_compile and thread_count() > 1 and can_cache():
        command = [sys.executable, "-P", "-m", precompile.__module__, name]
        # It ends by itself. Should it fail, the run compiles what is missing.
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        Thread(target=subprocess.run, args=[command], kwargs=quiet, daemon=True).start()


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result of `work` and its seconds. It runs again if it had to compile or load code."""
    for _ in range(2):
        modules, start = len(sys.modules), time.perf_counter()
        with event.install_recorder("numba:compiler_lock") as compiler:
            result = work()
        seconds = time.perf_counter() - start
        if not compiler.buffer and len(sys.modules) == modules:
            break
    return result, seconds


@cache
def warm_up_split() -> Task:
    """Compile what a split needs, in 2D and 3D, with and without guides."""

    def work(_: Progress) -> None:
        random = np.random.default_rng(0)
        for shape in ((80, 80), (20, 20, 20)):
            labels = np.pad(np.ones(shape, np.uint8), 4)
            guides = np.zeros_like(labels)
            guides[4], guides[-5] = 1, 2
            image = random.integers(60, size=labels.shape, dtype=np.uint16) + 100 * labels
            split(image, labels, 1)
            split(image, labels, 1, guides=guides)

    return Task(work)
