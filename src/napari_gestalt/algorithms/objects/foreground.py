"""Bright objects against a background that may be uneven, each outlined at its own level."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.frame import Frame
from ...core.progress import checkpoint
from ..merging.weights import weights
from ..pixels.filters import residual_noise, smooth
from ..pixels.resample import CoarseGrid
from ..regions.components import label_pieces, region_sizes, relabel

_WIDEST = 2.0  # Half the width of the widest clump, in object diameters.
_GLARE = 1.8  # A brighter neighbour, in typical contrasts, raises an outline no further.


class Foreground(NamedTuple):
    """Where objects are, and the levels that decided it.

    `level` is the image less its background, smoothed by `sigma`. The `mask` is where it passes
    `outline`.
    """

    mask: Bools
    level: Floats
    outline: Floats
    sigma: float


def outline_blur(frame: Frame, size: float, contrast: float) -> tuple[float, float]:
    """The sigma at which outlines are drawn, which noise raises, and the noise that it leaves."""
    fitted = weights("foreground")
    sigma = float(np.hypot(fitted["outline_blur"] * size, fitted["least_blur_pixels"]))
    while True:
        noise = residual_noise(frame.noise, sigma, frame.shape, frame.spacing)
        if noise <= fitted["quiet_noise"] * contrast or sigma >= fitted["most_outline_blur"] * size:
            return sigma, noise
        sigma *= 1.1


def find_foreground(frame: Frame, size: float, contrast: float) -> Foreground:
    """Find bright objects in one channel. A typical one is `size` across and `contrast` high."""
    signal, spacing, fitted = frame.values[0], frame.spacing, weights("foreground")
    sigma, noise = outline_blur(frame, size, contrast)
    background, outline = _levels(frame, size, contrast, noise)
    checkpoint()
    level = smooth(signal, sigma, spacing) - background
    mask = level > outline
    holes = label_pieces((~mask).view(np.uint8))
    is_small = region_sizes(holes) * frame.pixel_volume < (fitted["hole"] * size) ** frame.ndim
    if is_small.any():
        mask |= relabel(holes, is_small) > 0
    if frame.inside is not None:
        mask &= frame.inside
    return Foreground(mask, level, outline, sigma)


def grids(frame: Frame, size: float) -> tuple[CoarseGrid, CoarseGrid]:
    """The grid on which levels are read, and a coarser one over that for the background."""
    grid = CoarseGrid(frame.shape, frame.spacing, size / 8)
    return grid, CoarseGrid(grid.blocks, grid.spacing, size / 3)


def _levels(frame: Frame, size: float, contrast: float, noise: float) -> tuple[Floats, Floats]:
    """The background, and the outline's level above it."""
    (grid, wide), fitted = grids(frame, size), weights("foreground")
    body = grid.smooth(grid.shrink(frame.values[0]), fitted["level_blur"] * size)
    top = grid.smooth(grid.dilate(body, fitted["peak_reach"] * size), fitted["peak_blur"] * size)

    def blurred(blocks: Floats, diameters: float) -> Floats:
        return wide.smooth(wide.shrink(blocks), diameters * size)

    # An opening finds the darkest surroundings. In tissue the objects lie on something
    # brighter, so the background then becomes the mean of whatever is not an object.
    darkest = wide.smooth(wide.opening(wide.shrink(body), _WIDEST * size), size / 2)
    background = wide.enlarge(darkest)
    floor = max(fitted["least_contrast"] * contrast, fitted["least_noises"] * noise)
    blur, pull = fitted["background_blur"], fitted["darkest_weight"]
    for _ in range(2):
        limit = np.maximum(fitted["background_share"] * (top - background), floor)
        is_clear = (body - background < limit).astype(np.float32)
        total = blurred(body * is_clear, blur) + pull * darkest
        background = wide.enlarge(total / (blurred(is_clear, blur) + pull))

    height = (body - background).clip(0, _GLARE * contrast)
    peak = np.maximum(top - background, 1e-3)
    outline = fitted["peak_share"] * peak + fitted["mean_share"] * wide.enlarge(
        blurred(height, fitted["mean_blur"])
    )
    outline *= (contrast / peak) ** fitted["evening"]
    return grid.enlarge(background), grid.enlarge(np.maximum(outline, floor))
