"""One object in two, by a normalized cut of its pixels that follows its neck and the image."""

from itertools import product

import numpy as np

from .arrays import Array, Bools, Doubles, Floats
from .basins import depth
from .components import label_pieces, region_sizes
from .curvature import curvatures
from .filters import smooth
from .frame import Frame
from .multilevel import multilevel_cut
from .ncut import Graph, graph_of_edges, sweep
from .resample import CoarseGrid
from .walker import random_walk

_MOST_NODES = 3000  # A larger object is cut on blocks of pixels.
# Fitted on half of the pairs of nuclei in the DSB 2018 images.
_BLUR = 0.05
_VALLEY, _EDGE = 10.0, 0.1


def split_object(frame: Frame, inside: Bools, guides: Array | None = None) -> Bools:
    """The pixels of `inside`, two or more, that leave it. The frame needs a small margin around it.

    `guides` is 1 on pixels that must stay and 2 on pixels that must leave.
    """
    volume = np.count_nonzero(inside) * frame.pixel_volume
    grid = CoarseGrid(
        frame.shape, frame.spacing, np.ceil((volume / _MOST_NODES) ** (1 / frame.ndim))
    )
    shares = grid.shrink(inside.astype(np.float32))
    if np.count_nonzero(shares) < 2:
        grid, shares = CoarseGrid(frame.shape, frame.spacing, 1), inside.astype(np.float32)
    nodes = shares > 0
    features = np.stack([grid.shrink(each) for each in frame.features])
    across = 1.2 * (volume / 2) ** (1 / frame.ndim)
    graph = _graph(features, shares, grid.spacing, across, frame.noise)
    if guides is None:
        side = multilevel_cut(graph).side
    else:
        stay, leave = (
            grid.shrink(np.asarray(guides == each, np.float32))[nodes] for each in (1, 2)
        )
        pulls = np.where(stay + leave > 0, 1e3, 1e-9)
        chances = random_walk(graph, pulls, (0.5 + np.sign(leave - stay) / 2)[:, None])[:, 0]
        side = np.where(stay == leave, sweep(graph, chances), leave > stay)

    votes = np.zeros(nodes.shape, np.float32)
    votes[nodes] = np.where(side, 1, -1)
    leaves = inside & (grid.enlarge(votes) > 0)
    if guides is not None:
        return np.asarray(inside & (guides != 1) & (leaves | (guides == 2)))
    leaves = _without_crumbs(inside, leaves)
    # The larger part keeps the label.
    return leaves if 2 * leaves.sum() <= inside.sum() else inside & ~leaves


def _graph(
    features: Floats, shares: Floats, spacing: Doubles, across: float, noise: float
) -> Graph:
    """Ties between neighbours, which are weak near the surface, in valleys and across edges."""
    nodes, sigma = shares > 0, max(_BLUR * across, 0.7)
    depths = depth(shares > 0.5, spacing, across)
    features = smooth(features, sigma, spacing)
    # Level runs from 0 around the object to 1 within it, so that dark objects work as bright ones.
    within = features[:, depths >= np.median(depths[nodes])]
    around = np.median(features[:, ~nodes], axis=1) if not nodes.all() else within.mean(axis=1)
    direction = within.mean(axis=1) - around
    contrast = max(
        float(np.linalg.norm(direction)), float(np.linalg.norm(within.std(axis=1))), noise, 1.0
    )
    features = ((features - around[:, None, None, None]) / contrast).astype(np.float32)
    direction /= max(float(np.linalg.norm(direction)), 1e-6)
    level = np.einsum("c,c...->...", direction, features)
    level += 1 - level[nodes].max() / 1.2 if level[nodes].max() < 1.2 else 0

    valleys = np.maximum(curvatures(level, spacing)[1], 0) * sigma * across / 10
    valleys *= np.clip(depths / (2 * sigma), 0, 1) / np.clip(level, 0.3, 2)
    strength = np.exp(-_VALLEY * valleys) * np.clip(level, 0.1, 1.2) * (depths + 0.5) * shares
    numbers = np.cumsum(nodes, dtype=np.int32).reshape(nodes.shape) - 1
    pairs, weights = [], []
    for step in (
        each
        for each in product((0, 1, -1), repeat=3)
        if each > (0, 0, 0) and np.abs(each).sum() <= 2
    ):
        here = tuple(
            slice(max(-d, 0), n - max(d, 0)) for d, n in zip(step, nodes.shape, strict=True)
        )
        there = tuple(
            slice(max(d, 0), n - max(-d, 0)) for d, n in zip(step, nodes.shape, strict=True)
        )
        both, length = nodes[here] & nodes[there], np.linalg.norm(step * spacing)
        slopes = (
            np.linalg.norm(features[:, *here][:, both] - features[:, *there][:, both], axis=0)
            / length
        )
        ties = np.minimum(strength[here][both], strength[there][both]) * np.exp(
            -_EDGE * across * slopes
        )
        pairs.append(np.column_stack([numbers[here][both], numbers[there][both]]))
        weights.append((ties + 1e-6) / length**2)
    return graph_of_edges(int(nodes.sum()), np.vstack(pairs), np.concatenate(weights))


def _without_crumbs(inside: Bools, leaves: Bools) -> Bools:
    """Hand each side's small stray pieces to the other side."""
    for _ in range(2):
        pieces = label_pieces(leaves)
        sizes = region_sizes(pieces)
        leaves = inside & ~np.append(False, sizes >= sizes.max(initial=0) / 10)[pieces]
    return leaves
