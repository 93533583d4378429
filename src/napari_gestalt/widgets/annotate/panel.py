"""The Annotate panel: which layer is edited, and with which tool."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QEvent, QTimer
from qtpy.QtWidgets import QWidget

from ..classes import classes_of, show_colours
from ..inputs import InputControls, listed, named, offer
from ..parts import Scroller, column, show_below
from ..results import METADATA_KEY
from ..table import ObjectTable
from .controls import ACTIONS, COARSER, FINER, TOOLS, Controls
from .editor import Editor, check_fits
from .fill_settings import add_settings_menu
from .levels import BrushLevels
from .overlays import Highlight, active_layer
from .pointer import Pointer, bind_keys
from .prepared import Prepared, warm_up_split
from .scribbles import Scribbles
from .target import Target, placed_shape
from .tools import Brush, Relabel, Split, Tool

_MOVES = {"scale", "translate", "rotate", "shear", "affine", "units"}
_SETTLE_MS = 100


class AnnotatePanel(QWidget):
    """Edits `layer` with `tool`. napari passes the viewer to an argument of this name."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = viewer = napari_viewer
        self.layer: Labels | None = None
        self.tool: str | None = None
        self.table: ObjectTable | None = None
        self.inputs = InputControls(viewer)
        self.inputs.superpixels_row.show()
        self.controls = controls = Controls(self.inputs)
        column(Scroller(controls), controls.message, holder=self, stretch=True)

        self._editor = editor = Editor(self, viewer)
        self.highlight = highlight = Highlight(viewer)
        self.levels = Prepared(self, BrushLevels)
        self.scribbles = Scribbles(self, viewer, editor)
        self.settings = add_settings_menu(controls, self.inputs, self.scribbles)
        self._pointer = Pointer(viewer, editor, self._aim, controls.say)
        self._brushes = [Brush(editor, highlight, self.levels, erases) for erases in (False, True)]
        self._tools: dict[str, Tool] = {
            "Brush": self._brushes[0],
            "Eraser": self._brushes[1],
            "Split": Split(editor, highlight),
            "Merge": Relabel(editor, highlight, deletes=False),
            "Delete": Relabel(editor, highlight, deletes=True),
        }
        self._commands: dict[str, Callable[[], None]] = {
            **{name: partial(self._toggle, name) for name in TOOLS},
            "New": self._new_layer,
            "Align": self._align,
            "New object": lambda: self._select(editor.unused_label()),
            "Add class": lambda: self._add_class(editor.unused_label()),
            "Name this label": lambda: self._add_class(int(self._target().layer.selected_label)),
            "Colour…": controls.classes.ask_colour,
            "Remove": controls.classes.remove,
            "Accept": self._accept,
            "Table": self._open_table,
        }
        self._layer_ties, self._tool_ties = ExitStack(), ExitStack()
        self._aimed: object = None
        self._measured: object = None
        self._is_closed = self._wants_accept = False
        # Layers are added and removed only after the event that calls for it has passed.
        self._settle = QTimer(self)
        self._settle.setSingleShot(True)
        self._settle.setInterval(_SETTLE_MS)
        self._settle.timeout.connect(self._refresh)
        self.inputs.refresh()
        self._connect()
        self._refresh()
        warm_up_split()

    def _connect(self) -> None:
        controls, inputs, viewer, fill = self.controls, self.inputs, self._viewer, self.scribbles
        for name, button in controls.buttons.items():
            button.clicked.connect(lambda _=False, name=name: self.do(name))
        controls.labels.changed.connect(self._choose)
        controls.level.valueChanged.connect(self._on_level)
        controls.classes.chosen.connect(self._select)
        for runner in (self.levels, fill.spreader):
            runner.progressed.connect(lambda stage, _: controls.say(f"{stage}…"))
            runner.returned.connect(lambda _: controls.say("Ready."))
        for each in (self.levels, fill.spreader, fill.runner):
            each.failed.connect(self._on_failed)
        fill.said.connect(self._on_preview)
        for control in (inputs.mask_layer, inputs.superpixels, inputs.per_plane):
            control.changed.connect(self._later)
        inputs.refreshed.connect(self._later)
        inputs.channels.changed.connect(self._later)
        viewer.dims.events.point.connect(self._later)
        viewer.layers.selection.events.active.connect(self._later)
        viewer.layers.events.connect(self._on_layers_event)

    @property
    def busy(self) -> bool:
        """Whether the tool or its preview may be behind the viewer."""
        runners = (self.levels, self.scribbles.spreader, self.scribbles.runner)
        return self._settle.isActive() or any(runner.busy for runner in runners)

    def do(self, name: str) -> None:
        """Do what the button of this name does."""
        try:
            if name != "New":
                self._target()
            self._commands[name]()
        except ValueError as error:
            self.controls.say(str(error), True)
        self.controls.show_tool(self.tool)

    def changeEvent(self, event: QEvent) -> None:  # noqa: N802
        if event.type() == QEvent.Type.ParentChange:
            self._is_closed = self.parent() is None
            if self._is_closed:
                self._choose(None)
            self._later()
        super().changeEvent(event)

    def _target(self) -> Target:
        source = self.inputs.source()
        if self.layer is None:
            raise ValueError("Press New for an empty layer, or open or make some labels.")
        return Target(self._viewer, self.layer, source)

    def _later(self, *_: Any) -> None:
        self._settle.start()

    def _on_layers_event(self, event: Any) -> None:
        target = self._pointer.target
        if target is None:
            return
        if event.type in ("data", "paint") and any(s in target.whole.layers for s in event.sources):
            self._forget()
        elif not (event.type in (*_MOVES, "data") and self.layer in event.sources):
            return
        self._aimed = self._pointer.target = None
        self._later()

    def _forget(self) -> None:
        self.levels.forget()
        self.scribbles.spreader.forget()

    def _refresh(self) -> None:
        if self._is_closed:
            return
        layers, active = listed(self._viewer, Labels), active_layer(self._viewer)
        with self.controls.labels.changed.blocked():
            offer(self.controls.labels, named(layers), active, self.layer)
        strokes = self.scribbles.strokes
        if strokes is not None and strokes not in self._viewer.layers:
            self._pick(None)
        self._choose(self.controls.labels.value)

    def _choose(self, layer: Labels | None) -> None:
        if layer is not self.layer:
            self._pick(None)
            self._layer_ties.close()
            self.layer = layer
            self.controls.say("")
            self.controls.classes.follow(layer)
            if layer is not None:
                self._adopt(layer)
        self._aim()

    def _adopt(self, layer: Labels) -> None:
        self.inputs.recall(layer.metadata.get(METADATA_KEY, {}))
        show_colours(layer)
        self._bind(layer, self._layer_ties)
        for name in ("selected_label", "metadata"):
            _listen(layer, name, self._show_label, self._layer_ties)
        _listen(layer, "mode", self._on_mode, self._layer_ties)
        if active_layer(self._viewer) in listed(self._viewer, Labels):
            self._viewer.layers.selection.active = layer
        self._show_label()

    def _bind(self, layer: Labels, ties: ExitStack) -> None:
        keys = {each.key: partial(self.do, name) for name, each in ACTIONS.items() if each.key}
        steps = {FINER: partial(self._step_level, -1), COARSER: partial(self._step_level, 1)}
        actions = {key: lambda _, act=act: act() for key, act in (keys | steps).items()}
        bind_keys(layer, actions, ties)

    def _aim(self) -> Target | None:
        """The target as it is now, with the tool and the controls brought up to date."""
        controls, target = self.controls, None
        try:
            target = self._target()
            names = " + ".join(f"“{image.name}”" for image in target.whole.images)
            reading = f"On {names}. {self.inputs.reading.text()}"
        except ValueError as error:
            reading = str(error)
            self._pick(None)
            self._forget()
        is_astray = target is not None and not target.lies_on_image
        controls.reading.setText(reading + " The labels do not lie on the image." * is_astray)
        controls.buttons["Align"].setVisible(is_astray)
        controls.editing.setEnabled(target is not None)
        if self._editor.layer is not (layer := target and target.layer):
            self._editor.watch(layer)
        self._pointer.target = target
        if target is not None and (aimed := (target.key, layer, self.tool)) != self._aimed:
            self._aimed = aimed
            if self.tool == "Scribble":
                self.scribbles.follow(target)
            elif self.tool is not None:
                self._tools[self.tool].reset(target)
            if self.table is not None and self.table.parent():
                self._measure(target)
        return target

    def _toggle(self, tool: str) -> None:
        self.controls.say("")
        # With another layer selected, the tool gets no clicks: its button then takes it up again.
        in_use = active_layer(self._viewer) is (self.scribbles.strokes or self.layer)
        self._pick(None if tool == self.tool and in_use else tool)
        self._aim()

    def _pick(self, tool: str | None) -> None:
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
            self._start_scribbles(self._target())
        elif tool is not None:
            self._pointer.take(self.layer, self._tools[tool])
        self.tool = tool
        self.controls.show_tool(tool)

    def _start_scribbles(self, target: Target) -> None:
        layer = target.layer
        if not classes_of(layer):
            labels = [self._editor.unused_label() for _ in range(2)]
            for label in labels:
                self.controls.classes.add(label)
            layer.selected_label = labels[0]
        strokes = self.scribbles.begin(target)
        self._bind(strokes, self._tool_ties)
        _listen(layer, "colormap", lambda _: self.scribbles.match_colours(layer), self._tool_ties)
        _listen(strokes, "selected_label", self._on_stroke_label, self._tool_ties)
        self._show_label()

    def _on_mode(self, event: Any) -> None:
        if self.tool in self._tools:  # One of napari's own tools was chosen.
            self._pick(None)

    def _on_stroke_label(self, event: Any) -> None:
        self._select(int(event.source.selected_label))

    def _select(self, label: int) -> None:
        if self.layer is not None:
            try:
                check_fits(self.layer, label)
                self.layer.selected_label = label
            except ValueError as error:
                self.controls.say(str(error), True)

    def _show_label(self, event: Any = None) -> None:
        layer, strokes = self.layer, self.scribbles.strokes
        assert layer is not None
        label = int(layer.selected_label)
        self.controls.show_label(label, classes_of(layer).get(label, {}).get("name"))
        if strokes is not None:
            with suppress(ValueError):  # napari refuses a label past 32 bits.
                strokes.selected_label = label

    def _add_class(self, label: int) -> None:
        self.controls.classes.add(label)
        self._select(label)

    def _step_level(self, step: int) -> None:
        self.controls.level.setValue(self.controls.level.value() + step)

    def _on_level(self, level: int) -> None:
        for brush in self._brushes:
            brush.level = level
        self._pointer.hover()

    def _on_failed(self, message: str) -> None:
        self._wants_accept, self._pointer.target = False, None
        self.controls.say(message, True)

    def _on_preview(self, message: str) -> None:
        self.controls.say(message)
        if self._wants_accept:
            self.do("Accept")

    def _accept(self) -> None:
        self._aim()
        # The last stroke counts, even if its preview is still to come.
        self._wants_accept = self.scribbles.runner.busy or self.scribbles.spreader.busy
        if not self._wants_accept:
            message = self.scribbles.accept(self.controls.replace.isChecked())
            self._pick(None)
            self.controls.say(message)

    def _new_layer(self) -> None:
        source = self.inputs.source()
        data = np.zeros(placed_shape(source), np.int32)
        layer = Labels(data, name=f"{source.image.name} annotation", opacity=0.5)
        source.grid().last(data.ndim).apply(layer)
        self._viewer.add_layer(layer)
        self._refresh()
        self._toggle("Brush")

    def _align(self) -> None:
        target = self._target()
        target.whole.grid().last(target.layer.ndim).apply(target.layer)
        self._aim()

    def _open_table(self) -> None:
        self.table = self.table or ObjectTable(self._viewer)
        self._measured = None
        self._measure(self._target())
        show_below(self._viewer, self.table, "Table (Annotate)")

    def _measure(self, target: Target) -> None:
        assert self.table is not None
        if (measured := (target.layer, target.whole.settings())) != self._measured:
            self._measured = measured
            self.table.follow(target.layer, target.whole)


def _listen(layer: Labels, event: str, slot: Callable[[Any], None], ties: ExitStack) -> None:
    emitter = getattr(layer.events, event)
    emitter.connect(slot)
    ties.callback(emitter.disconnect, slot)
