"""What lets a stage give, on a window of a large image, the result that it gives on all of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

import numpy as np

from ...core.arrays import Floats, Ints, Longs

if TYPE_CHECKING:
    from ...core.frame import Frame
    from .region_graph import RegionGraph

T = TypeVar("T")
Described = TypeVar("Described", bound="RegionGraph | None")


class Tiles(Protocol):
    """Runs a stage on windows of an image that is not in memory.

    A stage may look `reach` far around a pixel, in the frame's unit. In place of an image of
    labels it returns a row with one pixel for each label. Whatever relabels an image then
    turns that row into the table from which the tiles are painted.
    """

    def gather(
        self,
        stage: Callable[[Frame], tuple[Ints, Described]],
        reach: float,
        lattice: Longs | int = 1,
    ) -> tuple[Ints, Described]:
        """Join the windows' regions and their graphs. Windows start at multiples of `lattice`."""

    def classify(self, stage: Callable[[Frame], Ints], reach: float, count: int) -> Ints:
        """Join windows whose labels, up to `count`, mean the same everywhere."""

    def overview(self, stage: Callable[[Frame], Floats], reach: float) -> tuple[Frame, Longs]:
        """A frame of every so many pixels of the stage's features, and how many on each axis."""

    def through(self, view: Callable[[Frame], Frame]) -> Tiles:
        """The same tiles, with `view` applied to each window first."""

    def rim(self) -> Longs:
        """For each region that was last gathered, its pixels on the image's border."""


@dataclass(frozen=True)
class Whole:
    """The image that a frame is part of, and the statistics that must be the same throughout.

    Those of a large image are measured on its `survey`, a mosaic of some of its blocks, which
    shares these `constants`. `shape` is None where the frame is all there is. A frame with
    `tiles` has no pixels of its own.
    """

    shape: tuple[int, int, int] | None = None
    origin: tuple[int, int, int] = (0, 0, 0)
    constants: dict[str, Any] = field(default_factory=dict)
    is_settled: bool = False
    survey: Frame | None = None
    tiles: Tiles | None = None

    def settle(self, name: str, measure: Callable[[], T]) -> T:
        """The statistic `name`: measured now, unless the survey has settled it."""
        if self.shape is not None and name not in self.constants:
            raise RuntimeError(
                f"Tiles would disagree on {name}: run the stage on the survey first."
            )
        if not self.is_settled or name not in self.constants:
            self.constants[name] = measure()
        return cast(T, self.constants[name])


def gather(
    frame: Frame,
    stage: Callable[[Frame], tuple[Ints, Described]],
    reach: float,
    lattice: Longs | int = 1,
) -> tuple[Ints, Described]:
    """Run `stage` on the frame, or on its tiles.

    It returns regions, numbered in the order of their first pixels, and their graph or None.
    """
    tiles = frame.whole.tiles
    return stage(frame) if tiles is None else tiles.gather(stage, reach, lattice)


def one_region(frame: Frame) -> Ints:
    """Label 1 throughout the mask."""
    if frame.whole.tiles is not None:
        return frame.whole.tiles.classify(one_region, 0, 1)
    return frame.mask.astype(np.int32)


def places(frame: Frame, pixels: Longs) -> Longs:
    """The flat indices in the whole image of a window's flat `pixels`."""
    z, y, x = np.add(np.unravel_index(pixels, frame.shape), np.array(frame.whole.origin)[:, None])
    return np.asarray(np.ravel_multi_index((z, y, x), frame.whole.shape or frame.shape))
