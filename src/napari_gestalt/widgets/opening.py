"""napari's reader, and the list that offers the other images of a file or a folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

import napari
from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtWidgets import QListWidget, QWidget

from ..files.images import is_image, positions_in, read_image, stem_of
from ..files.labels import is_labels_file
from ..layers.provenance import image_of, is_as_opened
from ..layers.reader import read_layers, read_stack
from ..layers.saving import LayerData
from .controls.layer_list import make_canvas_current
from .controls.parts import column
from .controls.recovery import watch
from .controls.status import Message

Places = dict[str, tuple[Path, str | None]]
"""By the name that is offered, a file and a position in it."""


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    """A reader for images, labels and folders of them."""
    paths = _paths(path)
    return _read if all(it.is_dir() or is_image(it) for it in paths) else None


def _paths(path: str | list[str]) -> list[Path]:
    return list(map(Path, path if isinstance(path, list) else [path]))


def _read(path: str | list[str]) -> list[LayerData]:
    paths, viewer = _paths(path), napari.current_viewer()
    if viewer is not None:
        watch(viewer)
    if len(paths) == 1:
        return _open(paths[0], None, viewer)
    if all(map(is_labels_file, paths)):
        return [layer for each in paths for layer in read_layers(each)]
    return read_stack(paths)


def _open(path: Path, position: str | None, viewer: Any) -> list[LayerData]:
    """The layers at `position`. Without one, those of the first, and a list of the others."""
    try:
        places = {} if position is not None else _places_in(path)
        if len(places) < 2 and is_image(path):
            return read_layers(path, position)
        layers = _open(*next(iter(places.values())), viewer)
    except ValueError as error:  # napari would report it as a missing plugin.
        raise OSError(f"{path.name}: {error}") from error
    if viewer is not None and len(places) > 1:
        # On the left, so that it takes no room from a panel.
        positions = PositionList(viewer, places, layers)
        viewer.window.add_dock_widget(positions, name=path.name, area="left")
    return layers


def _places_in(path: Path) -> Places:
    if is_image(path):
        positions = [] if is_labels_file(path) else positions_in(path)
        # A plate's fields are many, and their positions are their names.
        names = positions if path.is_dir() else [_name_at(path, each) for each in positions]
        names = names if len(set(names)) == len(names) else positions
        return {name: (path, position) for name, position in zip(names, positions, strict=True)}
    found = [it for it in sorted(path.iterdir()) if is_image(it) and not it.name.startswith(".")]
    if not found:
        raise ValueError("It holds no image.")
    return {each.name: (each, None) for each in found}


def _name_at(path: Path, position: str) -> str:
    try:
        return read_image(path, position).name.removeprefix(f"{stem_of(path)} ")
    except ValueError:  # Choosing it says why.
        return position


def _marked(layers: list[LayerData]) -> str:
    """A new mark, by which `layers` are known once napari has made them."""
    mark = f"gestalt_{uuid4().hex}"
    for _, state, _ in layers:  # A folder in a folder has a list, and a mark, of its own.
        state["metadata"][mark] = True
    return mark


class PositionList(QWidget):
    """A click on one of the `names` shows that image in place of the last.

    An image that has labels is hidden with them, and not closed.
    """

    def __init__(self, viewer: ViewerModel, places: Places, first: list[LayerData]) -> None:
        super().__init__()
        self._viewer, self._places = viewer, list(places.values())
        self._row, self._opened = 0, {0: _marked(first)}
        self.names, self.message = QListWidget(), Message()
        self.names.addItems(list(places))
        self.names.setCurrentRow(0)
        self.names.setMaximumHeight(140)
        self.message.show_outcome(f"{len(places):,} images. Click one to show it.")
        column(self.names, self.message, holder=self, margin=4)
        self.names.currentRowChanged.connect(self._show)

    def _layers_at(self, row: int) -> list[Layer]:
        """The layers that were opened for `row`, and then the labels that were made on them."""
        layers = list(self._viewer.layers)
        own = [it for it in layers if self._opened.get(row) in it.metadata]
        return own + [it for it in layers if it not in own and image_of(it, layers) in own]

    def _show(self, row: int) -> None:
        layers, before = self._viewer.layers, self._layers_at(self._row)
        if not self._layers_at(row):
            try:
                opened = _open(*self._places[row], self._viewer)
            except OSError as error:
                self.message.show_error(str(error))
                return
            self._opened[row] = _marked(opened)
            for each in opened:
                self._viewer.add_layer(Layer.create(*each))
        self.message.show_outcome("")
        # Only what can be opened again is closed, and not labels or a projection.
        is_used = not all(map(is_as_opened, before))
        make_canvas_current(self)
        for layer in before if row != self._row else ():
            if is_used:
                layer.visible = False
            else:
                layers.remove(layer)
        for layer in self._layers_at(row):
            layer.visible = True
            layers.selection.active = layer
        self._row = row
        self._viewer.reset_view()
