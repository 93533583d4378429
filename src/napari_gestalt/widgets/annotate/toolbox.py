"""The tools, and which of them is in use."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import Any

from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QObject

from ...layers.classes import classes_of
from ...state.editing.keys import bind_keys
from ...state.editing.overlays import Highlight
from ...state.editing.target import Target
from ...state.warming import warm_up_split
from ...state.workspace import workspace_of
from ..controls.layer_list import listen
from ..controls.status import errors_in
from .backlog import Backlog
from .box import BoxTool
from .buttons import Controls
from .editor import Editor, check_fits
from .outliners import Outliners
from .pointer import Pointer
from .prepared import PreparedLevels
from .scribbles import Scribbles
from .tools import Brush, Relabel, Split, Tool


class Toolbox(QObject):
    """Edits `layer` with `tool`. `aim()` finds the frame in view, and calls `follow` with it.

    The `keys` work on the layer and on its scribbles.
    """

    def __init__(
        self,
        parent: QObject,
        viewer: ViewerModel,
        controls: Controls,
        aim: Callable[[], Target | None],
        keys: Mapping[str, Callable[..., Any]],
    ) -> None:
        super().__init__(parent)
        self._viewer, self._controls, self._aim, self._keys = viewer, controls, aim, keys
        self.layer: Labels | None = None
        self.tool: str | None = None
        self.editor = editor = Editor(self, viewer)
        self.highlight = highlight = Highlight(viewer)
        self.scribbles = fill = Scribbles(self, viewer, editor)
        self._levels = levels = PreparedLevels(self, workspace_of(viewer))
        self._backlog = Backlog(self, editor, controls.message)
        self._pointer = Pointer(viewer, editor, self._backlog, aim, controls.message)
        self.outliners = Outliners(self, viewer, controls, aim)
        self._tools: dict[str, Tool] = {
            "Box": BoxTool(editor, highlight, self.outliners),
            "Brush": Brush(editor, highlight, levels, erases=False),
            "Eraser": Brush(editor, highlight, levels, erases=True),
            "Split": Split(editor, highlight),
            "Merge": Relabel(editor, highlight, deletes=False),
            "Delete": Relabel(editor, highlight, deletes=True),
        }
        self._layer_ties, self._tool_ties = ExitStack(), ExitStack()
        self._aimed: object = None
        self._wants_accept = False

        for runner in (levels, fill.spreader):
            runner.progressed.connect(controls.message.show_progress)
            runner.returned.connect(lambda _: controls.message.show_outcome("Ready."))
        for each in (levels, fill.spreader, fill.runner):
            each.failed.connect(self._on_failed)
        fill.said.connect(self._on_preview)
        controls.level.valueChanged.connect(self._on_level)
        controls.classes.chosen.connect(self.select)
        warm_up_split()

    @property
    def busy(self) -> bool:
        """Whether an edit, what a tool prepares, or the preview is still to come."""
        return any(it.busy for it in (self._backlog, self._levels, self.outliners, self.scribbles))

    @property
    def target(self) -> Target | None:
        """The frame that the tool works on, or None while that is out of date."""
        return self._pointer.target

    def hold(self, layer: Labels | None) -> None:
        """Put the tool away, and work on `layer` from now on."""
        self.pick(None)
        self._layer_ties.close()
        self.layer, ties = layer, self._layer_ties
        if layer is not None:
            bind_keys(layer, self._keys, ties)
            listen(layer, ("selected_label", "metadata"), self._show_label, ties)
            listen(layer, ["mode"], self._on_mode, ties)
            listen(layer, ["data"], lambda _: self._backlog.clear(), ties)
            self._show_label()

    def follow(self, target: Target | None) -> bool:
        """Bring the tool up to date, and say whether `target` is a new one for it."""
        if self.editor.layer is not (layer := target and target.layer):
            if self.editor.layer in self._viewer.layers:
                self._backlog.finish()
            self._backlog.clear()
            self.editor.watch(layer)
        self._pointer.target = target
        if target is None or (aimed := (target.key, layer, self.tool)) == self._aimed:
            return False
        self._aimed = aimed
        if self.tool == "Scribble":
            self.scribbles.follow(target)
        elif self.tool is not None:
            self._tools[self.tool].reset(target)
        return True

    def lose_aim(self) -> None:
        """The target is out of date until the next `follow`."""
        self._aimed = self._pointer.target = None

    def forget(self) -> None:
        """Drop what was worked out from the image."""
        self._levels.forget()
        self.outliners.forget()
        self.scribbles.spreader.forget()

    def pick(self, tool: str | None) -> None:
        """Take up the tool of this name, or none."""
        if self.tool is None and tool is None:
            return
        self.tool, self._aimed, self._wants_accept = None, None, False
        self._tool_ties.close()
        self._pointer.give_back()
        was_scribbling = self.scribbles.strokes is not None
        self.scribbles.end()
        self.highlight.clear()
        if tool in (None, "Scribble"):
            self.highlight.remove()
        if (tool is not None or was_scribbling) and self.layer in self._viewer.layers:
            self._viewer.layers.selection.active = self.layer
        if tool == "Scribble":
            self._start_scribbles(self.layer)
        elif tool is not None:
            self._pointer.take(self.layer, self._tools[tool])
        if tool == "Box":
            self.outliners.begin(self._tool_ties)
        self.tool = tool
        self._controls.show_tool(tool)

    def select(self, label: int) -> None:
        """Paint with `label`, if the layer can hold it."""
        if self.layer is not None:
            with errors_in(self._controls.message):
                check_fits(self.layer, label)
                self.layer.selected_label = label

    def accept(self) -> None:
        """Write the scribbles' preview into the labels, once it includes the last stroke."""
        self._aim()
        self._wants_accept = self.scribbles.busy
        if self._wants_accept:
            return
        self._backlog.finish()
        with errors_in(self._controls.message):
            outcome = self.scribbles.accept(self._controls.replace.isChecked())
            self.pick(None)
            self._controls.message.show_outcome(outcome)

    def _start_scribbles(self, layer: Labels) -> None:
        if not classes_of(layer):
            labels = [self.editor.unused_label() for _ in range(2)]
            for label in labels:
                self._controls.classes.add(label)
            layer.selected_label = labels[0]
        strokes, ties = self.scribbles.begin(layer), self._tool_ties
        bind_keys(strokes, self._keys, ties)
        listen(layer, ["colormap"], lambda _: self.scribbles.match_colours(layer), ties)
        listen(strokes, ["selected_label"], self._on_stroke_label, ties)
        self._show_label()

    def _show_label(self, event: Any = None) -> None:
        layer, strokes = self.layer, self.scribbles.strokes
        assert layer is not None
        label = int(layer.selected_label)
        self._controls.show_label(label, classes_of(layer).get(label, {}).get("name"))
        if strokes is not None:
            with suppress(ValueError):  # napari refuses a label past 32 bits.
                strokes.selected_label = label

    def _on_stroke_label(self, event: Any) -> None:
        self.select(int(event.source.selected_label))

    def _on_mode(self, event: Any) -> None:
        """One of napari's own tools was chosen."""
        self._backlog.finish()
        if self.tool in self._tools:
            self.pick(None)

    def _on_level(self, level: int) -> None:
        self._pointer.level = level
        self._pointer.hover()

    def _on_failed(self, message: str) -> None:
        self._wants_accept, self._pointer.target = False, None
        self._controls.message.show_error(message)

    def _on_preview(self, message: str) -> None:
        self._controls.message.show_outcome(message)
        if self._wants_accept:
            self.accept()
