"""Smoothing that follows the pixel spacing."""

from functools import lru_cache
from math import prod, sqrt

import numpy as np

from ...core.arrays import Bools, Doubles, Floats
from ...core.kernels import in_chunks, kernel

_EDGE_CONTRAST = 20.0
_LEAST_SIGMA = 0.3  # In pixels; a narrower Gaussian changes nothing that matters.


def smooth(volume: Floats, sigma: float, spacing: Doubles) -> Floats:
    """Gaussian-smooth the last three axes of `volume`, repeating its edges.

    `sigma` is in the unit of `spacing`. The result may be `volume` itself.
    """
    for axis, step in zip((-3, -2, -1), spacing.tolist(), strict=True):
        if volume.shape[axis] > 1 and sigma / step >= _LEAST_SIGMA:
            volume = _smooth_axis(volume, _half_gaussian(sigma / step), axis)
    return volume


def residual_noise(noise: float, sigma: float, shape: tuple[int, ...], spacing: Doubles) -> float:
    """The standard deviation of white `noise` that is left after `smooth`."""
    averaged = [
        min(max(3.545 * sigma / step, 1), length)
        for step, length in zip(spacing.tolist(), shape, strict=True)
    ]
    return noise / sqrt(prod(averaged))


def extend_past_mask(features: Floats, inside: Bools | None, spacing: Doubles) -> Floats:
    """Continue (C, Z, Y, X) features a little way outside the mask, whose rim is no edge."""
    if inside is None:
        return features
    weights = inside.astype(np.float32)
    nearby = smooth(features * weights, 2.5, spacing)
    nearby /= np.maximum(smooth(weights, 2.5, spacing), np.float32(1e-12))
    np.copyto(nearby, features, where=inside)
    return nearby


def bilateral(features: Floats, sigma: float, noise: float, spacing: Doubles) -> Floats:
    """Smooth (C, Z, Y, X) features, but not across edges that stand out from the `noise`.

    One axis is filtered after another, which costs O(sigma) for a pixel in 3D as in 2D.
    """
    reach = _EDGE_CONTRAST + 4 * noise
    for axis in (1, 2, 3):
        length, stride = features.shape[axis], prod(features.shape[axis + 1 :])
        if length > 1 and sigma / spacing[axis - 1] >= _LEAST_SIGMA:
            weights = _gaussian(sigma / spacing[axis - 1])
            rows = features.reshape(len(features), -1, features.shape[-1])
            out = np.empty_like(rows)
            row_stride = stride // features.shape[-1]
            work = rows.size * len(weights) // 4
            in_chunks(
                _bilateral, rows.shape[1], work, rows, row_stride, length, weights, reach, out
            )
            features = out.reshape(features.shape)
    return features


@lru_cache(maxsize=256)
def _gaussian(sigma: float) -> Floats:
    radius = int(3 * sigma + 0.5)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.asarray(weights / weights.sum(), np.float32)


@lru_cache(maxsize=256)
def _half_gaussian(sigma: float) -> Floats:
    weights = _gaussian(sigma)
    radius = len(weights) // 2
    return np.append(weights[radius:], np.zeros(radius % 2, np.float32))


def _smooth_axis(volume: Floats, weights: Floats, axis: int) -> Floats:
    rows = np.ascontiguousarray(volume).reshape(-1, volume.shape[-1])
    out, stride = np.empty_like(rows), (volume.shape[-2], 1, 0)[axis]
    work = rows.size * len(weights) // 12
    in_chunks(_convolve, len(rows), work, rows, stride, volume.shape[axis], weights, out)
    return out.reshape(volume.shape)


@kernel
def _convolve(
    start: int, stop: int, rows: Floats, stride: int, length: int, weights: Floats, out: Floats
) -> None:
    """Filter across rows that lie `stride` apart, or within rows where it is 0.

    `weights` runs from the middle outwards, and those past the middle come in pairs.
    """
    radius, width = len(weights) - 1, rows.shape[1]
    padded = np.empty(width + 2 * radius, np.float32)
    source, inner = rows.reshape(-1) if stride else padded, padded[radius:]
    middle, step, before, after = radius, 1, radius, radius
    for row in range(start, stop):
        line, target, weight = rows[row], out[row], weights[0]
        if stride:
            middle, step, before = row * width, stride * width, row // stride % length
            after = length - 1 - before
        else:
            for x in range(width):
                inner[x] = line[x]
            for k in range(radius):
                padded[k], inner[width + k] = line[0], line[width - 1]
        for x in range(width):
            target[x] = weight * line[x]
        for k in range(1, radius, 2):
            a = source[middle - min(k, before) * step :]
            b = source[middle + min(k, after) * step :]
            c = source[middle - min(k + 1, before) * step :]
            d = source[middle + min(k + 1, after) * step :]
            near, far = weights[k], weights[k + 1]
            for x in range(width):
                target[x] += near * (a[x] + b[x]) + far * (c[x] + d[x])


@kernel
def _bilateral(
    start: int,
    stop: int,
    rows: Floats,
    stride: int,
    length: int,
    weights: Floats,
    reach: float,
    out: Floats,
) -> None:
    """Filter across rows that lie `stride` apart, or within rows where it is 0."""
    channels, _, width = rows.shape
    radius, falloff = len(weights) // 2, np.float32(1 / reach**2)
    share, total = np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(start, stop):
        total[:] = 0
        out[:, row] = 0
        for k in range(-radius, radius + 1):
            shift = 0 if stride else k
            low, count = max(-shift, 0), width - abs(shift)
            if count <= 0 or (stride and not 0 <= row // stride % length + k < length):
                continue
            other, weight, totals = row + k * stride, weights[radius + k], total[low:]
            share[:] = 1
            for c in range(channels):
                here, there = rows[c, row, low:], rows[c, other, low + shift :]
                for x in range(count):
                    share[x] -= falloff * (here[x] - there[x]) ** 2
            for x in range(count):
                share[x] = weight * max(share[x], np.float32(0)) ** 2
                totals[x] += share[x]
            for c in range(channels):
                target, there = out[c, row, low:], rows[c, other, low + shift :]
                for x in range(count):
                    target[x] += share[x] * there[x]
        for c in range(channels):
            for x in range(width):
                out[c, row, x] /= total[x]
