"""Which side of a cut is the foreground."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Doubles, Floats
from ..pixels.intensity import quantiles

_PURE = 0.9  # A rim that leans this far is believed, whatever the sides look like.
_ROUGHER = 0.5  # What the log of the ratio of spreads counts, beside 1 for a whole rim.
_ALIKE = 2.0  # Sides whose means are nearer than this cannot be known by their looks.


class Lean(NamedTuple):
    """How a side's mean differs from the other's, and the `evidence` that it is the foreground."""

    difference: Doubles
    evidence: float

    @classmethod
    def of(cls, points: Floats, side: Bools, rim: Bools, brighter: float = 0) -> "Lean":
        """Judge the `side` of (C, N) `points`, given the sides of the pixels on the `rim`.

        Objects that crowd a frame or a mask cover its rim too. Where being `brighter` counts for
        something, they are known by that and by being the less even side.
        """
        own, other = points[:, side], points[:, ~side]
        if not own.size or not other.size:
            return cls(np.zeros(len(points)), -1.0 if own.size else 1.0)
        difference = own.mean(axis=1, dtype=float) - other.mean(axis=1, dtype=float)
        evidence = 1 - 2 * float(rim.mean()) if len(rim) else 0.0
        if brighter:
            looks = _ROUGHER * np.log(_spread(own) / _spread(other))
            looks += brighter * np.sign(difference.sum())
            evidence += looks if abs(evidence) < _PURE else 0
        return cls(difference, evidence or 1e-3 * float(difference[0]))

    def is_foreground(self, usual: Doubles | None) -> bool:
        """By the `usual` difference of the foreground in an image's frames, if that is known."""
        if usual is not None and usual.any() and np.linalg.norm(self.difference) > _ALIKE:
            return bool(self.difference @ usual > 0)
        return self.evidence > 0


def _spread(points: Floats) -> float:
    low, high = quantiles(points.sum(axis=0), 0.25, 0.75)
    return high - low + 1
