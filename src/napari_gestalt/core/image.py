"""An image with all that its file says about it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Any

from .axes import Layout, guess_axes
from .units import MICROMETRES, TIMES, convert, symbol_of


@dataclass(frozen=True, eq=False)
class ImageRecord:
    """One image. What its file does not state is left empty, and never made up.

    Attributes
    ----------
    data : array
        The pixels, which are read as they are indexed.
    axes : str
        A letter of TZCYXS for each axis, or "?" for one that the file does not name.
    coarser : sequence of arrays
        The other levels of a pyramid, finest first.
    steps, origin : mapping
        By the letters Z, Y and X, the pixel size and the place of the first pixel, in `unit`.
    unit : str or None
        A symbol such as "µm". Without one, `steps` gives only the pixels' proportions.
    time_step, time_unit : float or None, and str
        The time from one frame to the next.
    channel_names, channel_colours : tuple of str
        One for each channel, or none. Names all differ, and colours are "#rrggbb".
    name, path, position
        What to call it, its file, and its name among the images of that file.
    files : tuple of Path
        Every file of a set that this image needs, `path` first. Empty for a file by itself.
    is_labels : bool
        Whether the file says that these are labels.
    remarks : tuple of str
        A sentence for each thing that a user should know, such as frames that are missing.
    indices : array or None
        Where `data` holds the colours of a palette, the numbers that the file stores.
    """

    data: Any
    axes: str
    coarser: Sequence[Any] = ()
    steps: Mapping[str, float] = field(default_factory=dict)
    unit: str | None = None
    origin: Mapping[str, float] = field(default_factory=dict)
    time_step: float | None = None
    time_unit: str = "s"
    channel_names: tuple[str, ...] = ()
    channel_colours: tuple[str, ...] = ()
    name: str = ""
    path: Path | None = None
    position: str = ""
    files: tuple[Path, ...] = ()
    is_labels: bool = False
    remarks: tuple[str, ...] = ()
    indices: Any = None

    def read_as(self, axes: str | None) -> "ImageRecord":
        """The same image with `axes`, if given, in place of the file's."""
        return replace(self, axes=axes.upper()) if axes else self

    @property
    def layout(self) -> Layout:
        """The axes and shape; a ValueError where a guess could misread them."""
        return Layout.of(self.data.shape, _completed(self.axes, self.data.shape))

    @property
    def channel_count(self) -> int:
        """The length of the C axis, or 1."""
        return int(dict(zip(self.axes, self.data.shape, strict=False)).get("C", 1))

    @property
    def spacing(self) -> tuple[float | None, ...] | None:
        """`steps` as the methods take them, with None for an axis that has no step."""
        return tuple(map(self.steps.get, self.layout.spatial_axes)) if self.steps else None


Images = Mapping[str, Callable[[], ImageRecord]]
"""The way to open each image of a file, by its position."""


def steps_of(
    axes: str,
    sizes: Sequence[float],
    units: Sequence[str],
    starts: Sequence[float] = (),
    to: str | None = None,
) -> dict[str, Any]:
    """The `steps`, `origin` and `unit` of a record, from each axis's as a file spells them.

    The unit is `to`, or else that of X.
    """
    own = {
        axis: symbol_of(unit)
        for axis, size, unit in zip(axes, sizes, units, strict=True)
        if axis in "ZYX" and 0 < size < inf
    }
    if "X" not in own:
        return {}
    unit = (to or own["X"]) if own["X"] in MICROMETRES else None

    def lengths(values: Sequence[float]) -> dict[str, float]:
        given = {axis: value for axis, value in zip(axes, values, strict=False) if axis in own}
        if unit is None:
            return {axis: value for axis, value in given.items() if own[axis] == own["X"]}
        return {a: convert(it, own[a], unit) for a, it in given.items() if own[a] in MICROMETRES}

    return {"steps": lengths(sizes), "origin": lengths(starts) if any(starts) else {}, "unit": unit}


def interval_of(step: Any, unit: str) -> dict[str, Any]:
    """The `time_step` and `time_unit` of a record, if both are stated."""
    is_stated = 0 < float(step or 0) < inf and symbol_of(unit) in TIMES
    return {"time_step": float(step), "time_unit": symbol_of(unit)} if is_stated else {}


def channels_of(count: int, names: Iterable[str | None], colours: Iterable[str]) -> dict[str, Any]:
    """The `channel_names` and `channel_colours` of a record, if there are `count` of them."""
    given, shades = [str(name or "").strip() for name in names], tuple(map(str.lower, colours))
    distinct: list[str] = []
    for number, name in enumerate(given if len(given) == count and any(given) else ()):
        name = name or f"channel {number}"
        while name in distinct:
            name = f"{name} ({number})"
        distinct.append(name)
    # Black would hide a channel. It is what an inverted lookup table ends in.
    is_seen = all(re.fullmatch("#(?!0{6})[0-9a-f]{6}", shade) for shade in shades)
    return {
        "channel_names": tuple(distinct),
        "channel_colours": shades if len(shades) == count and is_seen else (),
    }


def colour_of(values: Iterable[int]) -> str:
    """Red, green and blue bytes as "#rrggbb". Any more are ignored."""
    return "#" + bytes(map(int, values))[:3].hex()


def _completed(axes: str, shape: tuple[int, ...]) -> str:
    """`axes` with a letter for each "?"."""
    if "?" not in axes or len(axes) != len(shape):
        return axes
    # An axis of length 1 cannot be misread, so any letter that is free will do.
    if axes[0] == "?" and shape[0] == 1 and 2 < len(shape) <= 5:
        with suppress(ValueError):  # The error below names the whole shape.
            rest = _completed(axes[1:], shape[1:])
            return next(axis for axis in "ZTC" if axis not in rest) + rest
    return guess_axes(shape, axes)
