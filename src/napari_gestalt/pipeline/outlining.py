"""From a box on one plane to its object: which window to look at, and with SAM or with the cut."""

from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..algorithms.cuts.box_cut import cut_box
from ..core.arrays import Bools
from ..core.axes import Layout
from ..core.frame import Frame
from ..core.progress import checkpoint
from .oversegment import is_constant, oversegment
from .stack import Spacing

if TYPE_CHECKING:
    from ..learning.boxes import Embedding

Rectangle = tuple[slice, slice]
"""Rows and columns."""

# SAM's masks are 256 pixels across, so a window may be only so many times as wide as a box.
_USUAL_BOXES_ACROSS, _MOST_BOXES_ACROSS = 24, 40
_LEAST_WINDOW, _USUAL_WINDOW, _MOST_VIEW = 256, 2048, 4096
_WINDOWS_KEPT = 4
_SUPERPIXELS = 900
_CRUMB = 0.1


class _Seen(NamedTuple):
    window: Rectangle
    embedding: "Embedding"
    inside: Bools


class Outliner:
    """Outlines objects in a plane of `layout`, of which `read` gives a window as a frame.

    `sam` is the folder of SAM's weights, or None for the cut. Threads may share an outliner.
    """

    def __init__(
        self, read: Callable[[Rectangle], Frame], layout: Layout, spacing: Spacing, sam: Path | None
    ) -> None:
        self._read, self._shape, self._sam = read, layout.shape_of("YX"), sam
        steps = layout.standard_spacing(spacing)[0][1:]
        self._steps: list[float] = (steps / steps.min()).tolist()
        self._seen: deque[_Seen] = deque(maxlen=_WINDOWS_KEPT)
        self._lock = Lock()

    def prepare(self, view: Rectangle) -> None:
        """Do the slow work for boxes in `view`, unless it is too wide to draw them in."""
        if self._sam is not None and (side := self._side(view)) <= _MOST_VIEW:
            self._look(view, 1.2 * side, 2 * side)

    def outline_all(self, boxes: Mapping[int, Rectangle]) -> dict[int, Bools]:
        """The `outline` of each box, in an order that lets many share a window."""
        found: dict[int, Bools] = {}
        # The window of a large box serves small ones too.
        for number in sorted(boxes, key=lambda it: -self._side(boxes[it])):
            if number not in found:
                found[number] = self.outline(boxes[number])
                for other, box in boxes.items() if self._sam else ():
                    if other not in found and self._held(box, _MOST_BOXES_ACROSS * self._side(box)):
                        found[other] = self.outline(box)
        return found

    def outline(self, box: Rectangle) -> Bools:
        """The object's pixels within `box`."""
        checkpoint("Outlining")
        side = self._side(box)
        if self._sam is None:
            window = self._around(box, [_length(span) + max(side / 3, 8) for span in box])
            frame, within = self._read(window), _within(box, window)
            if frame.pixel_count < 2 or is_constant(frame):
                return np.zeros([_length(span) for span in box], np.bool_)
            pieces = oversegment(frame, min(_SUPERPIXELS, frame.pixel_count))
            found, inside = cut_box(frame, pieces, within), frame.mask[0]
        else:
            wanted = min(_USUAL_BOXES_ACROSS * side, max(_USUAL_WINDOW, 2 * side))
            window, embedding, inside = self._look(box, wanted, _MOST_BOXES_ACROSS * side)
            within = _within(box, window)
            found = embedding.outline(within)
        return np.asarray(_without_pinholes(without_crumbs(found)) & inside[within])

    def _look(self, part: Rectangle, side: float, widest: float) -> _Seen:
        """SAM's look at a window that holds `part`: one up to `widest`, or a new one of `side`."""
        if seen := self._held(part, widest):
            return seen
        with self._lock:
            if seen := self._held(part, widest):  # Another thread was making it.
                return seen
            from ..learning.boxes import Embedding, load_sam

            assert self._sam is not None
            window = self._around(part, [max(side, _LEAST_WINDOW) / step for step in self._steps])
            frame = self._read(window)
            inside = frame.mask[0] & (not is_constant(frame))
            self._seen.append(seen := _Seen(window, Embedding(load_sam(self._sam), frame), inside))
            return seen

    def _held(self, part: Rectangle, widest: float) -> _Seen | None:
        suited = [
            seen
            for seen in self._seen.copy()
            if self._side(seen.window) <= max(widest, _LEAST_WINDOW)
            and all(
                outer.start <= inner.start and inner.stop <= outer.stop
                for outer, inner in zip(seen.window, part, strict=True)
            )
        ]
        return suited[-1] if suited else None

    def _side(self, box: Rectangle) -> float:
        return max(_length(span) * step for span, step in zip(box, self._steps, strict=True))

    def _around(self, box: Rectangle, lengths: list[float]) -> Rectangle:
        """The window of these `lengths` about `box`, moved and cut to fit in the plane."""
        spans = []
        for span, wanted, whole in zip(box, lengths, self._shape, strict=True):
            length = min(max(int(wanted), _length(span)), whole)
            start = min(max((span.start + span.stop - length) // 2, 0), whole - length)
            spans.append(slice(start, start + length))
        return spans[0], spans[1]


def without_crumbs(mask: Bools) -> Bools:
    """`mask` less its pieces that are far smaller than the largest."""
    from scipy.ndimage import label

    pieces = label(mask, np.ones((3, 3)))[0]
    sizes = np.bincount(pieces[mask], minlength=1)
    return np.asarray((sizes > _CRUMB * sizes.max())[pieces])


def _without_pinholes(mask: Bools) -> Bools:
    """A large hole stays, such as that of a coiled worm."""
    from scipy.ndimage import binary_fill_holes, label

    holes = label(binary_fill_holes(mask) & ~mask)[0]
    is_small = np.bincount(holes.ravel()) < _CRUMB * mask.sum()
    return np.asarray(mask | (is_small[holes] & (holes > 0)))


def _length(span: slice) -> int:
    return int(span.stop - span.start)


def _within(box: Rectangle, window: Rectangle) -> Rectangle:
    rows, columns = (
        slice(inner.start - outer.start, inner.stop - outer.start)
        for inner, outer in zip(box, window, strict=True)
    )
    return rows, columns
