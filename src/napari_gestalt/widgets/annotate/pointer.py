"""Sends the mouse's drags on one layer to an Annotate tool, in place of napari's panning."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels

from ...state.editing.keys import bind_keys
from ...state.editing.target import Pixels, Target
from ..controls.status import Message
from .backlog import Backlog
from .editor import Editor
from .tools import Brush, Gesture, Tool

_CLICK_SLACK = 4  # In pixels of the screen.


class Pointer:
    """Feeds a tool with the mouse's path. `aim` gives the target as it is now, or None.

    `level` is the size of the superpixels that the brush fills.
    """

    def __init__(
        self,
        viewer: ViewerModel,
        editor: Editor,
        backlog: Backlog,
        aim: Callable[[], Target | None],
        message: Message,
    ) -> None:
        self._viewer, self._editor, self._backlog = viewer, editor, backlog
        self._aim, self._message = aim, message
        self._borrowed, self._step = ExitStack(), ExitStack()
        self._tool: Tool | None = None
        self._is_panning = False
        self.target: Target | None = None
        self.level = 0

    def take(self, layer: Labels, tool: Tool) -> None:
        """Use `tool` on `layer`, in place of panning."""
        self.give_back()
        self._tool, self._is_panning, undo = tool, False, self._borrowed
        layer.mode, layer.mouse_pan = "pan_zoom", False
        undo.callback(lambda: setattr(layer, "mouse_pan", layer.mode == "pan_zoom"))
        for callbacks, callback in (
            (layer.mouse_drag_callbacks, self._on_drag),
            (layer.mouse_move_callbacks, self._on_move),
        ):
            callbacks.append(callback)
            undo.callback(callbacks.remove, callback)
        # napari would zoom in at two quick clicks of a tool. Other plugins' callbacks stay.
        doubles = self._viewer.mouse_double_click_callbacks
        for zoom in [it for it in doubles if getattr(it, "__module__", "").startswith("napari.")]:
            undo.callback(doubles.insert, doubles.index(zoom), zoom)
            doubles.remove(zoom)

        def pan(_: Labels) -> Iterator[None]:
            self._is_panning = layer.mouse_pan = True
            yield
            self._is_panning = False
            if self._tool is tool:
                layer.mouse_pan = False

        bind_keys(layer, {"Space": pan}, undo)

    def give_back(self) -> None:
        """Leave the mouse to napari."""
        self._tool = None
        self._step.close()
        self._borrowed.close()

    def hover(self) -> None:
        """Tell the tool where the cursor is."""
        position = self._viewer.cursor.position
        if self._tool and self.target and self._viewer.dims.ndisplay == 2:
            self._tool.hover(self.target, self.target.along(position, position), self.level)

    def _on_move(self, layer: Labels, event: Any) -> None:
        if not event.is_dragging:
            self.hover()

    def _on_drag(self, layer: Labels, event: Any) -> Iterator[None]:
        if event.button != 1 or self._is_panning or "Alt" in event.modifiers:
            return
        tool, target = self._tool, self._aim()
        if tool is None or target is None:
            return
        label, whole_label = int(layer.selected_label), "Shift" in event.modifiers
        gesture = Gesture(target, label, layer.preserve_labels, self.level, whole_label)
        last, pressed, must_wait = event.position, np.array(event.pos), self._backlog.busy
        first = last
        try:
            self._check(layer, tool)
            if not must_wait:
                self._step.enter_context(self._editor.step(layer))
                tool.press(gesture)
            while True:
                gesture.is_drag |= bool(np.abs(event.pos - pressed).max() > _CLICK_SLACK)
                gesture.path.append(self._path(target, last, event))
                gesture.ends = first, event.position
                if not must_wait:
                    tool.move(gesture, gesture.path[-1])
                last = event.position
                if event.type == "mouse_release":
                    break
                yield
                if self._tool is not tool or event.type == "mouse_press":
                    return
        except ValueError as error:
            self._message.show_error(str(error))
            return
        finally:
            self._step.close()  # Also after an error, so that what was written can be undone.
        if must_wait:
            self._editor.reserve(gesture.label)
        self._backlog.add(partial(tool.replay if must_wait else tool.release, gesture))

    def _check(self, layer: Labels, tool: Tool) -> None:
        if not layer.visible:
            raise ValueError(f"“{layer.name}” is hidden: show it to edit it.")
        if not layer.editable:
            raise ValueError(f"“{layer.name}” is not editable.")
        if isinstance(tool, Brush) and self._viewer.dims.ndisplay == 3:
            raise ValueError("The brush needs the 2D view. It fills pieces in 3D from there.")

    def _path(self, target: Target, last: Any, event: Any) -> Pixels:
        if self._viewer.dims.ndisplay == 3 and target.shape[0] > 1:
            return target.seen_along(last, event.position, event.view_direction)
        return target.along(last, event.position)
