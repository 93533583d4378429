"""The one channel in which what a user looks for is bright."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from ...core.arrays import Array, Bytes
from ...core.frame import Frame
from .filters import extend_past_mask
from .intensity import quantiles, sample_pixels
from .normalize import FULL_SCALE, Scaling, fit_scaling, make_frame
from .statistics import UNMEASURED, FrameStatistics

Channels = tuple[int, ...]
STAIN: Channels = ()
"""Stands for the density of a nuclear stain, which mixes a colour image's channels."""

_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 8) / 263)
# Haematoxylin and DAB absorb red. Eosin absorbs mostly green, so some of that is taken off.
_EOSIN = 0.3
_PINK = 5.0  # Lab's a, in the lighter half of the image.
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_COLOUR_SAMPLE = 16_384
_APART = ((0, 0), (0, 2), (2, 0), (2, 2))
_COPY = 0.9  # The correlation of cross-talk with its source.
_MOST_RINGING, _MOST_CROSS_TALK = 0.15, 0.6  # As shares of the brightest colour.


def candidates(frame: Frame, dark: bool) -> list[Channels]:
    """Each channel that could show the objects. Dark ones in colour are taken for stained."""
    if frame.rgb is None:
        return [(channel,) for channel in frame.channels]
    return [STAIN] if dark else [(colour,) for colour in _lit_colours(frame, frame.rgb)]


def signal(
    frame: Frame, dark: bool, channels: Channels, known: FrameStatistics = UNMEASURED
) -> tuple[Frame, FrameStatistics]:
    """A frame of one channel on the full scale: the greatest of `channels`, inverted if `dark`.

    Its mask leaves out what is not specimen, except for marks, which are filled in.
    """
    if frame.specimen is not None:
        frame = replace(frame, inside=frame.specimen)
    if frame.rgb is None:
        gain = np.float32(len(frame.values) ** 0.5)
        parts = [
            (feature * gain if gain > 1 else feature, noise)
            for feature, noise, channel in zip(
                frame.values, frame.channel_noises, frame.channels, strict=True
            )
            if channel in channels
        ] or [(np.zeros(frame.shape, np.float32), 0.0)]  # The channel has no signal.
    else:
        colours: list[Array] = [frame.rgb[channel] for channel in channels]
        if channels == STAIN:
            has_eosin = _has_eosin(frame) if known.has_eosin is None else known.has_eosin
            colours, dark = [_stain(frame, frame.rgb, has_eosin)], False
            known = replace(known, has_eosin=has_eosin)
        elif len(channels) == 1:
            if known.uses_luma is None:
                known = replace(known, uses_luma=_is_one_colour(frame, frame.rgb, channels[0]))
            if known.uses_luma:  # It is sharper than the colour but coarser, so each gives half.
                colours = [colours[0] + _luma(frame.rgb) / _LUMA[channels[0]]]
        scalings = known.colour_scalings or tuple(_fitted(frame, each) for each in colours)
        parts = [_scaled(frame, *each) for each in zip(colours, scalings, strict=True)]
        known = replace(known, colour_scalings=scalings)
    values: Array = reduce(np.maximum, (FULL_SCALE - each if dark else each for each, _ in parts))
    noise = max(noise for _, noise in parts)
    if (again := known.signal_scalings) is None:
        # On the scale of a whole time-lapse, a bleached frame is too faint for the thresholds.
        seen = values if frame.inside is None else values[frame.inside]
        again = (_fitted(frame, values),) if seen.size and 0 < np.ptp(seen) < FULL_SCALE / 2 else ()
    for scaling in again:
        values, noise = _scaled(frame, values, scaling)
    if (usual := known.usual_level) is None:
        sample = values.take(sample_pixels(frame.shape, frame.inside, 1024))
        usual = quantiles(sample, 0.5)[0] if len(sample) else 0.0
    features, inside = values[None], frame.inside
    if inside is not None:
        level = np.float32(usual)
        features = extend_past_mask(features - level, inside, frame.spacing) + level
        # Marks are filled in by that, and an object goes on under them.
        inside = inside if frame.marks is None else inside | frame.marks
    place: dict[str, Any] = {"origin": frame.origin, "full_shape": frame.full_shape}
    inside = None if inside is None or inside.all() else inside
    one = Frame(features, inside, frame.spacing, frame.unit, noise=noise, **place)
    return one, replace(known, usual_level=usual, signal_scalings=again)


def _lit_colours(frame: Frame, rgb: Bytes) -> list[int]:
    """The colours that hold more than what compression or cross-talk leaks from the brightest."""
    if min(frame.shape[1:]) < 3:
        return [0, 1, 2]
    stride = max(round((rgb[0].size / _COLOUR_SAMPLE) ** 0.5), 1)
    rows, columns = (length - 2 for length in frame.shape[1:])
    # A mean of pixels a little apart, in which JPEG's ringing cancels.
    boxes = [np.s_[..., y : y + rows : stride, x : x + columns : stride] for y, x in _APART]
    means = np.sum([rgb[box] for box in boxes], axis=0, dtype=np.float32).reshape(3, -1)
    if (counted := frame.inside if frame.specimen is None else frame.specimen) is not None:
        means = means[:, reduce(np.logical_and, (counted[box] for box in boxes)).ravel()]
    if not means.size:
        return [0, 1, 2]
    heights = np.array([np.ptp(quantiles(each, 0.02, 0.9995)) for each in means])
    means -= means.mean(axis=1, keepdims=True)
    brightest, squares = heights.argmax(), np.square(means).sum(axis=1)
    is_copy = means @ means[brightest] > _COPY * np.sqrt(squares * squares[brightest])
    is_leak = heights < np.where(is_copy, _MOST_CROSS_TALK, _MOST_RINGING) * heights[brightest]
    return np.flatnonzero(~is_leak).tolist()


def _luma(rgb: Bytes) -> Array:
    return np.asarray(sum(weight * each for weight, each in zip(_LUMA, rgb, strict=True)))


def _is_one_colour(frame: Frame, rgb: Bytes, colour: int) -> bool:
    """Whether the luma shows this colour, with little light or noise from the others."""
    sample = rgb.reshape(3, -1)[:, sample_pixels(frame.shape, frame.inside, 4096)]
    luma = _luma(sample)
    return bool(luma.size and np.var(luma - _LUMA[colour] * sample[colour]) < 0.06 * np.var(luma))


def _has_eosin(frame: Frame) -> bool:
    pixels = sample_pixels(frame.shape, frame.inside, 4096)
    lightness, redness, _ = frame.values.reshape(3, -1)[:, pixels]
    return bool(np.median(redness[lightness >= np.median(lightness)]) > _PINK)


def _stain(frame: Frame, rgb: Bytes, has_eosin: bool) -> Array:
    """Where eosin is absent, all that is dark is stain, whatever its hue."""
    if has_eosin:
        return np.asarray(_DENSITY.take(rgb[0]) - _EOSIN * _DENSITY.take(rgb[1]))
    return np.asarray(-frame.values[0])


def _fitted(frame: Frame, values: Array) -> Scaling:
    return fit_scaling([(values[None], frame.inside)], is_rgb=False)


def _scaled(frame: Frame, values: Array, scaling: Scaling) -> tuple[Array, float]:
    scaled = make_frame(values[None], frame.inside, scaling, frame.spacing, frame.unit)
    return scaled.values[0], scaled.noise
