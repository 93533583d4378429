"""SLIC superpixels (Achanta et al., 2012), arranged for vector units.

The image is a grid of cells, each with one seed. A cell's pixels are copied into a block and
compared with the centres of that cell and its neighbours. The centres are fitted on a small
sample of each cell, so only the last pass touches every pixel.
"""

from math import ceil, prod

import numpy as np

from .arrays import Bools, Doubles, Floats, Ints, Longs
from .components import absorb_fragments
from .filters import extend_past_mask, smooth
from .frame import Frame
from .kernels import in_chunks, kernel

_HARMLESS_NOISE, _NOISE_PER_SIGMA, _MOST_SIGMA = 3.0, 7.0, 1.5
REACH = 8
"""In steps, how far a pixel can sway the superpixels: a cell or two at each iteration."""
_SAMPLES = 64
_LANES = 64  # Blocks are a multiple of this long, so that vector loops have no remainder.
_BLOCK = 1024
_SCATTER = 1 / 1.220744084605759 ** np.array([3, 1, 2])  # Steps that fill a cube evenly.


def step_for(frame: Frame, count: int) -> float:
    """The grid step that puts about `count` superpixels in the mask."""
    cells = count * frame.features[0].size / frame.pixel_count
    lengths, spacing = np.array(frame.shape), frame.spacing
    # An axis has at least one cell, and at most one for each pixel; the others make up for it.
    free, fixed = lengths > 1, np.ones(3)
    step = 1.0
    while free.any():
        step = float(
            (np.prod((lengths * spacing)[free]) * fixed.prod() / cells) ** (1 / free.sum())
        )
        thin, coarse = free & (lengths * spacing < step), free & (spacing > step)
        if thin.any():
            free &= ~thin
        elif coarse.any():
            free &= ~coarse
            fixed[coarse] = lengths[coarse]
        else:
            break
    return step


def slic(frame: Frame, step: float, compactness: float, iterations: int = 3) -> Ints:
    """Label the frame with connected superpixels about `step` wide, in O(pixels).

    The squared distance to a centre is that of the features, plus
    ``(compactness / step) ** 2`` times that in space. Noise, which would shatter the
    superpixels, is smoothed first.
    """
    features = frame.features
    if frame.noise > _HARMLESS_NOISE:
        sigma = min(frame.noise / _NOISE_PER_SIGMA, _MOST_SIGMA)
        features = smooth(
            extend_past_mask(features, frame.inside, frame.spacing), sigma, frame.spacing
        )
    shape, origin = frame.whole.shape or frame.shape, frame.whole.origin
    grid = _grid(shape, frame.spacing, step)
    cell_size = prod(shape) / int(grid.prod())
    bounds = np.zeros((3, grid.max() + 1), np.int64)
    for axis in range(3):
        # A window takes the cells of the whole image that reach into it.
        edges = np.arange(grid[axis] + 1) * shape[axis] // grid[axis] - origin[axis]
        edges = np.unique(np.clip(edges, 0, frame.shape[axis]))
        grid[axis], bounds[axis, : len(edges)] = len(edges) - 1, edges
    scale = np.array([frame.spacing * compactness / step, origin], np.float32)
    inside = np.ones((0, 0, 0), bool) if frame.inside is None else frame.inside
    centres, is_live = _fit_centres(
        features, inside, grid, bounds, scale, min(_SAMPLES, ceil(cell_size)), iterations
    )
    labels = np.empty(frame.shape, np.int32)
    work = labels.size * (frame.ndim - 1 + len(features) // 3)
    in_chunks(
        _label_cells, len(centres), work, features, grid, bounds, scale, centres, is_live, labels
    )
    if frame.inside is not None:
        labels *= frame.inside
    colours = np.ascontiguousarray(centres[:, 3 : 3 + len(features)])
    return absorb_fragments(labels, features, colours, max(cell_size / 2, 2.0))


def _grid(shape: tuple[int, ...], spacing: Doubles, step: float) -> Longs:
    """Cells along each axis. Rounding on the shorter axes is made good on the longer ones."""
    ideal = np.clip(shape * spacing / step, 1, shape)
    grid, surplus = np.ones(3, np.int64), 1.0
    for axis in np.argsort(ideal, kind="stable"):
        grid[axis] = min(max(round(ideal[axis] / surplus), 1), shape[axis])
        surplus *= grid[axis] / ideal[axis]
    return grid


def _fit_centres(
    features: Floats,
    inside: Bools,
    grid: Longs,
    bounds: Longs,
    scale: Floats,
    count: int,
    iterations: int,
) -> tuple[Floats, Bools]:
    """Each cell's centre, as scaled position and features, and whether it has any pixels."""
    cells = int(grid.prod())
    offsets = (0.5 + np.arange(count)[:, None] * _SCATTER) % 1
    # Position comes first, and the features are padded so that all go in threes.
    samples = np.zeros((cells, 3 + -(-len(features) // 3) * 3, count), np.float32)
    is_inside = np.empty((cells, count), bool)
    sums, sizes = np.empty(samples.shape[:2]), np.empty(cells)
    work = samples.size
    in_chunks(
        _sample_cells,
        cells,
        work,
        features,
        inside,
        grid,
        bounds,
        scale,
        offsets,
        samples,
        is_inside,
        sums,
        sizes,
    )
    owners = np.arange(cells, dtype=np.int32).repeat(count).reshape(cells, count)
    nearest = np.empty_like(owners)
    for _ in range(iterations):
        in_chunks(
            _label_samples,
            cells,
            work,
            samples,
            grid,
            *_centres(sums, sizes, samples, is_inside),
            nearest,
        )
        _move_samples(samples, is_inside, owners, nearest, sums, sizes)
        owners, nearest = nearest, owners
    return _centres(sums, sizes, samples, is_inside)


def _centres(
    sums: Doubles, sizes: Doubles, samples: Floats, is_inside: Bools
) -> tuple[Floats, Bools]:
    """A centre that has lost its samples starts again from the middle of its cell."""
    centres, is_lost = (sums / np.maximum(sizes, 1)[:, None]).astype(np.float32), sizes == 0
    centres[is_lost] = samples[is_lost, :, 0]
    return centres, ~is_lost | is_inside[:, 0]


@kernel
def _widest(grid: Longs, bounds: Longs) -> int:
    width = 0
    for i in range(grid[2]):
        width = max(width, bounds[2, i + 1] - bounds[2, i])
    return width


@kernel
def _box(cell: int, grid: Longs, bounds: Longs) -> tuple[int, int, int, int, int, int]:
    """A cell's first plane, row and column, and its depth, height and width."""
    k, j, i = cell // (grid[1] * grid[2]), cell // grid[2] % grid[1], cell % grid[2]
    z, y, x = bounds[0, k], bounds[1, j], bounds[2, i]
    return z, y, x, bounds[0, k + 1] - z, bounds[1, j + 1] - y, bounds[2, i + 1] - x


@kernel
def _sample_cells(
    start: int,
    stop: int,
    features: Floats,
    inside: Bools,
    grid: Longs,
    bounds: Longs,
    scale: Floats,
    offsets: Doubles,
    samples: Floats,
    is_inside: Bools,
    sums: Doubles,
    sizes: Doubles,
) -> None:
    count = len(offsets)
    flat, flat_inside = features.reshape(len(features), -1), inside.reshape(-1)
    _, _, rows, columns = features.shape
    pixels = np.empty(count, np.uint32)
    for cell in range(start, stop):
        z0, y0, x0, depth, height, width = _box(cell, grid, bounds)
        size = 0
        for i in range(count):
            z = z0 + int(offsets[i, 0] * depth)
            y = y0 + int(offsets[i, 1] * height)
            x = x0 + int(offsets[i, 2] * width)
            samples[cell, 0, i] = (np.float32(z) + scale[1, 0]) * scale[0, 0]
            samples[cell, 1, i] = (np.float32(y) + scale[1, 1]) * scale[0, 1]
            samples[cell, 2, i] = (np.float32(x) + scale[1, 2]) * scale[0, 2]
            pixels[i] = (z * rows + y) * columns + x
        for i in range(count):
            is_inside[cell, i] = len(flat_inside) == 0 or flat_inside[pixels[i]]
            size += is_inside[cell, i]
        for c in range(len(flat)):
            for i in range(count):
                samples[cell, 3 + c, i] = flat[c, pixels[i]]
        sizes[cell] = size
        for row in range(samples.shape[1]):
            total = 0.0
            for i in range(count):
                total += samples[cell, row, i] * np.float32(is_inside[cell, i])
            sums[cell, row] = total


@kernel
def _move_samples(
    samples: Floats, is_inside: Bools, owners: Ints, nearest: Ints, sums: Doubles, sizes: Doubles
) -> None:
    """Update the centres' sums for the few samples whose nearest centre is not their owner."""
    cells, rows, count = samples.shape
    movers = np.empty(count + 1, np.uint32)
    for cell in range(cells):
        moving = np.uint64(0)
        for i in range(count):
            movers[moving] = i
            moving += np.uint64((owners[cell, i] != nearest[cell, i]) & is_inside[cell, i])
        for mover in range(moving):
            i = movers[mover]
            old, new = np.uint32(owners[cell, i]), np.uint32(nearest[cell, i])
            sizes[old] -= 1
            sizes[new] += 1
            for row in range(rows):
                sums[old, row] -= samples[cell, row, i]
                sums[new, row] += samples[cell, row, i]


@kernel
def _nearest_centres(
    block: Floats,
    count: int,
    cell: int,
    grid: Longs,
    centres: Floats,
    is_live: Bools,
    extra: Floats,
    least: Floats,
    owners: Ints,
) -> None:
    """Give each of the first `count` columns of `block` the nearest centre around `cell`."""
    for i in range(count):
        least[i], owners[i], extra[i] = np.inf, cell, 0
    k, j, n = cell // (grid[1] * grid[2]), cell // grid[2] % grid[1], cell % grid[2]
    for plane in range(max(k - 1, 0), min(k + 2, grid[0])):
        for row in range(max(j - 1, 0), min(j + 2, grid[1])):
            for column in range(max(n - 1, 0), min(n + 2, grid[2])):
                other = np.int32((plane * grid[1] + row) * grid[2] + column)
                if not is_live[other]:
                    continue
                for c in range(6, len(block)):
                    value, carried = centres[other, c], np.float32(c > 6)
                    for i in range(count):
                        extra[i] = carried * extra[i] + (block[c, i] - value) ** 2
                z, y, x = centres[other, 0], centres[other, 1], centres[other, 2]
                p, q, r = centres[other, 3], centres[other, 4], centres[other, 5]
                for i in range(count):
                    distance = extra[i]
                    distance += (block[0, i] - z) ** 2 + (block[1, i] - y) ** 2
                    distance += (block[2, i] - x) ** 2 + (block[3, i] - p) ** 2
                    distance += (block[4, i] - q) ** 2 + (block[5, i] - r) ** 2
                    # Arithmetic, since a choice would compile to a slow masked store.
                    owners[i] += np.int32(distance < least[i]) * (other - owners[i])
                    least[i] = min(distance, least[i])


@kernel
def _label_samples(
    start: int,
    stop: int,
    samples: Floats,
    grid: Longs,
    centres: Floats,
    is_live: Bools,
    owners: Ints,
) -> None:
    count = samples.shape[2]
    extra, least = np.empty(count, np.float32), np.empty(count, np.float32)
    for cell in range(start, stop):
        _nearest_centres(
            samples[cell], count, cell, grid, centres, is_live, extra, least, owners[cell]
        )


@kernel
def _label_cells(
    start: int,
    stop: int,
    features: Floats,
    grid: Longs,
    bounds: Longs,
    scale: Floats,
    centres: Floats,
    is_live: Bools,
    labels: Ints,
) -> None:
    room = max(_BLOCK, _widest(grid, bounds)) + _LANES + 16
    block = np.zeros((centres.shape[1], room), np.float32)
    extra, least, owners = (
        np.empty(room, np.float32),
        np.empty(room, np.float32),
        np.empty(room, np.int32),
    )
    for cell in range(start, stop):
        z0, y0, x0, depth, height, width = _box(cell, grid, bounds)
        left, span, batch = np.uint64(x0), np.uint64(width), max(_BLOCK // width, 1)
        for first in range(0, depth * height, batch):
            lines = min(batch, depth * height - first)
            for line in range(lines):
                z, y = z0 + (first + line) // height, y0 + (first + line) % height
                at = np.uint64(line * width)
                for i in range(span):
                    block[0, at + i] = (np.float32(z) + scale[1, 0]) * scale[0, 0]
                    block[1, at + i] = (np.float32(y) + scale[1, 1]) * scale[0, 1]
                    block[2, at + i] = (np.float32(np.int32(left + i)) + scale[1, 2]) * scale[0, 2]
                for c in range(len(features)):
                    for i in range(span):
                        block[3 + c, at + i] = features[c, z, y, left + i]
            count = -(-lines * width // _LANES) * _LANES
            _nearest_centres(block, count, cell, grid, centres, is_live, extra, least, owners)
            for line in range(lines):
                z, y = z0 + (first + line) // height, y0 + (first + line) % height
                at = np.uint64(line * width)
                for i in range(span):
                    labels[z, y, left + i] = owners[at + i] + 1
