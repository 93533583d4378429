"""The panel that cuts a Points layer into parts."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Points
from napari.utils.colormaps import label_colormap
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtWidgets import QWidget

from ..core.arrays import Doubles, Ints
from ..layers.placement import Grid
from ..layers.provenance import METADATA_KEY, inputs_among
from ..methods.cut_points import cut_points
from ..state.script import layer_source, script
from ..state.wording import counted
from ..state.workspace import workspace_of
from ..workflow.settings import Settings
from ..workflow.steps import STEPS
from .controls.closing import delete_when_closed
from .controls.form import OptionsForm
from .controls.layer_list import make_canvas_current, named, offer
from .controls.parts import Row, column, drop_down
from .controls.poller import Runner
from .controls.recovery import watch
from .controls.settings_menu import SettingsMenu
from .controls.status import RunControls, errors_in

# The colours of a Labels layer, after eight that are easier to tell apart.
_FIRST_COLOURS = "#56b4e9 #e69f00 #009e73 #cc79a7 #f0e442 #0072b2 #d55e00 #dddddd"


class CutPointsPanel(QWidget):
    """Copies a Points layer into `result`, coloured by part. The original is left alone."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = napari_viewer
        self.result: Points | None = None
        self.points = drop_down([])
        self.form = OptionsForm(STEPS["cut_points"])
        self.status = RunControls(tip="Cut the points into parts, where the viewer draws them.")
        row = Row("Points", self.points, "The layer to cut.")
        self.settings = SettingsMenu(
            self.status,
            ["cut_points"],
            get=lambda: Settings("cut_points", self.form.values()),
            put=lambda settings: self.form.set_values(settings.plain()["options"]),
            script=self._script,
        )
        column(row, self.form.native, self.settings, self.status.native, holder=self, stretch=True)
        delete_when_closed(self)
        watch(napari_viewer)
        self._runner = Runner(self, self._on_returned)
        self.status.follow(self._runner)
        self.status.run.native.clicked.connect(self.run)
        napari_viewer.layers.events.removing.connect(self._on_removing)
        workspace_of(napari_viewer).changed.connect(self._list_layers)
        self._list_layers()

    @property
    def busy(self) -> bool:
        """Whether a run is under way."""
        return self._runner.busy

    def run(self) -> None:
        """Start the cut in the background."""
        layer = self.points.value
        with errors_in(self.status):
            if layer is None or not len(layer.data):
                raise ValueError("Add some points first, or try File > Open Sample > Gestalt.")
            options = self.form.values()
            self.status.show_progress("Cutting", 0.0)
            places = _in_world(layer)
            self._runner.call(
                "Cutting", lambda: (layer, places, options, cut_points(places, **options))
            )

    def _script(self) -> str:
        if (layer := self.points.value) is None:
            raise ValueError("Add some points first.")
        matrix, points = _to_world(layer), f"{layer_source(layer)}.data"
        if not np.array_equal(matrix, np.eye(len(matrix))):
            points += f" @ {matrix[:-1, :-1].T.tolist()} + {matrix[:-1, -1].tolist()}"
        return script("cut_points", [points], self.form.values())

    def _on_removing(self, _: object) -> None:
        make_canvas_current(self)

    def _list_layers(self, _: object = None) -> None:
        layers = inputs_among(self._viewer.layers, Points)
        selected = [layer for layer in layers if layer in self._viewer.layers.selection]
        offer(self.points, named(layers), self.points.value, *selected)

    def _on_returned(self, result: tuple[Points, Doubles, dict[str, Any], Ints]) -> None:
        source, places, options, parts = result
        layers = self._viewer.layers
        if source not in layers or not np.array_equal(places, _in_world(source)):
            self.status.show_error("The points changed since Run was pressed: run again.")
            return
        results = workspace_of(self._viewer).results
        if (layer := results.reusable("parts", source)) is None:
            layer = Points(ndim=source.ndim, name=f"{source.name} parts")
        _copy_in_colour(source, parts, layer)
        layer.metadata[METADATA_KEY] = {"method": "cut_points", "options": options}
        if layer not in layers:
            layers.append(layer)
        self.result = layer
        results.record(layer, "parts", source)
        count = len(np.unique(parts[parts > 0]))
        self.status.show_outcome(f"{counted(len(parts), 'point')} in {counted(count, 'part')}.")


def _to_world(layer: Points) -> Doubles:
    """The matrix to where the points are drawn, with all axes in the unit of the last."""
    return Grid.of(layer).matrix([layer.units[-1]] * layer.ndim)


def _in_world(layer: Points) -> Doubles:
    matrix = _to_world(layer)
    return np.asarray(layer.data @ matrix[:-1, :-1].T + matrix[:-1, -1])


def _copy_in_colour(source: Points, parts: Ints, layer: Points) -> None:
    features, name = source.features.copy(), "part"
    while name in features:
        name = f"new {name}"
    features[name] = parts
    first = transform_color(_FIRST_COLOURS.split())
    colours = np.concatenate([first, label_colormap().colors[1:]])
    layer.data = source.data.copy()
    layer.selected_data = set()
    layer.features = features
    layer.face_color = colours[(parts - 1) % len(colours)]
    for name in ("size", "symbol", "shown"):
        setattr(layer, name, getattr(source, name).copy())
    layer.current_size = float(source.current_size)
    Grid.of(source).apply(layer)
