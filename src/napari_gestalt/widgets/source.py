"""Layers read as a method's input, and the way back from its labels to a layer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from ..algorithms.arrays import Bools, Ints
from ..methods.axes import Layout
from .grid import Grid, levels_of
from .guess import guess_layer_axes, guess_level
from .masks import mask_loader


def layer_layout(layer: Image, level: int, axes: str) -> Layout:
    """Check `axes` against one level of `layer`."""
    if layer.rgb and axes[-1:].upper() not in ("S", "C"):
        raise ValueError("napari shows this layer in colour, so its axes must end in S or C.")
    return Layout.of(levels_of(layer)[level].shape, axes)


def layer_spacing(layer: Image, level: int, layout: Layout) -> tuple[tuple[float, ...], Any]:
    """The pixel size along each spatial axis, all in the unit of X, and that unit."""
    unit = layer.units[layout.axes.index("X")]
    steps = Grid.of(layer, level).steps(unit)
    return tuple(float(steps[layout.axes.index(axis)]) for axis in layout.spatial_axes), unit


class Source:
    """An image layer, with more `channels` and a `mask`, checked against each other.

    Make it on the GUI thread, where it loads no pixels. `axes` describes the array of `image`.
    What is left as None is read from the layer. Bad input raises a ValueError.
    """

    def __init__(
        self,
        image: Image,
        channels: Sequence[Image] = (),
        mask: Layer | None = None,
        *,
        level: int | None = None,
        axes: str | None = None,
        spacing: Sequence[float] | None = None,
    ) -> None:
        self.image = image
        self.layers: list[Layer] = [image, *channels, *([] if mask is None else [mask])]
        self.level = guess_level(image) if level is None else level
        self.layout = layer_layout(
            image, self.level, guess_layer_axes(image) if axes is None else axes
        )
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
            "layers": [layer.name for layer in (image, *channels)],
            "mask": None if mask is None else mask.name,
        }
        self._mask = None
        if mask is not None:
            if 0 < image.ndim - mask.ndim <= self._slider:
                raise ValueError(
                    f"This image needs a mask of {image.ndim} dimensions, or of single planes."
                )
            self._mask = mask_loader(mask, Grid.of(image, self.level), self._shape)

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

    def arguments(self) -> dict[str, Any]:
        """A method's `image`, `axes`, `spacing` and `mask`. Slow: call it off the GUI thread."""
        image = self._arrays[0]
        if len(self._arrays) > 1:
            import dask.array as da

            # Lazy, so that a time-lapse is still loaded frame by frame.
            image = da.stack([da.asarray(array, name=False) for array in self._arrays])
        return {"image": image, "axes": self.axes, "spacing": self.spacing, "mask": self._inside()}

    def _inside(self) -> Bools | None:
        if self._mask is None:
            return None
        inside = self._mask()
        if not inside.any():
            raise ValueError("The mask covers no pixel of the image.")
        inside = inside[(None,) * (len(self._shape) - inside.ndim)]
        if self._slider >= 0:  # What is drawn on one channel holds for all.
            inside = np.asarray(inside.any(axis=self._slider))
        return np.broadcast_to(inside, self.layout.shape_of(self.layout.label_axes))

    def settings(self) -> dict[str, Any]:
        """What was read, in plain values."""
        return {
            **self._names,
            "level": self.level,
            "axes": self.axes,
            "spacing": list(self.spacing),
            "unit": str(self.unit),
        }

    def place(self, labels: Ints) -> tuple[Ints, Grid]:
        """The data and the grid of a layer that shows `labels` where the image is now."""
        if [array.shape for array in levels_of(self.image)] != self._shapes:
            raise ValueError("The image changed shape during the run: run again.")
        grid = Grid.of(self.image, self.level)
        if self._slider <= 0:
            return labels, grid.last(labels.ndim)
        # Without this axis, those before it would follow the wrong sliders. It stays, as one
        # pixel that spans all channels.
        factors = np.ones(len(self._shape))
        factors[self._slider] = self._shape[self._slider]
        return np.expand_dims(labels, self._slider), grid.coarsened(factors)
