"""Bright lines and sheets: how wide they are, and how far they stand out."""

import numpy as np

from ...core.arrays import Bools, Doubles, Floats
from ...core.frame import Frame
from ...core.kernels import kernel
from .derivatives import hessian_eigenvalues
from .filters import extend_past_mask, residual_noise, smooth
from .resample import CoarseGrid
from .scale_space import scales

_NOISE_FLOOR = 1.2  # Noise seldom bends this much, in deviations of what smoothing leaves of it.
_LEAST_ENERGY = 0.01  # Weaker ridges, as a share of the noise floor squared, are noise.
_BACKGROUND, _NEIGHBOURHOOD = 8.0, 24.0  # How far the surroundings reach, in ridge sigmas.


def ridge_scale(
    volume: Floats, inside: Bools | None, spacing: Doubles, noise: float
) -> float | None:
    """The sigma at which ridges are strongest; None if none stand out of the `noise`."""
    sigmas, weights = [], []
    for sigma, level, steps in scales(volume, spacing):
        floor = _NOISE_FLOOR * residual_noise(noise, sigma, volume.shape, spacing)
        eigenvalues = hessian_eigenvalues(level, steps)
        if inside is not None:
            dz, dy, dx = np.rint(steps / spacing).astype(int)
            eigenvalues *= inside[::dz, ::dy, ::dx]
        energy = _ridge_energy(eigenvalues.reshape(2, -1), sigma**2, floor) / level.size
        stands_out = energy > _LEAST_ENERGY * max(floor, 0.1) ** 2
        sigmas.append(sigma)
        # Ridges cover more pixels the more they are smoothed, which this takes back.
        weights.append(stands_out * energy / sigma)
        if weights[-1] < 0.6 * max(weights):
            break
    if not any(weights):
        return None
    shares = (np.array(weights) / max(weights)) ** 6
    return float(np.exp(np.average(np.log(sigmas), weights=shares)))


def local_contrast(
    frame: Frame, sigma: float, means: tuple[float, ...] | None
) -> tuple[Floats, Floats, tuple[float, ...]]:
    """The frame's one channel smoothed by `sigma`, less its near and its far surroundings.

    Both are in units of the height of the ridges nearby, so that lighting does not matter.
    The third result is the mean square and cube of that height, unless those `means` are given.
    """
    inside, grid = frame.inside, contrast_grid(frame, sigma)
    fine = smooth(extend_past_mask(frame.values, inside, frame.spacing)[0], sigma, frame.spacing)
    blocks = grid.shrink(fine)
    near = fine - grid.enlarge(grid.smooth(blocks, _BACKGROUND * sigma))
    far = fine - grid.enlarge(grid.smooth(blocks, _NEIGHBOURHOOD * sigma))
    # A mean weighted by height does not depend on how much of the image is ridge.
    above = np.maximum(near, np.float32(1e-3))
    if inside is not None:
        above[~inside] = 1e-3
    squares = above * above
    moments = [grid.shrink(each) for each in (squares, squares * above)]
    means = means or tuple(each.mean() for each in moments)
    weight, height = (
        grid.smooth(each, _NEIGHBOURHOOD * sigma) + 0.05 * mean
        for each, mean in zip(moments, means, strict=True)
    )
    gain = grid.enlarge(weight / height)
    near *= gain
    far *= gain
    return near, far, means


def contrast_grid(frame: Frame, sigma: float) -> CoarseGrid:
    """The grid on which `local_contrast` finds the surroundings."""
    return CoarseGrid(frame.shape, frame.spacing, _BACKGROUND * sigma / 2)


def ridge_strength(volume: Floats, spacing: Doubles, sigma: float) -> tuple[Floats, Floats]:
    """How sharply `volume`, smoothed by `sigma`, falls across a ridge and bends along it."""
    across, along = hessian_eigenvalues(volume, spacing) * np.float32(-(sigma**2))
    if len(volume) > 2:
        # A sheet that lies in a plane bends only from one plane to the next.
        gain = np.float32(-(max(sigma / spacing[0], 0.7) ** 2))
        np.maximum(across[1:-1], gain * np.diff(volume, 2, axis=0), out=across[1:-1])
    return np.maximum(across, 0), np.abs(along)


@kernel
def _ridge_energy(eigenvalues: Floats, gain: float, floor: float) -> float:
    energy = 0.0
    for i in range(eigenvalues.shape[1]):
        strength = np.float32(gain) * (-eigenvalues[0, i] - abs(eigenvalues[1, i]))
        energy += float(max(strength - np.float32(floor), np.float32(0)) ** 2)
    return energy
