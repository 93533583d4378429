"""How an image bends within each plane, which tells blobs from ridges and edges."""

import numpy as np

from .arrays import Doubles, Floats
from .kernels import in_chunks, kernel


def curvatures(volume: Floats, spacing: Doubles) -> Floats:
    """The (2, Z, Y, X) eigenvalues of the Hessian in Y and X, the lower first.

    Both are negative on a bright blob. On a dark ridge the higher is positive, and the lower near 0.
    """
    out = np.empty((2, *volume.shape), np.float32)
    in_chunks(
        _curvatures, volume.shape[0] * volume.shape[1], volume.size // 2, volume, spacing, out
    )
    return out


@kernel
def _curvatures(start: int, stop: int, volume: Floats, spacing: Doubles, out: Floats) -> None:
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
