"""Which pixels of an image show the specimen, and so count toward its statistics."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Bools, Floats
from ...core.frame import Frame
from .blanks import Blank, confirmed_blank, suspected_blanks
from .marks import are_few, bad_columns, burnt_in

_LEAST_SIDE = 48
_ROWS, _COLUMNS = 16, 32  # Scale bars lie across, so columns find them.
_LEAST_LEVELS = 12  # With fewer, an image is a mask or a drawing.


class Faults(NamedTuple):
    """What is not specimen in a frame: `blanks` by their values, and (Y, X) `marks` by place."""

    blanks: tuple[Blank, ...] = ()
    marks: Bools | None = None

    def specimen(
        self, channels: Array, inside: Bools | None, origin: tuple[int, ...] = (0, 0, 0)
    ) -> tuple[Bools | None, Bools | None]:
        """`Frame.specimen` and `Frame.marks` of (C, Z, Y, X) `channels`, a window at `origin`."""
        if not self.blanks and self.marks is None:
            return None, None
        kept = np.ones(channels.shape[1:], bool) if inside is None else inside.copy()
        for blank in self.blanks:
            for plane, each in enumerate(kept):
                each &= ~blank.covers(_grey(channels[:, plane]))
        if self.marks is None:
            return kept, None
        marks = kept & self.marks[origin[1] :, origin[2] :][: kept.shape[1], : kept.shape[2]]
        return kept & ~marks, marks


def with_specimen(frame: Frame, channels: Array, faults: Callable[[], Faults]) -> Frame:
    """The `frame` that was made of `channels`, able to find its specimen."""
    found = cache(lambda: faults().specimen(channels, frame.inside, frame.origin))
    return replace(frame, find_specimen=found)


def find_faults(channels: Array, inside: Bools | None, is_rgb: bool, is_whole: bool) -> Faults:
    """Search (C, Z, Y, X) `channels`. Only the `is_whole` frame has places, not its survey."""
    _, planes, rows, columns = channels.shape
    if min(rows, columns) < _LEAST_SIDE:
        return Faults()
    with np.errstate(over="ignore", invalid="ignore"):
        faults = _search(channels, inside, planes // 2, is_rgb, is_whole)
        if planes > 1 and faults.marks is not None:
            # What is in one plane only is part of the specimen.
            other = _search(channels, inside, 0, is_rgb, is_whole).marks
            faults = faults._replace(marks=None if other is None else faults.marks & other)
    return faults


def _search(volume: Array, inside: Bools | None, z: int, is_rgb: bool, with_marks: bool) -> Faults:
    channels, filler = volume[:, z], None
    if inside is not None:
        # What the user masked out, or is not finite, gets an ordinary value, and is no blank.
        if not inside[z].any():
            return Faults()
        sample = np.sort(channels[:, inside[z]][:, ::7])
        usual = sample[:, sample.shape[1] // 2, None, None]
        channels, filler = np.where(inside[z], channels, usual), _grey(usual).item()
    rows, columns = _some_lines(channels)
    if not np.isfinite(rows.sum() + columns.sum()):
        return Faults()
    plane = cache(lambda: _grey(channels))
    blanks: list[Blank] = []
    for level, tolerance in suspected_blanks(rows, columns):
        is_new = level != filler and all(
            abs(level - each.level) > each.tolerance for each in blanks
        )
        if is_new and (blank := confirmed_blank(plane(), level, tolerance, is_rgb)):
            blanks.append(blank)
    if not with_marks:
        return Faults(tuple(blanks))
    if blanks:  # A mark may lie close to one, or be of its value.
        covered = np.any([each.covers(plane()) for each in blanks], axis=0)
        if covered.all():
            return Faults()
        np.copyto(plane(), np.median(plane()[~covered][::7]), where=covered)
        rows, columns = _some_lines(plane()[None])
    marks = burnt_in(columns, plane)
    down, across = bad_columns(rows, plane), bad_columns(columns[::2], lambda: plane().T)
    if (len(down) or len(across)) and are_few(down) and are_few(across):
        marks = np.zeros(channels.shape[1:], bool) if marks is None else marks
        marks[:, down] = marks[across] = True
    is_drawn = marks is not None and len(np.unique(plane()[~marks][::3])) < _LEAST_LEVELS
    return Faults(tuple(blanks), None if is_drawn else marks)


def _some_lines(channels: Array) -> tuple[Floats, Floats]:
    """Evenly spread rows, and columns as rows, from border to border."""
    _, height, width = channels.shape
    rows = channels[:, np.arange(_ROWS) * (height - 1) // (_ROWS - 1)]
    columns = channels[..., np.arange(_COLUMNS) * (width - 1) // (_COLUMNS - 1)]
    return _grey(rows), np.ascontiguousarray(_grey(columns).T)


def _grey(channels: Array) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(channels.sum(axis=0, dtype=np.result_type(channels.dtype, np.float32)))
