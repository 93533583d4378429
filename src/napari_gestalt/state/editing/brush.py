"""The pieces that the brush fills: superpixels, and ever coarser unions of them."""

import numpy as np

from ...algorithms.merging.rounds import agglomerate
from ...core.arrays import Ints
from ...core.frame import Frame
from ...core.progress import checkpoint
from ...learning.model import Model
from ...pipeline.learned import merge_learned
from ...pipeline.oversegment import fine_count, oversegment_regions
from ...pipeline.report import Findings
from .picking import Piece
from .target import Pixels

LEVELS = 12
"""Each has half as many pieces as the one before."""


class BrushLevels:
    """The brush's regions at each size. Slow to make, but then quick to look up.

    None crosses a border that `model` finds, if that suits the frame.
    """

    def __init__(self, frame: Frame, model: Model | None = None) -> None:
        from scipy.ndimage import find_objects

        count = fine_count(frame, "brush in 3D" if frame.ndim == 3 else "brush")
        tree = agglomerate(oversegment_regions(frame, None, count)).whole_tree()
        self._leaves = tree.leaves
        # For each level, the piece of each superpixel. -1 is for 0, outside the mask.
        self._owners: list[Ints] = [
            np.r_[np.int32(-1), tree.regions(tree.steps(count=max(tree.leaf_count >> level, 2)))]
            for level in range(LEVELS)
        ]
        if model is not None and (zones := _learned_zones(frame, model)) is not None:
            self._divide(zones)
        checkpoint("Finishing")
        boxes = find_objects(self._leaves)
        self._starts = np.array([[span.start for span in box] for box in boxes])
        self._stops = np.array([[span.stop for span in box] for box in boxes])

    def _divide(self, zones: Ints) -> None:
        """Cut every piece along the borders of `zones`. The image's own borders stay."""
        base, inside = np.int64(zones.max()) + 1, self._leaves > 0
        pairs, numbers = np.unique(self._leaves[inside] * base + zones[inside], return_inverse=True)
        self._leaves = np.zeros_like(self._leaves)
        self._leaves[inside] = numbers + 1
        leaf, zone = np.divmod(pairs, base)
        self._owners = [
            np.r_[-1, np.unique(owners[leaf] * base + zone, return_inverse=True)[1]]
            for owners in self._owners
        ]

    def under(self, pixels: Pixels, level: int) -> list[int]:
        """The numbers of the pieces at `pixels`."""
        numbers = np.unique(self._owners[level][self._leaves[pixels]])
        return [number for number in numbers.tolist() if number >= 0]

    def piece(self, number: int, level: int) -> Piece:
        """The pixels of one piece."""
        is_member = self._owners[level] == number
        members = np.flatnonzero(is_member) - 1
        starts, stops = self._starts[members].min(axis=0), self._stops[members].max(axis=0)
        box = tuple(map(slice, starts.tolist(), stops.tolist()))
        return Piece(box, is_member[self._leaves[box]])


def _learned_zones(frame: Frame, model: Model) -> Ints | None:
    """The objects or classes that `model` finds, or None if it does not suit `frame`."""
    is_alike = (frame.channel_count, frame.is_colour) == (model.channel_count, model.is_colour)
    if not is_alike or frame.superpixels is not None:
        return None
    from ...learning.predict import maps  # This loads PyTorch.

    try:
        if model.task == "classes":
            return np.asarray(maps(model, frame).argmax(axis=0), np.int32)
        tree = merge_learned(frame, Findings(), model, None, 0.0).tree
    except ValueError:  # Its pixel size is too far from the model's.
        return None
    return tree.labels(tree.steps())
