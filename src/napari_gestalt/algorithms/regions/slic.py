"""SLIC superpixels (Achanta et al., 2012), arranged for vector units.

The image is a grid of cells, each with one seed. A cell's pixels are copied into a block and
compared with the centres of that cell and its neighbours. The centres are fitted on a small
sample of each cell, so only the last pass touches every pixel; for wide superpixels, every
second pixel.
"""

from dataclasses import replace
from math import ceil, prod

import numpy as np

from ...core.arrays import Bools, Doubles, Floats, Ints, Longs
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel
from ..pixels.filters import extend_past_mask, smooth
from .components import absorb_fragments, number_in_order
from .half_resolution import doubled, halved, has_fine_detail
from .region_graph import region_sums

_HARMLESS_NOISE, _NOISE_PER_SIGMA, _MOST_SIGMA = 3.0, 7.0, 1.5
REACH = 8
"""In steps, how far a pixel can sway the superpixels: a cell or two at each iteration."""
_SAMPLES = 64
_ITERATIONS, _HALVED_ITERATIONS = 3, 2  # Halving smooths, so centres settle sooner.
_LANES = 64  # Blocks are a multiple of this long, so that vector loops have no remainder.
_BLOCK = 1024
# Where in its cell each sample lies: steps by powers of this ratio fill a cube evenly.
_OFFSETS = (0.5 + np.arange(_SAMPLES) / 1.220744084605759 ** np.array([[3], [1], [2]])) % 1


def step_for(frame: Frame, count: int) -> float:
    """The grid step that puts about `count` superpixels in the mask."""
    cells = count * frame.values[0].size / frame.pixel_count
    # An axis has at least one cell, and at most one for each pixel; the others make up for it.
    free = [axis for axis in zip(frame.shape, frame.spacing.tolist(), strict=True) if axis[0] > 1]
    step = 1.0
    while free:
        step = (prod(length * pitch for length, pitch in free) / cells) ** (1 / len(free))
        thin = [(length, pitch) for length, pitch in free if length * pitch < step]
        coarse = [] if thin else [(length, pitch) for length, pitch in free if pitch > step]
        if not thin + coarse:
            break
        cells /= prod(length for length, _ in coarse)
        free = [axis for axis in free if axis not in thin + coarse]
    return step


def slic(frame: Frame, step: float, compactness: float, strides: Longs) -> Ints:
    """Label the frame with connected superpixels about `step` wide, in O(pixels).

    The squared distance to a centre is that of the features, plus
    ``(compactness / step) ** 2`` times that in space. Noise, which would shatter the
    superpixels, is smoothed first. `strides` comes from `lattice`.
    """
    if frame.noise > _HARMLESS_NOISE:
        sigma = min(frame.noise / _NOISE_PER_SIGMA, _MOST_SIGMA)
        features = extend_past_mask(frame.values, frame.inside, frame.spacing)
        frame = replace(frame, values=smooth(features, sigma, frame.spacing))
    coarse = halved(frame, strides) if strides.max() > 1 else frame
    iterations = _ITERATIONS if coarse is frame else _HALVED_ITERATIONS
    labels, colours, large = _assign(coarse, step, compactness, iterations)
    if coarse is not frame:
        labels = absorb_fragments(labels, coarse.values, colours, large)
        sizes, sums = region_sums(labels, coarse.values)
        colours = (sums / sizes[:, None]).astype(np.float32)
        labels = doubled(labels, colours, frame.values, strides)
        if frame.inside is None:  # Only a mask could cut a superpixel in two again.
            return number_in_order(labels)
        large *= int(strides.prod())
    if frame.inside is not None:
        labels *= frame.inside
    return absorb_fragments(labels, frame.values, colours, large)


def lattice(frame: Frame, step: float, halved_from: int) -> Longs:
    """Every how many pixels to cluster: 2 on an axis where a step is `halved_from` pixels or more.

    It is 1 throughout if the image has fine detail. A window of it must start at a multiple.
    """
    across = np.minimum(step / frame.spacing, frame.full_shape or frame.shape)
    is_halved = across >= halved_from
    if is_halved.any() and has_fine_detail(frame.survey or frame):
        is_halved[:] = False
    return np.asarray(1 + is_halved, np.int64)


def _assign(
    frame: Frame, step: float, compactness: float, iterations: int
) -> tuple[Ints, Floats, float]:
    """Each pixel's nearest centre, the centres' features, and half of a cell's pixels."""
    features, origin = frame.values, frame.origin
    grid, bounds, cell_size = _cells(frame, step)
    scale = np.array([frame.spacing * (compactness / step), origin], np.float32)
    count = min(_SAMPLES, ceil(cell_size))
    centres, is_live = _fit_centres(frame, grid, bounds, scale, count, iterations)
    labels = np.empty(frame.shape, np.int32)
    work = labels.size * (frame.ndim - 1 + len(features) // 3)
    room = max(_BLOCK, int(np.max(bounds[2, 1:] - bounds[2, :-1]))) + _LANES + 16

    def label(start: int, stop: int) -> None:
        block = np.zeros((centres.shape[1], room), np.float32)
        _label_cells(start, stop, features, grid, bounds, scale, centres, is_live, block, labels)

    in_chunks(label, len(centres), work)
    return labels, centres[:, 3 : 3 + len(features)].copy(), max(cell_size / 2, 2.0)


def _cells(frame: Frame, step: float) -> tuple[Longs, Longs, float]:
    """How many cells lie along each axis, where they start and end, and their mean size."""
    shape = frame.full_shape or frame.shape
    ideal = [
        min(max(n * pitch / step, 1), n)
        for n, pitch in zip(shape, frame.spacing.tolist(), strict=True)
    ]
    bounds = np.zeros((3, max(frame.shape) + 1), np.int64)
    grid, surplus = np.ones(3, np.int64), 1.0
    # Rounding on the shorter axes is made good on the longer ones.
    for axis in sorted(range(3), key=ideal.__getitem__):
        count = min(max(round(ideal[axis] / surplus), 1), shape[axis])
        surplus *= count / ideal[axis]
        # A window takes the cells of the whole image that reach into it.
        edges = (i * shape[axis] // count - frame.origin[axis] for i in range(1, count))
        ends = [*(edge for edge in edges if 0 < edge < frame.shape[axis]), frame.shape[axis]]
        grid[axis], bounds[axis, 1 : len(ends) + 1] = len(ends), ends
    return grid, bounds, prod(shape) / round(surplus * prod(ideal))


def _fit_centres(
    frame: Frame, grid: Longs, bounds: Longs, scale: Floats, count: int, iterations: int
) -> tuple[Floats, Bools]:
    """Each cell's centre, as scaled position and features, and whether it has any pixels."""
    cells, features = prod(grid.tolist()), frame.values
    inside = np.ones((0, 0, 0), bool) if frame.inside is None else frame.inside
    # Position comes first, and the features are padded so that all go in threes.
    samples = np.zeros((cells, 3 + -(-len(features) // 3) * 3, count), np.float32)
    is_inside, is_live = np.empty((cells, count), bool), np.empty(cells, bool)
    sums, sizes = np.empty(samples.shape[:2]), np.empty(cells)
    centres = np.empty(sums.shape, np.float32)
    owners, nearest = np.empty((2, cells, count), np.int32)
    owners[:] = np.arange(cells, dtype=np.int32)[:, None]
    tally, work = (samples, is_inside, sums, sizes), samples.size
    in_chunks(_sample_cells, cells, work, features, inside, grid, bounds, scale, *tally)
    for _ in range(iterations):
        _place_centres(*tally, centres, is_live)
        in_chunks(_label_samples, cells, work, samples, grid, centres, is_live, nearest)
        _move_samples(*tally, owners, nearest)
        owners, nearest = nearest, owners
    _place_centres(*tally, centres, is_live)
    return centres, is_live


@kernel
def _place_centres(
    samples: Floats,
    is_inside: Bools,
    sums: Doubles,
    sizes: Doubles,
    centres: Floats,
    is_live: Bools,
) -> None:
    """A centre that has lost its samples starts again from the middle of its cell."""
    for cell in range(len(centres)):
        is_live[cell] = sizes[cell] > 0 or is_inside[cell, 0]
        for row in range(centres.shape[1]):
            centres[cell, row] = (
                sums[cell, row] / sizes[cell] if sizes[cell] else samples[cell, row, 0]
            )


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
    samples: Floats,
    is_inside: Bools,
    sums: Doubles,
    sizes: Doubles,
) -> None:
    count = samples.shape[2]
    flat, flat_inside = features.reshape(len(features), -1), inside.reshape(-1)
    _, _, rows, columns = features.shape
    pixels = np.empty(count, np.uint32)
    for cell in range(start, stop):
        z0, y0, x0, depth, height, width = _box(cell, grid, bounds)
        size = 0
        for i in range(count):
            z = z0 + int(_OFFSETS[0, i] * depth)
            y = y0 + int(_OFFSETS[1, i] * height)
            x = x0 + int(_OFFSETS[2, i] * width)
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
    samples: Floats, is_inside: Bools, sums: Doubles, sizes: Doubles, owners: Ints, nearest: Ints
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
    block: Floats,
    labels: Ints,
) -> None:
    room = block.shape[1]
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
