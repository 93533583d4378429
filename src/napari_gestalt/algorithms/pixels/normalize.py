"""Pixel values to features, on one scale for every kind of image."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array, Bools, Bytes, Doubles, Floats
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel
from ...core.progress import checkpoint
from .colour import rgb_to_lab
from .intensity import Range, measure_ranges, neighbour_extremes, sample_pixels, widest

FULL_SCALE = 100.0
"""The features' usual range, as for Lab's lightness."""
GLARE = 1.3 * FULL_SCALE
"""Where features are clipped, so that a few very bright things do not outweigh the rest."""

_SAMPLE = 16_384
_LEVELS_PER_UNIT = 64
_USUAL_WHITES = (1, 255, 4095, 65535)
_PLAIN_RGB = Range(0, 255, 128, 0, has_signal=True)


@dataclass(frozen=True)
class Scaling:
    """How to scale every frame: one range for all of RGB, or a range for each channel."""

    ranges: tuple[Range, ...]
    is_colour: bool


def fit_scaling(
    frames: Iterable[tuple[Array, Bools | None]],
    is_rgb: bool,
    specimen: Callable[[int], Bools | None] = lambda _: None,
) -> Scaling:
    """Find the scaling that suits all `frames`, each (C, Z, Y, X) channels and a mask.

    `specimen` gives the pixels that count in the frame of that number, if not all of its mask.
    """
    measured, is_colour = [], False
    for number, (channels, inside) in enumerate(frames):
        if is_rgb and _is_plain_rgb(channels, inside):
            measured.append([_PLAIN_RGB] * 3)
            is_colour = True
            continue
        is_colour |= is_rgb and not np.array_equal(channels[:2], channels[1:], equal_nan=True)
        counted = specimen(number)
        measured.append(measure_ranges(channels, inside if counted is None else counted, _SAMPLE))
    ranges = tuple(widest(each) for each in zip(*measured, strict=True))
    if is_colour:
        return Scaling((_black_to_white(widest(ranges)),), is_colour=True)
    # Grey that was saved as RGB is one channel.
    return Scaling(ranges[:1] if is_rgb else ranges, is_colour=False)


def make_frame(
    channels: Array, inside: Bools | None, scaling: Scaling, spacing: Doubles, unit: float
) -> Frame:
    """Scale (C, Z, Y, X) `channels`. Those with no signal are left out."""
    live = [index for index, each in enumerate(scaling.ranges) if each.has_signal]
    if not live:
        return Frame(
            np.zeros((1, *channels.shape[1:]), np.float32),
            inside,
            spacing,
            unit,
            channel_count=len(channels),
        )
    # Dividing by the root of their number keeps distances alike for any number of channels.
    weight = len(live) ** -0.5
    used = [scaling.ranges[index] for index in live]
    noises = tuple(round(FULL_SCALE * each.noise / (each.high - each.low), 3) for each in used)
    noise = weight * float(np.linalg.norm(noises))
    if scaling.is_colour:
        rgb = _in_eight_bits(channels, scaling.ranges[0])
        lab = rgb_to_lab(rgb)
        if inside is not None:
            np.copyto(lab, 0, where=~inside)
        return Frame(
            lab, inside, spacing, unit, is_colour=True, noise=noise, rgb=rgb, channel_count=3
        )
    features = np.empty((len(live), *channels.shape[1:]), np.float32)
    for feature, index in zip(features, live, strict=True):
        checkpoint()
        _scale_channel(channels[index], inside, scaling.ranges[index], feature)
    if len(live) > 1:
        features *= np.float32(weight)
    return Frame(
        features,
        inside,
        spacing,
        unit,
        noise=noise,
        channels=tuple(live),
        channel_noises=noises,
        channel_count=len(channels),
    )


def without_glare(features: Floats) -> Floats:
    """Clipped at `GLARE` on both sides of 0, which leaves Lab alone."""
    return np.clip(features, -GLARE, GLARE)


def _is_plain_rgb(rgb: Array, inside: Bools | None) -> bool:
    """A quick yes for the usual photo: 8 bits, in colour and with contrast."""
    if rgb.dtype != np.uint8 or not len(pixels := sample_pixels(rgb.shape[1:], inside, 512)):
        return False
    z, y, x = np.unravel_index(pixels, rgb.shape[1:])
    sample = rgb[:, z, y, x]
    values = np.sort(sample, axis=None, kind="stable")
    margin = len(values) // 50
    return bool(values[-1 - margin] - values[margin] >= 64 and (sample != sample[0]).any())


def _black_to_white(used: Range) -> Range:
    """The format's own range if the image fills a quarter of it, and else the used one."""
    white = next((white for white in _USUAL_WHITES if used.high <= 1.05 * white), np.inf)
    if used.low >= -0.05 * white and used.high - used.low >= white / 4:
        return Range(0, white, used.median, 0, used.has_signal)
    return used


def _in_eight_bits(rgb: Array, used: Range) -> Bytes:
    if rgb.dtype == np.uint8 and (used.low, used.high) == (0, 255):
        return rgb
    scaled = np.empty(rgb.shape, np.float32)
    _shift_and_scale(rgb, used.low, 255 / (used.high - used.low), scaled)
    return np.asarray(np.clip(np.nan_to_num(scaled, copy=False) + 0.5, 0, 255), np.uint8)


def _shift_and_scale(values: Array, offset: float, gain: float, out: Floats) -> None:
    exact = np.result_type(values.dtype, np.float32 if 1e-30 < gain < 1e30 else np.float64).type
    with np.errstate(over="ignore", invalid="ignore"):
        np.multiply(np.subtract(values, exact(offset), dtype=exact), exact(gain), out=out)


def _scale_channel(channel: Array, inside: Bools | None, used: Range, out: Floats) -> None:
    gain = FULL_SCALE / (used.high - used.low)
    planes, rows, columns = out.shape

    def scale(start: int, stop: int) -> bool:
        strays = False
        for plane in range(start // rows, (stop - 1) // rows + 1):
            part = plane, slice(max(start - plane * rows, 0), stop - plane * rows)
            _shift_and_scale(channel[part], used.low, gain, out[part])
            if inside is not None:
                np.copyto(out[part], (used.median - used.low) * gain, where=~inside[part])
            strays |= _quantise(out[part].reshape(-1)) > 0
        return strays

    if any(in_chunks(scale, planes * rows, planes * rows * columns)):
        _tame_outliers(out, inside)


@kernel
def _quantise(values: Floats) -> int:
    """Round away the errors that depend on dtype and gain, and count values far out of range."""
    strays = 0
    for i in range(len(values)):
        # Not 0.5, which ratios of whole numbers would often hit exactly.
        value = np.floor(values[i] * np.float32(_LEVELS_PER_UNIT) + np.float32(0.4871))
        values[i] = value / np.float32(_LEVELS_PER_UNIT)
        strays += abs(values[i] - np.float32(FULL_SCALE / 2)) > np.float32(FULL_SCALE)
    return strays


def _tame_outliers(feature: Floats, inside: Bools | None) -> None:
    """Replace hot and dead pixels, and compress other values that are far out of range."""
    middle, far = FULL_SCALE / 2, 2.5 * FULL_SCALE
    pixels = np.flatnonzero((feature > middle + FULL_SCALE) | (feature < middle - FULL_SCALE))
    values = np.clip(feature.take(pixels), -1e9, 1e9)
    feature.put(pixels, values)
    least, most = neighbour_extremes(feature, inside, pixels)
    is_hot = values - most > np.maximum(most, FULL_SCALE / 2)
    is_dead = least - values > np.maximum(FULL_SCALE - least, FULL_SCALE / 2)
    offset = np.where(is_hot | is_dead, (least + most) / 2, values) - middle
    excess = np.maximum(np.abs(offset) - far, 0)
    feature.put(
        pixels, middle + offset - np.sign(offset) * (excess - middle * np.log1p(excess / middle))
    )
