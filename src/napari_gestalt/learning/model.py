"""What was learned: a network's weights, and all that it takes to apply them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from os import PathLike
from typing import Any, Literal

from ..core.arrays import Array
from ..core.units import MICROMETRES, convert

Task = Literal["objects", "classes"]


@dataclass(frozen=True, eq=False)
class Model:
    """The result of `learn`.

    Attributes
    ----------
    task : {"objects", "classes"}
    channel_count, is_colour : int, and bool
        The channels of the images that it takes. RGB has three.
    zoom : float
        The network's pixels for one pixel of the examples.
    pixel_size : float or None
        That of the examples, in the unit of their spacing, if they had one.
    unit : str or None
        That unit, such as "µm", if it is known. The command and the panels then convert.
    size, size_spread : float
        The typical diameter of an object, in those pixels, and the spread of the log of its area.
    eps : float
        The distance up to which fragments merge.
    least_area : float
        In those pixels. Smaller regions are unlikely to be objects.
    typical_odds : float
        The median log odds that its own examples are real, against which regions are judged.
    classes : tuple of int
        The values of the strokes.
    expected : float or None
        Object F1, or mean Dice, on labels that it had not trained on. None if there were too few.
    is_pretrained : bool
        Whether it began from the pretrained encoder.
    seen : tuple
        For each plane that it trained on, a checksum and the box of the labels, so that going on
        from this model is not scored there.
    weights : mapping of arrays
    """

    task: Task
    channel_count: int
    is_colour: bool
    zoom: float
    pixel_size: float | None = None
    unit: str | None = None
    size: float = 1.0
    size_spread: float = 1.0
    eps: float = 1.0
    least_area: float = 1.0
    typical_odds: float = 0.0
    classes: tuple[int, ...] = ()
    expected: float | None = None
    is_pretrained: bool = False
    seen: tuple[tuple[int, ...], ...] = field(default=(), repr=False)
    weights: Mapping[str, Array] = field(default_factory=dict, repr=False)

    def plain(self) -> dict[str, Any]:
        """All but the weights, in the types that JSON holds."""
        return {it.name: getattr(self, it.name) for it in fields(self) if it.name != "weights"}

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of all that it holds, in hexadecimal."""
        return digest_of(self.plain(), self.weights)

    def in_unit(self, unit: str | None) -> "Model":
        """This model, for images whose spacing is in `unit`, such as "nm".

        A spacing in "px", or in no unit, gives only proportions, so nothing is rescaled by it.
        """
        if self.pixel_size and unit not in MICROMETRES:
            return replace(self, pixel_size=None)
        if self.pixel_size and self.unit and unit and unit in MICROMETRES.keys() - {self.unit}:
            return replace(self, pixel_size=convert(self.pixel_size, self.unit, unit), unit=unit)
        return self

    def save(self, path: str | PathLike[str]) -> None:
        """Write one file of safetensors and JSON, which `load_model` reads."""
        from .model_file import save_model

        save_model(self, path)


def digest_of(facts: Mapping[str, Any], weights: Mapping[str, Array]) -> str:
    """The SHA-256 of a model's plain values and its weights."""
    digest = hashlib.sha256(json.dumps(facts, sort_keys=True).encode())
    for name, array in sorted(weights.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode() + array.tobytes())
    return digest.hexdigest()
