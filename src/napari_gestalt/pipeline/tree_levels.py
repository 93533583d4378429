"""Every level of a finished run, with labels that regions keep from one level to the next."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from ..algorithms.merging.merge_tree import MergeTree
from ..algorithms.merging.rounds import Agglomeration, Candidates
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

    def count(self, height: float | None) -> int:
        return self.tree.leaf_count - self._steps(height)

    def labels(self, height: float | None) -> Ints:
        return relabel(self.tree.leaves, self.names[self.stable.heads(self._steps(height))])

    def _steps(self, height: float | None) -> int:
        return self.steps if height is None else self.tree.steps(height)


@dataclass(frozen=True)
class _Sifted:
    """A frame's objects under these `options`. All leaves of the `candidates` have `names`."""

    candidates: Candidates
    names: Ints
    options: Mapping[str, Any]

    def count(self, height: float | None) -> int:
        tree, steps = self._cut(height)
        return tree.leaf_count - steps

    def labels(self, height: float | None) -> Ints:
        tree, steps = self._cut(height)
        is_kept, table = tree.leaves.ravel() > 0, np.zeros_like(self.names)
        heads = StableLabels(tree, self._merged.graph.sizes).heads(steps)
        table[is_kept] = self.names[is_kept][heads]
        return relabel(self.candidates.merging.leaves, table)

    @cached_property
    def _merged(self) -> Agglomeration:
        """With one pixel for each leaf, which spares a pass over the image."""
        row = np.arange(1, len(self.names) + 1, dtype=np.int32)[None, None]
        small = self.candidates._replace(merging=self.candidates.merging._replace(leaves=row))
        return small.kept(-self.options["sensitivity"])

    @cached_property
    def _whole_tree(self) -> MergeTree:
        return self._merged.whole_tree()

    def _cut(self, height: float | None) -> tuple[MergeTree, int]:
        eps, wanted = map(self.options.get, ("eps", "count")) if height is None else (height, None)
        tree = (
            self._whole_tree if wanted or (eps or 0) > self._merged.tree.eps else self._merged.tree
        )
        return tree, tree.steps(eps, wanted)


class Levels:
    """The levels of a run that kept its details, numbered by the rising value of the `dial`.

    One value holds for all frames. The run's own regions keep their labels, parts split from
    them get higher ones, and a merged region has the label of its larger part.
    `totals` has each level's number of regions, over all frames. `options` are the run's.
    """

    def __init__(
        self,
        dial: LevelOption,
        layout: Layout,
        labels: Ints,
        frames: Sequence[Findings],
        options: Mapping[str, Any],
    ) -> None:
        self.dial, self._layout, self._frame_count = dial, layout, len(frames)
        standard = rearrange(labels, layout.label_axes, "TZYX")
        self._options, trees = options, list[MergeTree]()
        self._parts: dict[int, _Part | _Sifted] = {}
        self._candidates: dict[int, tuple[Candidates, Ints]] = {}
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
            trees.append(tree)
            if (found := details.candidates) is not None and found.odds is not None:
                is_kept = found.odds[found.groups] > -options.get("sensitivity", 0.0)
                every = used[time] + np.cumsum(~is_kept, dtype=np.int32)
                every[is_kept] = names[1:]
                used[time] += len(every) - tree.leaf_count
                self._candidates[index] = found, every

        heights = np.sort(np.concatenate([np.zeros(0), *(tree.heights for tree in trees)]))
        self._bounds: Doubles = np.unique(
            np.clip(np.r_[0, dial.sign * heights, np.inf], 0, dial.most)
        )
        middles = dial.sign * (self._bounds[1:] + self._bounds[:-1]) / 2
        finest = sum(tree.leaf_count for tree in trees) + sum(n for _, n in self._plain.values())
        self.totals = finest - np.searchsorted(heights, middles, "right")

    def __len__(self) -> int:
        return len(self.totals)

    @property
    def has_objects(self) -> bool:
        """Whether the sensitivity has any effect."""
        return bool(self._candidates)

    def sifted(self, sensitivity: float) -> "Levels":
        """The same levels at another sensitivity. Objects that it brings in get higher labels."""
        levels, options = copy(self), {**self._options, "sensitivity": sensitivity}
        levels._parts = self._parts | {
            index: _Sifted(*each, options) for index, each in self._candidates.items()
        }
        return levels

    def value(self, level: int) -> float:
        """A value of the option that gives `level`, with as few digits as possible."""
        low, high = self._bounds[level : level + 2].tolist()
        middle = (low + min(high, 2 * low or high)) / 2
        rounded = (float(f"{middle:.{digits}g}") for digits in count(2))
        return next(value for value in rounded if low < value < high or value == middle)

    def counts(self, level: int | None) -> list[int]:
        """The number of regions in each frame. Level None is the run's own."""
        counts = {index: number for index, (_, number) in self._plain.items()}
        height = self._height(level)
        counts |= {index: part.count(height) for index, part in self._parts.items()}
        return [counts[index] for index in range(self._frame_count)]

    def frame(self, index: int, level: int | None) -> Ints:
        """One frame's ZYX labels, in one pass over its pixels."""
        if index in self._plain:
            return self._plain[index][0].copy()
        return self._parts[index].labels(self._height(level))

    def labels(self, level: int | None) -> Ints:
        """All labels, arranged like the run's."""
        frames = (self.frame(index, level) for index in range(self._frame_count))
        return self._layout.join_frames(frames, number_on=False)

    def _height(self, level: int | None) -> float | None:
        return None if level is None else self.dial.sign * self.value(level)
