"""Which side of a cut is the foreground, and where exactly it ends."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Doubles, Floats
from ...core.frame import Frame
from ..merging.weights import weights
from ..pixels.intensity import quantiles
from ..pixels.resample import CoarseGrid

_PURE = 0.9  # A rim that leans this far is believed, whatever the sides look like.
_ROUGHER = 0.5  # What the log of the ratio of spreads counts, beside 1 for a whole rim.
_ALIKE = 2.0  # Sides whose means are nearer than this cannot be known by their looks.
_BLOCKS_ACROSS = 5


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


def outline_shift(frame: Frame, heights: Floats, threshold: float) -> Floats | None:
    """How far each object's outline lies above the one `threshold` of its `heights`.

    A blurred edge lies at a share of the object's own peak, so one threshold swells bright objects
    and shrinks dim ones. `heights` are over the background.
    """
    fitted, side = weights("bipartition"), heights > threshold
    if frame.inside is not None:
        side &= frame.inside
    area, faces = np.count_nonzero(side), 0.0
    for axis in np.flatnonzero(np.array(frame.shape) > 1):
        lines = np.moveaxis(side, axis, 0)
        faces += np.count_nonzero(lines[1:] != lines[:-1]) / frame.spacing[axis]
    if not faces:
        return None
    size = 2.5 * frame.ndim * area / faces  # The diameter of balls with this much surface.
    grid = CoarseGrid(frame.shape, frame.spacing, max(size / _BLOCKS_ACROSS, 2))
    body = grid.shrink(heights if frame.inside is None else heights * frame.inside)
    peak = grid.smooth(grid.dilate(body, size / _BLOCKS_ACROSS), fitted["peak_blur"] * size)
    outline = fitted["peak_share"] * threshold * np.maximum(peak / threshold, 0) ** fitted["power"]
    shift = np.maximum(outline, fitted["floor"] * threshold) - threshold
    # Far from the background a bright part must not cut into the dimmer one around it.
    is_deep = grid.dilate(-body, 2 * size / _BLOCKS_ACROSS) < -threshold
    return grid.enlarge(np.where(is_deep, np.minimum(shift, 0), shift))
