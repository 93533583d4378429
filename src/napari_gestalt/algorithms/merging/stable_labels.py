"""Which region lives on through each merge of a tree: the larger of the two."""

import numpy as np

from ...core.arrays import Array, Ints, Longs
from ...core.progress import checkpoint
from .merge_tree import MergeTree


class StableLabels:
    """A region is known by its head, the one leaf that was on the larger side of every merge.

    Leaf ``i`` is a head until merge ``ends[i]``, which hands its region to ``heirs[i]``.
    A leaf that stays one has the number of merges as its end. O(pixels + M log M).
    The leaves' `areas` are counted, unless they are given.
    """

    def __init__(self, tree: MergeTree, areas: Array | None = None) -> None:
        count, self._never = tree.leaf_count, len(tree.merges)
        if areas is None:
            areas = np.bincount(tree.leaves.ravel(), minlength=count + 1)[1:]
        sizes = areas.tolist()
        heirs, ends = list(range(count)), [self._never] * count
        for step, (winner, loser) in enumerate(tree.merges.tolist()):
            if step % 10_000 == 0:
                checkpoint()
            while heirs[winner] != winner:
                winner = heirs[winner]
            while heirs[loser] != loser:
                loser = heirs[loser]
            if sizes[winner] < sizes[loser]:
                winner, loser = loser, winner
            sizes[winner] += sizes[loser]
            heirs[loser], ends[loser] = winner, step
        self.heirs, self.ends = np.array(heirs, np.int64), np.array(ends, np.int64)

    def heads(self, steps: int) -> Longs:
        """The head of each leaf's region after that many merges."""
        heads = np.where(self.ends < steps, self.heirs, np.arange(len(self.heirs)))
        while not np.array_equal(above := heads[heads], heads):
            heads = above
        return heads

    def joining_merges(self, pairs: Ints) -> Longs:
        """The merge that first unites each of (P, 2) leaves; the number of merges if none does."""
        nodes, steps = pairs.astype(np.int64), np.zeros(len(pairs), np.int64)
        apart = np.arange(len(pairs))
        while len(apart):
            sides = self.ends[nodes[apart]].argmin(axis=1)
            first = nodes[apart, sides]
            steps[apart], nodes[apart, sides] = self.ends[first], self.heirs[first]
            apart = apart[(nodes[apart, 0] != nodes[apart, 1]) & (steps[apart] < self._never)]
        return steps
