"""Markers for a watershed: the basins of a surface that matter most."""

import numpy as np

from .arrays import Bools, Doubles, Floats, Ints, Longs
from .basins import basins
from .components import region_sizes, relabel
from .kernels import kernel
from .progress import checkpoint


def find_markers(surface: Floats, inside: Bools | None, count: int | None, depth: float) -> Ints:
    """Number the `count` greatest basins, or without a count those deeper than `depth`.

    As water rises, lakes meet in pairs and the lesser ends, by depth times the root of area.
    Each separate piece of the mask keeps a marker, whatever the count.
    """
    labels = basins(-surface, inside)
    sizes = region_sizes(labels).astype(np.float64)
    floors = np.full(len(sizes) + 1, np.inf, np.float32)
    np.minimum.at(floors, labels.reshape(-1), surface.reshape(-1))
    depths, scores = np.full((2, len(sizes)), np.inf)
    _flood(*_passes(labels, surface), floors[1:], sizes, depths, scores)
    if count is None:
        is_kept = depths > depth
    else:
        is_kept = np.isinf(scores)
        is_kept[np.argsort(-scores, kind="stable")[:count]] = True
        is_kept &= scores > 0
    return relabel(labels, np.cumsum(is_kept) * is_kept)


def _passes(labels: Ints, surface: Floats) -> tuple[Ints, Floats]:
    """The two basins, from 0, at each face between basins, and its height; lowest first."""
    pairs, heights = [], []
    for axis in range(3):
        checkpoint()
        own, height = np.moveaxis(labels, axis, 0), np.moveaxis(surface, axis, 0)
        is_pass = (own[:-1] != own[1:]) & (own[:-1] > 0) & (own[1:] > 0)
        pairs.append(np.stack([own[:-1][is_pass], own[1:][is_pass]], axis=1) - 1)
        heights.append(np.maximum(height[:-1][is_pass], height[1:][is_pass]))
    levels = np.concatenate(heights)
    order = np.argsort(levels, kind="stable")
    checkpoint()
    return np.concatenate(pairs)[order], levels[order]


@kernel
def _flood(
    pairs: Ints, levels: Floats, floors: Floats, sizes: Doubles, depths: Doubles, scores: Doubles
) -> None:
    """Fill in the depth and score at which each basin's lake ends."""
    lakes = np.arange(len(sizes))
    for i in range(len(pairs)):
        greater, lesser = _lake(lakes, np.int64(pairs[i, 0])), _lake(lakes, np.int64(pairs[i, 1]))
        if greater == lesser:
            continue
        first = (levels[i] - floors[greater]) * sizes[greater] ** 0.5
        second = (levels[i] - floors[lesser]) * sizes[lesser] ** 0.5
        if first < second:
            greater, lesser = lesser, greater
        depths[lesser] = levels[i] - max(floors[greater], floors[lesser])
        scores[lesser] = min(first, second)
        lakes[lesser] = greater
        floors[greater] = min(floors[greater], floors[lesser])
        sizes[greater] += sizes[lesser]


@kernel
def _lake(lakes: Longs, basin: np.int64) -> np.int64:
    while lakes[basin] != basin:
        lakes[basin] = lakes[lakes[basin]]
        basin = lakes[basin]
    return basin
