"""One object in two, by a normalized cut of its pixels that follows its neck and the image."""

from functools import partial
from itertools import product

import numpy as np

from ...core.arrays import Array, Bools, Doubles, Floats
from ...core.frame import Frame
from ..graphs.multilevel import multilevel_cut
from ..graphs.ncut import Graph, graph_of_edges, sweep
from ..graphs.random_walker import random_walk
from ..merging.weights import weights
from ..pixels.derivatives import hessian_eigenvalues
from ..pixels.distance import distance_transform
from ..pixels.filters import smooth
from ..pixels.resample import CoarseGrid
from ..regions.components import label_pieces, region_sizes

_MOST_NODES = 3000  # A larger object is cut on blocks of pixels.
# A membrane stands out this many times more than noise, and about as far on either side.
_MEMBRANE_NOISE, _MEMBRANE_BALANCE = 2.0, 0.5
_ENCLOSED = 0.3  # A part with less of the surface than this, for its volume, is within the other.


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
    features = np.stack([grid.shrink(each) for each in frame.values])
    across = 1.2 * (volume / 2) ** (1 / frame.ndim)
    depths = distance_transform(shares > 0.5, grid.spacing, across)
    sigma = max(weights("split")["blur"] * across, 0.7)
    level = _between_membranes(features, nodes, depths, frame.noise)
    if level is None:
        features = smooth(features, sigma, grid.spacing)
        features, level = _from_surroundings(features, nodes, depths, frame.noise)
    else:
        features = smooth(level[None], sigma, grid.spacing)
        level = features[0]
    graph_of = partial(_graph, shares, depths, grid.spacing, across, sigma)
    graph = graph_of(features, level)
    if guides is None:
        side = multilevel_cut(graph).side
        if _is_enclosed(side, nodes):  # A nucleus was cut out of its cell: go by shape alone.
            side = multilevel_cut(graph_of(features[:0], np.ones_like(level))).side
    else:
        stay, leave = (
            grid.shrink(np.asarray(guides == each, np.float32))[nodes] for each in (1, 2)
        )
        prior_weights = np.where(stay + leave > 0, 1e3, 1e-9)
        priors = (0.5 + np.sign(leave - stay) / 2)[:, None]
        chances = random_walk(graph, prior_weights, priors)[:, 0]
        side = np.where(stay == leave, sweep(graph, chances), leave > stay)

    votes = np.zeros(nodes.shape, np.float32)
    votes[nodes] = np.where(side, 1, -1)
    leaves = inside & (grid.enlarge(votes) > 0)
    if guides is not None:
        return np.asarray(inside & (guides != 1) & (leaves | (guides == 2)))
    leaves = _without_crumbs(inside, leaves)
    # The larger part keeps the label.
    return leaves if 2 * leaves.sum() <= inside.sum() else inside & ~leaves


def _between_membranes(
    features: Floats, nodes: Bools, depths: Floats, noise: float
) -> Floats | None:
    """A level of 1 within cells and 0 on their membranes, if a channel shows one at the surface."""
    if nodes.all():
        return None
    rim = _beside(nodes) & ~nodes
    *layers, core = np.array_split(
        features[:, nodes][:, np.argsort(depths[nodes], kind="stable")], min(nodes.sum(), 5), axis=1
    )
    shells = np.array([np.median(each, axis=1) for each in (features[:, rim], *layers)])
    within, around = np.median(core, axis=1), np.median(features[:, ~nodes], axis=1)
    inward, outward = shells - within, shells - around
    heights = np.minimum(np.abs(inward), np.abs(outward)) * (inward * outward > 0)
    heights *= heights > _MEMBRANE_BALANCE * np.maximum(np.abs(inward), np.abs(outward))
    shell, channel = np.unravel_index(heights.argmax(), heights.shape)
    if heights[shell, channel] <= _MEMBRANE_NOISE * max(noise, 1.0):
        return None
    level = 1 - (features[channel] - within[channel]) / inward[shell, channel]
    return np.asarray(np.minimum(level, 1), np.float32)


def _beside(pixels: Bools) -> Bools:
    """`pixels` and those that share a face with them."""
    wider = pixels.copy()
    for axis in range(3):
        source, view = np.moveaxis(pixels, axis, 0), np.moveaxis(wider, axis, 0)
        view[1:] |= source[:-1]
        view[:-1] |= source[1:]
    return wider


def _is_enclosed(side: Bools, nodes: Bools) -> bool:
    surface = side[_beside(~nodes)[nodes]]
    return any(
        (surface == each).sum() < _ENCLOSED * len(surface) * (side == each).mean()
        for each in (True, False)
    )


def _from_surroundings(
    features: Floats, nodes: Bools, depths: Floats, noise: float
) -> tuple[Floats, Floats]:
    """Features in units of the object's contrast, and a level of 0 around it and 1 within it."""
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
    return features, level


def _graph(
    shares: Floats,
    depths: Floats,
    spacing: Doubles,
    across: float,
    sigma: float,
    features: Floats,
    level: Floats,
) -> Graph:
    """Ties between neighbours, which are weak near the surface, in valleys and across edges."""
    nodes, fitted = shares > 0, weights("split")
    valleys = np.maximum(hessian_eigenvalues(level, spacing)[1], 0) * sigma * across / 10
    valleys *= np.clip(depths / (2 * sigma), 0, 1) / np.clip(level, 0.3, 2)
    strength = (
        np.exp(-fitted["valley"] * valleys) * np.clip(level, 0.1, 1.2) * (depths + 0.5) * shares
    )
    numbers = np.cumsum(nodes, dtype=np.int32).reshape(nodes.shape) - 1
    pairs, ties = [], []
    for step in product((0, 1, -1), repeat=3):
        if step <= (0, 0, 0) or np.abs(step).sum() > 2:  # Each face and edge neighbour, once.
            continue
        axes = list(zip(step, nodes.shape, strict=True))
        here = tuple(slice(max(-d, 0), n - max(d, 0)) for d, n in axes)
        there = tuple(slice(max(d, 0), n - max(-d, 0)) for d, n in axes)
        both, length = nodes[here] & nodes[there], np.linalg.norm(step * spacing)
        changes = features[:, *here][:, both] - features[:, *there][:, both]
        ease = np.exp(-fitted["edge"] * across * (np.linalg.norm(changes, axis=0) / length))
        weaker = np.minimum(strength[here][both], strength[there][both])
        pairs.append(np.column_stack([numbers[here][both], numbers[there][both]]))
        ties.append((weaker * ease + 1e-6) / length**2)
    return graph_of_edges(int(nodes.sum()), np.vstack(pairs), np.concatenate(ties))


def _without_crumbs(inside: Bools, leaves: Bools) -> Bools:
    """Hand each side's small stray pieces to the other side."""
    for _ in range(2):
        pieces = label_pieces(leaves)
        sizes = region_sizes(pieces)
        leaves = inside & ~np.append(False, sizes >= sizes.max(initial=0) / 10)[pieces]
    return leaves
