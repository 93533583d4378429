"""At which scale an image has blobs, and how strong they are."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Doubles, Floats
from .curvature import curvatures
from .filters import residual_noise, smooth
from .kernels import kernel

_RATIO = 2**0.5
_DIAMETER_PER_SIGMA = 3.3
_MOST_SIGMA = 130.0
_LEAST_SIGMAS_ACROSS = 5


class Blobs(NamedTuple):
    """Their typical diameter; and at that scale, their energy and that of the opposite sign."""

    size: float
    energy: float
    opposite: float


def scales(volume: Floats, spacing: Doubles) -> Iterator[tuple[float, Floats, Doubles]]:
    """Sigma, `volume` smoothed by it, and its spacing: on ever coarser grids, so O(pixels) in all."""
    most = min(max(np.multiply(volume.shape, spacing)[1:]) / _LEAST_SIGMAS_ACROSS, _MOST_SIGMA)
    sigma, done = float(min(spacing[1:])), 0.0
    while not done or sigma <= most:
        volume = smooth(volume, (sigma**2 - done**2) ** 0.5, spacing)
        dz, dy, dx = np.where((np.array(volume.shape) > 4) & (sigma >= 1.9 * spacing), 2, 1)
        volume, spacing = np.ascontiguousarray(volume[::dz, ::dy, ::dx]), spacing * (dz, dy, dx)
        yield sigma, volume, spacing
        sigma, done = sigma * _RATIO, sigma


def blob_profile(volume: Floats, spacing: Doubles, noise: float) -> tuple[Doubles, Doubles]:
    """Sigmas, and at each the energy of bright and of dark blobs that stand out of the noise."""
    sigmas, energies = [], []
    for sigma, level, steps in scales(volume, spacing):
        floor = 2 * residual_noise(noise, sigma, volume.shape, spacing)
        bends = curvatures(level, steps).reshape(2, -1)
        sigmas.append(sigma)
        energies.append(np.array(_blob_energies(bends, sigma**2, floor)) / level.size)
    return np.array(sigmas), np.array(energies).T


def typical_size(sigmas: Doubles, energies: Doubles) -> float | None:
    """The diameter at the peak of one sign's `energies`; None if there are no blobs."""
    # Leaning to the finer scales prefers the nuclei to the tissue that they make up.
    weights = energies / sigmas**0.5
    if not weights.any():
        return None
    falls = np.flatnonzero(weights < 0.6 * np.maximum.accumulate(weights))
    falls = falls[np.maximum.accumulate(weights)[falls] > 0.1 * weights.max()]
    end = falls[0] + 1 if len(falls) else len(weights)
    weights = (weights[:end] / weights[:end].max()) ** 6
    return _DIAMETER_PER_SIGMA * float(np.exp(np.average(np.log(sigmas[:end]), weights=weights)))


@kernel
def _blob_energies(bends: Floats, gain: float, floor: float) -> tuple[float, float]:
    bright = dark = 0.0
    for i in range(bends.shape[1]):
        # Mostly the weaker of the two curvatures, which is 0 along an edge or a ridge.
        lower, higher = np.float32(gain / 4) * bends[0, i], np.float32(gain / 4) * bends[1, i]
        bright += max(-lower - np.float32(3) * higher - np.float32(floor), np.float32(0)) ** 3
        dark += max(higher + np.float32(3) * lower - np.float32(floor), np.float32(0)) ** 3
    return bright, dark
