"""The pieces that the brush fills: superpixels, and ever coarser unions of them."""

import numpy as np

from ...core.arrays import Ints
from ...core.frame import Frame
from ...core.progress import checkpoint
from ...pipeline.agglomerate import Trees
from ...pipeline.report import Findings
from .picking import Piece
from .target import Pixels

LEVELS = 12
"""Each has half as many pieces as the one before."""

_PIXELS_EACH = {1: 100, 2: 100, 3: 400}
_LEAST_PIXELS_EACH = 16
_LEAST_COUNT, _MOST_COUNT = 2000, 100_000


class BrushLevels:
    """Slow to make. Each piece is then found in its own box."""

    def __init__(self, frame: Frame) -> None:
        from scipy.ndimage import find_objects

        pixels, count = frame.pixel_count, None
        if frame.superpixels is None:
            usual = min(max(pixels // _PIXELS_EACH[frame.ndim], _LEAST_COUNT), _MOST_COUNT)
            count = max(min(usual, pixels // _LEAST_PIXELS_EACH), 1)
        self._tree = tree = Trees("regions", None, None, count).build(frame, Findings())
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
