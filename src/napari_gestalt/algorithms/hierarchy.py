"""Nested segmentations: built once, and cut cheaply at any level."""

from dataclasses import dataclass

import numpy as np

from .arrays import Doubles, Ints
from .components import components, relabel


@dataclass(frozen=True)
class Hierarchy:
    """Superpixels, and the order in which they merge.

    Attributes
    ----------
    superpixels : int32 array
        The finest level, numbered from 1; node ``i`` is label ``i + 1``.
    merges : (M, 2) int32
        For each merge, a node from each of the two regions that it joins.
    heights : (M,) float64
        The Eps from which each merge holds. They never fall.
    eps : float
        The level that the method would choose.
    """

    superpixels: Ints
    merges: Ints
    heights: Doubles
    eps: float

    def cut(self, *, eps: float | None = None, count: int | None = None) -> Ints:
        """The labels at `eps`, or with `count` regions, or else at the default level.

        A `count` that no level has gives the nearest that exists. The cost is one pass over
        the pixels.
        """
        nodes = int(self.superpixels.max())
        steps = self.steps(nodes, eps, count)
        return relabel(self.superpixels, components(nodes, self.merges[:steps]) + 1)

    def steps(self, nodes: int, eps: float | None, count: int | None) -> int:
        """How many merges lead to a level."""
        if count is None:
            return int(np.searchsorted(self.heights, self.eps if eps is None else eps, "right"))
        if eps is not None:
            raise ValueError("Give eps or count, not both.")
        return min(max(nodes - count, 0), len(self.merges))
