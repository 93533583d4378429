"""The layers that show work in progress. No widget offers them as an input."""

from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from napari.utils import CyclicLabelColormap, DirectLabelColormap

from ...layers.placement import Grid
from ...layers.provenance import INSPECTION_KEY
from .target import Pixels, Target


def active_layer(viewer: ViewerModel) -> Layer | None:
    """The selected layer itself. A plugin's viewer gives a proxy of it, on which `is` fails."""
    active = viewer.layers.selection.active
    return next((layer for layer in viewer.layers if layer == active), None)


def add_overlay(viewer: ViewerModel, layer: Layer, grid: Grid) -> Any:
    """Add `layer` on `grid`, and leave the selection as it is."""
    layer.metadata[INSPECTION_KEY] = True
    grid.apply(layer)
    active = active_layer(viewer)
    viewer.add_layer(layer)
    viewer.layers.selection.active = active
    return layer


def remove_overlay(viewer: ViewerModel, layer: Layer | None) -> None:
    """Remove `layer`, unless the user has."""
    if layer is not None and layer in viewer.layers:
        active = active_layer(viewer)
        viewer.layers.remove(layer)
        if active is not None and active is not layer:
            viewer.layers.selection.active = active


def move_overlay(layer: Layer, grid: Grid) -> None:
    """Put `layer` on `grid`, which is slow enough to check first."""
    if not Grid.of(layer).matches(grid):
        grid.apply(layer)


def colours_of(layer: Labels) -> CyclicLabelColormap | DirectLabelColormap:
    """A copy of the layer's colormap. The original also holds its selected label."""
    if isinstance(layer.colormap, DirectLabelColormap):
        return DirectLabelColormap(color_dict=dict(layer.colormap.color_dict))
    return CyclicLabelColormap(colors=layer.colormap.colors.copy())


class Highlight:
    """Lights up pixels: the piece under the cursor, or the strokes that guide a split."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.layer: Labels | None = None
        self._lit: list[Pixels] = []

    def cover(self, target: Target) -> None:
        """Clear the highlight, and fit its layer to the target's frame."""
        self.clear()
        shape, layer = target.source.placed_shape, self.layer
        if layer is not None and layer in self._viewer.layers and layer.data.shape == shape:
            move_overlay(layer, target.grid)
            return
        self.remove()
        layer = Labels(np.zeros(shape, np.uint8), name="Annotate cursor", opacity=0.6)
        layer.colormap = CyclicLabelColormap(colors=["transparent", "yellow"])
        self.layer = add_overlay(self._viewer, layer, target.grid)

    def add(self, target: Target, pixels: Pixels) -> None:
        """Light these pixels too."""
        self._lit.append(target.indices(pixels, in_frame=True))
        self._set(self._lit[-1], 1)

    def clear(self) -> None:
        """Light nothing."""
        while self._lit:
            self._set(self._lit.pop(), 0)

    def remove(self) -> None:
        """Take the layer out of the viewer."""
        layer, self.layer, self._lit = self.layer, None, []
        remove_overlay(self._viewer, layer)

    def _set(self, indices: Pixels, value: int) -> None:
        if self.layer is not None:
            self.layer.data_setitem(indices, value)  # Unlike refresh, it redraws only their box.
            self.layer.editable = True
            self.layer.editable = False  # Drops the history.
