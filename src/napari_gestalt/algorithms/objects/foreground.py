"""Bright objects against a background that may be uneven, each outlined at its own level."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.frame import Frame
from ...core.progress import checkpoint
from ..merging.weights import weights
from ..pixels.filters import residual_noise, smooth
from ..pixels.normalize import FULL_SCALE
from ..pixels.resample import CoarseGrid
from ..regions.components import label_pieces, region_sizes, relabel

_WIDEST = 2.0  # Half the width of the widest clump, in object diameters.


class Foreground(NamedTuple):
    """Where objects are, and the levels that decided it.

    `level` is the image less its background, smoothed by `sigma`, which leaves `noise`. The
    `mask` is where it passes `outline`. `contrasts` has a typical object's level after each
    estimate of the background; tiles share them, and the last is the best.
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
    signal, spacing, fitted = frame.values[0], frame.spacing, weights("foreground")
    sigma = float(np.hypot(fitted["outline_blur"] * size, fitted["least_blur_pixels"]))
    while (noise := residual_noise(frame.noise, sigma, frame.shape, spacing)) > fitted[
        "quiet_noise"
    ]:
        if sigma >= fitted["most_outline_blur"] * size:
            break
        sigma *= 1.1
    background, outline, contrasts = _levels(frame, size, noise, contrasts)
    checkpoint()
    level = smooth(signal, sigma, spacing) - background
    mask = level > outline
    holes = label_pieces((~mask).view(np.uint8))
    is_small = region_sizes(holes) * frame.pixel_volume < (fitted["hole"] * size) ** frame.ndim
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
    """The background, the outline's level above it, and the `contrasts` of `Foreground`."""
    (grid, wide), fitted = grids(frame, size), weights("foreground")
    body = grid.smooth(grid.shrink(frame.values[0]), fitted["level_blur"] * size)
    top = grid.smooth(grid.dilate(body, fitted["peak_reach"] * size), fitted["peak_blur"] * size)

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
        floor = max(fitted["least_contrast"] * contrast, fitted["least_noises"] * noise)
        if refinements_left:
            is_clear = (
                height < np.maximum(fitted["background_share"] * (top - background), floor)
            ).astype(np.float32)
            total = (
                blurred(body * is_clear, fitted["background_blur"])
                + fitted["darkest_weight"] * darkest
            )
            background = wide.enlarge(
                total / (blurred(is_clear, fitted["background_blur"]) + fitted["darkest_weight"])
            )

    peak = np.maximum(top - background, 1e-3)
    outline = fitted["peak_share"] * peak + fitted["mean_share"] * wide.enlarge(
        blurred(height, fitted["mean_blur"])
    )
    outline *= (contrast / peak) ** fitted["evening"]
    return grid.enlarge(background), grid.enlarge(np.maximum(outline, floor)), contrasts


def _contrast(height: Floats, noise: float) -> float:
    """A typical object's height: the mean, weighted toward pixels that clear the noise."""
    height = height[:, ::2, ::2]
    squares = np.square(np.maximum(height - 3 * noise, 0))
    return max(float((squares * height).sum(dtype=float) / (squares.sum(dtype=float) + 1e-9)), 1.0)
