"""The pieces that the brush fills: superpixels, and ever coarser unions of them."""

import numpy as np

from ...algorithms.merging.rounds import agglomerate
from ...core.arrays import Ints
from ...core.frame import Frame
from ...core.progress import checkpoint
from ...pipeline.oversegment import fine_count, oversegment_regions
from .picking import Piece
from .target import Pixels

LEVELS = 12
"""Each has half as many pieces as the one before."""


class BrushLevels:
    """The brush's regions at each size. Slow to make, but then quick to look up."""

    def __init__(self, frame: Frame) -> None:
        from scipy.ndimage import find_objects

        count = fine_count(frame, "brush in 3D" if frame.ndim == 3 else "brush")
        self._tree = tree = agglomerate(oversegment_regions(frame, None, count)).whole_tree()
        checkpoint("Finishing")
        boxes = find_objects(tree.leaves)
        self._starts = np.array([[span.start for span in box] for box in boxes])
        self._stops = np.array([[span.stop for span in box] for box in boxes])
        # For each level, the piece of each superpixel. -1 is for 0, outside the mask.
        self._owners: list[Ints] = [
            np.r_[np.int32(-1), tree.regions(tree.steps(count=max(tree.leaf_count >> level, 2)))]
            for level in range(LEVELS)
        ]

    def under(self, pixels: Pixels, level: int) -> list[int]:
        """The numbers of the pieces at `pixels`."""
        numbers = np.unique(self._owners[level][self._tree.leaves[pixels]])
        return [number for number in numbers.tolist() if number >= 0]

    def piece(self, number: int, level: int) -> Piece:
        """The pixels of one piece."""
        is_member = self._owners[level] == number
        members = np.flatnonzero(is_member) - 1
        starts, stops = self._starts[members].min(axis=0), self._stops[members].max(axis=0)
        box = tuple(map(slice, starts.tolist(), stops.tolist()))
        return Piece(box, is_member[self._tree.leaves[box]])
