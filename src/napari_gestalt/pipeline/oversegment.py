"""The first stages of the methods that cut a graph of superpixels."""

import numpy as np

from ..algorithms.regions.appearance import describe
from ..algorithms.regions.region_graph import RegionGraph
from ..algorithms.regions.slic import REACH, lattice, slic, step_for
from ..algorithms.regions.tiling import gather
from ..core.arrays import Ints, Longs
from ..core.frame import Frame
from ..core.progress import checkpoint

_COUNT_2D, _COUNT_3D = 1000, 3000
_LEAST_STEP = 5.0  # Smaller superpixels have too few pixels for a histogram.
_PER_PART = 8
_COMPACTNESS = 10.0
_HALVED_FROM = 20  # Halving narrower ones costs the merged regions 0.003 of covering.
MOST_STEP = 64.0
"""The widest that superpixels are by default, however large the image."""


def is_constant(frame: Frame) -> bool:
    """Whether there is nothing to cut by. A channel of noise alone has constant features."""
    frame = frame.whole.survey or frame
    inside = True if frame.inside is None else frame.inside
    return not any(
        each.min(where=inside, initial=np.inf) < each.max(where=inside, initial=-np.inf)
        for each in frame.features
    )


def over_segment(
    frame: Frame, count: int | None, parts: int = 2, compactness: float = _COMPACTNESS
) -> Ints:
    """About `count` superpixels; by default, plenty for a cut into this many `parts`.

    If the user gave their own, they are those.
    """
    step = _step(frame, count, parts)
    return _pieces(frame, step, compactness, lattice(frame, step, _HALVED_FROM))


def described(frame: Frame, count: int | None, parts: int = 2) -> tuple[Ints, RegionGraph]:
    """The superpixels of `over_segment`, and their graph with colour, texture and edges."""
    step = _step(frame, count, parts)
    strides = lattice(frame, step, _HALVED_FROM)

    def stage(part: Frame) -> tuple[Ints, RegionGraph]:
        pieces = _pieces(part, step, _COMPACTNESS, strides)
        checkpoint("Describing regions")
        return pieces, describe(part, pieces)

    if frame.whole.survey is not None:
        stage(frame.whole.survey)
    return gather(frame, stage, REACH * step, strides)


def _step(frame: Frame, count: int | None, parts: int) -> float:
    if count is None:
        usual = min(step_for(frame, _COUNT_3D if frame.ndim == 3 else _COUNT_2D), MOST_STEP)
        return max(min(max(usual, _LEAST_STEP), step_for(frame, _PER_PART * parts)), 1.0)
    if frame.superpixels is not None:
        raise ValueError("Give superpixels or superpixel_count, not both.")
    return max(step_for(frame, count), 1.0)


def _pieces(frame: Frame, step: float, compactness: float, strides: Longs) -> Ints:
    checkpoint("Superpixels")
    if frame.superpixels is not None:
        return frame.superpixels
    return slic(frame, step, compactness, strides)
