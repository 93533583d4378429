"""Decide what `dbscan` looks for: the kind of object, its channel and its size."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from ..algorithms.merging.rounds import Agglomeration, agglomerate
from ..algorithms.objects.image_kind import ChannelChoice, Kind, choose_channel, guess_kind
from ..algorithms.objects.membranes import is_space
from ..algorithms.pixels.channels import Channels
from ..algorithms.pixels.normalize import Scaling
from ..algorithms.regions.shapes import typical_diameter
from ..core.frame import Frame
from ..core.progress import checkpoint
from .oversegment import oversegment_signal

LookFor = Literal["auto", Kind]

_SIZE_TOLERANCE = 1.4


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
        The size of the blobs from which `size` was refined. A frame whose blobs are of quite
        another size does not fit this calibration, and gets its own.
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


class Calibrated(NamedTuple):
    """A frame's `calibration`, and the work that it took, so that none is done twice.

    `choice` is None where no channel shows anything, and for regions, which use all channels.
    """

    calibration: Calibration
    choice: ChannelChoice | None = None
    merged: Agglomeration | None = None


def calibrate(frame: Frame, asked: Calibration, shared: Calibration | None = None) -> Calibrated:
    """Keep the `shared` calibration if `frame` fits it, and else fill in what was `asked`."""
    checkpoint("Looking at the image")
    _check(frame, asked)
    kind, size = asked.look_for, asked.size and frame.length(asked.size)
    if frame.superpixels is not None:
        return Calibrated(replace(asked, look_for="regions"))
    if shared is not None and shared.look_for == "regions":
        return Calibrated(shared)
    if shared is not None and shared.first_size and shared.look_for != "auto":
        kind = shared.look_for
        choice = choose_channel(frame, kind, shared.channels, size)
        if not (choice and shared.size) or _alike(
            choice.blobs.size * frame.unit, shared.first_size
        ):
            return Calibrated(shared, choice)
    if kind == "auto":
        kind, choice = guess_kind(frame, asked.channels, size)
    else:
        choice = None if kind == "regions" else choose_channel(frame, kind, asked.channels, size)
    if choice is None:
        return Calibrated(replace(asked, look_for=kind))
    guess = choice.blobs.size
    found = Calibration(kind, choice.channels, asked.size, guess * frame.unit)
    if size or kind.endswith("membranes"):
        return Calibrated(found, choice)
    # The objects that a guess finds tell their size better than the guess did.
    merged = agglomerate(oversegment_signal(choice.signal, kind, guess))
    if merged.tree.leaf_count and not _alike(real := typical_size(frame, kind, merged), guess):
        return Calibrated(replace(found, size=max(real, 2) * frame.unit), choice)
    return Calibrated(replace(found, size=guess * frame.unit), choice, merged)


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


def _alike(one: float, other: float) -> bool:
    return 1 / _SIZE_TOLERANCE < one / other < _SIZE_TOLERANCE
