"""What the user changed in the way that one image layer is read."""

import re
from dataclasses import dataclass
from math import inf

from napari.layers import Image

from .grid import Grid
from .guess import guess_layer_axes
from .parts import parse_number
from .source import layer_layout


@dataclass
class Corrections:
    """They hold while the layer has this `shape`. `spacing` is text typed at `spacing_level`."""

    shape: tuple[int, ...]
    level: int | None = None
    axes: str | None = None
    spacing: str | None = None
    spacing_level: int = 0

    def axes_of(self, image: Image) -> str:
        """The user's axes, or else the guess."""
        return self.axes or guess_layer_axes(image)

    def set_spacing(self, spacing: tuple[float, ...], level: int) -> None:
        """Take `spacing` as if it had been typed at `level`."""
        self.spacing, self.spacing_level = ", ".join(map(str, spacing)), level

    def spacing_of(self, image: Image, level: int) -> tuple[float, ...] | None:
        """The user's pixel size, carried over to `level`. A ValueError if it is mistyped."""
        if self.spacing is None:
            return None
        layout = layer_layout(image, level, self.axes_of(image))
        # "2,5" is one number in much of the world, and two in the rest.
        if re.search(r"(?<![\d.])\d+,\d+(?![\d.])", self.spacing):
            raise ValueError(
                "Pixel size needs a point for decimals, as in 2.5, and a space between "
                "numbers, as in 2, 5."
            )
        words = self.spacing.replace(",", " ").split()
        typed = [parse_number(word, float, "Pixel size") for word in words]
        if len(typed) == 1:
            typed *= len(layout.spatial_axes)
        if len(typed) != len(layout.spatial_axes) or not all(0 < step < inf for step in typed):
            raise ValueError(
                f"Pixel size needs a positive number for each of {', '.join(layout.spatial_axes)}."
            )
        zoom = Grid.of(image, level).scale / Grid.of(image, self.spacing_level).scale
        return tuple(
            step * float(zoom[layout.axes.index(axis)])
            for step, axis in zip(typed, layout.spatial_axes, strict=True)
        )
