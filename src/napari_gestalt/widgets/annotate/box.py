"""The Box tool: a drag round an object gives its outline."""

from functools import partial

import numpy as np

from ...core.arrays import Bools
from ...pipeline.outlining import without_crumbs
from ...state.editing.overlays import Highlight
from ...state.editing.target import Pixels, Target, pixels_of
from .backlog import Slow
from .editor import Editor
from .outliners import Outliners
from .tools import Gesture, Tool

_LINES_ACROSS = 400  # The view's width over that of the box's line.
_MOST_TAKEN = 0.7  # Of an outline. The rest would be a rim round the same object.


class BoxTool(Tool):
    """Gives the object in a box a new label, on pixels that have none."""

    def __init__(self, editor: Editor, highlight: Highlight, outliners: Outliners) -> None:
        super().__init__(editor, highlight)
        self._outliners = outliners

    def reset(self, target: Target) -> None:
        self._highlight.cover(target)
        self._outliners.prepare_soon()

    def move(self, gesture: Gesture, pixels: Pixels) -> None:
        self._highlight.clear()
        view = self._outliners.view(gesture.target)
        if view is None:
            raise ValueError("The Box tool needs the 2D view of a plane of the image, in Y and X.")
        if box := gesture.target.box_of(gesture.ends):
            width = 1 + max(span.stop - span.start for span in view) // _LINES_ACROSS
            line = np.ones([span.stop - span.start for span in box], np.bool_)
            line[:, width:-width, width:-width] = False
            self._highlight.add(gesture.target, pixels_of(box, line))

    def release(self, gesture: Gesture) -> str | Slow:
        self._highlight.clear()
        return self.replay(gesture)

    def replay(self, gesture: Gesture) -> str | Slow:
        target = gesture.target
        box = target.box_of(gesture.ends)
        if not (box and gesture.is_drag and _is_flat(box)):
            return "Drag a box round an object, from one corner to the opposite one."

        def finish(found: Bools) -> str:
            if not found.any():
                return "No object was found in that box."
            free = without_crumbs(found & (target.read(box)[0] == 0))
            if free.sum() < (1 - _MOST_TAKEN) * found.sum():
                return "That object has a label already. Delete it to outline it again."
            label = self._editor.unused_label()
            self._editor.write(target, pixels_of(box, free[None]), label)
            return f"Outlined object {label}."

        outliner = self._outliners.get(target, box[0].start)
        return Slow("Outlining", partial(outliner.outline, (box[1], box[2])), finish)


def _is_flat(box: tuple[slice, ...]) -> bool:
    planes, rows, columns = (span.stop - span.start for span in box)
    return bool(planes == 1 < min(rows, columns))
