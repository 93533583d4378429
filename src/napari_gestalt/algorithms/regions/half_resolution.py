"""Labelling every second pixel, and then filling in those between.

A pixel between two others joins the one whose region it is more like. So borders are still placed
to the pixel, and what was connected stays connected.
"""

from math import prod

import numpy as np

from ...core.arrays import Floats, Ints, Longs
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel
from ...core.progress import checkpoint
from ..pixels.normalize import FULL_SCALE

_GAP = 3  # Fine detail differs from the pixels this far away on both sides,
_FAINT, _NOISES = 0.1, 5.0  # by more than this share of the scale, and than this much noise.
_FINE, _FINE_IN_COLOUR = 0.002, 0.1


def has_fine_detail(frame: Frame) -> bool:
    """Whether halving would lose lines or spots of up to 5 pixels that matter in some channel.

    In colour they must be a large share of the contrast, since every photo has some as texture.
    """
    _, height, width = frame.shape
    steps = [1, width, height * width][: 2 + (frame.shape[0] > 1)]
    scale = FULL_SCALE if frame.is_colour else FULL_SCALE / len(frame.values) ** 0.5
    floor = max(_FAINT * scale, _NOISES * frame.noise * scale / FULL_SCALE)
    most = _FINE_IN_COLOUR if frame.is_colour else _FINE
    for channel in frame.values.reshape(len(frame.values), -1):
        checkpoint()
        if any(_fine_share(channel, _GAP * step, floor) > most for step in steps):
            return True
    return False


def halved(frame: Frame, strides: Longs) -> Frame:
    """The frame, lightly smoothed, at every second pixel of the axes whose stride is 2."""
    dz, dy, dx = strides.tolist()

    def thinned(shape: tuple[int, ...]) -> tuple[int, int, int]:
        return -(-shape[0] // dz), -(-shape[1] // dy), -(-shape[2] // dx)

    features = np.empty((len(frame.values), *thinned(frame.shape)), np.float32)
    rows = features.shape[1] * features.shape[2]
    in_chunks(_halve, rows, frame.values.size // 6, frame.values, strides, features)
    inside = None if frame.inside is None else frame.inside[::dz, ::dy, ::dx].copy()
    full_shape, spacing = frame.full_shape and thinned(frame.full_shape), frame.spacing * strides
    return Frame(features, inside, spacing, origin=thinned(frame.origin), full_shape=full_shape)


def doubled(coarse: Ints, colours: Floats, features: Floats, strides: Longs) -> Ints:
    """Labels for each pixel of (C, Z, Y, X) `features`, from those of the `halved` frame.

    ``colours[label - 1]`` is a region's mean features.
    """
    labels = np.empty(features.shape[1:], np.int32)
    rows, work = prod(features.shape[1:3]), labels.size // 2
    for axis in (2, 1, 0) if strides[0] > 1 else (2, 1):
        in_chunks(_fill, rows, work, axis, coarse, colours, features, strides, labels)
    return labels


@kernel
def _fine_share(values: Floats, gap: int, floor: float) -> float:
    """The share of the variance that lies over `floor` beyond both values `gap` away."""
    here, after = values[gap:], values[2 * gap :]
    fine = total = squares = 0.0
    for low in range(0, len(after), 1024):  # Short sums can be single precision, and so fast.
        near_fine = near_total = near_squares = np.float32(0)
        for i in range(np.uint64(low), np.uint64(min(low + 1024, len(after)))):
            excess = max(here[i] - max(values[i], after[i]), min(values[i], after[i]) - here[i])
            near_fine += max(excess - np.float32(floor), np.float32(0)) ** 2
            near_total += here[i]
            near_squares += here[i] * here[i]
        fine += float(near_fine)
        total += float(near_total)
        squares += float(near_squares)
    return fine / (squares - total * total / max(len(after), 1) + 1.0)


@kernel
def _halve(start: int, stop: int, features: Floats, strides: Longs, out: Floats) -> None:
    """Average by 1, 2, 1 along each axis that is halved."""
    channels, planes, height, width = features.shape
    line = np.empty(width + 2, np.float32)
    inner, gain = line[1:], np.float32(0.25 / (strides[0] * strides[1]))
    for row in range(start, stop):
        k, j = row // out.shape[2], row % out.shape[2]
        for c in range(channels):
            for x in range(width):
                inner[x] = 0
            for dz in range(1 - strides[0], strides[0]):
                for dy in range(1 - strides[1], strides[1]):
                    z = min(max(k * strides[0] + dz, 0), planes - 1)
                    y = min(max(j * strides[1] + dy, 0), height - 1)
                    weight = gain / np.float32((1 + abs(dz)) * (1 + abs(dy)))
                    for x in range(width):
                        inner[x] += weight * features[c, z, y, x]
            line[0], line[width + 1] = line[1], line[width]
            if strides[2] == 1:
                for x in range(width):
                    out[c, k, j, x] = np.float32(4) * inner[x]
            else:
                for i in range(out.shape[3]):
                    middle = line[2 * i + 1]
                    out[c, k, j, i] = line[2 * i] + middle + middle + line[2 * i + 2]


@kernel
def _fill(
    start: int,
    stop: int,
    axis: int,
    coarse: Ints,
    colours: Floats,
    features: Floats,
    strides: Longs,
    labels: Ints,
) -> None:
    """Fill the pixels between two labelled ones along `axis`. X goes first, and Z last."""
    channels, planes, height, width = features.shape
    doubtful = np.empty(width + 1, np.uint32)
    for row in range(start, stop):
        z, y = row // height, row % height
        if axis != (0 if z % strides[0] else 1 if y % strides[1] else 2):
            continue
        out, shift = labels[z, y], np.uint32(axis == 2)
        if axis == 0:
            before, after = labels[z - 1, y], labels[z + 1 if z + 1 < planes else z - 1, y]
        elif axis == 1:
            before, after = labels[z, y - 1], labels[z, y + 1 if y + 1 < height else y - 1]
        else:
            before = coarse[z // strides[0], y // strides[1]]
            after = before[1 : len(before) * (strides[2] - 1)]
        if len(before) == width:
            for x in range(width):
                out[x] = before[x]
        else:
            for i in range(width // 2):
                out[2 * i] = out[2 * i + 1] = before[i]
            out[-1] = before[-1]
        count = np.uint64(0)
        for i in range(len(after)):
            doubtful[count] = i
            count += np.uint64(before[i] != after[i])
        for i in range(count):
            at, lean = doubtful[i], np.float32(0)
            first, second = np.uint32(before[at] - 1), np.uint32(after[at] - 1)
            between = np.uint32((at << shift) + shift)
            for c in range(channels):
                value = features[c, z, y, between]
                lean += (value - colours[first, c]) ** 2 - (value - colours[second, c]) ** 2
            out[between] = before[at] + np.int32(lean > 0) * (after[at] - before[at])
