"""Bright objects against a background that may be uneven, each outlined at its own level."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.frame import Frame
from ...core.progress import checkpoint
from ..pixels.filters import residual_noise, smooth
from ..pixels.normalize import FULL_SCALE
from ..pixels.resample import CoarseGrid
from ..regions.components import label_pieces, region_sizes, relabel

# Lengths, in object diameters. These and the levels were fitted with the powers in `objects`.
_FINE, _MOST_FINE = 0.045, 0.09  # The smoothing at which outlines are drawn; more in noise.
_BODY = 0.085  # The smoothing at which levels are read.
_WIDEST = 2.0  # Half the width of the widest clump.
_PEAK_REACH, _PEAK_BLUR = 0.235, 0.17
_BACKGROUND = 0.84
_CROWD = 0.27
_HOLE = 0.18
# Levels.
_OUTLINE, _CROWDING = 0.335, 0.19  # Shares of the local peak and of the local mean.
_EVENING = 0.135  # Raises the share for a dim object, and lowers it for a bright one.
_CLEAR = 0.43  # Below this share of the local peak, a pixel counts toward the background.
_FAINTEST = 0.04  # Of the typical contrast.
_LEAST_NOISES = 1.6
_QUIET = 1.1  # Noise that needs no more smoothing.
_LEAST_SIGMA = 0.74  # In pixels.
_PRIOR = 0.04


class Foreground(NamedTuple):
    """Where objects are, and the levels that decided it.

    `level` is the image less its background, smoothed by `sigma`, which leaves `noise`. The
    `mask` is where it passes `outline`. A typical object has a level of the last of `contrasts`.
    """

    mask: Bools
    level: Floats
    outline: Floats
    contrasts: tuple[float, ...]
    noise: float
    sigma: float


def find_foreground(
    frame: Frame, size: float, contrasts: tuple[float, ...] | None = None
) -> Foreground:
    """Find bright objects about `size` across in one channel, with its `contrasts` if known."""
    signal, spacing = frame.values[0], frame.spacing
    sigma = float(np.hypot(_FINE * size, _LEAST_SIGMA))
    while (
        noise := residual_noise(frame.noise, sigma, frame.shape, spacing)
    ) > _QUIET and sigma < _MOST_FINE * size:
        sigma *= 1.1
    background, outline, contrasts = _levels(frame, size, noise, contrasts)
    checkpoint()
    level = smooth(signal, sigma, spacing) - background
    mask = level > outline
    holes = label_pieces((~mask).view(np.uint8))
    is_small = region_sizes(holes) * frame.pixel_volume < (_HOLE * size) ** frame.ndim
    if is_small.any():
        mask |= relabel(holes, is_small) > 0
    if frame.inside is not None:
        mask &= frame.inside
    return Foreground(mask, level, outline, contrasts, noise, sigma)


def grids(frame: Frame, size: float) -> tuple[CoarseGrid, CoarseGrid]:
    """The grid on which levels are read, and a coarser one over that for the background."""
    grid = CoarseGrid(frame.shape, frame.spacing, size / 8)
    return grid, CoarseGrid(grid.blocks, grid.spacing, size / 3)


def _levels(
    frame: Frame, size: float, noise: float, known: tuple[float, ...] | None
) -> tuple[Floats, Floats, tuple[float, ...]]:
    """The background, the outline's level above it, and a typical object's contrast at each try."""
    grid, wide = grids(frame, size)
    body = grid.smooth(grid.shrink(frame.values[0]), _BODY * size)
    top = grid.smooth(grid.dilate(body, _PEAK_REACH * size), _PEAK_BLUR * size)

    def blurred(blocks: Floats, diameters: float) -> Floats:
        return wide.smooth(wide.shrink(blocks), diameters * size)

    # An opening finds the darkest surroundings. In tissue the objects lie on something
    # brighter, so the background then becomes the mean of whatever is not an object.
    darkest = wide.smooth(wide.opening(wide.shrink(body), _WIDEST * size), size / 2)
    background = wide.enlarge(darkest)
    contrasts: tuple[float, ...] = ()
    for refinements_left in (2, 1, 0):
        height = (body - background).clip(0, 1.2 * FULL_SCALE)
        contrast = known[len(contrasts)] if known else _contrast(height, noise)
        contrasts += (contrast,)
        floor = max(_FAINTEST * contrast, _LEAST_NOISES * noise)
        if refinements_left:
            is_clear = (height < np.maximum(_CLEAR * (top - background), floor)).astype(np.float32)
            total = blurred(body * is_clear, _BACKGROUND) + _PRIOR * darkest
            background = wide.enlarge(total / (blurred(is_clear, _BACKGROUND) + _PRIOR))

    peak = np.maximum(top - background, 1e-3)
    outline = _OUTLINE * peak + _CROWDING * wide.enlarge(blurred(height, _CROWD))
    outline *= (contrast / peak) ** _EVENING
    return grid.enlarge(background), grid.enlarge(np.maximum(outline, floor)), contrasts


def _contrast(height: Floats, noise: float) -> float:
    height = height[:, ::2, ::2]
    squares = np.square(np.maximum(height - 3 * noise, 0))
    return max(float((squares * height).sum(dtype=float) / (squares.sum(dtype=float) + 1e-9)), 1.0)
