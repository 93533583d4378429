"""An image with the axes and pixel size that its file gives."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf
from typing import Any

from ..methods.axes import Layout, guess_axes
from .units import MICROMETRES, symbol_of

Steps = Mapping[str, tuple[float, str]]
"""For each of Z, Y and X that a file describes, the pixel size and its unit's symbol."""


@dataclass(frozen=True)
class ImageFile:
    """One image. `data` is an array, or reads what it is indexed for.

    `stated_axes` has a "?" for each axis that the file does not name.
    """

    data: Any
    stated_axes: str
    steps: Steps = field(default_factory=dict)

    def read_as(self, axes: str | None) -> "ImageFile":
        """The same image with `axes`, if given, in place of the file's."""
        return replace(self, stated_axes=axes.upper()) if axes else self

    @property
    def layout(self) -> Layout:
        """The axes and shape; a ValueError where a guess could misread them."""
        return Layout.of(self.data.shape, _completed(self.stated_axes, self.data.shape))

    @property
    def unit(self) -> str | None:
        """The unit of `spacing`, if the file gives one."""
        unit = self.steps.get("X", (1, ""))[1]
        return None if unit in ("", "in") else unit  # Inches come from settings for print.

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The pixel size along each spatial axis. An axis that has none takes that of X."""
        if "X" not in self.steps:
            return None
        steps = (self.steps.get(axis, self.steps["X"]) for axis in self.layout.spatial_axes)
        own = MICROMETRES.get(self.unit or "", 1.0)
        return tuple(step * (MICROMETRES.get(unit, own) / own) for step, unit in steps)


def steps_of(axes: str, sizes: Sequence[float], units: Sequence[str]) -> Steps:
    """The sizes that are of spatial axes and make sense."""
    return {
        axis: (size, symbol_of(unit))
        for axis, size, unit in zip(axes, sizes, units, strict=True)
        if axis in "ZYX" and 0 < size < inf
    }


def _completed(axes: str, shape: tuple[int, ...]) -> str:
    """`axes` with a letter for each "?"."""
    if "?" not in axes or len(axes) != len(shape):
        return axes
    # An axis of length 1 cannot be misread, so any letter that is free will do.
    if axes[0] == "?" and shape[0] == 1 and 2 < len(shape) <= 5:
        with suppress(ValueError):  # The error below names the whole shape.
            rest = _completed(axes[1:], shape[1:])
            return next(axis for axis in "ZTC" if axis not in rest) + rest
    if axes == "YX?" and shape[-1] == 1:
        return "YXC"
    if axes == "?YXS" or (axes == "?YX" and guess_axes(shape)):
        return axes.replace("?", "Z")
    return guess_axes(shape)
