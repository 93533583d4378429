"""Slow work on the frame in view, done once in the background."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from qtpy.QtCore import QObject

from ...algorithms.frame import Frame
from ...algorithms.progress import listening
from ...methods.split import split
from ..runner import Job, Progress, Runner
from .target import Target


class Prepared(Runner):
    """Holds what `make` gives for one frame."""

    def __init__(self, parent: QObject, make: Callable[[Frame], Any]) -> None:
        super().__init__(parent)
        self._make = make
        self._key: object = None
        self._value: Any = None
        self.returned.connect(self._on_returned)
        self.failed.connect(self.forget)

    def get(self, target: Target) -> Any:
        """The value for the target's frame, or None while it is being made."""
        if target.key != self._key:
            self._key, self._value = target.key, None
            self.start(partial(_prepare, self._make, target))
        return self._value

    def forget(self) -> None:
        """Drop the value, or stop making it."""
        self.cancel()
        self._key = self._value = None

    def _on_returned(self, value: Any) -> None:
        self._value = value


def _prepare(make: Callable[[Frame], Any], target: Target, progress: Progress) -> Any:
    with listening(lambda _: progress("Finding superpixels", 0.0)):
        frame = target.frame()
        if not frame.pixel_count:
            raise ValueError("This frame has no pixels inside the mask.")
        return make(frame)


@cache
def warm_up_split() -> Job:
    """Compile what a split needs, since it runs on the GUI thread."""

    def work(progress: Progress) -> None:
        random = np.random.default_rng(0)
        for shape in ((80, 80), (20, 20, 20)):
            labels = np.pad(np.ones(shape, np.uint8), 4)
            guides = np.zeros_like(labels)
            guides[4], guides[-5] = 1, 2
            image = random.integers(60, size=labels.shape, dtype=np.uint16) + 100 * labels
            with listening(lambda _: progress("Getting ready", 0.0)):
                split(image, labels, 1)
                split(image, labels, 1, guides=guides)

    return Job(work)
