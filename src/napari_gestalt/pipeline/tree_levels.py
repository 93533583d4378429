"""Every level of a finished run, with labels that regions keep from one level to the next."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from ..algorithms.merging.merge_tree import MergeTree
from ..algorithms.merging.stable_labels import StableLabels
from ..algorithms.regions.components import relabel
from ..core.arrays import Doubles, Ints
from ..core.axes import Layout, rearrange
from ..core.options import LevelOption
from .report import Findings


@dataclass(frozen=True)
class _Part:
    tree: MergeTree
    stable: StableLabels
    names: Ints
    steps: int


class Levels:
    """The levels of a run that kept its details, numbered by the rising value of the `dial`.

    One value holds for all frames. The run's own regions keep their labels, parts split from
    them get higher ones, and a merged region has the label of its larger part.
    `totals` has each level's number of regions, over all frames.
    """

    def __init__(
        self, dial: LevelOption, layout: Layout, labels: Ints, frames: Sequence[Findings]
    ) -> None:
        self.dial, self._layout, self._frame_count = dial, layout, len(frames)
        standard = rearrange(labels, layout.label_axes, "TZYX")
        self._parts: dict[int, _Part] = {}
        self._plain: dict[int, tuple[Ints, int]] = {}
        used = standard.max(axis=(1, 2, 3)).tolist()
        for index, findings in enumerate(frames):
            time, planes = layout.locate(index)
            own, details = standard[time, planes], findings.details
            if details is None or details.tree is None:
                self._plain[index] = own.copy(), findings.count
                continue
            tree, stable = details.tree, StableLabels(details.tree)
            names = np.zeros(tree.leaf_count + 1, np.int32)
            names[tree.leaves] = own
            hidden = np.argsort(stable.ends)[: details.steps][::-1]
            names[hidden + 1] = used[time] + 1 + np.arange(len(hidden))
            used[time] += len(hidden)
            self._parts[index] = _Part(tree, stable, names[1:], details.steps)

        trees = [part.tree for part in self._parts.values()]
        heights = np.sort(np.concatenate([np.zeros(0), *(tree.heights for tree in trees)]))
        self._bounds: Doubles = np.unique(
            np.clip(np.r_[0, dial.sign * heights, np.inf], 0, dial.most)
        )
        middles = dial.sign * (self._bounds[1:] + self._bounds[:-1]) / 2
        finest = sum(tree.leaf_count for tree in trees) + sum(n for _, n in self._plain.values())
        self.totals = finest - np.searchsorted(heights, middles, "right")

    def __len__(self) -> int:
        return len(self.totals)

    def value(self, level: int) -> float:
        """A value of the option that gives `level`, with as few digits as possible."""
        low, high = self._bounds[level : level + 2].tolist()
        middle = (low + min(high, 2 * low or high)) / 2
        rounded = (float(f"{middle:.{digits}g}") for digits in count(2))
        return next(value for value in rounded if low < value < high or value == middle)

    def counts(self, level: int | None) -> list[int]:
        """The number of regions in each frame. Level None is the run's own."""
        counts = {index: number for index, (_, number) in self._plain.items()}
        for index, part in self._parts.items():
            counts[index] = part.tree.leaf_count - self._steps(part, level)
        return [counts[index] for index in range(self._frame_count)]

    def frame(self, index: int, level: int | None) -> Ints:
        """One frame's ZYX labels, in one pass over its pixels."""
        if index in self._plain:
            return self._plain[index][0].copy()
        part = self._parts[index]
        return relabel(part.tree.leaves, part.names[part.stable.heads(self._steps(part, level))])

    def labels(self, level: int | None) -> Ints:
        """All labels, arranged like the run's."""
        frames = (self.frame(index, level) for index in range(self._frame_count))
        return self._layout.join_frames(frames, number_on=False)

    def _steps(self, part: _Part, level: int | None) -> int:
        return part.steps if level is None else part.tree.steps(self.dial.sign * self.value(level))
