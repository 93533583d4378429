"""The mouse and the keyboard, borrowed from napari for one layer and given back."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels

from .editor import Editor
from .target import Pixels, Target
from .tools import Brush, Gesture, Tool

_CLICK_SLACK = 4  # In pixels of the screen.


def bind_keys(layer: Labels, actions: Mapping[str, Callable[..., Any]], undo: ExitStack) -> None:
    """Bind keys on this layer alone, until `undo` is closed."""
    before = dict(layer.keymap)
    for key, action in actions.items():
        layer.bind_key(key, action, overwrite=True)
    for key in [key for key, bound in layer.keymap.items() if before.get(key) is not bound]:
        if key in before:
            undo.callback(layer.keymap.__setitem__, key, before[key])
        else:
            undo.callback(layer.keymap.pop, key, None)


class Pointer:
    """Feeds a tool with the mouse's path. `aim` gives the target as it is now, or None."""

    def __init__(
        self,
        viewer: ViewerModel,
        editor: Editor,
        aim: Callable[[], Target | None],
        say: Callable[[str, bool], None],
    ) -> None:
        self._viewer, self._editor, self._aim, self._say = viewer, editor, aim, say
        self._borrowed, self._step = ExitStack(), ExitStack()
        self._tool: Tool | None = None
        self._is_panning = False
        self.target: Target | None = None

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
        # Two quick clicks would zoom in.
        doubles = self._viewer.mouse_double_click_callbacks
        undo.callback(doubles.extend, list(doubles))
        doubles.clear()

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
            self._tool.hover(self.target, self.target.along(position, position))

    def _on_move(self, layer: Labels, event: Any) -> None:
        if not event.is_dragging:
            self.hover()

    def _on_drag(self, layer: Labels, event: Any) -> Iterator[None]:
        if event.button != 1 or self._is_panning or "Alt" in event.modifiers:
            return
        tool, target = self._tool, self._aim()
        if tool is None or target is None:
            return
        gesture = Gesture(target, whole_label="Shift" in event.modifiers)
        last, pressed = event.position, np.array(event.pos)
        try:
            self._check(layer, tool)
            self._step.enter_context(self._editor.step(layer))
            tool.press(gesture)
            while True:
                gesture.is_drag |= bool(np.abs(event.pos - pressed).max() > _CLICK_SLACK)
                tool.move(gesture, self._path(target, last, event))
                last = event.position
                if event.type == "mouse_release":
                    break
                yield
                if self._tool is not tool or event.type == "mouse_press":
                    return
            self._say(tool.release(gesture), False)
        except ValueError as error:
            self._say(str(error), True)
        finally:
            self._step.close()  # Also after an error, so that what was written can be undone.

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
