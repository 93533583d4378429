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


def candidates(frame: Frame, dark: bool) -> list[Channels]:
    """Each channel that could show the objects. Dark ones in colour are taken for stained."""
    if frame.rgb is None:
        return [(channel,) for channel in frame.channels]
    return [STAIN] if dark else [(0,), (1,), (2,)]


def signal(
    frame: Frame, dark: bool, channels: Channels, known: FrameStatistics = UNMEASURED
) -> tuple[Frame, FrameStatistics]:
    """A frame of one channel on the full scale: the greatest of `channels`, inverted if `dark`."""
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
        colours = [frame.rgb[channel] for channel in channels]
        if channels == STAIN:
            has_eosin = _has_eosin(frame) if known.has_eosin is None else known.has_eosin
            colours, dark = [_stain(frame, frame.rgb, has_eosin)], False
            known = replace(known, has_eosin=has_eosin)
        scalings = known.colour_scalings or tuple(_fitted(frame, each) for each in colours)
        parts = [_scaled(frame, *each) for each in zip(colours, scalings, strict=True)]
        known = replace(known, colour_scalings=scalings)
    values: Array = reduce(np.maximum, (FULL_SCALE - each if dark else each for each, _ in parts))
    noise = max(noise for _, noise in parts)
    margin = _padding(values, noise) if known.margin is None else known.margin
    if has_margin := not np.isnan(margin):
        frame = replace(frame, inside=(values != margin) & frame.mask)
    if (again := known.signal_scalings) is None:
        # On the scale of a whole time-lapse, a bleached frame is too faint for the thresholds.
        again = (
            (_fitted(frame, values),) if has_margin or 0 < np.ptp(values) < FULL_SCALE / 2 else ()
        )
    for scaling in again:
        values, noise = _scaled(frame, values, scaling)
    features = extend_past_mask(values[None], frame.inside, frame.spacing)
    place: dict[str, Any] = {"origin": frame.origin, "full_shape": frame.full_shape}
    one = Frame(features, frame.inside, frame.spacing, frame.unit, noise=noise, **place)
    return one, replace(known, margin=margin, signal_scalings=again)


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


def _padding(values: Array, noise: float) -> float:
    """The value of the margin that stitching or registration leaves round a picture, or NaN."""
    corners = values[0, [0, 0, -1, -1], [0, -1, 0, -1]]
    for value in {corners.min(), corners.max()}:
        is_blank = values == value
        count, rows = np.count_nonzero(is_blank), is_blank.shape[0] * is_blank.shape[1]
        if not rows <= count < 0.7 * values.size:
            continue
        if np.count_nonzero(is_blank[..., 1:] != is_blank[..., :-1]) > 2.2 * rows:
            continue
        # A margin is well below the picture's own background. A clipped background is not.
        low, quartile, high = quantiles(np.abs(values[~is_blank][::7] - value), 0.02, 0.3, 0.995)
        if low > 2 * noise > 0 and quartile - low < (high - low) / 4:
            return float(value)
    return np.nan
