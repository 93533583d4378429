"""Coarse grids, on which wide filters cost little."""

import numpy as np

from ...core.arrays import Doubles, Floats, Longs
from ...core.kernels import in_chunks, kernel
from .filters import smooth


class CoarseGrid:
    """Blocks of pixels, each about `step` wide, over a (Z, Y, X) `shape`."""

    def __init__(self, shape: tuple[int, ...], spacing: Doubles, step: float) -> None:
        self.shape = tuple(shape)
        self.factors = np.minimum(np.maximum(step // spacing, 1), shape).astype(np.int64)
        self.blocks = tuple((-(-np.array(shape) // self.factors)).tolist())
        self.spacing = spacing * self.factors

    def shrink(self, volume: Floats) -> Floats:
        """The mean of each block."""
        if self.blocks == self.shape:
            return volume
        out = np.empty(self.blocks, np.float32)
        in_chunks(_shrink, out.shape[0] * out.shape[1], volume.size // 4, volume, self.factors, out)
        return out

    def enlarge(self, blocks: Floats) -> Floats:
        """Interpolate linearly between the blocks' centres."""
        if self.blocks == self.shape:
            return blocks
        out = np.empty(self.shape, np.float32)
        blocks = np.ascontiguousarray(blocks, np.float32)
        in_chunks(_enlarge, out.shape[0] * out.shape[1], out.size // 2, blocks, self.factors, out)
        return out

    def smooth(self, blocks: Floats, sigma: float) -> Floats:
        """A Gaussian, with `sigma` in the unit of the pixels' spacing."""
        return smooth(blocks, sigma, self.spacing)

    def dilate(self, blocks: Floats, radius: float) -> Floats:
        """The greatest value in a box that reaches `radius` each way."""
        for axis in range(3):
            before = (slice(None),) * axis
            left, shift = min(round(radius / self.spacing[axis]), blocks.shape[axis] - 1), 1
            while left > 0:
                head, tail = (*before, slice(-shift)), (*before, slice(shift, None))
                wider = blocks.copy()
                np.maximum(wider[tail], blocks[head], out=wider[tail])
                np.maximum(wider[head], blocks[tail], out=wider[head])
                blocks, left = wider, left - shift
                shift = min(2 * shift, left)
        return blocks

    def opening(self, blocks: Floats, radius: float) -> Floats:
        """What is left when all that is narrower than twice `radius` is levelled."""
        return self.dilate(-self.dilate(-blocks, radius), radius)


@kernel
def _shrink(start: int, stop: int, volume: Floats, factors: Longs, out: Floats) -> None:
    planes, height, width = volume.shape
    line = np.empty(width, np.float32)
    for row in range(start, stop):
        k, j = row // out.shape[1], row % out.shape[1]
        line[:] = 0
        lines = 0
        for z in range(k * factors[0], min((k + 1) * factors[0], planes)):
            for y in range(j * factors[1], min((j + 1) * factors[1], height)):
                source = volume[z, y]
                for x in range(width):
                    line[x] += source[x]
                lines += 1
        for i in range(out.shape[2]):
            first, last = np.uint64(i * factors[2]), np.uint64(min((i + 1) * factors[2], width))
            total = np.float32(0)
            for at in range(first, last):
                total += line[at]
            out[k, j, i] = total / np.float32(lines * (last - first))


@kernel
def _between(pixel: int, factor: int, count: int) -> tuple[int, int, np.float32]:
    """The blocks whose centres lie before and after `pixel`, and the share of the second."""
    below, rest = divmod(max(2 * pixel + 1 - factor, 0), 2 * factor)
    return below, min(below + 1, count - 1), np.float32(rest / (2 * factor))


@kernel
def _enlarge(start: int, stop: int, blocks: Floats, factors: Longs, out: Floats) -> None:
    planes, height, width = blocks.shape
    line = np.empty(width + 1, np.float32)
    lefts, shares = np.empty(out.shape[2], np.uint32), np.empty(out.shape[2], np.float32)
    for x in range(len(lefts)):
        lefts[x], _, shares[x] = _between(x, factors[2], width)
    for row in range(start, stop):
        z, y = row // out.shape[1], row % out.shape[1]
        k0, k1, deep = _between(z, factors[0], planes)
        j0, j1, low = _between(y, factors[1], height)
        for i in range(width):
            near = blocks[k0, j0, i] + low * (blocks[k0, j1, i] - blocks[k0, j0, i])
            far = blocks[k1, j0, i] + low * (blocks[k1, j1, i] - blocks[k1, j0, i])
            line[i] = near + deep * (far - near)
        line[width] = line[width - 1]
        for x in range(len(lefts)):
            left = line[lefts[x]]
            out[z, y, x] = left + shares[x] * (line[lefts[x] + np.uint32(1)] - left)
