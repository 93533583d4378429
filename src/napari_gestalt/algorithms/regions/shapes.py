"""The size and shape of regions, from moments that add up under merging."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Ints
from ...core.frame import Frame
from ...core.kernels import kernel


class Shapes(NamedTuple):
    """Each region's equivalent diameter, and how it differs from a ball.

    `non_ellipticity` is the share that it lacks of the ellipsoid with its moments: 0 for an
    ellipsoid, more for a dumbbell or a ragged shape. `elongation` is 1 for a ball.
    """

    diameter: Doubles
    non_ellipticity: Doubles
    elongation: Doubles


def moments(
    labels: Ints, count: int, spacing: Doubles, origin: tuple[int, ...] = (0, 0, 0)
) -> Doubles:
    """For labels 1 to `count`, the sums of z, y, x, zz, yy, xx, yx, zx and zy."""
    sums = np.zeros((count + 1, 9))
    _sum_moments(labels, spacing, origin * spacing, sums)
    return sums[1:]


def diameters(frame: Frame, sizes: Doubles) -> Doubles:
    """The diameters of discs, or in 3D of balls, of `sizes` pixels."""
    per_pixel = frame.pixel_volume / np.pi
    return np.cbrt(sizes * (6 * per_pixel)) if frame.ndim == 3 else np.sqrt(sizes * (4 * per_pixel))


def typical_diameter(frame: Frame, sizes: Doubles) -> float:
    """The diameter of the region that holds the median pixel."""
    ordered = np.sort(sizes)
    return float(diameters(frame, ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]))


def shapes(frame: Frame, sizes: Doubles, sums: Doubles) -> Shapes:
    """The shapes of regions with these `sizes` and `moments`."""
    shape = Shapes(diameters(frame, sizes), np.empty(len(sizes)), np.empty(len(sizes)))
    _compare_with_balls(
        sizes, np.ascontiguousarray(sums), frame.shape, frame.spacing, max(frame.ndim, 2), *shape
    )
    return shape


@kernel
def _sum_moments(labels: Ints, spacing: Doubles, shift: Doubles, sums: Doubles) -> None:
    planes, height, width = labels.shape
    for row in range(planes * height):
        line = labels[row // height, row % height]
        z, y = row // height * spacing[0] + shift[0], row % height * spacing[1] + shift[1]
        start = 0
        for stop in range(1, width + 1):
            if stop == width or line[stop] != line[stop - 1]:
                n, x, label = (
                    stop - start,
                    (start + stop - 1) / 2 * spacing[2] + shift[2],
                    line[start],
                )
                xx = x * x + (n * n - 1) / 12 * spacing[2] ** 2
                for k, value in enumerate((z, y, x, z * z, y * y, xx, y * x, z * x, z * y)):
                    sums[label, k] += n * value
                start = stop


@kernel
def _compare_with_balls(
    sizes: Doubles,
    sums: Doubles,
    lengths: tuple[int, int, int],
    spacing: Doubles,
    ndim: int,
    diameter: Doubles,
    non_ellipticity: Doubles,
    elongation: Doubles,
) -> None:
    """From each region's covariance, to which a pixel's own variance is added."""
    own = np.empty(3)
    for axis in range(3):
        # An axis that the frame lacks gets a variance of 1, which leaves the determinant alone.
        own[axis] = spacing[axis] ** 2 / 12 if lengths[axis] > 1 else 1.0
    for i in range(len(sizes)):
        n = sizes[i]
        z, y, x = sums[i, 0] / n, sums[i, 1] / n, sums[i, 2] / n
        zz, yy, xx = (
            sums[i, 3] / n - z * z + own[0],
            sums[i, 4] / n - y * y + own[1],
            sums[i, 5] / n - x * x + own[2],
        )
        yx, zx, zy = sums[i, 6] / n - y * x, sums[i, 7] / n - z * x, sums[i, 8] / n - z * y
        determinant = zz * yy * xx + 2 * yx * zx * zy - zz * yx**2 - yy * zx**2 - xx * zy**2
        variance = np.sqrt(determinant) if ndim == 2 else determinant ** (1 / 3)
        fill = diameter[i] / np.sqrt(4 * (ndim + 2) * variance)
        non_ellipticity[i] = max(1 - fill * fill * (fill if ndim == 3 else 1.0), 0.0)
        elongation[i] = (zz + yy + xx - (3 - ndim)) / ndim / variance
