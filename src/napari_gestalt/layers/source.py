"""Layers read as a method's input, and the way back from its labels to a layer."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from ..core.arrays import Array, Bools
from ..core.axes import Layout, rearrange
from ..workflow.memory import HEAVIEST, needed_bytes, usable_bytes
from .layer_axes import guess_layer_axes, guess_level
from .masks import labels_loader, mask_loader
from .pixel_size import layer_spacing
from .placement import Grid, levels_of
from .provenance import FILE_KEY, channel_name, title_of

TOO_LARGE = "This image is too large for memory. Preview a part of it, or use a coarser level."
_VIEWER_BYTES = 4  # For each pixel of the labels, besides the method's own.
_MOST_LAZY_BYTES = 8e9


def layer_layout(layer: Image, level: int, axes: str) -> Layout:
    """Check `axes` against one level of `layer`."""
    if layer.rgb and axes[-1:].upper() not in ("S", "C"):
        raise ValueError("napari shows this layer in colour, so its axes must end in S or C.")
    shape = levels_of(layer)[level].shape
    if "?" in axes and len(axes) == len(shape):
        raise ValueError(
            f"Nothing says what the axis of length {shape[axes.index('?')]} is. In Axes, type "
            "C for channels, Z for planes or T for frames in place of the ?."
        )
    return Layout.of(shape, axes)


class Source:
    """An image layer, with more `channels` and a `mask`, checked against each other.

    Make it on the GUI thread, where it loads no pixels. `axes` describes the array of `image`.
    What is left as None is read from the layer. Bad input raises a ValueError.
    `layout` describes the part that is read, which starts at `start` along each axis.
    """

    def __init__(
        self,
        image: Image,
        channels: Sequence[Image] = (),
        mask: Layer | None = None,
        *,
        level: int | None = None,
        axes: str | None = None,
        spacing: Sequence[float | None] | None = None,
        per_plane: bool = False,
        superpixels: Labels | None = None,
    ) -> None:
        self.image, self.title = image, title_of(image)
        self.images = [image, *channels]
        self.layers: list[Layer] = [
            layer for layer in (image, *channels, mask, superpixels) if layer is not None
        ]
        self.level = guess_level(image) if level is None else level
        axes = guess_layer_axes(image) if axes is None else axes
        self._whole = replace(layer_layout(image, self.level, axes), per_plane=per_plane)
        self.layout = self._whole
        self.start = dict.fromkeys(self.layout.axes, 0)
        read_spacing, self.unit = layer_spacing(image, self.level, self.layout)
        self.spacing = read_spacing if spacing is None else tuple(spacing)
        self.layout.standard_spacing(self.spacing)
        self.axes = "C" * bool(channels) + self.layout.axes

        self._shapes = [array.shape for array in levels_of(image)]
        self._shape = self.layout.shape[: image.ndim]
        # An axis of channels that napari shows as a slider, and not as colour.
        self._slider = self.layout.axes[: image.ndim].replace("S", "C").find("C")
        self._arrays = [levels_of(image)[self.level], *map(self._channel, channels)]
        self._names = {
            "image": self.title,
            "layers": [layer.name for layer in (image, *channels)],
            "mask": None if mask is None else mask.name,
        }
        for name, layer in (("a mask", mask), ("superpixels", superpixels)):
            if layer is not None and 0 < image.ndim - layer.ndim <= self._slider:
                raise ValueError(
                    f"This image needs {name} of {image.ndim} dimensions, or of single planes."
                )
        grid = Grid.of(image, self.level)
        self._mask = None if mask is None else mask_loader(mask, grid, self._shape)
        self._superpixels: Callable[[], Array] | None = None
        if superpixels is not None:
            self._superpixels = labels_loader(superpixels, grid, self._shape, "the image")
            self._names["superpixels"] = superpixels.name

    @property
    def channel_names(self) -> list[str] | None:
        """The names of the channel layers, or None if there are none to name."""
        if len(self.images) == 1 and "name" not in self.image.metadata.get(FILE_KEY, ()):
            return None
        names = [channel_name(image) for image in self.images]
        return names if len(set(names)) == len(names) else [image.name for image in self.images]

    def _channel(self, layer: Image) -> Any:
        if self.layout.axes != self.layout.label_axes:
            raise ValueError("The image has channels of its own, so no layer can be added to them.")
        for level, array in enumerate(levels_of(layer)):
            if array.shape == self.layout.shape and Grid.of(layer, level).matches(
                Grid.of(self.image, self.level)
            ):
                return array
        raise ValueError(
            f"“{layer.name}” does not lie on the same pixels as “{self.image.name}”, "
            "so it cannot be a channel of it."
        )

    def part(self, box: Mapping[str, slice]) -> "Source":
        """A source that reads only `box`, which has a slice for some of the axes' letters."""
        part = copy(self)
        spans = {
            axis: range(length)[box.get(axis, slice(None))]
            for axis, length in zip(self.layout.axes, self.layout.shape, strict=True)
        }
        part.layout = replace(self.layout, shape=tuple(map(len, spans.values())))
        part.start = {axis: self.start[axis] + span.start for axis, span in spans.items()}
        return part

    def _box(self, axes: str) -> tuple[slice, ...]:
        return tuple(
            slice(self.start[axis], self.start[axis] + length)
            for axis, length in zip(axes, self.layout.shape_of(axes), strict=True)
        )

    def pixels(self) -> Any:
        """The image with all its channels, along `axes`. Call it off the GUI thread."""
        arrays = self._arrays
        if self.layout != self._whole:
            arrays = [array[self._box(self.layout.axes)] for array in arrays]
        if len(arrays) == 1:
            return arrays[0]
        import dask.array as da

        # Lazy, so that a time-lapse is still loaded frame by frame.
        return da.stack([da.asarray(array, name=False) for array in arrays])

    @property
    def is_too_large(self) -> bool:
        """Whether to refuse to load this. An image that is in memory already gets more room."""
        channels = len(self.images) * prod(self.layout.shape_of("CS"))
        shape = self.layout.shape_of("TZYX")
        layout = Layout("CTZYX", (channels, *shape), self.layout.per_plane)
        needed, most = needed_bytes(layout, HEAVIEST) + _VIEWER_BYTES * prod(shape), usable_bytes()
        is_lazy = any(type(array) is not np.ndarray for array in self._arrays)
        return needed > (min(most, _MOST_LAZY_BYTES) if is_lazy else most)

    def arguments(self) -> dict[str, Any]:
        """The arguments that describe a method's image. Slow: call it off the GUI thread."""
        if self.is_too_large:
            raise ValueError(TOO_LARGE)
        arguments = {
            "image": self.pixels(),
            "axes": self.axes,
            "spacing": self.spacing,
            "mask": self.inside(),
            "per_plane": self.layout.per_plane,
        }
        if self._superpixels is not None:
            arguments["superpixels"] = pieces = self._like_labels(self._superpixels())
            if not pieces.any():
                raise ValueError("The superpixels cover no pixel of the image.")
        return arguments

    def inside(self) -> Bools | None:
        """The mask, in the shape of the labels. Slow: call it off the GUI thread."""
        if self._mask is None:
            return None
        inside = self._mask()
        if not inside.any():
            raise ValueError("The mask covers no pixel of the image.")
        return self._like_labels(inside)

    def _like_labels(self, array: Array) -> Array:
        array = array[(None,) * (len(self._shape) - array.ndim)]
        if self._slider >= 0:  # What is drawn on one channel holds for all.
            array = np.asarray(array.max(axis=self._slider))
        axes = self.layout.label_axes
        return np.broadcast_to(array, self._whole.shape_of(axes))[self._box(axes)]

    def settings(self) -> dict[str, Any]:
        """What was read, in plain values."""
        return {
            **self._names,
            "level": self.level,
            "axes": self.axes,
            "spacing": list(self.spacing),
            "unit": str(self.unit),
            "per_plane": self.layout.per_plane,
            "box": [[span.start, span.stop] for span in self._box(self.layout.label_axes)],
        }

    @property
    def layer_axes(self) -> str:
        """The axes that napari sees in the image's layer."""
        return self.layout.axes[: len(self._shape)]

    @property
    def placed_axes(self) -> str:
        """The axes of a layer of labels.

        Channels that do not come first stay, as one pixel that spans them all. Otherwise the
        axes before them would follow the wrong sliders.
        """
        return self.layer_axes[self._slider == 0 :]

    @property
    def placed_shape(self) -> tuple[int, ...]:
        """The shape of a layer of labels."""
        lengths = zip(self.placed_axes, self.layout.shape_of(self.placed_axes), strict=True)
        return tuple(1 if axis in "CS" else length for axis, length in lengths)

    def fits(self, labels: Labels) -> bool:
        """Whether `labels` have a pixel for each of the image's."""
        return tuple(levels_of(labels)[0].shape) == self.placed_shape

    def grid(self, span_channels: bool = True) -> Grid:
        """Where the part that is read lies now, along `layer_axes`."""
        if [array.shape for array in levels_of(self.image)] != self._shapes:
            raise ValueError("The image changed shape since Run was pressed: run again.")
        grid = Grid.of(self.image, self.level).shifted([self.start[a] for a in self.layer_axes])
        factors = np.ones(len(self._shape))
        if span_channels and self._slider >= 0:
            factors[self._slider] = self._shape[self._slider]
        return grid.coarsened(factors)

    def place(self, labels: Array) -> tuple[Array, Grid]:
        """The data and the grid of a layer that shows `labels` where the image is now."""
        data = rearrange(labels, self.layout.label_axes, self.placed_axes)
        return data, self.grid().last(data.ndim)
