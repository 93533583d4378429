"""The first stages of the methods that cut a graph of superpixels."""

import numpy as np

from ..algorithms.arrays import Ints
from ..algorithms.frame import Frame
from ..algorithms.pixel_cut import inside_of
from ..algorithms.progress import checkpoint
from ..algorithms.slic import slic, step_for

_COUNT_2D, _COUNT_3D = 1000, 3000
_LEAST_STEP = 5.0  # Smaller superpixels have too few pixels for a histogram.
_PER_PART = 8


def is_constant(frame: Frame) -> bool:
    """Whether there is nothing to cut by. A channel of noise alone has constant features."""
    inside = True if frame.inside is None else frame.inside
    return not any(
        each.min(where=inside, initial=np.inf) < each.max(where=inside, initial=-np.inf)
        for each in frame.features
    )


def one_region(frame: Frame) -> Ints:
    """Label 1 throughout the mask."""
    return inside_of(frame).astype(np.int32)


def over_segment(
    frame: Frame, count: int | None, parts: int = 2, compactness: float = 10.0
) -> Ints:
    """About `count` superpixels; by default, plenty for a cut into this many `parts`.

    If the user gave their own, they are those.
    """
    if frame.superpixels is not None:
        if count is not None:
            raise ValueError("Give superpixels or superpixel_count, not both.")
        return frame.superpixels
    checkpoint("Superpixels")
    if count is None:
        usual = step_for(frame, _COUNT_3D if frame.ndim == 3 else _COUNT_2D)
        step = min(max(usual, _LEAST_STEP), step_for(frame, _PER_PART * parts))
    else:
        step = step_for(frame, count)
    return slic(frame, max(step, 1.0), compactness)
