"""What kind of image a frame is, and in which channel and at what size its objects are."""

from typing import Literal, NamedTuple

import numpy as np

from .arrays import Floats
from .features import FULL_SCALE
from .frame import Frame
from .intensity import sample_pixels
from .scale_space import Blobs, find_blobs
from .signals import Channels, candidates, signal

Kind = Literal["regions", "bright_objects", "dark_objects", "dark_membranes", "bright_membranes"]

_SAMPLE = 4096
_GAIN_OF_UNION = 1.4
# The least `_clarity` of objects. Grey is held to more when dark, as photos are full of shadows.
_BRIGHT, _BRIGHT_IN_COLOUR, _DARK = 0.4, 0.6, 0.8
_STAINED_PURITY, _STAINED_ACROSS = 0.35, 8


class Scene(NamedTuple):
    """What to look for, in which `channels`, and about how large it is."""

    kind: Kind
    channels: Channels = ()
    size: float | None = None


class Sighting(NamedTuple):
    """A `signal` made of `channels`, and the blobs in it."""

    channels: Channels
    signal: Frame
    blobs: Blobs


def sight(
    frame: Frame, kind: Kind, channels: Channels | None, size: float | None
) -> Sighting | None:
    """The `channels`, or else the best, for this `kind`. None if they show nothing but lighting."""
    dark = kind.startswith("dark")

    def look(chosen: Channels) -> Sighting | None:
        one = signal(frame, dark, chosen)
        blobs = find_blobs(one, size)
        return None if blobs is None else Sighting(chosen, one, blobs)

    seen = filter(None, map(look, candidates(frame, dark) if channels is None else [channels]))
    if kind.endswith("membranes"):
        return min(seen, key=lambda each: each.blobs.purity, default=None)
    best, clear = None, []
    for each in seen:
        clear += (
            [(each.channels[0], each.blobs.size)] if each.channels and each.blobs.purity > 1 else []
        )
        best = each if best is None or each.blobs.strength > best.blobs.strength else best
    if best is None:
        return None
    # Objects of one size in several channels may be separate populations.
    alike = tuple(channel for channel, across in clear if 0.6 < across / best.blobs.size < 1.6)
    union = look(alike) if len(alike) > 1 else None
    return union if union and union.blobs.strength > _GAIN_OF_UNION * best.blobs.strength else best


def recognise(
    frame: Frame, channels: Channels | None, size: float | None
) -> tuple[Kind, Sighting | None]:
    """Choose among regions, bright objects and dark objects. A blank frame has no sighting."""
    if frame.rgb is not None and channels is None:
        pixels = sample_pixels(frame.shape, frame.inside, _SAMPLE)
        lightness, a, b = frame.features.reshape(3, -1)[:, pixels]
        if _looks_stained(lightness, a, b):
            seen = sight(frame, "dark_objects", None, size)
            if seen is None or (
                seen.blobs.purity > _STAINED_PURITY
                and seen.blobs.size * _STAINED_ACROSS < max(frame.shape * frame.spacing)
            ):
                return "dark_objects", seen
        elif np.percentile(lightness, 40) < 15:
            seen = sight(frame, "bright_objects", None, size)
            if seen is None or _clarity(seen) > _BRIGHT_IN_COLOUR:
                return "bright_objects", seen
        return "regions", None
    seen = sight(frame, "bright_objects", channels, size)
    if seen is None or _clarity(seen) > _BRIGHT:
        return "bright_objects", seen
    seen = sight(frame, "dark_objects", channels, size)
    return ("dark_objects", seen) if seen and _clarity(seen) > _DARK else ("regions", None)


def _clarity(seen: Sighting) -> float:
    """High where blobs are all of one sign, and much of the image is at its darkest level."""
    frame = seen.signal
    values = frame.features.take(sample_pixels(frame.shape, frame.inside, _SAMPLE))
    darkest, quartile = np.percentile(values, (1, 25))
    unevenness = np.clip((quartile - darkest - 1.7 * frame.noise) / FULL_SCALE, 0, 0.15)
    return float(seen.blobs.purity - 3 * unevenness)


def _looks_stained(lightness: Floats, a: Floats, b: Floats) -> bool:
    """Whether the colours are those of haematoxylin with eosin or DAB, or of a bare slide."""
    if np.mean(a < -4 + np.minimum(b, 0) / 4) > 0.02 or np.median(lightness) < 20:
        return False  # No such stain is green.
    is_pink = (a > 4) & (b < 0.6 * a)
    return bool(is_pink.mean() > 0.75 or np.percentile(lightness, 90) > 75)
