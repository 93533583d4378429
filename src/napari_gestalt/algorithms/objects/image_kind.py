"""What kind of image a frame is, and in which channel and at what size its objects are.

Two fitted classifiers decide. One reads a colour image's colours, which is quick and settles most
photos. The other reads the census of a channel's blobs.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ...core.frame import Frame
from ..merging.network import chances_of
from ..pixels.channels import STAIN, Channels, candidates, signal
from ..pixels.intensity import sample_pixels
from ..pixels.statistics import FrameStatistics
from .census import Blobs, Census, census_of_mask, take_census

Kind = Literal["regions", "bright_objects", "dark_objects", "dark_membranes", "bright_membranes"]

_SAMPLE = 1024
_SURE_PHOTO = 0.9
_GAIN_OF_UNION = 1.3
_CROWD, _CROWD_PURITY = 20, 0.25


class ChannelChoice(NamedTuple):
    """A `signal` made of `channels`, its blobs, how it was made, and the chance of each kind."""

    channels: Channels
    signal: Frame
    blobs: Blobs
    statistics: FrameStatistics
    chances: dict[str, float]


class Guess(NamedTuple):
    """The likeliest built-in kind, its chance, and whether the image is of any built-in kind."""

    kind: Kind
    choice: ChannelChoice | None
    confidence: float
    is_known: bool = True


class _Look(NamedTuple):
    channels: Channels
    signal: Frame
    statistics: FrameStatistics
    census: Census
    chances: dict[str, float]

    @classmethod
    def at(cls, frame: Frame, channels: Channels, size: float | None) -> "_Look":
        one, statistics = signal(frame, channels == STAIN, channels)
        census = take_census(one, size)
        chances = chances_of("kinds", census.terms)
        # Small, flat blocks look like enlarged photons, but those differ in height.
        if chances["empty"] > 0.5 and (drawn := census_of_mask(one, census)):
            kind = "bright_objects" if drawn.bright.number else "dark_objects"
            census, chances = drawn, dict.fromkeys(chances, 0.0) | {kind: 1.0}
        if channels == STAIN:  # Stained nuclei are dark in the image, and bright in its signal.
            chances |= {"dark_objects": chances["bright_objects"], "bright_objects": 0.0}
        return cls(channels, one, statistics, census, chances)

    def blobs(self, kind: str) -> Blobs:
        is_dark = kind.startswith("dark") and self.channels != STAIN
        return self.census.dark if is_dark else self.census.bright

    @property
    def is_empty(self) -> bool:
        """A plain object, or a crowd of spots, outweighs a doubt: a miss is the worse error."""
        signs = self.census.bright, self.census.dark
        if any(it.number > _CROWD and it.purity > _CROWD_PURITY for it in signs):
            return False
        best = max(self.census.terms[f"{sign}: best odds"] for sign in ("bright", "dark"))
        return self.chances["empty"] > (0.96 if best > 1.5 else 0.5)

    def merit(self, kind: str) -> float:
        """Nuclei beat whole cells and filaments by their purity, and spots by their size."""
        chance = (self.chances[kind] + 0.05) * (1.001 - self.chances["empty"])
        blobs = self.blobs(kind)
        return chance * (blobs.purity * min(blobs.size, 10) if kind.endswith("objects") else 1)


def choose_channel(
    frame: Frame, kind: Kind, channels: Channels | None, size: float | None
) -> ChannelChoice | None:
    """The `channels`, or else the best, for this `kind`. None if they show nothing."""
    offered = candidates(frame, kind.startswith("dark")) if channels is None else [channels]
    return _best(frame, kind, [_Look.at(frame, each, size) for each in offered], size)


def guess_kind(frame: Frame, channels: Channels | None, size: float | None) -> Guess:
    """Choose what to look for. A blank frame has objects, and no channel that shows them."""
    photo, is_stained = 0.0, False
    if frame.rgb is not None and channels is None:
        colours = chances_of("colours", colour_terms(frame))
        photo, is_stained = colours["photo"], colours["stain"] > colours["channels"]
        if photo > _SURE_PHOTO:
            return Guess("regions", None, photo)
    offered = candidates(frame, is_stained) if channels is None else [channels]
    looks = [_Look.at(frame, each, size) for each in offered]
    # Nuclei in one channel settle it, whatever the others show.
    plainest = max(looks, key=lambda it: _clarity(it.chances))
    chances = dict(plainest.chances)
    if frame.rgb is not None and channels is None:
        # The colours have already said how likely a photo is, and a stain has no membranes.
        others = ("bright_membranes", "dark_membranes", "unknown") if is_stained else ()
        chances["regions"] += sum(chances.pop(name) for name in others)
        chances["regions"] = (chances["regions"] + 0.01) * photo / (1 - photo)
    total = sum(chances.values()) + 1e-9
    empty, unknown = chances.pop("empty") / total, chances.pop("unknown", 0) / total
    if plainest.is_empty and empty > 0.5:
        return Guess("dark_objects" if is_stained else "bright_objects", None, empty)
    is_known = unknown < 0.5
    kinds: list[Kind] = [name for name in chances if is_known or name.endswith("objects")]  # type: ignore[misc]
    kind = max(kinds, key=chances.__getitem__)
    choice = None if kind == "regions" else _best(frame, kind, looks, size)
    return Guess(kind, choice, chances[kind] / total, is_known)


def colour_terms(frame: Frame) -> dict[str, float]:
    """How the colours of an RGB frame are spread."""
    assert frame.rgb is not None
    pixels = sample_pixels(frame.shape, frame.inside, _SAMPLE)
    z, y, x = np.unravel_index(pixels, frame.shape)
    rgb = frame.rgb[:, z, y, x]
    # Margins and glass are left out by their values, which spares a photo the search for them.
    is_black, is_white = rgb.max(axis=0) < 12, rgb.min(axis=0) > 222
    if np.count_nonzero(is_kept := ~is_black & ~is_white) > len(pixels) / 20:
        pixels, rgb = pixels[is_kept], rgb[:, is_kept]
    lightness, a, b = lab = frame.values.reshape(3, -1)[:, pixels]
    chroma, hue = np.hypot(a, b), np.arctan2(b, a)
    ranks = (np.array([0.05, 0.5, 0.95]) * len(pixels)).astype(int)
    spread = np.sort([lightness, a, b, chroma, rgb.min(axis=0)], axis=1)[:, ranks]
    terms = {
        f"{name}, {rank}": float(value)
        for name, row in zip(("lightness", "a", "b", "chroma", "least sample"), spread, strict=True)
        for rank, value in zip(("low", "median", "high"), row, strict=True)
    }
    sectors = np.bincount(((hue + np.pi) * 4 / np.pi).astype(int) % 8, np.minimum(chroma, 15), 8)
    terms |= {
        f"hue {45 * at}": share for at, share in enumerate(np.sqrt(sectors / (sectors.sum() + 1)))
    }
    # Light adds and stains multiply, so either lies near a line or a plane of colours.
    centred = lab - lab.mean(axis=1, keepdims=True)
    widths = np.sqrt(np.abs(np.linalg.eigvalsh(centred @ centred.T / len(pixels)))) + 0.1
    nearby = frame.values[0].take(pixels + 3, mode="clip")
    return terms | {
        "black": is_black.mean(),
        "white": is_white.mean(),
        "thickness": np.log(widths[0] / widths[2]),
        "breadth": np.log(widths[1] / widths[2]),
        "grain": np.log((np.abs(nearby - lightness).mean() + 0.1) / (lightness.std() + 0.1)),
    }


def _clarity(chances: dict[str, float]) -> float:
    others = chances["bright_membranes"] + chances["dark_membranes"] + chances["dark_objects"]
    return chances["bright_objects"] + 0.6 * others - chances["empty"]


def _best(frame: Frame, kind: Kind, looks: list[_Look], size: float | None) -> ChannelChoice | None:
    best = max(looks, key=lambda it: it.merit(kind))
    if best.is_empty:
        return None
    if kind == "bright_objects":
        # Objects of one size in several channels may be separate populations.
        blobs = best.blobs(kind)
        alike = [
            it.channels[0]
            for it in looks
            if it.chances[kind] > 0.5
            and 0.6 < it.blobs(kind).size / blobs.size < 1.6
            and it.blobs(kind).purity > 0.8 * blobs.purity
        ]
        union = _Look.at(frame, tuple(alike), size) if len(alike) > 1 else best
        best = union if union.blobs(kind).number > _GAIN_OF_UNION * blobs.number else best
    one, statistics, blobs = best.signal, best.statistics, best.blobs(kind)
    if kind.startswith("dark") and best.channels != STAIN:
        one, statistics = signal(frame, True, best.channels)
    statistics = replace(statistics, contrast=blobs.height)
    return ChannelChoice(best.channels, one, blobs, statistics, best.chances)
