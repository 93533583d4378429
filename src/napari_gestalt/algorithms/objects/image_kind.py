"""What kind of image a frame is, and in which channel and at what size its objects are."""

from typing import Literal, NamedTuple

import numpy as np

from ...core.arrays import Bytes
from ...core.frame import Frame
from ..pixels.channels import Channels, candidates, signal
from ..pixels.intensity import quantiles, sample_pixels
from ..pixels.normalize import FULL_SCALE
from ..pixels.scale_space import Blobs, find_blobs
from ..pixels.statistics import FrameStatistics

Kind = Literal["regions", "bright_objects", "dark_objects", "dark_membranes", "bright_membranes"]

_SAMPLE = 4096
_BRIGHT_IN_CROP = 0.3
_LEAST_NET = 96  # Pixels; in fewer, the gaps between some objects look like one.
_GAIN_OF_UNION = 1.12
# The least `_clarity` of objects. Photos are full of shadows, and one of three colours is more
# often clear by chance.
_BRIGHT, _DARK, _BRIGHT_IN_COLOUR = 0.45, 0.7, 1.15


class ChannelChoice(NamedTuple):
    """A `signal` made of `channels`, the blobs in it, and how it was made."""

    channels: Channels
    signal: Frame
    blobs: Blobs
    statistics: FrameStatistics


def choose_channel(
    frame: Frame, kind: Kind, channels: Channels | None, size: float | None
) -> ChannelChoice | None:
    """The `channels`, or else the best, for this `kind`. None if they show nothing but lighting."""
    dark = kind.startswith("dark")

    def look(chosen: Channels) -> ChannelChoice | None:
        one, statistics = signal(frame, dark, chosen)
        blobs = find_blobs(one, size)
        return None if blobs is None else ChannelChoice(chosen, one, blobs, statistics)

    choice = filter(None, map(look, candidates(frame, dark) if channels is None else [channels]))
    if kind.endswith("membranes"):
        return max(choice, key=lambda each: each.blobs.ridge_purity, default=None)
    best, clear = None, []
    for each in choice:
        clear += (
            [(each.channels[0], each.blobs.size)] if each.channels and each.blobs.purity > 1 else []
        )
        best = each if best is None or _merit(each) > _merit(best) else best
    if best is None:
        return None
    # Objects of one size in several channels may be separate populations.
    alike = tuple(channel for channel, across in clear if 0.6 < across / best.blobs.size < 1.6)
    union = look(alike) if len(alike) > 1 else None
    return union if union and union.blobs.strength > _GAIN_OF_UNION * best.blobs.strength else best


def guess_kind(
    frame: Frame, channels: Channels | None, size: float | None
) -> tuple[Kind, ChannelChoice | None]:
    """Choose what to look for. A blank frame has objects, and no channel that shows them."""
    if frame.rgb is not None and channels is None:
        return _guess_kind_in_colour(frame, frame.rgb, size)
    is_crop = max(frame.shape) < _LEAST_NET
    bright = choose_channel(frame, "bright_objects", channels, size)
    if bright is None or _clarity(bright) > (_BRIGHT_IN_CROP if is_crop else _BRIGHT):
        return "bright_objects", bright
    dark = choose_channel(frame, "dark_objects", channels, size)
    if dark and _clarity(dark) > _DARK:
        return "dark_objects", dark
    if is_crop:
        return "regions", None
    if _is_net(bright.blobs):
        return "bright_membranes", bright
    return (
        ("dark_membranes", dark)
        if dark and bright.blobs.purity < 0.4 and _is_net(dark.blobs)
        else ("regions", None)
    )


def _guess_kind_in_colour(
    frame: Frame, rgb: Bytes, size: float | None
) -> tuple[Kind, ChannelChoice | None]:
    """Most photos are told by their colours alone, which is quick."""
    pixels = sample_pixels(frame.shape, frame.inside, _SAMPLE)
    lightness, a, b = frame.values.reshape(3, -1)[:, pixels]
    middle, white = quantiles(lightness, 0.5, 0.9)
    is_dark_field = middle < 10
    # Haematoxylin is never green, with eosin or with DAB.
    if not is_dark_field and np.mean(a < -4 + np.minimum(b, 0) / 4) < 0.02:
        is_pink = np.sum((a > 4) & (b < 0.6 * a)) > 0.8 * np.sum(np.hypot(a, b) > 6)
        if is_pink or middle > 60 or white > 75:
            choice = choose_channel(frame, "dark_objects", None, size)
            if choice is None:
                return "dark_objects", None
            across = max(frame.shape * frame.spacing) / choice.blobs.size
            is_pure = choice.blobs.purity > (
                0.5 if is_pink or (across > 40 and white > 75) else 1.1
            )
            if is_pure and across > (2 if is_pink else 4) and choice.blobs.strength > 1.5:
                return "dark_objects", choice
    z, y, x = np.unravel_index(pixels, frame.shape)
    if np.median(rgb[:, z, y, x].min(axis=0)) < 30:  # Mostly, some dye is absent.
        choice = choose_channel(frame, "bright_objects", None, size)
        if choice is None or _clarity(choice) > (_DARK if is_dark_field else _BRIGHT_IN_COLOUR):
            return "bright_objects", choice
    return "regions", None


def _merit(choice: ChannelChoice) -> float:
    """Nuclei beat whole cells and filaments by their purity, and spots by their strength."""
    return choice.blobs.strength * max(min(choice.blobs.purity, 2) - choice.blobs.ridge_purity, 0.1)


def _is_net(blobs: Blobs) -> bool:
    return blobs.ridge_purity > (0.1 if blobs.ridge_share > 0.095 else 0.5)


def _clarity(choice: ChannelChoice) -> float:
    """High where blobs are all of one sign, and much of the image is at its darkest level."""
    frame = choice.signal
    values = frame.values.take(sample_pixels(frame.shape, frame.inside, _SAMPLE))
    darkest, quartile = quantiles(values, 0.01, 0.25)
    # A crop around one object has little background, but that is all around its rim.
    (rim,) = quantiles(np.append(frame.values[..., [0, -1], :], frame.values[..., [0, -1]]), 0.5)
    unevenness = (min(quartile, rim) - darkest - 1.7 * frame.noise) / FULL_SCALE
    return float(choice.blobs.purity - 3 * min(max(unevenness, 0), 0.15))
