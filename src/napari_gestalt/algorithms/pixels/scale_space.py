"""At which scale an image has blobs, and how strong they are."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Floats
from ...core.frame import Frame
from ...core.kernels import kernel
from .derivatives import hessian_eigenvalues
from .filters import residual_noise, smooth
from .normalize import FULL_SCALE, GLARE

_RIDGE_SCALES = 5
_RATIO = 2**0.5
_DIAMETER_PER_SIGMA = 3.3
_MOST_SIGMA = 130.0
_LEAST_SIGMAS_ACROSS = 5
_LEAST_FIELD = 200  # A smaller image is a crop, across which lighting hardly changes.
_LIGHTING_SIGMAS_ACROSS = 16  # What bends only over longer distances is uneven lighting.


class Blobs(NamedTuple):
    """How much a frame looks like bright blobs, or else like a net of bright ridges.

    `size` is the blobs' typical diameter, and `strength` their contrast at that scale. `purity`
    is the log10 of their energy over that of dark blobs, up to that scale. `ridge_purity` is
    the same for fine ridges, and `ridge_share` about how much of the frame those cover.
    """

    size: float
    strength: float
    purity: float
    ridge_purity: float
    ridge_share: float


def scales(volume: Floats, spacing: Doubles) -> Iterator[tuple[float, Floats, Doubles]]:
    """Sigma, `volume` smoothed by it, and its spacing. Grids get coarser, so all is O(pixels)."""
    most = min(max(np.multiply(volume.shape, spacing)[1:]) / _LEAST_SIGMAS_ACROSS, _MOST_SIGMA)
    sigma, done = float(min(spacing[1:])), 0.0
    while not done or sigma <= most:
        volume = smooth(volume, (sigma**2 - done**2) ** 0.5, spacing)
        dz, dy, dx = np.where((np.array(volume.shape) > 4) & (sigma >= 1.9 * spacing), 2, 1)
        volume, spacing = np.ascontiguousarray(volume[::dz, ::dy, ::dx]), spacing * (dz, dy, dx)
        yield sigma, volume, spacing
        sigma, done = sigma * _RATIO, sigma


def find_blobs(frame: Frame, size: float | None = None) -> Blobs | None:
    """A one-channel frame's blobs, of `size` if given; None if it has only noise and lighting."""
    volume = frame.values[0].clip(FULL_SCALE - GLARE, GLARE)
    extent = max(*(frame.shape * frame.spacing)[1:], _LEAST_FIELD)
    profile, is_blank, is_noise = [], True, True
    for sigma, level, steps in scales(volume, frame.spacing):
        noise = residual_noise(frame.noise, sigma, frame.shape, frame.spacing)
        eigenvalues = hessian_eigenvalues(level, steps)
        energies = _energies(eigenvalues.reshape(2, -1), sigma**2, noise)
        profile.append((sigma, *np.divide(energies, level.size)))
        if (is_blank or is_noise) and sigma * _LIGHTING_SIGMAS_ACROSS < extent:
            # Repeating the image's edge puts a kink into a slope, so the rim is left out.
            dy, dx = np.minimum(
                np.ceil(2.5 * sigma / steps[1:]), np.array(level.shape[1:]) // 4
            ).astype(int)
            inner = eigenvalues[..., dy : level.shape[1] - dy, dx : level.shape[2] - dx]
            lighting = 12 * FULL_SCALE / extent**2
            is_flat = max(-inner[0].min(), inner[1].max()) < (7 * noise + 1) / sigma**2 + lighting
            is_blank &= is_flat
            is_noise = is_noise and _is_gaussian(inner[0] + inner[1], first=len(profile) == 1)
    if is_blank or is_noise:
        return None
    sigmas, bright, dark, ridges, valleys, ridges_squared = np.transpose(profile) + 1e-9
    # Texture within objects has dark blobs as well as bright ones, and so counts for less.
    size = size or float(f"{_typical_size(sigmas, bright**3 / (bright + 2 * dark) ** 2):.3g}")
    at = np.abs(np.log(sigmas * _DIAMETER_PER_SIGMA / size)).argmin()
    fine = (ridges / sigmas)[:_RIDGE_SCALES].argmax()
    return Blobs(
        size,
        strength=np.cbrt(bright[at] - dark[at]),
        purity=np.log10(bright[: at + 1].sum() / (dark[: at + 1].sum() + 1e-3)),
        ridge_purity=np.log10(ridges[fine] / valleys[fine]),
        ridge_share=ridges[fine] ** 2 / ridges_squared[fine],
    )


def _is_gaussian(eigenvalues: Floats, first: bool) -> bool:
    """Whether `eigenvalues` could be coloured noise. Only the `first` scale must be sure."""
    if eigenvalues.size < 4000:
        return not first
    eigenvalues = eigenvalues - eigenvalues.mean()
    squares = eigenvalues * eigenvalues
    variance = float(squares.mean()) + 1e-12
    return bool(
        squares.max() < 36 * variance
        and abs((squares * eigenvalues).mean()) < 0.15 * variance**1.5
        and 2.6 < (squares * squares).mean() / variance**2 < 3.5
    )


def _typical_size(sigmas: Doubles, energies: Doubles) -> float:
    """The diameter at the peak of `energies`, or at the first of several peaks."""
    # Leaning to the finer scales prefers the nuclei to the tissue that they make up.
    weights = energies / sigmas**0.5
    falls = np.flatnonzero(weights < 0.6 * np.maximum.accumulate(weights))
    falls = falls[np.maximum.accumulate(weights)[falls] > 0.1 * weights.max()]
    end = falls[0] + 1 if len(falls) else len(weights)
    weights = (weights[:end] / weights[:end].max()) ** 6
    return _DIAMETER_PER_SIGMA * float(np.exp(np.average(np.log(sigmas[:end]), weights=weights)))


@kernel
def _energies(
    eigenvalues: Floats, gain: float, noise: float
) -> tuple[float, float, float, float, float]:
    """Of bright and dark blobs, of ridges and valleys, and the ridges' squared."""
    bright = dark = ridges = valleys = ridges_squared = 0.0
    zero, floor, quarter = np.float32(0), np.float32(noise), np.float32(0.25)
    for i in range(eigenvalues.shape[1]):
        lower, higher = np.float32(gain) * eigenvalues[0, i], np.float32(gain) * eigenvalues[1, i]
        # A blob is mostly the weaker of the two curvatures, which is 0 along an edge or a ridge.
        gap = quarter * (higher - lower)
        bright += float(max(gap - higher - floor - floor, zero) ** 3)
        dark += float(max(lower + gap - floor - floor, zero) ** 3)
        ridge = float(max(-lower - abs(higher) - floor, zero) ** 2)
        ridges += ridge
        ridges_squared += ridge * ridge
        valleys += float(max(higher - abs(lower) - floor, zero) ** 2)
    return bright, dark, ridges, valleys, ridges_squared
