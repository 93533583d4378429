"""An image's slope, and how it bends, which tells blobs from ridges and edges."""

import numpy as np

from ...core.arrays import Doubles, Floats
from ...core.kernels import in_chunks, kernel


def gradients(features: Floats, light: Floats, spacing: Doubles, out: Floats) -> None:
    """Fill `out` with the size of the gradient along `light` and, if it has room, across it."""
    rows = features.shape[1] * features.shape[2]
    in_chunks(_gradients, rows, features.size // 2, features, light, spacing, out)


def hessian_eigenvalues(volume: Floats, spacing: Doubles) -> Floats:
    """The (2, Z, Y, X) eigenvalues of the Hessian in Y and X, the lower first.

    Both are negative on a bright blob. In a valley the higher is positive, the lower near 0.
    """
    out = np.empty((2, *volume.shape), np.float32)
    in_chunks(
        _eigenvalues, volume.shape[0] * volume.shape[1], volume.size // 2, volume, spacing, out
    )
    return out


@kernel
def _eigenvalues(start: int, stop: int, volume: Floats, spacing: Doubles, out: Floats) -> None:
    _, height, width = volume.shape
    per_yy, per_xx = np.float32(0.5 / spacing[1] ** 2), np.float32(0.5 / spacing[2] ** 2)
    per_xy = np.float32(0.25 / (spacing[1] * spacing[2]))
    rows = np.empty((3, width + 2), np.float32)
    for row in range(start, stop):
        z, y = row // height, row % height
        for k in range(3):
            source = volume[z, min(max(y + k - 1, 0), height - 1)]
            rows[k, 0], rows[k, width + 1] = source[0], source[width - 1]
            for x in range(width):
                rows[k, x + 1] = source[x]
        lower, higher = out[0, z, y], out[1, z, y]
        for x in range(width):
            twice = rows[1, x + 1] + rows[1, x + 1]
            yy = (rows[0, x + 1] + rows[2, x + 1] - twice) * per_yy
            xx = (rows[1, x] + rows[1, x + 2] - twice) * per_xx
            xy = (rows[0, x] + rows[2, x + 2] - rows[0, x + 2] - rows[2, x]) * per_xy
            gap = np.sqrt((xx - yy) ** 2 + xy**2)
            lower[x], higher[x] = xx + yy - gap, xx + yy + gap


@kernel
def _gradients(
    start: int, stop: int, features: Floats, light: Floats, spacing: Doubles, out: Floats
) -> None:
    channels, planes, height, width = features.shape
    along, squares = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(start, stop):
        z, y = row // height, row % height
        lightness = out[0, z, y]
        lightness[:], squares[:] = 0, 0
        for axis in range(0 if planes > 1 else 1, 3):
            dz, dy, dx = int(axis == 0), int(axis == 1), int(axis == 2)
            half = np.float32(0.5 / spacing[axis])
            along[:] = 0
            inner, inner_squares = along[dx:], squares[dx:]
            for c in range(channels):
                before = features[c, max(z - dz, 0), max(y - dy, 0)]
                after = features[c, min(z + dz, planes - 1), min(y + dy, height - 1), 2 * dx :]
                weight = light[c]
                for x in range(len(after)):
                    slope = half * (after[x] - before[x])
                    inner[x] += weight * slope
                    inner_squares[x] += slope * slope
            for x in range(width):
                lightness[x] += along[x] * along[x]
        if len(out) > 1:
            for x in range(width):
                out[1, z, y, x] = np.sqrt(max(squares[x] - lightness[x], np.float32(0)))
        for x in range(width):
            lightness[x] = np.sqrt(lightness[x])
