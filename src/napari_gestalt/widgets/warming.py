"""Get compiling out of the way: before the user presses Run, and before a method is timed."""

import sys
import time
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import TypeVar

import numpy as np
from numba.core import event

from ..methods.report import Report
from ..methods.table import METHODS, Method
from .runner import Job, Progress

T = TypeVar("T")


@cache
def warm_up(name: str) -> Job:
    """Compile a method's kernels while the user is still looking at its panel."""
    return Job(partial(run_on_tiny_images, METHODS[name]))


def run_on_tiny_images(method: Method, progress: Progress) -> None:
    """Compile the kernels that most images need."""
    import_module("pandas")  # Or napari imports it on the GUI thread, for its first Labels layer.
    colour = np.random.default_rng(0).integers(60, size=(48, 48, 3), dtype=np.uint8)
    colour[12:36, 12:36] += 150
    for image in (colour, colour[..., 0].astype(np.uint16)):
        method.function(image, report=Report(on_progress=progress))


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
