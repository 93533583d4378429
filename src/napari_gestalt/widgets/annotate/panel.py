"""The Annotate panel: which layer is edited, on which image, and what each button does."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QWidget

from ...layers.classes import show_colours
from ...layers.edits import GEOMETRY_EVENTS
from ...layers.provenance import METADATA_KEY, bind, inputs_among, is_foreign
from ...state.editing.overlays import active_layer
from ...state.editing.target import Target
from ..controls.closing import delete_when_closed, is_open
from ..controls.inputs import InputControls
from ..controls.layer_list import named, offer
from ..controls.object_table import ObjectTable
from ..controls.parts import Scroller, column, show_below
from ..controls.poller import countdown
from ..controls.status import errors_in
from .buttons import ACTIONS, COARSER, FINER, TOOLS, Controls
from .fill_settings import add_settings_menu
from .toolbox import Toolbox

_SETTLE_MS = 100


class AnnotatePanel(QWidget):
    """Edits `layer` with its `tools`. napari passes the viewer to an argument of this name."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = viewer = napari_viewer
        self.table: ObjectTable | None = None
        self.inputs = InputControls(viewer)
        self.inputs.superpixels_row.show()
        self.controls = controls = Controls(self.inputs)
        column(Scroller(controls), controls.message, holder=self, stretch=True)

        self.tools = tools = Toolbox(self, viewer, controls, self._aim, self._keys())
        self.settings = add_settings_menu(controls, self.inputs, tools.scribbles)
        self._commands: dict[str, Callable[[], None]] = {
            **{name: partial(self._toggle, name) for name in TOOLS},
            "New": self._new_layer,
            "Align": self._align,
            "New object": lambda: tools.select(tools.editor.unused_label()),
            "Add class": lambda: self._add_class(tools.editor.unused_label()),
            "Name this label": lambda: self._add_class(int(self._target().layer.selected_label)),
            "Colour…": controls.classes.ask_colour,
            "Remove": controls.classes.remove,
            "Accept": tools.accept,
            "Table": self._open_table,
        }
        self._measured: object = None
        self._is_closed = False
        # Layers are added and removed only after the event that calls for it has passed.
        self._settle = countdown(self, _SETTLE_MS, self._refresh)
        self.inputs.refresh()
        self._connect()
        delete_when_closed(self)
        self._refresh()

    def _keys(self) -> dict[str, Callable[..., None]]:
        level = self.controls.level
        keys = {each.key: partial(self.do, name) for name, each in ACTIONS.items() if each.key}
        steps = {
            FINER: lambda: level.setValue(level.value() - 1),
            COARSER: lambda: level.setValue(level.value() + 1),
        }
        return {key: lambda _, act=act: act() for key, act in (keys | steps).items()}

    def _connect(self) -> None:
        controls, inputs, viewer = self.controls, self.inputs, self._viewer
        for name, button in controls.buttons.items():
            button.clicked.connect(lambda _=False, name=name: self.do(name))
        controls.labels.changed.connect(self._choose)
        inputs.superpixels.changed.connect(self._later)
        inputs.refreshed.connect(self._later)
        viewer.dims.events.point.connect(self._later)
        viewer.layers.selection.events.active.connect(self._later)
        viewer.layers.events.connect(self._on_layers_event)

    @property
    def layer(self) -> Labels | None:
        """The layer that is edited."""
        return self.tools.layer

    @property
    def busy(self) -> bool:
        """Whether the tool, an edit or the preview may be behind the viewer."""
        return self._settle.isActive() or self.tools.busy

    def do(self, name: str) -> None:
        """Do what the button of this name does."""
        with errors_in(self.controls.message):
            if name not in ("New", "Align", "Table"):
                self._target()
            self._commands[name]()
        self.controls.show_tool(self.tools.tool)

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
        if self._is_foreign(self.layer):
            raise ValueError(
                f"“{self.layer.name}” belongs to another image than “{source.title}”. "
                "Press New, or Align to use it on this one."
            )
        return Target(self._viewer, self.layer, source)

    def _is_foreign(self, layer: Labels | None) -> bool:
        image = self.inputs.workspace.image
        return None not in (layer, image) and is_foreign(layer, image, self._viewer.layers)

    def _later(self, *_: Any) -> None:
        self._settle.start()

    def _on_layers_event(self, event: Any) -> None:
        target = self.tools.target
        if target is None:
            return
        if event.type in ("data", "paint") and any(s in target.whole.layers for s in event.sources):
            self.tools.forget()
        elif not (event.type in (*GEOMETRY_EVENTS, "data") and self.layer in event.sources):
            return
        self.tools.lose_aim()
        self._later()

    def _refresh(self) -> None:
        if self._is_closed:
            return
        layers, active = inputs_among(self._viewer.layers, Labels), active_layer(self._viewer)
        with self.controls.labels.changed.blocked():
            liked = [it for it in (active, self.layer, *layers) if not self._is_foreign(it)]
            offer(self.controls.labels, named(layers), *liked, active, self.layer)
        strokes = self.tools.scribbles.strokes
        if strokes is not None and strokes not in self._viewer.layers:
            self.tools.pick(None)
        self._choose(self.controls.labels.value)

    def _choose(self, layer: Labels | None) -> None:
        if layer is not self.layer:
            self.controls.message.show_outcome("")
            self.controls.classes.follow(layer)
            self.tools.hold(layer)
            if layer is not None:
                self.inputs.workspace.recall(layer, layer.metadata.get(METADATA_KEY, {}))
                show_colours(layer)
                if active_layer(self._viewer) in inputs_among(self._viewer.layers, Labels):
                    self._viewer.layers.selection.active = layer
        self._aim()

    def _aim(self) -> Target | None:
        """The target as it is now, with the tool and the controls brought up to date."""
        controls, target = self.controls, None
        try:
            target = self._target()
            bind(target.layer, target.whole.image)
            names = " + ".join(f"“{image.name}”" for image in target.whole.images)
            reading = f"On {names}. {self.inputs.reading.text()}"
        except ValueError as error:
            reading = str(error)
            self.tools.pick(None)
            self.tools.forget()
        is_astray = target is not None and not target.lies_on_image
        controls.reading.setText(reading + " The labels do not lie on the image." * is_astray)
        controls.buttons["Align"].setVisible(is_astray or self._is_foreign(self.layer))
        controls.editing.setEnabled(target is not None)
        controls.buttons["Table"].setEnabled(self.layer is not None)
        self.tools.follow(target)
        if is_open(self.table):
            self._measure()
        return target

    def _toggle(self, tool: str) -> None:
        self.controls.message.show_outcome("")
        # With another layer selected, the tool gets no clicks: its button then takes it up again.
        in_use = active_layer(self._viewer) is (self.tools.scribbles.strokes or self.layer)
        self.tools.pick(None if tool == self.tools.tool and in_use else tool)
        self._aim()

    def _add_class(self, label: int) -> None:
        self.controls.classes.add(label)
        self.tools.select(label)

    def _new_layer(self) -> None:
        source = self.inputs.source()
        data = np.zeros(source.placed_shape, np.int32)
        layer = Labels(data, name=f"{source.title} annotation", opacity=0.5)
        layer.metadata[METADATA_KEY] = {"image": source.title}
        source.grid().last(data.ndim).apply(layer)
        bind(layer, source.image)
        self._viewer.add_layer(layer)
        self._refresh()
        self._toggle("Brush")

    def _align(self) -> None:
        if self.layer is not None:
            self.inputs.workspace.adopt(self.layer)
        self._aim()

    def _open_table(self) -> None:
        self.table = self.table if is_open(self.table) else ObjectTable(self._viewer)
        self._measured = None
        self._measure()
        show_below(self._viewer, self.table, "Table (Annotate)")

    def _measure(self) -> None:
        """Labels whose image is not at hand are measured alone."""
        assert self.table is not None
        layer, source = self.layer, None
        with suppress(ValueError):
            own = self.inputs.source()
            if layer is not None and not self._is_foreign(layer) and own.fits(layer):
                source = own
        measured = layer, source and (source.layers, source.settings())
        if measured != self._measured:
            self._measured = measured
            self.table.follow(layer, source)
