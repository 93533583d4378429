"""A Labels layer read for measuring, and the way back from a row to its place in the layer."""

from napari.layers import Labels

from ..algorithms.arrays import Array
from ..methods.axes import Layout
from ..methods.measure import Table, measure
from .grid import levels_of
from .guess import guess_layer_axes
from .source import Source, layer_spacing, unit_symbol


class Gauge:
    """Make it on the GUI thread. Axes and pixel size are the source's, or else the layer's."""

    def __init__(self, layer: Labels, source: Source | None) -> None:
        self.labels, self._source = levels_of(layer)[0], source
        self._axes = guess_layer_axes(layer) if source is None else source.placed_axes
        layout = Layout.of(self.labels.shape, self._axes)
        self._spacing, self._unit = layer_spacing(layer, 0, layout)
        if source is not None:
            axes = source.layout.label_axes
            if layout.shape_of(axes) != source.layout.shape_of(axes):
                raise ValueError("The labels no longer have the shape of their image.")
            if source.has_typed_spacing:
                self._spacing, self._unit = source.spacing, source.unit
        self._steps = dict(zip(layout.spatial_axes, self._spacing, strict=True))
        self._names = None
        if source is not None and len(source.images) > 1:
            self._names = [image.name for image in source.images]
        self._places: Table = {}

    def measure(self) -> Table:
        """The table. Slow: call it off the GUI thread."""
        source, unit = self._source, unit_symbol(self._unit)
        labels = self.labels[tuple(0 if axis in "CS" else slice(None) for axis in self._axes)]
        table = measure(
            labels,
            None if source is None else source.pixels(),
            axes=self._axes if source is None else source.axes,
            spacing=self._spacing,
            per_plane=source is not None and source.layout.per_plane,
            unit=unit,
            channel_names=self._names,
        )
        places: dict[str, Array] = {"size": table[f"diameter ({unit})"] / self._steps["X"]}
        for axis, step in {"T": 1, **self._steps}.items():
            name = "frame" if axis == "T" else f"centroid_{axis.lower()} ({unit})"
            if name in table:
                places[axis] = table[name] / step
                if source is not None:  # A preview's rows are placed as the whole image's are.
                    table[name] = table[name] + source.start[axis] * step
        self._places = places
        return table

    def whereabouts(self, row: int) -> tuple[list[float | None], float]:
        """An object's centroid along the layer's axes, None for channels, and its diameter."""
        place = [self._places[a][row] if a in self._places else None for a in self._axes]
        return place, float(self._places["size"][row])
