"""Run a stage on a large frame, whole or in tiles, with the same result either way."""

from collections.abc import Callable
from math import prod

import numpy as np

from ...core.arrays import Ints, Longs
from ...core.frame import Frame, Graph
from ..pixels.statistics import UNMEASURED, FrameStatistics

MOST_WINDOW = 2**26
"""The most pixels that a tile may read."""
LEAST_CORE = 1.5
"""In halos. A narrower core would cost more than it saves."""


def affordable(frame: Frame, halo: float, least: float) -> float:
    """The `halo`, or as much of it down to `least` as leaves a window well within memory."""
    while halo > least:
        sides = np.minimum((2 + LEAST_CORE) * halo / frame.spacing, frame.shape)
        if prod(sides.tolist()) <= MOST_WINDOW / 2:
            break
        halo *= 0.9
    return max(halo, least)


def gather(
    frame: Frame,
    stage: Callable[[Frame, FrameStatistics], tuple[Ints, Graph, FrameStatistics]],
    halo: float,
    lattice: Longs | int = 1,
    known: FrameStatistics | None = None,
) -> tuple[Ints, Graph, FrameStatistics]:
    """The regions that `stage` finds, numbered by their first pixels, and their graph.

    A large frame's statistics are measured by running the stage on its survey first, unless they
    are `known`. `halo` and `lattice` are as for `Tiles.gather`.
    """
    if known is None:
        known = UNMEASURED if frame.survey is None else stage(frame.survey, UNMEASURED)[2]
    if frame.tiles is None:
        return stage(frame, known)
    return *frame.tiles.gather(lambda window: stage(window, known)[:2], halo, lattice), known


def one_region(frame: Frame) -> Ints:
    """Label 1 throughout the mask."""
    if frame.tiles is not None:
        return frame.tiles.classify(one_region, 0, 1)
    return frame.mask.astype(np.int32)


def places(frame: Frame, pixels: Longs) -> Longs:
    """The flat indices in the whole image of a window's flat `pixels`."""
    z, y, x = np.add(np.unravel_index(pixels, frame.shape), np.array(frame.origin)[:, None])
    return np.asarray(np.ravel_multi_index((z, y, x), frame.full_shape or frame.shape))
