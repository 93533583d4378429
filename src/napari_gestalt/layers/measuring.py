"""A Labels layer read for measuring, and the way back from a row to its place in the layer."""

import numpy as np
from napari.layers import Labels

from ..analysis.measure import Table, measure
from ..core.arrays import Array
from ..core.axes import Layout
from .layer_axes import guess_layer_axes
from .pixel_size import layer_spacing, layer_time_step, unit_symbol
from .placement import levels_of
from .source import Source


class LayerMeasurer:
    """Measures a layer's objects, with intensities from any `source`. Make it on the GUI thread."""

    def __init__(self, layer: Labels, source: Source | None) -> None:
        self.labels, self._source = levels_of(layer)[0], source
        self._axes = guess_layer_axes(layer) if source is None else source.placed_axes
        layout = Layout.of(self.labels.shape, self._axes)
        self._spacing, self._unit = layer_spacing(layer, 0, layout)
        if source is not None:
            axes = source.layout.label_axes
            if layout.shape_of(axes) != source.layout.shape_of(axes):
                raise ValueError("The labels no longer have the shape of their image.")
        self._steps = dict(zip(layout.spatial_axes, self._spacing, strict=True))
        self._names = None if source is None else source.channel_names
        self._time = layer_time_step(layer, self._axes)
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
            **self._time,
        )
        places: dict[str, Array] = {"size": np.cbrt(table["pixels"])}
        if f"diameter ({unit})" in table:
            places["size"] = table[f"diameter ({unit})"] / self._steps["X"]
        for axis, known in {"T": 1, **self._steps}.items():
            step, own = (known, unit) if known else (1, "px")
            name = "frame" if axis == "T" else f"centroid_{axis.lower()} ({own})"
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
