"""The frame in view of a Labels layer and of its image, addressed as Z, Y and X."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels

from ...core.arrays import Array, Doubles, Longs
from ...core.axes import rearrange
from ...core.frame import Frame
from ...layers.placement import Grid
from ...layers.source import Source
from ...pipeline.stack import Stack

Box = tuple[slice, ...]
Pixels = tuple[Array, ...]
"""The Z, Y and X of some pixels of a frame."""


class Target:
    """A snapshot of where the sliders and the layer are. A ValueError says why it is not editable.

    The labels belong to the image pixel for pixel, and clicks follow the layer's own transform.
    """

    def __init__(self, viewer: ViewerModel, layer: Labels, source: Source) -> None:
        _check(layer, source)
        self.layer, self.whole, self.axes = layer, source, source.placed_axes
        self._grid = Grid.of(layer)
        self._to_pixels = np.linalg.inv(self._grid.to_viewer(viewer))[:-1]
        self._start = dict.fromkeys(self.axes, 0)
        fixed, place = {}, self._to_pixels @ [*viewer.dims.point[-layer.ndim :], 1]
        for axis, at, length in zip(self.axes, place, layer.data.shape, strict=True):
            if axis == "T" or (axis == "Z" and source.layout.per_plane):
                self._start[axis] = index = int(np.clip(np.rint(at), 0, length - 1))
                fixed[axis] = slice(index, index + 1)
        self.source = source.part(fixed)
        self.shape = self.source.layout.shape_of("ZYX")
        self.box: Box = tuple(slice(0, length) for length in self.shape)
        self.start = tuple(self._start.values())
        self.key = (
            source.layers,
            source.level,
            source.axes,
            source.spacing,
            self.start,
            self.shape,
        )

    @property
    def lies_on_image(self) -> bool:
        """Whether the viewer draws the labels over the pixels that they belong to."""
        return self._grid.matches(self.whole.grid().last(len(self.axes)))

    @property
    def grid(self) -> Grid:
        """Where a layer lies that holds only this frame."""
        return self._grid.shifted(self.start)

    def frame(self) -> Frame:
        """The image's pixels in this frame. Slow: call it off the GUI thread."""
        return Stack(**self.source.arguments()).frame(0)

    def read(self, box: Box, data: Any = None) -> Array:
        """The labels in `box`, or the values of other `data` of the layer's shape."""
        spans = dict(zip("ZYX", box, strict=True))
        where = tuple(
            slice(start + spans[axis].start, start + spans[axis].stop)
            if axis in spans
            else slice(start, start + 1)
            for axis, start in self._start.items()
        )
        values = (self.layer.data if data is None else data)[where]
        return rearrange(np.asarray(values), self.axes, "ZYX")

    def indices(self, pixels: Pixels, in_frame: bool = False) -> tuple[Array, ...]:
        """`pixels` as indices of the layer, or of one that holds only this frame."""
        given = dict(zip("ZYX", pixels, strict=True))
        return tuple(
            given.get(axis, np.zeros_like(pixels[0])) + (0 if in_frame else start)
            for axis, start in self._start.items()
        )

    def values(self, pixels: Pixels) -> Array:
        """The labels at `pixels`."""
        if not len(pixels[0]):
            return np.zeros(0, self.layer.data.dtype)
        return np.asarray(self.layer.data[self.indices(pixels)])

    def along(self, start: Sequence[float], end: Sequence[float]) -> Pixels:
        """Every pixel that the line between two points of the world crosses, in order."""
        return self._crossed(self._place(start), self._place(end))

    def box_of(self, points: Sequence[Sequence[float]]) -> Box | None:
        """The part of the frame in the box round some points of the world, if there is any."""
        places = np.rint([self._place(point) for point in points])
        ends = np.clip([places.min(axis=0), places.max(axis=0) + 1], 0, self.source.placed_shape)
        spans = dict(zip(self.axes, map(slice, *ends.astype(int).tolist()), strict=True))
        box = tuple(spans.get(axis, slice(0, 1)) for axis in "ZYX")
        return box if all(span.start < span.stop for span in box) else None

    def seen_along(
        self, start: Sequence[float], end: Sequence[float], direction: Sequence[float]
    ) -> Pixels:
        """The same in a 3D view: the first labelled pixel behind each point of the line."""
        first, last = self._place(start), self._place(end)
        ray = self._to_pixels[:, :-1] @ direction[-len(self.axes) :]
        reach = np.linalg.norm(first) + np.linalg.norm(last) + np.linalg.norm(self.shape)
        ray *= reach / np.linalg.norm(ray)
        hits = []
        for point in np.linspace(first, last, int(min(np.abs(last - first).max(), reach)) + 2):
            pixels = self._crossed(point - ray, point + ray)
            hits.append(np.array(pixels)[:, np.flatnonzero(self.values(pixels))[:1]])
        return tuple(np.hstack(hits))

    def _place(self, world: Sequence[float]) -> Doubles:
        return np.asarray(self._to_pixels @ [*world[-len(self.axes) :], 1] - self.start)

    def _crossed(self, first: Doubles, last: Doubles) -> Pixels:
        lengths, times = self.source.placed_shape, [np.array([0.0, 1.0])]
        for a, b, length in zip(first, last, lengths, strict=True):
            borders = np.arange(max(np.rint(min(a, b)), -1), min(np.rint(max(a, b)), length)) + 0.5
            times.append((borders - a) / (b - a))
        cuts = np.unique(np.concatenate(times))
        middles = np.r_[0, (cuts[1:] + cuts[:-1]) / 2, 1]
        places: Longs = np.rint(first + middles[:, None] * (last - first)).astype(np.int64)
        places = places[((places >= 0) & (places < lengths)).all(axis=1)]
        columns = dict(zip(self.axes, places.T, strict=True))
        return tuple(columns.get(axis, np.zeros(len(places), np.int64)) for axis in "ZYX")


def pixels_of(box: Box, mask: Array) -> Pixels:
    """The pixels of the frame where `mask`, which covers `box`, is true."""
    return tuple(each + span.start for each, span in zip(np.nonzero(mask), box, strict=True))


def _check(layer: Labels, source: Source) -> None:
    name = f"“{layer.name}”"
    if layer.multiscale:
        raise ValueError(f"{name} is multiscale, which cannot be edited: open one level of it.")
    data = layer.data
    if hasattr(data, "dask"):
        raise ValueError(
            f"{name} is a dask array, which cannot be edited: load it into memory, or save it "
            "as zarr and open that."
        )
    if hasattr(data, "dims"):  # napari would write to all rows by all columns.
        raise ValueError(f"{name} is an xarray, which cannot be edited: open its values.")
    if not np.dtype(data.dtype).isnative:  # napari would write 512 for 2.
        raise ValueError(
            f"{name} is big-endian, which cannot be edited: right-click the layer and choose "
            "Convert data type."
        )
    if getattr(data, "read_only", False) or (
        isinstance(data, np.ndarray) and not data.flags.writeable
    ):
        raise ValueError(f"{name} is read-only: open it for writing, or duplicate the layer.")
    if not source.fits(layer):
        raise ValueError(
            f"{name} has shape {tuple(data.shape)}, but labels for “{source.title}” need "
            f"{source.placed_shape}. Check the image and its axes, or press New."
        )
