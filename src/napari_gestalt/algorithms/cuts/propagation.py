"""Scribbles, spread over superpixels by how they look and by what they touch."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Doubles, Floats, Ints
from ...core.frame import Frame
from ..graphs.ncut import graph_of_edges
from ..graphs.random_walker import random_walk, seeded_min_cut
from ..merging.weights import weights
from ..pixels.intensity import spread_indices
from ..regions.appearance import describe
from ..regions.components import relabel
from ..regions.diffusion import diffuse

MOST_CLASSES = 500

_CONTEXT_STEPS = (1, 3, 12)  # Steps of diffusion from one ring of surroundings to the next.
_CHANCE = 1.5  # Classes are distinct where their difference is this many times that of chance.
_EXAMPLES = 240
_STROKE_PULL = 1e3


class Spread(NamedTuple):
    """For each superpixel: a scribbled value, and the doubt about it, from 0 to 1."""

    values: Array
    doubts: Doubles


class Spreader:
    """The work that depends on the image alone, after which each `spread` is quick."""

    def __init__(self, frame: Frame, superpixels: Ints) -> None:
        self.superpixels = superpixels
        regions, _ = describe(frame, superpixels)
        (u, v), fitted = regions.edges.T, weights("propagate")

        def ties_by(looks: Floats) -> Doubles:
            gaps = np.square(looks[u] - looks[v]).sum(axis=1)
            ease = np.exp(
                -fitted["edge_falloff"] * gaps / max(gaps.sum() / max(len(gaps), 1), 1e-9)
            )
            return np.asarray(regions.contact_areas * (ease + 1e-4))

        # A superpixel's look is its histograms, and those of ever wider surroundings.
        shares = (regions.histograms / regions.sizes[:, None, None]).astype(np.float32)
        flat, contexts = shares.reshape(len(shares), -1), []
        self._own = np.sqrt(flat)
        gaps = np.square(self._own[u] - self._own[v]).sum(axis=1)
        self._variance = max(float(np.median(gaps)) / 2 if len(gaps) else 0, 1e-3)
        mixing = ties_by(self._own).astype(np.float32)
        scales = np.array([[1], [fitted["texture"]]], np.float32)
        for steps in _CONTEXT_STEPS:
            diffuse(regions.edges, mixing, steps, flat)
            contexts.append(_standardised((np.sqrt(shares) * scales).reshape(flat.shape)))
        self._looks = np.hstack(contexts) * np.float32(
            (fitted["look_falloff"] / len(contexts)) ** 0.5
        )
        ties = ties_by(np.hstack(contexts[:2]))
        self._graph = graph_of_edges(
            len(regions), regions.edges, ties * len(ties) / max(ties.sum(), 1e-9)
        )

    def spread(self, scribbles: Array, min_cut: bool = False) -> Spread | None:
        """Spread the values of (Z, Y, X) `scribbles` but 0; None if none is in the mask."""
        pixels = self._drawn(scribbles)
        values, classes = np.unique(scribbles.take(pixels), return_inverse=True)
        if len(values) > MOST_CLASSES or (min_cut and len(values) > 2):
            most = "The minimum cut parts 2" if min_cut else f"Scribbles may have {MOST_CLASSES}"
            raise ValueError(f"{most} classes, but these have {len(values):,}.")
        size = self._graph.size
        if len(values) < 2:
            return Spread(values.repeat(size), np.zeros(size)) if len(values) else None
        cells = (self.superpixels.take(pixels) - 1).astype(np.int64) * len(values) + classes
        hits = np.bincount(cells, minlength=size * len(values)).reshape(size, -1)
        is_drawn = hits.sum(axis=1) > 0
        drawn = hits[is_drawn] / hits[is_drawn].sum(axis=1, keepdims=True)

        priors = self._by_look(np.flatnonzero(is_drawn), drawn)
        # Where looks do not tell the classes apart, the nearest stroke decides.
        trust = self._trust(is_drawn, drawn)
        rivals = np.argpartition(priors, -2, axis=1)[:, -2:]
        prior_weights = trust[rivals[:, 0], rivals[:, 1]] * _margins(priors) ** 2 + 1e-6
        priors[is_drawn], prior_weights[is_drawn] = drawn, _STROKE_PULL
        shares = random_walk(self._graph, prior_weights, priors[:, 1:])
        shares = np.column_stack([1 - shares.sum(axis=1), shares])
        chosen = shares.argmax(axis=1)
        if min_cut:
            chosen = seeded_min_cut(
                self._graph, prior_weights * (priors[:, 1] - priors[:, 0])
            ).astype(int)
        return Spread(values[chosen], np.clip(1 - _margins(shares), 0, 1))

    def paint(self, spread: Spread, scribbles: Array) -> Ints:
        """The pixels' values. The strokes keep their own, also where they cross a superpixel."""
        labels = relabel(self.superpixels, spread.values)
        pixels = self._drawn(scribbles)
        labels.put(pixels, scribbles.take(pixels))
        return labels

    def _drawn(self, scribbles: Array) -> Array:
        pixels = np.flatnonzero(scribbles != 0)
        return pixels[self.superpixels.take(pixels) > 0]

    def _trust(self, is_drawn: Array, drawn: Doubles) -> Doubles:
        """For each two classes, from 0 to 1, how surely they differ more than neighbours do."""
        from scipy.spatial.distance import cdist

        counts = drawn.sum(axis=0)
        typical = drawn.T @ self._own[is_drawn] / counts[:, None]
        chance = self._variance * (1 / np.maximum(counts, 1)[:, None] + 1 / np.maximum(counts, 1))
        return np.asarray(
            np.clip(cdist(typical, typical, "sqeuclidean") / chance - _CHANCE, 0, 1) ** 2
        )

    def _by_look(self, nodes: Array, drawn: Doubles) -> Doubles:
        """Each class's share in each superpixel, by kernel ridge regression on drawn `nodes`."""
        count, owners, fitted = drawn.shape[1], drawn.argmax(axis=1), weights("propagate")
        groups = [np.flatnonzero(owners == each) for each in range(count)]
        groups = [each[spread_indices(len(each), max(_EXAMPLES // count, 2))] for each in groups]
        examples = np.concatenate(groups)
        likeness = _gaussian(self._looks, nodes[examples])
        # A long stroke says no more for its class than a short one.
        ridges = np.concatenate(
            [np.full(len(each), len(each) * count / len(examples)) for each in groups]
        )
        system = likeness[nodes[examples]] + np.diag(fitted["ridge"] * ridges)
        scores = likeness @ np.linalg.solve(system, drawn[examples] - 1 / count).astype(np.float32)
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(fitted["sharpness"] * scores, dtype=np.float64)
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _standardised(looks: Floats) -> Floats:
    looks = looks - looks.mean(axis=0)
    return np.asarray(looks / max(np.sqrt(np.square(looks).sum(axis=1).mean()), np.float32(0.1)))


def _gaussian(points: Floats, examples: Array) -> Floats:
    """exp(-d²) between all `points` and those at `examples`."""
    squares = np.einsum("nd,nd->n", points, points)
    exponents = points @ (2 * points[examples].T)
    exponents -= squares[:, None]
    exponents -= squares[examples]
    return np.asarray(np.exp(exponents, out=exponents))


def _margins(shares: Doubles) -> Doubles:
    """By how much each row's largest share leads the next."""
    second, first = np.partition(shares, -2, axis=1)[:, -2:].T
    return np.asarray(first - second)
