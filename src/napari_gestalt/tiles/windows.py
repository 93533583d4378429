"""How a frame is divided into tiles whose windows overlap."""

from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from ..algorithms.regions.tiling import LEAST_CORE, MOST_WINDOW
from ..core.arrays import Doubles, Longs
from ..pipeline.survey import Box

WINDOW = 5_000_000
"""The pixels in a window, where a stage's reach allows."""


class Tile(NamedTuple):
    """The `core` that a tile labels, and the larger `window` that it reads to do so."""

    core: Box
    window: Box

    def inner(self, margin: int = 0) -> Box:
        """The core and a `margin`, within the window."""
        return tuple(
            slice(max(core.start - window.start - margin, 0), core.stop - window.start + margin)
            for core, window in zip(*self, strict=True)
        )


def divide(
    shape: tuple[int, ...], spacing: Doubles, halo: float, lattice: Longs | int, pixels: int
) -> list[Tile]:
    """Tiles for a CZYX `shape`, in C order, with windows of about `pixels`.

    A window sees `halo` beyond its core, and both start at multiples of `lattice`.
    """
    weight, whole = -(-shape[0] // 3), np.array(shape[1:])
    margin = np.ceil((halo / spacing + 1) / lattice).astype(int) * lattice
    pieces = np.ones(3, int)
    while True:
        core = np.minimum(-(-whole // (pieces * lattice)) * lattice, whole)
        cost = weight * prod(np.minimum(core + 2 * margin, whole).tolist())
        can_part = np.where(core > np.maximum(LEAST_CORE * margin, lattice), core * spacing, 0)
        if cost <= pixels or not can_part.any():
            break
        pieces[can_part.argmax()] += 1
    if cost > MOST_WINDOW:
        raise ValueError(
            "Regions this large cannot be found tile by tile: ask for smaller ones, "
            "or use a coarser level."
        )

    def box(start: Longs, stop: Longs) -> Box:
        return tuple(map(slice, start.clip(0).tolist(), np.minimum(stop, whole).tolist()))

    starts = (range(0, length, step) for length, step in zip(whole, core, strict=True))
    return [
        Tile(box(corner, corner + core), box(corner - margin, corner + core + margin))
        for corner in np.array(list(product(*starts)))
    ]
