"""The Euclidean distance transform."""

import numpy as np

from ...core.arrays import Bools, Doubles, Floats
from ...core.kernels import in_chunks, kernel


def distance_transform(mask: Bools, spacing: Doubles, most: float) -> Floats:
    """The distance to the nearest pixel outside `mask`, up to `most`. The image's edge is not."""
    rows = mask.reshape(-1, mask.shape[2])
    squares = np.empty(rows.shape, np.float32)
    in_chunks(_along_rows, len(rows), rows.size, rows, spacing[2], most, squares)
    for axis, stride in ((1, 1), (0, mask.shape[1])):
        if mask.shape[axis] > 1:
            squares, former = np.empty_like(squares), squares
            in_chunks(
                _across_rows,
                len(rows),
                rows.size,
                former,
                stride,
                mask.shape[axis],
                spacing[axis],
                squares,
            )
    return np.sqrt(squares, out=squares).reshape(mask.shape)


@kernel
def _along_rows(
    start: int, stop: int, rows: Bools, step: float, most: float, squares: Floats
) -> None:
    width = rows.shape[1]
    for row in range(start, stop):
        line, out = rows[row], squares[row]
        run = 1 << 24
        for x in range(width):
            run = run + 1 if line[x] else 0
            out[x] = run
        run = 1 << 24
        for back in range(width):
            at = np.uint64(width - 1 - back)
            run = run + 1 if line[at] else 0
            out[at] = min(min(out[at], np.float32(run)) * np.float32(step), np.float32(most)) ** 2


@kernel
def _across_rows(
    start: int, stop: int, squares: Floats, stride: int, length: int, step: float, out: Floats
) -> None:
    width = squares.shape[1]
    for row in range(start, stop):
        position, target, source = row // stride % length, out[row], squares[row]
        for x in range(width):
            target[x] = source[x]
        for k in range(1, length):
            before = squares[row - min(k, position) * stride]
            after = squares[row + min(k, length - 1 - position) * stride]
            square, deeper = np.float32((k * step) ** 2), np.int32(0)
            for x in range(width):
                target[x] = min(target[x], square + min(before[x], after[x]))
                deeper |= np.int32(target[x] > square)
            if not deeper:
                break
