"""Coarse grids, on which wide filters cost little."""

import numpy as np

from .arrays import Doubles, Floats, Longs
from .filters import smooth
from .kernels import in_chunks, kernel


class CoarseGrid:
    """Blocks of pixels, each about `step` wide, over a (Z, Y, X) `shape`."""

    def __init__(self, shape: tuple[int, ...], spacing: Doubles, step: float) -> None:
        self.shape = shape
        self.factors = np.clip(step // spacing, 1, shape).astype(np.int64)
        self.spacing = spacing * self.factors

    def shrink(self, volume: Floats) -> Floats:
        """The mean of each block."""
        if self.factors.max() == 1:
            return volume
        out = np.empty(-(-np.array(self.shape) // self.factors), np.float32)
        in_chunks(_shrink, out.shape[0] * out.shape[1], volume.size // 4, volume, self.factors, out)
        return out

    def enlarge(self, blocks: Floats) -> Floats:
        """Interpolate linearly between the blocks' centres."""
        for axis in (2, 1, 0):
            if (factor := self.factors[axis]) > 1:
                last = blocks.shape[axis] - 1
                places = np.clip((np.arange(self.shape[axis]) + 0.5) / factor - 0.5, 0, last)
                below = places.astype(np.intp)
                shares = (places - below).astype(np.float32).reshape(-1, *[1] * (2 - axis))
                steps = np.diff(blocks, axis=axis, append=np.float32(0)).take(below, axis)
                steps *= shares
                blocks = np.add(steps, blocks.take(below, axis), out=steps)
        return blocks

    def smooth(self, blocks: Floats, sigma: float) -> Floats:
        """A Gaussian, with `sigma` in the unit of the pixels' spacing."""
        return smooth(blocks, sigma, self.spacing)

    def dilate(self, blocks: Floats, radius: float) -> Floats:
        """The greatest value in a box that reaches `radius` each way."""
        for axis in range(3):
            view = np.moveaxis(blocks, axis, 0)
            left, shift = min(round(radius / self.spacing[axis]), len(view) - 1), 1
            while left > 0:
                wider = view.copy(order="K")
                np.maximum(wider[shift:], view[:-shift], out=wider[shift:])
                np.maximum(wider[:-shift], view[shift:], out=wider[:-shift])
                view, left = wider, left - shift
                shift = min(2 * shift, left)
            blocks = np.moveaxis(view, 0, axis)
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
