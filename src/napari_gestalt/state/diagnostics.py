"""The layers that explain one frame of a result, worked out off the GUI thread."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer

from ..core.arrays import Array, Doubles
from ..core.axes import Layout, rearrange
from ..layers.placement import Grid
from ..layers.provenance import INSPECTION_KEY
from ..layers.source import Source
from ..pipeline.inspection import Histogram, Inspection, distance_histogram, mean_colours
from ..pipeline.report import Details
from ..pipeline.stack import Stack
from .run import RunResult
from .workspace import workspace_of


class View(NamedTuple):
    """A layer to make: napari's name for its type, and its arguments."""

    name: str
    kind: str
    data: Array
    grid: Grid
    options: dict[str, Any]
    contour: int = 0


def show_view(viewer: ViewerModel, name: str, view: View) -> Layer:
    """Show `view` in a layer called `name`, which replaces the last one unless that was edited."""
    results = workspace_of(viewer).results
    if (earlier := results.reusable(name)) is not None:
        viewer.layers.remove(earlier)
    ndim = viewer.dims.ndim
    options = {"name": name, "metadata": {INSPECTION_KEY: view.name}, **view.options}
    layer = Layer.create(view.data, options, view.kind)
    view.grid.apply(layer)
    if isinstance(layer, Labels):
        layer.contour = view.contour
    viewer.layers.append(layer)
    results.record(layer, name)
    if viewer.dims.ndim > ndim:
        viewer.dims.set_point(0, 0)
    return layer


@dataclass
class Subject:
    """Makes the views of frame `index` of a result. `part` reads that frame of the image."""

    outcome: RunResult
    index: int
    part: Source

    @cached_property
    def _inspection(self) -> Inspection:
        run = self.outcome.run
        frame = Stack(**run.source.arguments()).frame(self.index)
        details = self.outcome.frames[self.index].details or Details()
        if not run.method.is_graph_cut:
            return Inspection(frame, details)
        count = run.options.get("count") or 2
        return Inspection(frame, details, run.options.get("superpixel_count"), count)

    def _placed(self, volume: Array) -> tuple[Array, Grid]:
        return self.part.place(rearrange(volume, "ZYX", self.part.layout.label_axes))

    def boundaries(self) -> list[View]:
        """The strength of each border."""
        data, grid = self._placed(self._inspection.boundaries())
        limits = 0, float(data.max()) or 1
        options = {"colormap": "inferno", "contrast_limits": limits, "rgb": False}
        return [View("boundary strength", "image", data, grid, options)]

    def mean_colours(self, labels: Array) -> list[View]:
        """Each layer of the image, with the (Z, Y, X) `labels` filled with their means."""
        part, pixels = self.part, self.part.pixels()
        means = mean_colours(labels, Layout.of(pixels.shape, part.axes).frame(pixels, 0))
        views, several = [], len(part.images) > 1
        for number, image in enumerate(part.images):
            own = means[number : number + 1] if several else means
            data = rearrange(own, "CZYX", part.layout.axes.replace("S", "C"))
            options = {"rgb": image.rgb, "contrast_limits": image.contrast_limits}
            options |= {"colormap": image.colormap, "gamma": image.gamma}
            options["blending"] = "additive" if number else "translucent"
            name = f"mean of {image.name}" if several else "mean colour"
            views.append(View(name, "image", data, part.grid(span_channels=False), options))
        return views

    def eigenvectors(self) -> list[View]:
        """The eigenvectors along a new first axis, and the outline of each one's cut."""
        images, sides = (
            rearrange(stack, "KZYX", "K" + self.part.layer_axes)
            for stack in self._inspection.eigenvectors()
        )
        grid = self.part.grid().stacked("eigenvector")
        options = {"colormap": "PiYG", "contrast_limits": (-1, 1), "rgb": False}
        return [
            View("eigenvectors", "image", images, grid, options),
            View("eigenvector cuts", "labels", sides, grid, {"opacity": 1.0}, contour=2),
        ]

    def graph(self) -> list[View]:
        """A line between each two regions that touch."""
        ends, affinities = self._inspection.edges()
        axes = self.part.placed_axes
        lines = np.zeros((len(ends), 2, len(axes)))
        for axis in self.part.layout.spatial_axes:
            lines[..., axes.index(axis)] = ends[..., "ZYX".index(axis)]
        lines[:, 1] -= lines[:, 0]
        options = {
            "features": {"affinity": affinities},
            "edge_color": "affinity",
            "edge_colormap": "viridis",
            "edge_contrast_limits": (0, 1),
            "edge_width": max(float(np.median(np.linalg.norm(lines[:, 1], axis=1))) / 10, 0.5),
            "vector_style": "line",
            "opacity": 1.0,
        }
        return [View("region graph", "vectors", lines, self.part.grid().last(len(axes)), options)]

    def curves(self) -> tuple[Histogram | None, tuple[Doubles, Doubles]]:
        """What the plots show."""
        distances = self._inspection.details.distances
        histogram = (
            None if distances is None or not len(distances) else distance_histogram(distances)
        )
        return histogram, self._inspection.ncut_curve()
