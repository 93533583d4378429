"""What each tool does with the pixels that the mouse passes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...state.editing.brush import BrushLevels
from ...state.editing.overlays import Highlight
from ...state.editing.picking import Piece, leaving_part, object_at
from ...state.editing.target import Pixels, Target
from ...state.wording import counted
from .backlog import Slow
from .editor import Editor
from .prepared import Prepared


@dataclass
class Gesture:
    """One click or drag of the mouse, with the settings as they were when it began.

    `whole_label` is whether Shift was held. `path` has the pixels of each stretch of the way.
    `ends` are where in the world it began and where it has got to, even outside the image.
    """

    target: Target
    label: int
    preserves_labels: bool
    level: int
    whole_label: bool
    is_drag: bool = False
    path: list[Pixels] = field(default_factory=list)
    ends: Sequence[Sequence[float]] = ()

    @property
    def pixels(self) -> Pixels:
        """The whole path."""
        return tuple(np.hstack(self.path))


class Tool:
    """One gesture is `press`, a `move` for each stretch of its path, and `release`.

    All that it writes is one step of undo. A ValueError ends it, with a message for the user.
    """

    def __init__(self, editor: Editor, highlight: Highlight) -> None:
        self._editor, self._highlight = editor, highlight

    def reset(self, target: Target) -> None:
        """The tool was picked up, or the frame has changed."""

    def hover(self, target: Target, pixels: Pixels, level: int) -> None:
        """The cursor is at `pixels`, with no button down."""

    def press(self, gesture: Gesture) -> None:
        """A gesture starts."""

    def move(self, gesture: Gesture, pixels: Pixels) -> None:
        """The mouse has crossed `pixels`."""

    def release(self, gesture: Gesture) -> str | Slow:
        """End the gesture, and say what came of it."""
        return ""

    def replay(self, gesture: Gesture) -> str | Slow:
        """Do the whole of a gesture that had to wait."""
        self.press(gesture)
        self.move(gesture, gesture.pixels)
        return self.release(gesture)


class Brush(Tool):
    """Fills the pieces of one level with the selected label, or erases them."""

    def __init__(
        self, editor: Editor, highlight: Highlight, levels: Prepared, erases: bool
    ) -> None:
        super().__init__(editor, highlight)
        self._levels, self._erases = levels, erases
        self._lit: object = None
        self._done: set[int] = set()

    def reset(self, target: Target) -> None:
        self._lit = None
        self._highlight.cover(target)
        self._levels.get(target)

    def hover(self, target: Target, pixels: Pixels, level: int) -> None:
        levels: BrushLevels | None = self._levels.get(target)
        numbers = [] if levels is None else levels.under(pixels, level)
        if (numbers, level) != self._lit:
            self._lit = numbers, level
            self._highlight.clear()
            if levels is not None and numbers:
                self._highlight.add(target, levels.piece(numbers[0], level).pixels)

    def press(self, gesture: Gesture) -> None:
        self._done, self._lit = set(), None
        self._highlight.clear()

    def move(self, gesture: Gesture, pixels: Pixels) -> None:
        levels: BrushLevels | None = self._levels.get(gesture.target)
        if levels is None:
            raise ValueError("The superpixels were not ready: paint that again.")
        self._fill(gesture, pixels, levels)

    def replay(self, gesture: Gesture) -> str | Slow:
        def finish(levels: BrushLevels) -> str:
            self.press(gesture)
            self._fill(gesture, gesture.pixels, levels)
            return ""

        if (held := self._levels.held(gesture.target)) is not None:
            return finish(held)
        # The view may have moved on to another frame.
        return Slow("Finding superpixels", partial(self._levels.make, gesture.target), finish)

    def _fill(self, gesture: Gesture, pixels: Pixels, levels: BrushLevels) -> None:
        target, level = gesture.target, gesture.level
        new = [number for number in levels.under(pixels, level) if number not in self._done]
        if not new:
            return
        self._done.update(new)
        filled = tuple(np.hstack([levels.piece(number, level).pixels for number in new]))
        if gesture.preserves_labels:  # As in napari, the eraser then takes only the selected label.
            is_free = target.values(filled) == (gesture.label if self._erases else 0)
            filled = tuple(each[is_free] for each in filled)
        self._editor.write(target, filled, 0 if self._erases else gesture.label)


class Relabel(Tool):
    """Gives each object that it crosses the label of the first, or deletes it."""

    def __init__(self, editor: Editor, highlight: Highlight, deletes: bool) -> None:
        super().__init__(editor, highlight)
        self._deletes = deletes
        self._label = self._count = 0

    def press(self, gesture: Gesture) -> None:
        self._label = self._count = 0

    def move(self, gesture: Gesture, pixels: Pixels) -> None:
        target = gesture.target
        while True:
            values = target.values(pixels)
            others = np.flatnonzero((values != 0) & (values != self._label))
            if not len(others):
                return
            if not (self._deletes or self._label):
                self._label = int(values[others[0]])
                continue
            piece = object_at(target, _pixel(pixels, others[0]), gesture.whole_label)
            self._editor.write(target, piece.pixels, self._label)
            self._count += 1

    def release(self, gesture: Gesture) -> str:
        objects = counted(self._count, "object")
        if self._deletes:
            return f"Deleted {objects}." if self._count else "There is no object there."
        if self._count:
            return f"Merged {objects} into {self._label}."
        return "Nothing was merged: drag from one object onto another."


class Split(Tool):
    """Parts the object that is clicked, or the one that gets two strokes."""

    _first: Gesture | None = None

    def reset(self, target: Target) -> None:
        self._first = None
        self._highlight.cover(target)

    def move(self, gesture: Gesture, pixels: Pixels) -> None:
        if gesture.is_drag:
            self._highlight.add(gesture.target, pixels)

    def release(self, gesture: Gesture) -> str | Slow:
        target, stroke = gesture.target, gesture.pixels
        earlier, self._first = self._first, None
        first = earlier.pixels if earlier and earlier.target.key == target.key else None
        if first is None and gesture.is_drag and target.values(stroke).any():
            self._first = gesture
            return "Now draw a stroke on the other part."
        self._highlight.clear()
        start = stroke if first is None else first
        values = target.values(start)
        labels, counts = np.unique(values[values != 0], return_counts=True)
        if not len(labels):
            return "There is no object there."
        label = labels[counts.argmax()]
        on_it = np.flatnonzero(values == label)

        def work() -> tuple[Piece, Pixels]:
            piece = object_at(target, _pixel(start, on_it[len(on_it) // 2]), gesture.whole_label)
            strokes = None if first is None else (first, stroke)
            return piece, leaving_part(target, piece, strokes).pixels

        def finish(result: tuple[Piece, Pixels]) -> str:
            piece, leaving = result
            if (piece.mask & (target.read(piece.box) != label)).any():
                raise ValueError("The object changed while it was being split: split it again.")
            new = self._editor.unused_label()
            self._editor.write(target, leaving, new)
            return f"Split {label} into {label} and {new}."

        return Slow("Splitting", work, finish)


def _pixel(pixels: Pixels, index: int) -> tuple[int, ...]:
    return tuple(int(each[index]) for each in pixels)
