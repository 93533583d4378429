"""Thin faults that lie over the specimen: a camera's bad lines, scale bars and text.

Each function takes a plane and some of its lines, from which a clean plane is told quickly.
"""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Bools, Floats, Longs
from .intensity import quantiles

_WIDEST_LINE = 3
_MOST_LINES = 8  # More are a pattern in the specimen.
_SHORTEST_MARK = 14
_CORE = 0.7  # Of the ink's contrast.
_OUTER = 0.22  # Of the image's width or height, from its centre.
_RINGING = 7  # How far JPEG spreads an edge.


def bad_columns(rows: Floats, plane: Callable[[], Floats]) -> Longs:
    """The columns that are stuck, or that stand out from both sides for much of their length."""
    excess = _excess(rows)
    sizes = np.abs(excess).sum(axis=0)
    suspects = np.flatnonzero(
        np.abs(excess.sum(axis=0)) > np.maximum(0.9 * sizes, 3 * sizes.mean())
    )
    if not len(suspects):
        return suspects
    # It is as faulty in many rows; but a dead column shows only where it meets objects.
    heights = np.abs(excess[:, suspects])
    is_even = np.count_nonzero(heights > heights.max(axis=0) / 4, axis=0) > len(rows) / 3
    is_stuck = (rows[:, suspects] == rows[len(rows) // 2, suspects]).mean(axis=0) > 0.7
    is_faulty = [_is_bad(plane(), each) for each in suspects[is_even | is_stuck]]
    return np.asarray(suspects[is_even | is_stuck][np.array(is_faulty, bool)])


def are_few(lines: Longs) -> bool:
    """Whether so many bad columns, or rows, can be a camera's."""
    return bool(np.count_nonzero(np.diff(lines) > 1) < _MOST_LINES)


def _excess(rows: Floats) -> Floats:
    """How far each value lies outside those a little to its left and right."""
    far = _WIDEST_LINE
    left = np.concatenate([rows[:, far : 2 * far], rows[:, :-far]], axis=1)
    right = np.concatenate([rows[:, far:], rows[:, -2 * far : -far]], axis=1)
    nearest = np.minimum(np.maximum(rows, np.minimum(left, right)), np.maximum(left, right))
    return np.asarray(rows - nearest)


def _is_bad(grey: Floats, column: int) -> bool:
    start = min(max(column - 2 * _WIDEST_LINE, 0), grey.shape[1] - 4 * _WIDEST_LINE - 1)
    strip, own = grey[:, start : start + 4 * _WIDEST_LINE + 1], column - start
    excess = _excess(strip)[:, own]
    excess *= np.sign(excess.sum())
    counts, stretch = np.cumsum(excess > 0), max(len(strip) // 3, min(len(strip) - 1, 128))
    is_long = (counts[stretch:] - counts[:-stretch]).max() > 0.95 * stretch
    if not is_long and counts[-1] < 0.85 * len(strip) and np.ptp(strip[:, own]):
        return False
    # Optics blur a real line, but a camera's ends within a pixel.
    steps = np.abs(np.diff(strip[:, max(own - _WIDEST_LINE, 0) : own + _WIDEST_LINE + 1]))
    return bool(steps.mean(axis=0).max() > 0.8 * excess.mean() > 0)


def burnt_in(columns: Floats, plane: Callable[[], Floats]) -> Bools | None:
    """Bars and lines of text near the border, in an ink as bright or as dark as anything."""
    (middle,) = quantiles(columns[:, ::16], 0.5)
    least, most, height = float(columns.min()), float(columns.max()), columns.shape[1]
    tallest, marks = max(height // 14, 12), None
    for ink in (most, least):
        if abs(contrast := ink - middle) <= (most - least) / 8:
            continue
        level = ink - 0.1 * contrast
        x, y = np.divmod(
            np.flatnonzero(columns > level if ink == most else columns < level), height
        )
        # Ink starts at once, ends soon, and crosses several columns at about one height.
        beside = np.clip(y + np.array([[-1], [1], [-tallest], [tallest]]), 0, height - 1)
        is_clear = (columns[x, beside] - middle) / contrast < 0.45
        is_outer = np.maximum(np.abs(y / height - 0.5), np.abs(x / len(columns) - 0.5)) > _OUTER
        bands = y[(is_clear[0] | is_clear[1]) & is_clear[2] & is_clear[3] & is_outer] // tallest
        counts = np.bincount(bands, minlength=1)
        if len(bands) < 3 or (counts := counts + np.append(counts[1:], 0)).max() < 3:
            continue
        # In a photo there are often such specks, so the likeliest rows are tried first.
        start = int(counts.argmax()) * tallest
        likeliest = slice(max(start - tallest // 2, 0), start + 5 * tallest // 2)
        heights = (plane() - middle) / contrast
        found = _inked(heights, tallest, likeliest)
        if found is not None and (found := _inked(heights, tallest, slice(0, None))) is not None:
            marks = found if marks is None else marks | found
    return marks


def _inked(ink: Floats, tallest: int, band: slice) -> Bools | None:
    """The marks in a `band` of rows of a plane whose usual value is 0, and whose ink is 1."""
    from scipy import ndimage

    y, x = np.divmod(np.flatnonzero(ink[band] > _CORE), ink.shape[1])
    y += band.start
    down, across = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])[..., None]
    around = ink.take((y + down) * ink.shape[1] + x + across, mode="clip")
    is_edge = ink[y, x] - around.min(axis=0) > 0.45
    y, x = y[is_edge], x[is_edge]
    # Glyphs are joined into words on a coarse grid.
    gap = max(min(ink.shape) // 64, 4)
    cells = np.zeros((len(ink), ink.shape[1] // gap + 2), bool)
    cells[y, x // gap] = cells[y, x // gap + 1] = True
    groups = ndimage.label(cells, np.ones((3, 3)))[0][y, x // gap]
    marks = np.zeros(ink.shape, bool)
    for group in np.flatnonzero(np.bincount(groups) >= _SHORTEST_MARK):
        rows, columns = y[groups == group], x[groups == group]
        box = np.s_[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
        is_outer = max(abs(rows[0] / len(ink) - 0.5), abs(columns[0] / ink.shape[1] - 0.5)) > _OUTER
        if is_outer and min(ink[box].shape) <= tallest and _is_mark(ink, box, len(rows)):
            wide = _widened(box, _RINGING)
            rough = np.abs(ink[wide] - ndimage.median_filter(ink[wide], 5))
            (noise,) = quantiles(np.abs(np.diff(ink[::16])), 0.8)
            marks[box] |= ink[box] > _CORE
            marks[wide] |= rough > max(3 * noise, 0.015)
    return np.asarray(ndimage.maximum_filter(marks, 3)) if marks.any() else None


def _widened(box: tuple[slice, ...], by: int) -> tuple[slice, ...]:
    return tuple(slice(max(each.start - by, 0), each.stop + by) for each in box)


def _is_mark(ink: Floats, box: tuple[slice, ...], edge_count: int) -> bool:
    """Whether the box holds a solid bar or a row of thin strokes, of one ink, and all of it."""
    own, wide = ink[box], ink[_widened(box, 2)]
    core, (rows, columns) = own[own > _CORE], own.shape
    if max(own.shape) < _SHORTEST_MARK or quantiles(core, 0.85)[0] < 0.93:
        return False
    spilt = (np.count_nonzero(wide > _CORE) - len(core)) / max(wide.size - own.size, 1)
    if len(core) > 0.85 * own.size:
        return bool(max(own.shape) > 3.5 * min(own.shape) and spilt < 0.25)
    if columns < 1.5 * rows or rows < 5 or edge_count < 0.5 * len(core) or spilt > 0.08:
        return False
    # Glyphs stand on one line and are about as tall as each other, so every row has ink.
    shares = np.mean(own > 0.5, axis=1)
    return bool(np.mean(shares > 0.15) > 0.7 and np.mean(shares) < 0.65)
