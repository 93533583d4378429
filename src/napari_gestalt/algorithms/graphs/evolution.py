"""A normalized cut by hybrid binary differential evolution (HBDE), and the graph it is used on."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Doubles, Floats
from ...core.progress import checkpoint
from .ncut import Cut, Graph, cut_between_pieces, ncut

MOST_NODES = 256
"""With the usual population, time grows with the cube of the number of nodes."""

_REACH = 5.0
_PER_NODE = 10


class Evolution(NamedTuple):
    """HBDE's settings. `mutation` is the paper's F, and `crossover` its CR."""

    population: int | None = None
    generations: int = 200
    mutation: float = 0.5
    crossover: float = 0.1
    seed: int = 0

    def cut(self, graph: Graph) -> Cut:
        """The best cut that evolves on a graph of two or more nodes. O(N²) for each trial."""
        if (size := graph.size) > MOST_NODES:
            raise ValueError(f"Evolution cuts up to {MOST_NODES} nodes or classes, not {size:,}.")
        if exact := cut_between_pieces(graph):
            return exact
        weights = np.zeros((size, size))
        weights[graph.sources, graph.neighbours] = graph.weights
        random = np.random.default_rng(self.seed)
        genes = random.uniform(-_REACH, _REACH, (self.population or _PER_NODE * size, size))
        genes[0, :2] = -1, 1  # However small the population, one member has two sides.
        values = _fitness(genes, weights, graph.volumes)
        for _ in range(self.generations):
            checkpoint()
            trials = self._trials(genes, random)
            tried = _fitness(trials, weights, graph.volumes)
            better = tried < values
            genes[better], values[better] = trials[better], tried[better]
        side = genes[values.argmin()] >= 0
        return Cut(side, ncut(graph, side))

    def _trials(self, genes: Doubles, random: np.random.Generator) -> Doubles:
        """DE/rand/1/bin: each member crossed with a mutant of three others."""
        count, size = genes.shape
        # In a random circle, the next three are distinct, and none is the member itself.
        circle = random.permutation(count)
        base, plus, minus = genes[circle[(np.argsort(circle) + np.arange(1, 4)[:, None]) % count]]
        mutants = np.clip(base + self.mutation * (plus - minus), -_REACH, _REACH)
        crossed = random.random(genes.shape) < self.crossover
        crossed[np.arange(count), random.integers(size, size=count)] = True
        return np.where(crossed, mutants, genes)


def class_affinities(centres: Floats, sigma: float | None) -> Doubles:
    """exp(-d² / sigma²) between two or more (K, C) `centres`; by default sigma is d's RMS."""
    squares = np.square(centres[:, None] - centres, dtype=np.float64).sum(axis=2)
    width = sigma**2 if sigma else squares.sum() / (squares.size - len(squares))
    # The floor keeps a small sigma from leaving a class with no volume.
    weights = np.exp(-np.minimum(squares / width, 200))
    np.fill_diagonal(weights, 0)
    return np.asarray(weights)


def _fitness(genes: Doubles, weights: Doubles, volumes: Doubles) -> Doubles:
    """Each member's Ncut, or infinity if it has one side only."""
    first = (genes >= 0).astype(np.float64)
    second = 1 - first
    cuts = np.einsum("pn,pn->p", first @ weights, second)
    with np.errstate(invalid="ignore"):
        values = cuts / (first @ volumes) + cuts / (second @ volumes)
    return np.where(np.isnan(values), np.inf, values)
