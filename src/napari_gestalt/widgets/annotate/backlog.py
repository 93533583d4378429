"""A queue that applies edits in the order that the user made them, even when one is slow."""

from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

from napari.layers import Labels
from qtpy.QtCore import QObject

from ...state.editing.keys import UNDO, bind_keys
from ..controls.poller import Runner
from ..controls.status import Message
from .editor import Editor

_PATIENCE_SECONDS = 0.05  # Slow work that ends this soon is done before the click returns.


class Slow(NamedTuple):
    """An edit that has `work` to do off the GUI thread, and then writes its result in `finish`."""

    stage: str
    work: Callable[[], Any]
    finish: Callable[[Any], str]


Edit = Callable[[], str | Slow]
"""Writes through the editor, and says what came of it. A ValueError says why it could not."""


class Backlog(QObject):
    """Does each edit of the editor's layer as one step of undo, at once if none is ahead of it."""

    def __init__(self, parent: QObject, editor: Editor, message: Message) -> None:
        super().__init__(parent)
        self._editor, self._message = editor, message
        self._waiting: deque[Edit] = deque()
        self._slow: Slow | None = None
        self._keys = ExitStack()
        self._runner = Runner(self, self._on_returned, self._on_failed, self._on_progress)

    @property
    def busy(self) -> bool:
        """Whether an edit is still to be written."""
        return self._slow is not None

    def add(self, edit: Edit) -> None:
        """Do `edit` in its turn."""
        self._waiting.append(edit)
        if not self.busy:
            self._advance()
            self._runner.wait(_PATIENCE_SECONDS)

    def finish(self) -> None:
        """Block until all edits are written, as before one of napari's tools gets the layer."""
        while self.busy:
            self._runner.wait()

    def clear(self) -> None:
        """Drop all that is not written yet."""
        if self.busy:
            self._message.show_outcome("Cancelled.")
        self._waiting.clear()
        self._runner.cancel()
        self._advance()

    def _advance(self) -> None:
        self._slow = None
        self._keys.close()
        while self._waiting and self._slow is None:
            self._do(self._waiting.popleft())

    def _do(self, edit: Edit) -> None:
        layer = self._editor.layer
        with self._editor.step(layer):
            try:
                outcome = edit()
            except ValueError as error:  # Within the step, so that what it wrote can be undone.
                self._message.show_error(str(error))
                return
        if isinstance(outcome, str):
            self._message.show_outcome(outcome)
            return
        self._slow = outcome
        self._editor.results.mark_edited(layer)
        bind_keys(layer, {UNDO: self._take_back}, self._keys)
        self._runner.call(outcome.stage, outcome.work)

    def _take_back(self, _: Labels) -> None:
        """Undo means the last gesture, which napari's history does not have yet."""
        if self._waiting:
            self._waiting.pop()
        else:
            self.clear()

    def _on_progress(self, stage: str, share: float) -> None:
        later = f" Gestures that wait for it: {len(self._waiting)}." * bool(self._waiting)
        self._message.show_outcome(f"{stage}…{later}")

    def _on_returned(self, result: Any) -> None:
        assert self._slow is not None
        finish = self._slow.finish
        self._waiting.appendleft(lambda: finish(result))
        self._advance()

    def _on_failed(self, message: str) -> None:
        self._message.show_error(message)
        self._advance()
