"""The watershed from markers, on the graph of a surface's basins.

Flooding pixel by pixel needs a priority queue. But a basin goes whole to the lake that first
spills into it, so only the passes between basins need sorting (Cousty et al., 2009).
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Doubles, Floats, Ints
from ...core.kernels import kernel
from ...core.progress import checkpoint
from .basins import basins
from .components import relabel
from .region_graph import lowest_passes


class Landscape(NamedTuple):
    """The `labels` of a surface's basins, and how their lakes meet as the water rises.

    `passes` has the two basins, from 0, at each meeting, lowest first. There the lesser lake
    ends, at its depth. Its score is that depth times the root of its area. Both are infinite
    for the last lake in each separate piece of the mask.
    """

    labels: Ints
    passes: Ints
    dynamics: Doubles
    scores: Doubles

    @classmethod
    def of(cls, surface: Floats, inside: Bools | None) -> "Landscape":
        """Survey a (Z, Y, X) `surface`, in O(pixels + B log B) for B basins."""
        labels = basins(-surface, inside, evenly=True)
        count = int(labels.max())
        floors, sizes = np.full(count + 1, np.inf, np.float32), np.zeros(count + 1)
        _measure_basins(labels.reshape(-1), surface.reshape(-1), floors, sizes)
        pairs, levels = lowest_passes(labels, surface)
        checkpoint()
        order = _rising(levels)
        pairs, levels = pairs.take(order, axis=0), levels.take(order)
        dynamics, scores = np.full((2, count), np.inf)
        lakes = np.arange(count, dtype=np.int32)
        checkpoint()
        met = _raise_water(pairs, levels, lakes, floors[1:], sizes[1:], dynamics, scores)
        return cls(labels, pairs[:met], dynamics, scores)

    def greatest(self, count: int) -> Bools:
        """The `count` basins of highest score, and at least one in each piece of the mask."""
        is_marked = np.isinf(self.scores)
        is_marked[np.argsort(-self.scores, kind="stable")[:count]] = True
        return is_marked & (self.scores > 0)

    def flood(self, is_marked: Bools) -> Ints:
        """Label each pixel by the marked basin whose water reaches it first."""
        lakes = np.arange(len(is_marked), dtype=np.int32)
        _spill(self.passes, is_marked, lakes)
        return relabel(self.labels, np.cumsum(is_marked, dtype=np.int32).take(lakes))


def _rising(levels: Floats) -> Ints:
    """A stable argsort, by one plain sort of each level's bits with its index: 10 times as fast."""
    bits = levels.view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32
    keys |= np.arange(len(keys))
    keys.sort()
    return keys.astype(np.int32)


@kernel
def _measure_basins(labels: Ints, surface: Floats, floors: Floats, sizes: Doubles) -> None:
    for pixel in range(len(labels)):
        basin = np.uint32(labels[pixel])
        floors[basin] = min(floors[basin], surface[pixel])
        sizes[basin] += 1


@kernel
def _raise_water(
    pairs: Ints,
    levels: Floats,
    lakes: Ints,
    floors: Floats,
    sizes: Doubles,
    dynamics: Doubles,
    scores: Doubles,
) -> int:
    """Move the pairs at which two lakes meet to the front, and count them."""
    met = 0
    for i in range(len(pairs)):
        greater, lesser = _lake(lakes, pairs[i, 0]), _lake(lakes, pairs[i, 1])
        if greater == lesser:
            continue
        first = (levels[i] - floors[greater]) * np.sqrt(sizes[greater])
        second = (levels[i] - floors[lesser]) * np.sqrt(sizes[lesser])
        if first < second:
            greater, lesser = lesser, greater
        dynamics[lesser] = levels[i] - max(floors[greater], floors[lesser])
        scores[lesser] = min(first, second)
        lakes[lesser] = greater
        floors[greater] = min(floors[greater], floors[lesser])
        sizes[greater] += sizes[lesser]
        pairs[met, 0], pairs[met, 1] = pairs[i, 0], pairs[i, 1]
        met += 1
    return met


@kernel
def _spill(passes: Ints, is_marked: Bools, lakes: Ints) -> None:
    """Join lakes at each pass unless both are marked; then name each basin's marked one."""
    for i in range(len(passes)):
        one, another = _lake(lakes, passes[i, 0]), _lake(lakes, passes[i, 1])
        if not is_marked[another]:
            lakes[another] = one
        elif not is_marked[one]:
            lakes[one] = another
    for basin in range(len(lakes)):
        lakes[basin] = _lake(lakes, lakes[basin])


@kernel
def _lake(lakes: Ints, basin: int) -> int:
    while lakes[basin] != basin:
        lakes[basin] = lakes[lakes[basin]]
        basin = lakes[basin]
    return basin
