"""What the viewer is showing: the current plane or frame, a drawn region, or one object."""

from collections.abc import Sequence
from math import isqrt

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer, Shapes

from .placement import Grid
from .source import Source

_SURROUNDING_PIXELS = 2**22
_OBJECTS_ACROSS = 5  # The view of one object is at most this many of its diameters wide.


def current(viewer: ViewerModel, source: Source, axes: str) -> dict[str, slice]:
    """Where the sliders of `axes` are in `source`, or the nearest place that it has."""
    matrix = source.grid(span_channels=False).to_viewer(viewer)
    pixel = np.linalg.solve(matrix, [*viewer.dims.point[1 - len(matrix) :], 1])
    box = {}
    for axis, place in zip(source.layer_axes, pixel[:-1], strict=True):
        if axis in axes:
            index = int(np.clip(np.rint(place), 0, source.layout.shape_of(axis)[0] - 1))
            box[axis] = slice(index, index + 1)
    return box


def drawn_shapes(viewer: ViewerModel, source: Source, name: str, then: str) -> Shapes:
    """The selected or top Shapes layer. With no shapes, hand over the rectangle tool and raise."""
    layers = [layer for layer in viewer.layers if isinstance(layer, Shapes)]
    layers.sort(key=lambda layer: (bool(layer.nshapes), layer in viewer.layers.selection))
    if not layers or not layers[-1].nshapes:
        if not layers:
            layers = [viewer.add_shapes(name=name, face_color="transparent")]
            source.grid().last(2).apply(layers[0])
            layers[0].current_edge_color = "yellow"
        viewer.layers.selection.active = layers[-1]
        layers[-1].mode = "add_rectangle"
        raise ValueError(f"Draw a rectangle on the image, {then}.")
    return layers[-1]


def drawn_region(viewer: ViewerModel, source: Source) -> dict[str, slice]:
    """The box around the selected shapes, or the last, of the selected or top Shapes layer."""
    layer = drawn_shapes(viewer, source, "Preview region", "then preview it")
    corners = np.concatenate([layer.data[i] for i in layer.selected_data or [-1]])
    ndim = min(layer.ndim, len(source.layer_axes))
    matrix = Grid.of(layer).last(ndim).to(source.grid(span_channels=False).last(ndim))
    pixels = corners[:, -ndim:] @ matrix[:-1, :-1].T + matrix[:-1, -1]
    box = current(viewer, source, "T")
    for axis, places in zip(source.layer_axes[-ndim:], np.rint(pixels.T), strict=True):
        if axis in source.layout.spatial_axes and (axis != "Z" or np.ptp(places)):
            ends = np.clip([places.min(), places.max() + 1], 0, source.layout.shape_of(axis)[0])
            if ends[0] == ends[1]:
                raise ValueError("The drawn region is outside the image.")
            box[axis] = slice(*ends.astype(int).tolist())
    return box


def surroundings(source: Source, box: dict[str, slice]) -> dict[str, slice]:
    """`box` widened along Y and X, to the whole image or to as much as is quick to segment."""
    planes, height, width = source.part(box).layout.shape_of("ZYX")
    budget = _SURROUNDING_PIXELS // planes
    rows, columns = source.layout.shape_of("YX")
    height = min(rows, max(height, isqrt(budget), budget // columns))
    width = min(columns, max(width, budget // height))
    wider = dict(box)
    for axis, length, whole in (("Y", height, rows), ("X", width, columns)):
        span = box.get(axis, slice(0, whole))
        start = min(max((span.start + span.stop - length) // 2, 0), whole - length)
        wider[axis] = slice(start, start + length)
    return wider


def look_at(
    viewer: ViewerModel, layer: Layer, pixel: Sequence[float | None], diameter: float
) -> None:
    """Move the sliders and the camera to a `pixel` of `layer`. None leaves a slider alone."""
    matrix, dims = Grid.of(layer).to_viewer(viewer), viewer.dims
    first = dims.ndim - layer.ndim
    whole = [
        place if place and first + axis in dims.displayed else round(place or 0)
        for axis, place in enumerate(pixel)
    ]
    point = np.r_[dims.point[:first], (matrix @ [*whole, 1])[:-1]]
    for axis, place in enumerate(pixel, first):
        if place is not None and axis not in dims.displayed:
            dims.set_point(axis, point[axis])
    camera = viewer.scene.camera
    camera.center = tuple(point[list(dims.displayed)])
    width = _OBJECTS_ACROSS * max(diameter, 10) * float(np.linalg.norm(matrix[:-1, -2]))
    camera.zoom = max(min(viewer.canvas.size) / width, min(camera.zoom, _fit(viewer)))


def _fit(viewer: ViewerModel) -> float:
    """The zoom at which all layers are in view."""
    low, high = viewer.layers.extent.world[:, list(viewer.dims.displayed)]
    return float(min(viewer.canvas.size) / max(*(high - low), 1e-30))
