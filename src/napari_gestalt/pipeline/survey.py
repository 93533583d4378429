"""A mosaic of blocks of a large image, which stands for it when statistics are measured."""

from collections.abc import Callable
from itertools import product
from math import prod

import numpy as np

from ..algorithms.pixels.intensity import GOLDEN, measure_ranges
from ..core.arrays import Array, Bools

Box = tuple[slice, ...]
Pixels = tuple[Array, Bools | None]

LARGE = 2**24
"""A frame of more pixels is surveyed."""

_PIXELS = 5_400_000
_MOST_PLANES = 48


def survey(read: Callable[[Box], Pixels], shape: tuple[int, ...]) -> Pixels:
    """Channels and mask of a few blocks that `read` gives, spread over the ZYX `shape`.

    Empty blocks are passed over, and every channel that has any signal has some here.
    """
    planes = min(shape[0], _MOST_PLANES)
    across = 3 if planes < 8 else 2
    side = int((_PIXELS / planes) ** 0.5 / across)
    block = np.minimum((planes, side, side), shape)
    starts = [
        np.linspace(0, length - size, -(-length // size)).astype(int)
        for length, size in zip(shape, block, strict=True)
    ]
    corners = np.array(list(product(*starts)))
    chosen: list[Pixels] = []
    spare: list[Pixels] = []
    seen: set[int] = set()
    for corner in corners[np.argsort(np.arange(1, len(corners) + 1) / GOLDEN % 1)]:
        channels, inside = pixels = read(
            tuple(map(slice, corner.tolist(), (corner + block).tolist()))
        )
        ranges = measure_ranges(channels, inside, 4096)
        live = {index for index, each in enumerate(ranges) if each.has_signal}
        if live - seen:
            chosen.insert(0, pixels)
        elif len(group := chosen if live else spare) < across**2:
            group.append(pixels)
        seen |= live
        if len(chosen) >= across**2 and len(seen) == len(channels):
            break
    blocks = ((chosen + spare) * across**2)[: across**2]
    masks = [np.ones(block, bool) if inside is None else inside for _, inside in blocks]
    inside = _mosaic(masks, across)
    return _mosaic([channels for channels, _ in blocks], across), None if inside.all() else inside


def is_large(shape: tuple[int, ...]) -> bool:
    """Whether a frame of this shape is surveyed."""
    return prod(shape) > LARGE


def _mosaic(blocks: list[Array], across: int) -> Array:
    return np.block([blocks[row * across : (row + 1) * across] for row in range(across)])
