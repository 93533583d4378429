"""Decide what `dbscan` looks for: the kind of object, its channel and its size."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..algorithms.merging.rounds import Agglomeration
from ..algorithms.objects.image_kind import ChannelChoice, Kind, choose_channel, guess_kind
from ..algorithms.objects.membranes import is_space
from ..algorithms.pixels.channels import Channels
from ..algorithms.pixels.normalize import Scaling
from ..algorithms.regions.shapes import typical_diameter
from ..core.frame import Frame
from ..core.progress import checkpoint

LookFor = Literal["auto", Kind]

_LEAST_CHANCE, _SURE = 0.01, 0.9
_LEAST_SUPPORT = 0.4
# How far the log of a frame's size may be from the shared one, and how much more with one object.
_SIZE_TOLERANCE, _SIZE_DOUBT = 0.25, 0.5


@dataclass(frozen=True)
class Calibration:
    """What to look for. The frames, tiles and previews of an image share one.

    Attributes
    ----------
    look_for : str
        The kind of object, as for `dbscan`.
    channels : tuple of int or None
        The channels that show it. Empty stands for the nuclear stain of a colour image.
    size : float or None
        Its typical diameter, in the unit of the spacing.
    first_size : float or None
        The size of the blobs that were seen, also where `size` was given. None if there were none.
    scaling : Scaling or None
        The intensity scale of the image's channels.
    confidence : float or None
        The chance that `look_for` is right, if it was chosen from the image.
    is_known : bool
        False if the image is of no built-in kind, so that `look_for` is only the nearest.
    """

    look_for: LookFor = "auto"
    channels: Channels | None = None
    size: float | None = None
    first_size: float | None = None
    scaling: Scaling | None = None
    confidence: float | None = None
    is_known: bool = True

    @classmethod
    def asked(cls, look_for: LookFor, size: float | None, channel: int | None) -> "Calibration":
        """What the options of `dbscan` say. The rest is left open."""
        return cls(look_for, None if channel is None else (channel,), size)

    @property
    def is_measured(self) -> bool:
        """Whether it was found on an image that showed something."""
        return self.look_for == "regions" or bool(self.first_size)

    def plain(self) -> dict[str, Any]:
        """All but the scaling, in the types that JSON holds."""
        return {
            name: np.asarray(it).tolist() for name, it in vars(self).items() if name != "scaling"
        }

    @classmethod
    def from_plain(cls, values: Any) -> "Calibration | None":
        """The reverse of `plain`; None for anything else."""
        with suppress(TypeError, AttributeError):
            return cls(**{k: tuple(it) if isinstance(it, list) else it for k, it in values.items()})  # type: ignore[arg-type]
        return None


def calibrate(
    frame: Frame, asked: Calibration, shared: Calibration | None = None
) -> tuple[Calibration, ChannelChoice | None]:
    """Keep the `shared` calibration if `frame` fits it, and else fill in what was `asked`.

    The channel that was chosen comes with it: None if no channel shows anything, and for regions.
    """
    checkpoint("Looking at the image")
    _check(frame, asked)
    kind, size = asked.look_for, asked.size and frame.length(asked.size)
    if frame.superpixels is not None:
        return replace(asked, look_for="regions"), None
    is_regions = shared is not None and shared.look_for == "regions"
    if shared is not None and shared.first_size and shared.look_for != "auto":
        usual = shared.size and frame.length(shared.size)
        choice = choose_channel(frame, shared.look_for, shared.channels, usual)
        if choice is None or _fits(frame, choice, asked, shared):
            return shared, choice
    found = asked
    if kind == "auto":
        kind, choice, confidence, is_known = guess_kind(frame, asked.channels, size)
        found = replace(asked, look_for=kind, confidence=round(confidence, 3), is_known=is_known)
        is_regions &= kind == "regions" or choice is None or confidence < _SURE
    else:
        choice = None if kind == "regions" else choose_channel(frame, kind, asked.channels, size)
    if shared is not None and is_regions:
        return shared, None
    if choice is None:
        return found, None
    seen = choice.blobs.size * frame.unit
    size = asked.size or (None if kind.endswith("membranes") else seen)
    return replace(found, channels=choice.channels, size=size, first_size=seen), choice


def _fits(frame: Frame, choice: ChannelChoice, asked: Calibration, shared: Calibration) -> bool:
    """Whether `frame` could be of the `shared` kind and size. A few objects tell little."""
    if not shared.is_known and choice.chances["unknown"] > _LEAST_CHANCE:
        return True  # The sizes that are found in an unknown kind mean little.
    if asked.look_for == "auto" and choice.chances[shared.look_for] < _LEAST_CHANCE:
        return False
    if asked.size or not shared.size or choice.blobs.support > _LEAST_SUPPORT:
        return True
    tolerance = _SIZE_TOLERANCE + _SIZE_DOUBT / np.sqrt(max(choice.blobs.number, 0.3))
    return bool(abs(np.log(choice.blobs.size * frame.unit / shared.size)) < tolerance)


def typical_size(frame: Frame, kind: str, merged: Agglomeration) -> float:
    """The typical diameter of the objects or cells that were found, in pixels."""
    sizes = merged.regions.sizes
    if kind.endswith("membranes"):
        sizes = sizes * ~is_space(sizes)
    return float(f"{typical_diameter(frame, sizes):.3g}")


def _check(frame: Frame, asked: Calibration) -> None:
    if asked.size is not None and frame.length(asked.size) < 2:
        raise ValueError(f"size is {asked.size:g}, less than two pixels of {frame.unit:g}.")
    if asked.channels and (channel := max(asked.channels)) >= frame.channel_count:
        raise ValueError(f"channel is {channel}, but the last is {frame.channel_count - 1}.")
    if frame.superpixels is not None and asked.look_for not in ("auto", "regions"):
        raise ValueError(f'Given superpixels merge into "regions", and not "{asked.look_for}".')
