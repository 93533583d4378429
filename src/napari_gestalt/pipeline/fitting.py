"""Which pixels and which frames a method's classes are fitted on."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..core.frame import Frame, all_specimen
from ..core.progress import listening
from .oversegment import is_constant
from .report import Report
from .stack import Stack

T = TypeVar("T")


def counted(frame: Frame) -> Frame:
    """The frame, masked to its specimen if there is anything to tell apart there."""
    if frame.specimen is None or frame.tiles is not None:
        return frame
    return frame if is_constant(part := within_specimen(frame)) else part


def within_specimen(frame: Frame) -> Frame:
    """The frame, masked to its specimen."""
    if frame.specimen is None:
        return frame
    return replace(frame, inside=frame.specimen & frame.mask, find_specimen=all_specimen)


def fit_on_frames(
    stack: Stack, report: Report | None, most: int, fit: Callable[[Iterator[Frame]], T]
) -> T:
    """Call `fit` with up to `most` evenly spread frames, or none if the mask is empty."""

    def frames() -> Iterator[Frame]:
        for indices in np.array_split(np.arange(len(stack)), min(most, len(stack))):
            # From the middle of each stretch, the first frame that the mask leaves anything of.
            read = map(stack.frame, np.roll(indices, -(len(indices) // 2)).tolist())
            if (frame := next((each for each in read if each.pixel_count), None)) is not None:
                yield frame

    def listen(_: str | None) -> None:
        if report is not None and report.on_progress is not None:
            report.on_progress("Comparing frames", 0.0)

    with listening(listen):
        return fit(frames())
