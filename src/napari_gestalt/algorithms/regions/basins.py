"""The watershed by steepest ascent."""

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.kernels import in_chunks, kernel


def basins(height: Floats, inside: Bools | None = None, *, evenly: bool = False) -> Ints:
    """Label each pixel of the mask by the peak that it reaches by climbing from face to face.

    Each basin is connected. Ties go to the earlier pixel, so that a plateau drains; or `evenly`,
    to the nearest place where the plateau rises. O(pixels).
    """
    if inside is not None:
        height = np.where(inside, height, np.float32(-np.inf))
    targets = np.empty(height.shape, np.int32)
    in_chunks(_climb, height.shape[0] * height.shape[1], height.size, height, targets)
    if evenly:
        is_flat, queue = np.empty(height.size, bool), np.empty(height.size, np.int32)
        _share_plateaus(height.reshape(-1), height.shape, targets.reshape(-1), is_flat, queue)
    _follow(targets.reshape(-1))
    return targets


@kernel
def _climb(start: int, stop: int, height: Floats, targets: Ints) -> None:
    """Write ``-1 - index`` of each pixel's highest neighbour or itself; 0 outside the mask."""
    planes, rows, width = height.shape
    best = np.empty(width, np.float32)
    for row in range(start, stop):
        z, y = row // rows, row % rows
        here, steps = height[z, y], targets[z, y]
        for x in range(width):
            best[x], steps[x] = -np.inf, 0
        # From the last in memory to the first, so that the first wins a tie.
        for dz, dy, dx in (
            (1, 0, 0),
            (0, 1, 0),
            (0, 0, 1),
            (0, 0, 0),
            (0, 0, -1),
            (0, -1, 0),
            (-1, 0, 0),
        ):
            if 0 <= z + dz < planes and 0 <= y + dy < rows:
                there = height[z + dz, y + dy, max(dx, 0) :]
                tops, moves = best[max(-dx, 0) :], steps[max(-dx, 0) :]
                step = np.int32((dz * rows + dy) * width + dx)
                for x in range(width - abs(dx)):
                    moves[x] += np.int32(there[x] >= tops[x]) * (step - moves[x])
                    tops[x] = max(tops[x], there[x])
        for x in range(width):
            steps[x] = (-1 - row * width - x - steps[x]) * np.int32(here[x] > -np.inf)


@kernel
def _share_plateaus(
    height: Floats, shape: tuple[int, int, int], targets: Ints, is_flat: Bools, queue: Ints
) -> None:
    """Point each flat pixel toward its plateau's nearest way up, by a breadth-first search."""
    count = 0
    for pixel in range(len(height)):
        target = np.uint32(max(-1 - targets[pixel], 0))
        is_flat[pixel] = (targets[pixel] != 0) & (height[target] == height[pixel])
        queue[count] = pixel
        count += is_flat[pixel]
    starts = 0
    for pixel in queue[:count]:
        for other in _beside(pixel, shape):
            if height[other] == height[pixel] and not is_flat[other]:
                targets[pixel], queue[starts] = -1 - other, pixel
                starts += 1
                break
    for pixel in queue[:starts]:
        is_flat[pixel] = False
    head, tail = 0, starts
    while head < tail:
        pixel = queue[head]
        head += 1
        for other in _beside(pixel, shape):
            if is_flat[other] and height[other] == height[pixel]:
                targets[other], is_flat[other], queue[tail] = -1 - pixel, False, other
                tail += 1


@kernel
def _beside(pixel: int, shape: tuple[int, int, int]) -> tuple[int, int, int, int, int, int]:
    """The flat indices of the six neighbours; the pixel's own where there is none."""
    planes, rows, width = shape
    row, x = divmod(pixel, width)
    z, y = divmod(row, rows)
    return (
        pixel - (x > 0),
        pixel + (x < width - 1),
        pixel - width * (y > 0),
        pixel + width * (y < rows - 1),
        pixel - rows * width * (z > 0),
        pixel + rows * width * (z < planes - 1),
    )


@kernel
def _follow(targets: Ints) -> None:
    """Replace each pixel's target by the number of its peak."""
    count = 0
    for pixel in range(len(targets)):
        top = np.uint32(pixel)
        while targets[top] < 0:
            above = np.uint32(-1 - targets[top])
            if above == top:
                count += 1
                targets[top] = count
            top = above
        label, step = targets[top], np.uint32(pixel)
        while targets[step] < 0:
            above = np.uint32(-1 - targets[step])
            targets[step], step = label, above
