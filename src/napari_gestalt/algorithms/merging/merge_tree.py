"""Nested segmentations of a frame: built once, and cut cheaply at any level."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Doubles, Ints
from ..regions.components import components, relabel


@dataclass(frozen=True)
class MergeTree:
    """The finest regions, and the order in which they merge.

    Attributes
    ----------
    leaves : (Z, Y, X) int32
        The finest level, numbered from 1; node ``i`` is label ``i + 1``.
    leaf_count : int
    merges : (M, 2) int32
        For each merge, a node from each of the two regions that it joins.
    heights : (M,) float64
        The Eps from which each merge holds. They never fall.
    eps : float
        The level that the method chooses.
    """

    leaves: Ints
    leaf_count: int
    merges: Ints
    heights: Doubles
    eps: float

    def steps(self, eps: float | None = None, count: int | None = None) -> int:
        """How many merges hold at `eps`, or leave `count` regions, or else hold by default."""
        if count is None:
            return int(np.searchsorted(self.heights, self.eps if eps is None else eps, "right"))
        if eps is not None:
            raise ValueError("Give eps or count, not both.")
        return min(max(self.leaf_count - count, 0), len(self.merges))

    def height(self, steps: int) -> float:
        """The least Eps at which that many merges hold."""
        return float(self.heights[steps - 1]) if steps else 0.0

    def regions(self, steps: int) -> Ints:
        """Each node's region, from 0, after that many merges."""
        return components(self.leaf_count, self.merges[:steps])

    def labels(self, steps: int) -> Ints:
        """The regions after that many merges, in one pass over the pixels."""
        return relabel(self.leaves, self.regions(steps) + 1)
