"""Slow work on the frame in view, done once in the background."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject

from ...core.frame import Frame
from ...layers.pixel_size import unit_symbol
from ...state.editing.brush import BrushLevels
from ...state.editing.target import Target
from ...state.workspace import Workspace
from ..controls.poller import Runner


class Prepared(Runner):
    """Holds what `make` gives for one frame."""

    def __init__(self, parent: QObject, make: Callable[[Frame], Any]) -> None:
        super().__init__(parent, self._on_returned, self.forget)
        self._make = make
        self._key: object = None
        self._value: Any = None

    def get(self, target: Target) -> Any:
        """The value for the target's frame, or None while it is being made."""
        if target.key != self._key:
            self._key, self._value = target.key, None
            self.call("Finding superpixels", self.make, target)
        return self._value

    def held(self, target: Target) -> Any:
        """The value for the target's frame if it is at hand, and else None."""
        return self._value if target.key == self._key else None

    def forget(self) -> None:
        """Drop the value, or stop making it."""
        self.cancel()
        self._key = self._value = None

    def _on_returned(self, value: Any) -> None:
        self._value = value

    def make(self, target: Target) -> Any:
        """The value, made afresh and not kept. Slow: call it off the GUI thread."""
        return self._make(_frame(target))


class PreparedLevels(Prepared):
    """The brush's pieces, which follow the borders that the workspace's model finds."""

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent, BrushLevels)
        self._workspace, self._model = workspace, workspace.model

    def get(self, target: Target) -> Any:
        # The old pieces serve meanwhile, so that a new model interrupts no stroke.
        if self._model is not self._workspace.model:
            self._model = self._workspace.model
            if target.key == self._key:
                self.call("Finding superpixels", self.make, target)
        return super().get(target)

    def make(self, target: Target) -> BrushLevels:
        model, unit = self._workspace.model, unit_symbol(target.source.unit)
        return BrushLevels(_frame(target), model and model.in_unit(unit))


def _frame(target: Target) -> Frame:
    frame = target.frame()
    if not frame.pixel_count:
        raise ValueError("This frame has no pixels inside the mask.")
    return frame
