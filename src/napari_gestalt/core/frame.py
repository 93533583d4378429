"""The form in which every stage sees an image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Protocol, TypeVar

import numpy as np

from .arrays import Bools, Bytes, Doubles, Floats, Ints, Longs

Graph = TypeVar("Graph")


class Tiles(Protocol):
    """Runs a stage on windows of an image that is not in memory.

    A stage may look `halo` far around a pixel, in the frame's unit. In place of an image of
    labels it returns a row with one pixel for each label. Whatever relabels an image then
    turns that row into the table from which the tiles are painted.
    """

    def gather(
        self, stage: Callable[["Frame"], tuple[Ints, Graph]], halo: float, lattice: Longs | int = 1
    ) -> tuple[Ints, Graph]:
        """Join the windows' regions and their graphs. Windows start at multiples of `lattice`."""

    def classify(self, stage: Callable[["Frame"], Ints], halo: float, count: int) -> Ints:
        """Join windows whose labels, up to `count`, mean the same everywhere."""

    def overview(self, stage: Callable[["Frame"], Floats], halo: float) -> tuple["Frame", Longs]:
        """A frame of every so many pixels of the stage's features, and how many on each axis."""

    def through(self, view: Callable[["Frame"], "Frame"]) -> "Tiles":
        """The same tiles, with `view` applied to each window first."""

    def rim(self) -> Longs:
        """For each region that was last gathered, its pixels on the image's border."""


def all_specimen() -> tuple[None, None]:
    """The `Frame.find_specimen` of a frame with no faults."""
    return None, None


@dataclass(frozen=True)
class Frame:
    """One time point, on a standard intensity scale. A 2D image is a volume of one plane.

    Attributes
    ----------
    values : (C, Z, Y, X) float32
        Lab for a colour image. Other channels are scaled so that, together, their usual
        range is 0 to 100. Finite everywhere, also outside the mask.
    inside : (Z, Y, X) bool or None
        The pixels to segment; None for all.
    find_specimen : callable
        Gives `specimen` and `marks`. Many runs need neither, so they are found on first use.
    spacing : (3,) float64
        The distance between pixels, where the finest axis has 1. Lengths in the algorithms
        are in this unit, so that the user's unit cannot change a result.
    unit : float
        The length of the finest axis's step in the user's unit.
    is_colour : bool
        Whether the values are Lab.
    noise : float
        The standard deviation of pixel noise in the values, over all channels.
    channels, channel_noises : tuple
        Outside colour: the image's channel for each of `values`, and its noise on a full scale.
    channel_count : int
        The image's channels, those without signal included.
    superpixels : (Z, Y, X) int32 or None
        The user's own over-segmentation: connected, numbered from 1, and 0 outside the mask.
    index : int
        Which frame of its image this is.
    origin, full_shape : (3,) int
        Where the frame is a window of a large one: its first pixel there, and that one's shape.
    survey : Frame or None
        Where the frame is large: a mosaic of some of its blocks, on which statistics are measured.
    tiles : Tiles or None
        Where the frame is too large for memory: the way to its pixels, of which it holds none.
    tiled_count : int or None
        Where it has tiles: how many of its pixels are inside, if not all.
    pixel_size : float or None
        The step along X in the user's unit, if they gave one.
    rgb : (3, Z, Y, X) uint8 or None
        A colour image's samples.
    """

    values: Floats
    inside: Bools | None
    spacing: Doubles
    unit: float = 1.0
    is_colour: bool = False
    noise: float = 0.0
    channels: tuple[int, ...] = (0,)
    channel_noises: tuple[float, ...] = (0.0,)
    rgb: Bytes | None = None
    channel_count: int = 1
    superpixels: Ints | None = None
    find_specimen: Callable[[], tuple[Bools | None, Bools | None]] = all_specimen
    index: int = 0
    origin: tuple[int, int, int] = (0, 0, 0)
    full_shape: tuple[int, int, int] | None = None
    survey: "Frame | None" = None
    tiles: Tiles | None = None
    tiled_count: int | None = None
    pixel_size: float | None = None

    @property
    def specimen(self) -> Bools | None:
        """The pixels that count toward statistics, or None for all of `inside`.

        Margins, missing tiles, bare glass and `marks` do not count.
        """
        return self.find_specimen()[0]

    @property
    def marks(self) -> Bools | None:
        """The pixels that hide only a little of the specimen: bad lines, scale bars and text."""
        return self.find_specimen()[1]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Planes, rows and columns."""
        _, planes, rows, columns = self.values.shape
        return planes, rows, columns

    @cached_property
    def ndim(self) -> int:
        """The number of axes that are longer than one pixel; at least 1."""
        return max(sum(length > 1 for length in self.shape), 1)

    @property
    def mask(self) -> Bools:
        """The pixels to segment, also where `inside` is None."""
        return np.ones(self.shape, np.bool_) if self.inside is None else self.inside

    @property
    def pixel_count(self) -> int:
        """The number of pixels inside the mask."""
        if self.tiled_count is not None:
            return self.tiled_count
        return self.values[0].size if self.inside is None else int(np.count_nonzero(self.inside))

    @cached_property
    def pixel_volume(self) -> float:
        """A pixel's area, or a voxel's volume."""
        return float(prod(step for step, n in zip(self.spacing, self.shape, strict=True) if n > 1))

    def length(self, size: float) -> float:
        """Convert a length from the user's unit, dropping that unit's rounding error."""
        return float(f"{size / self.unit:.6g}")
