"""An image at ever coarser scales, and how much it looks like blobs or ridges at each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Floats
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel
from .derivatives import hessian_eigenvalues
from .filters import residual_noise, smooth

_RATIO = 2**0.5
_MOST_SIGMA = 130.0
_LEAST_SIGMAS_ACROSS = 4
_LEAST_NOISE = 0.02  # Even a drawn image is rounded.


class Scale(NamedTuple):
    """An image smoothed by `sigma`, on a grid of `steps`, where it has this much `noise`.

    `responses` is positive on a bright blob, negative on a dark one, and small along an edge or
    a ridge. A disc of height 1 gives 0.37 at its own scale. `energies` has means over the pixels,
    by the names in `ENERGIES`.
    """

    sigma: float
    values: Floats
    steps: Doubles
    noise: float
    responses: Floats
    energies: Doubles


ENERGIES = "bright", "dark", "ridges", "valleys", "ridges²", "valleys²", "√bright", "√dark"


def scales(volume: Floats, spacing: Doubles) -> Iterator[tuple[float, Floats, Doubles]]:
    """Sigma, `volume` smoothed by it, and its spacing. Grids get coarser, so all is O(pixels)."""
    most = min(max(np.multiply(volume.shape, spacing)[1:]) / _LEAST_SIGMAS_ACROSS, _MOST_SIGMA)
    sigma, done = float(min(spacing[1:])), 0.0
    while not done or sigma <= most:
        volume = smooth(volume, (sigma**2 - done**2) ** 0.5, spacing)
        dz, dy, dx = (
            2 if done and length > 4 and sigma >= 1.9 * step else 1
            for length, step in zip(volume.shape, spacing.tolist(), strict=True)
        )
        volume, spacing = np.ascontiguousarray(volume[::dz, ::dy, ::dx]), spacing * (dz, dy, dx)
        yield sigma, volume, spacing
        sigma, done = sigma * _RATIO, sigma


def scale_space(frame: Frame, volume: Floats) -> list[Scale]:
    """Every scale of `volume`, which has the shape and the noise of `frame`."""
    found = []
    for sigma, values, steps in scales(volume, frame.spacing):
        noise = max(residual_noise(frame.noise, sigma, frame.shape, frame.spacing), _LEAST_NOISE)
        # A spacing in sigmas makes the curvatures of all scales comparable.
        eigenvalues = hessian_eigenvalues(values, steps / sigma).reshape(2, -1)
        responses = np.empty_like(values)
        sums = in_chunks(_respond, values.size, values.size, eigenvalues, noise, responses.ravel())
        found.append(Scale(sigma, values, steps, noise, responses, np.sum(sums, 0) / values.size))
    return found


@kernel
def _respond(
    start: int, stop: int, eigenvalues: Floats, noise: float, responses: Floats
) -> tuple[np.float32, ...]:
    """Fill `responses`, and sum the `ENERGIES`."""
    zero, floor = np.float32(0), np.float32(noise)
    bright = dark = ridges = valleys = ridges_squared = valleys_squared = ups = downs = zero
    lowers, highers, out = eigenvalues[0, start:stop], eigenvalues[1, start:stop], responses[start:]
    for i in range(len(lowers)):
        lower, higher = lowers[i], highers[i]
        # A blob is mostly the weaker of the two curvatures, which is 0 along an edge or a ridge.
        mean, gap = np.float32(0.5) * (lower + higher), np.float32(0.2) * (higher - lower)
        up, down = max(-mean - gap, zero), max(mean - gap, zero)
        out[i] = up - down
        ups, downs = ups + np.sqrt(up), downs + np.sqrt(down)
        up, down = max(up - floor - floor, zero), max(down - floor - floor, zero)
        bright, dark = bright + up * up * up, dark + down * down * down
        ridge = max(-lower - abs(higher) - floor, zero)
        valley = max(higher - abs(lower) - floor, zero)
        ridge, valley = ridge * ridge, valley * valley
        ridges, ridges_squared = ridges + ridge, ridges_squared + ridge * ridge
        valleys, valleys_squared = valleys + valley, valleys_squared + valley * valley
    return bright, dark, ridges, valleys, ridges_squared, valleys_squared, ups, downs
