"""The graph of touching regions, whose descriptors are sums, and so add up under merging."""

from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Array, Bools, Doubles, Floats, Ints, Longs
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel

_STRETCH = 64  # Pixels that are passed over at once if they have no face.


@dataclass(frozen=True)
class RegionGraph:
    """Regions, of which node ``i`` is label ``i + 1``, and the borders between them.

    Attributes
    ----------
    sizes : (N,) float64
        Pixels in each region.
    sums : (N, C) float64
        Features, summed over each region.
    edges : (E, 2) int32
        Each pair of regions that share a face, once, with the lower node first.
    contact_areas : (E,) float64
        The length or area that they share, in the frame's unit of length.
    edge_sums : (E, K) float64
        Maps of boundary strength, summed along each border.
    histograms : (N, H, B) float32
        Pixels in each of B bins of H kinds, such as colour and texture.
    """

    sizes: Doubles
    sums: Doubles
    edges: Ints
    contact_areas: Doubles
    edge_sums: Doubles
    histograms: Floats = field(default_factory=lambda: np.zeros((0, 0, 0), np.float32))

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def means(self) -> Doubles:
        """(N, C) mean values."""
        return self.sums / self.sizes[:, None]

    @property
    def edge_means(self) -> Doubles:
        """(E, K) mean strength along each border."""
        return self.edge_sums / self.contact_areas[:, None]

    def subset(self, is_kept: Bools) -> "RegionGraph":
        """The graph of the regions that are kept, in their order."""
        inner = is_kept[self.edges].all(axis=1)
        edges = (np.cumsum(is_kept, dtype=np.int32) - 1)[self.edges[inner]]
        histograms = self.histograms[is_kept] if self.histograms.size else self.histograms
        return RegionGraph(
            self.sizes[is_kept],
            self.sums[is_kept],
            edges,
            self.contact_areas[inner],
            self.edge_sums[inner],
            histograms,
        )

    def merged(self, groups: Ints) -> "RegionGraph":
        """The graph in which node ``i`` has become part of node ``groups[i]``."""
        count = int(groups.max(initial=-1)) + 1
        edges, into = distinct_edges(groups.take(self.edges))
        return RegionGraph(
            add_rows(self.sizes, groups, count),
            add_rows(self.sums, groups, count),
            edges,
            add_rows(self.contact_areas, into, len(edges)),
            add_rows(self.edge_sums, into, len(edges)),
            add_rows(self.histograms, groups, count) if self.histograms.size else self.histograms,
        )


def region_graph(frame: Frame, labels: Ints, maps: Floats | None = None) -> RegionGraph:
    """Describe `labels`, numbered from 1 with no gaps, in O(pixels).

    `maps` is (K, Z, Y, X). On a border, a map has the mean of the pixels on both sides.
    """
    maps = np.zeros((0, *labels.shape), np.float32) if maps is None else maps
    sizes, sums = region_sums(labels, frame.values)
    areas = frame.pixel_volume / frame.spacing
    flat_maps = maps.reshape(len(maps), labels.size)

    def borders_of(start: int, stop: int) -> tuple[Ints, Doubles]:
        pairs, pixels, counts = _faces(start, stop, labels)
        edges, into = distinct_edges(pairs)
        totals = np.zeros((len(edges), 1 + len(maps)))
        _sum_faces(pixels, counts, into, flat_maps, areas, totals)
        return edges, totals

    parts = in_chunks(borders_of, labels.shape[0] * labels.shape[1], 2 * labels.size)
    edges, into = distinct_edges(np.concatenate([edges for edges, _ in parts]))
    values = add_rows(np.concatenate([values for _, values in parts]), into, len(edges))
    order = np.lexsort(edges.T[::-1])  # The same order as in a graph that is joined from tiles.
    return RegionGraph(sizes, sums, edges[order], values[order, 0], values[order, 1:].copy())


def lowest_passes(labels: Ints, surface: Floats) -> tuple[Ints, Floats]:
    """The (E, 2) nodes that touch, and the least height at which `surface` leads across.

    An edge may come more than once, and then the lowest holds.
    """

    def passes_of(start: int, stop: int) -> tuple[Ints, Floats]:
        pairs, pixels, _ = _faces(start, stop, labels)
        edges, into = distinct_edges(pairs)
        levels = np.full(len(edges), np.inf, np.float32)
        _lower_to_faces(pixels, into, surface.reshape(-1), levels)
        return edges, levels

    parts = in_chunks(passes_of, labels.shape[0] * labels.shape[1], 4 * labels.size)
    edges, levels = (np.concatenate(each) for each in zip(*parts, strict=True))
    return edges, levels


def region_sums(labels: Ints, values: Floats) -> tuple[Doubles, Doubles]:
    """The size of each label from 1 up, and its (N, C) sums of (C, ...) `values`."""
    count = int(labels.max())
    sizes, sums = np.zeros(count + 1), np.zeros((count + 1, len(values)))
    _sum_runs(labels.reshape(-1), values.reshape(len(values), labels.size), sizes, sums)
    return sizes[1:], sums[1:]


def add_rows(table: Array, groups: Ints, count: int) -> Array:
    """Sum the rows of `table` by their group; those of a negative group are dropped."""
    sums = np.zeros((count, *table.shape[1:]), table.dtype)
    if table.size and count:
        _add_rows(table.reshape(len(table), -1), groups, sums.reshape(count, -1))
    return sums


def distinct_edges(pairs: Ints) -> tuple[Ints, Ints]:
    """The distinct edges among (P, 2) `pairs`, and which each pair is; -1 for a loop."""
    edges, into = np.empty_like(pairs), np.empty(len(pairs), np.int32)
    slots = np.full(2 << len(pairs).bit_length(), -1, np.int32)
    return edges[: _hash_edges(pairs, slots, edges, into)], into


def _faces(start: int, stop: int, labels: Ints) -> tuple[Ints, Ints, Longs]:
    """The (F, 2) nodes and pixels at the faces between regions in these rows of the image.

    They come axis by axis, and the third result counts them on each.
    """
    counts = np.zeros(3, np.int64)
    pairs, pixels = np.empty((2, 3 * (stop - start) * labels.shape[2] + 1, 2), np.int32)
    _find_faces(start, stop, labels.reshape(-1), labels.shape, pairs, pixels, counts)
    return pairs[: counts.sum()], pixels[: counts.sum()], counts


@kernel
def _hash_edges(pairs: Ints, slots: Ints, edges: Ints, into: Ints) -> int:
    count, last = 0, len(slots) - 1
    for i in range(len(pairs)):
        low, high = min(pairs[i, 0], pairs[i, 1]), max(pairs[i, 0], pairs[i, 1])
        into[i] = -1
        if low == high:
            continue
        slot = ((low * 2654435761 + high) * 0x2545F4914F6CDD1D >> 32) & last
        while slots[slot] >= 0 and (edges[slots[slot], 0] != low or edges[slots[slot], 1] != high):
            slot = (slot + 1) & last
        if slots[slot] < 0:
            slots[slot], edges[count, 0], edges[count, 1] = count, low, high
            count += 1
        into[i] = slots[slot]
    return count


@kernel
def _add_rows(table: Array, groups: Ints, sums: Array) -> None:
    for row in range(len(table)):
        group = groups[row]
        if group >= 0:
            for column in range(table.shape[1]):
                sums[group, column] += table[row, column]


@kernel
def _sum_runs(labels: Ints, values: Floats, sizes: Doubles, sums: Doubles) -> None:
    start = np.uint64(0)
    while start < len(labels):
        label, stop = labels[start], start + np.uint64(1)
        while stop < len(labels) and labels[stop] == label:
            stop += np.uint64(1)
        sizes[label] += stop - start
        for c in range(len(values)):
            total = 0.0
            for i in range(start, stop):
                total += values[c, i]
            sums[label, c] += total
        start = stop


@kernel
def _find_faces(
    start: int,
    stop: int,
    labels: Ints,
    shape: tuple[int, int, int],
    pairs: Ints,
    pixels: Ints,
    counts: Longs,
) -> None:
    planes, height, width = shape
    count = np.uint64(0)
    for axis in range(3):
        first, stride = count, (height * width, width, 1)[axis]
        for row in range(start, stop):
            if (row // height == planes - 1, row % height == height - 1, False)[axis]:
                continue
            here, there = labels[row * width :], labels[row * width + stride :]
            length = np.uint64(width - (axis == 2))
            for low in range(np.uint64(0), length, np.uint64(_STRETCH)):
                high, differ = min(low + np.uint64(_STRETCH), length), False
                for x in range(low, high):
                    differ |= here[x] != there[x]
                for x in range(low, high if differ else low):
                    pixels[count, 0] = np.uint64(row * width) + x
                    count += np.uint64((here[x] != there[x]) & (min(here[x], there[x]) > 0))
        for face in range(first, count):
            near, far = np.uint32(pixels[face, 0]), np.uint32(pixels[face, 0] + stride)
            pairs[face, 0], pairs[face, 1], pixels[face, 1] = labels[near] - 1, labels[far] - 1, far
        counts[axis] = count - first


@kernel
def _sum_faces(
    pixels: Ints, counts: Longs, into: Ints, maps: Floats, areas: Doubles, totals: Doubles
) -> None:
    """Add each face's area, and the maps over that area, to the row of its edge."""
    first = 0
    for axis in range(3):
        for face in range(first, first + counts[axis]):
            near, far = np.uint32(pixels[face, 0]), np.uint32(pixels[face, 1])
            edge = np.uint32(into[face])
            totals[edge, 0] += areas[axis]
            for k in range(len(maps)):
                totals[edge, 1 + k] += areas[axis] * 0.5 * (maps[k, near] + maps[k, far])
        first += counts[axis]


@kernel
def _lower_to_faces(pixels: Ints, into: Ints, surface: Floats, levels: Floats) -> None:
    for face in range(len(into)):
        near, far = np.uint32(pixels[face, 0]), np.uint32(pixels[face, 1])
        edge = np.uint32(into[face])
        levels[edge] = min(levels[edge], max(surface[near], surface[far]))
