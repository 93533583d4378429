"""The one channel in which what a user looks for is bright."""

from dataclasses import replace
from functools import reduce

import numpy as np

from ...core.arrays import Array, Bytes
from ...core.frame import Frame
from .filters import extend_past_mask
from .intensity import quantiles, sample_pixels
from .normalize import FULL_SCALE, fit_scaling, make_frame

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


def signal(frame: Frame, dark: bool, channels: Channels) -> Frame:
    """A frame of one channel on the full scale: the greatest of `channels`, inverted if `dark`."""
    if frame.rgb is not None and channels == STAIN:
        parts, dark = [_rescaled(frame, "stain", _stain(frame, frame.rgb))], False
    elif frame.rgb is not None:
        parts = [_rescaled(frame, f"channel {channel}", frame.rgb[channel]) for channel in channels]
    else:
        gain = np.float32(len(frame.features) ** 0.5)
        parts = [
            (feature * gain if gain > 1 else feature, noise)
            for feature, noise, channel in zip(
                frame.features, frame.channel_noises, frame.channels, strict=True
            )
            if channel in channels
        ] or [(np.zeros(frame.shape, np.float32), 0.0)]  # The channel has no signal.
    values: Array = reduce(np.maximum, (FULL_SCALE - each if dark else each for each, _ in parts))
    noise = max(noise for _, noise in parts)
    name = f"{'dark' if dark else 'bright'} {channels}"
    blank = frame.whole.settle(f"margin of {name}", lambda: _padding(values, noise))
    if blank is not None:
        frame = replace(
            frame, inside=(values != blank) & (True if frame.inside is None else frame.inside)
        )
    # On the scale of a whole time-lapse, a bleached frame is too faint for the thresholds.
    if blank is not None or frame.whole.settle(
        f"faint {name}", lambda: 0 < np.ptp(values) < FULL_SCALE / 2
    ):
        values, noise = _rescaled(frame, name, values)
    features = extend_past_mask(values[None], frame.inside, frame.spacing)
    return Frame(features, frame.inside, frame.spacing, frame.unit, noise=noise, whole=frame.whole)


def _stain(frame: Frame, rgb: Bytes) -> Array:
    """Where eosin is absent, all that is dark is stain, whatever its hue."""

    def has_eosin() -> bool:
        lightness, redness, _ = frame.features.reshape(3, -1)[
            :, sample_pixels(frame.shape, frame.inside, 4096)
        ]
        return bool(np.median(redness[lightness >= np.median(lightness)]) > _PINK)

    if frame.whole.settle("eosin", has_eosin):
        return np.asarray(_DENSITY.take(rgb[0]) - _EOSIN * _DENSITY.take(rgb[1]))
    return np.asarray(-frame.features[0])


def _rescaled(frame: Frame, name: str, values: Array) -> tuple[Array, float]:
    pixels = values[None], frame.inside
    scaling = frame.whole.settle(f"scale of {name}", lambda: fit_scaling([pixels], is_rgb=False))
    scaled = make_frame(*pixels, scaling, frame.spacing, frame.unit)
    return scaled.features[0], scaled.noise


def _padding(values: Array, noise: float) -> float | None:
    """The value of the margin that stitching or registration leaves around a convex picture."""
    corners = values[0, [0, 0, -1, -1], [0, -1, 0, -1]]
    for value in {corners.min(), corners.max()}:
        is_blank = values == value
        count, rows = np.count_nonzero(is_blank), is_blank.shape[0] * is_blank.shape[1]
        if not rows <= count < 0.7 * values.size:
            continue
        if np.count_nonzero(is_blank[..., 1:] != is_blank[..., :-1]) > 2.2 * rows:
            continue
        # A picture lies clear of its margin, and has a level of its own for objects to rise from.
        low, quartile, high = quantiles(np.abs(values[~is_blank][::7] - value), 0.02, 0.3, 0.995)
        if low > 2 * noise > 0 and quartile - low < (high - low) / 4:
            return float(value)
    return None
