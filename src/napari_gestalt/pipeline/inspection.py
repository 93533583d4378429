"""Maps, graphs and curves that show why a frame's labels came out as they did."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..algorithms.cuts.affinity import affinity_graph
from ..algorithms.graphs.ncut import Graph, sweep, threshold_cuts
from ..algorithms.graphs.spectral import eigenvectors
from ..algorithms.merging.stable_labels import StableLabels
from ..algorithms.regions.appearance import describe
from ..algorithms.regions.components import relabel
from ..algorithms.regions.label_sums import label_sums
from ..algorithms.regions.region_graph import region_graph
from ..core.arrays import Array, Doubles, Floats, Ints
from ..core.frame import Frame
from ..core.progress import checkpoint
from .oversegment import oversegment
from .report import Details

_VECTORS = 6
_BINS = 40
_LEAST = 1e-6


class Histogram(NamedTuple):
    """Counts between `bins`, evenly spaced in log, and those an inverse Gaussian expects."""

    bins: Doubles
    counts: Array
    fit: Doubles


@dataclass(frozen=True)
class Inspection:
    """One frame of a run. Cuts are shown on the superpixels that `normalized_cut` would use."""

    frame: Frame
    details: Details
    superpixel_count: int | None = None
    parts: int = 2

    def boundaries(self) -> Floats:
        """(Z, Y, X): 0 within the finest regions, and the strength of each border on it.

        That is the Eps at which it goes, or how many decades below the last cut it comes. With
        no tree it is the difference of mean features. Those that never go have the highest.
        """
        tree = self.details.tree
        pieces = self._pieces if tree is None else tree.leaves
        if tree is None:
            means = region_graph(self.frame, pieces).means
        else:
            stable, heights = StableLabels(tree), tree.heights
            if (heights < 0).any():
                heights = np.log10(-heights[0] / np.maximum(-heights, _LEAST)).clip(0)
            heights = np.r_[heights, max(heights.max(initial=0), _LEAST)]
        strength = np.zeros(pieces.shape, np.float32)
        for axis in range(3):
            checkpoint()
            along, out = np.moveaxis(pieces, axis, 0), np.moveaxis(strength, axis, 0)
            at = np.nonzero(along[:-1] != along[1:])
            pairs = np.column_stack([along[:-1][at], along[1:][at]]) - 1
            inner = pairs.min(axis=1) >= 0
            if tree is None:
                values = inner * np.linalg.norm(means[pairs[:, 0]] - means[pairs[:, 1]], axis=1)
            else:
                values = np.full(len(pairs), heights[-1])
                values[inner] = heights[stable.joining_merges(pairs[inner])]
            for side in (out[:-1], out[1:]):
                side[at] = np.maximum(side[at], values)
        return strength

    def eigenvectors(self) -> tuple[Floats, Ints]:
        """(K, Z, Y, X) leading eigenvectors, each scaled into ±1, and the best cut of each."""
        vectors = self._vectors
        images = np.pad(vectors / np.abs(vectors).max(axis=1, keepdims=True), [(0, 0), (1, 0)])
        sides = [relabel(self._pieces, sweep(self._graph, vector) + 1) for vector in vectors]
        return images.astype(np.float32).take(self._pieces, axis=1), np.stack(sides)

    def ncut_curve(self) -> tuple[Doubles, Doubles]:
        """Each threshold of the first eigenvector, scaled into ±1, and the Ncut of its cut."""
        vector = self._vectors[0]
        order, ncuts = threshold_cuts(self._graph, vector)
        values = vector[order] / np.abs(vector).max()
        return (values[1:] + values[:-1]) / 2, np.maximum(ncuts, 0)

    def edges(self) -> tuple[Doubles, Doubles]:
        """The (E, 2, 3) centroids of regions that touch, and their affinities, from 0 to 1."""
        tree, edges, distances = self.details.tree, self.details.edges, self.details.distances
        if tree is not None and edges is not None and distances is not None:
            pieces = tree.leaves
            typical = max(float(np.median(distances)), _LEAST) if len(edges) else 1.0
            affinities = 0.5 ** (distances / typical)
        else:
            from scipy.sparse import csr_array

            pieces, graph = self._pieces, self._graph
            edges = region_graph(self.frame, pieces).edges
            matrix = csr_array((graph.weights, graph.neighbours, graph.starts), (graph.size,) * 2)
            weights = matrix[edges[:, 0], edges[:, 1]] if len(edges) else np.ones(1)
            affinities = weights / (weights + np.median(weights))
        if not len(edges):
            raise ValueError("No two regions touch here, so the graph has no edges.")
        return label_sums(pieces, pieces[None][:0]).centroids[edges], affinities

    @cached_property
    def _pieces(self) -> Ints:
        if not self.frame.pixel_count:
            raise ValueError("Nothing was segmented here: it is outside the mask.")
        return oversegment(self.frame, self.superpixel_count, self.parts)

    @cached_property
    def _graph(self) -> Graph:
        return affinity_graph(self.frame, describe(self.frame, self._pieces)[0])

    @cached_property
    def _vectors(self) -> Doubles:
        if self._graph.size < 2:
            raise ValueError("There is only one superpixel here, so nothing can be cut.")
        checkpoint("Eigenvectors")
        return eigenvectors(self._graph, _VECTORS)[1]


def mean_colours(labels: Array, channels: Array) -> Array:
    """(C, Z, Y, X) `channels` with each label, 0 too, filled with its mean."""
    shifted = labels.astype(np.int64) + 1
    sums = label_sums(shifted, channels)
    means = sums.means if channels.dtype.kind == "f" else np.rint(sums.means)
    return np.asarray(means.T.astype(channels.dtype).take(np.searchsorted(sums.labels, shifted), 1))


def distance_histogram(distances: Array) -> Histogram:
    """The histogram of at least one distance, with the likeliest inverse Gaussian."""
    values = np.maximum(distances, _LEAST, dtype=np.float64)
    bins = np.geomspace(values.min() / 1.1, values.max() * 1.1, _BINS + 1)
    mean = values.mean()
    shape = 1 / max((1 / values).mean() - 1 / mean, _LEAST / mean)
    x = np.sqrt(bins[1:] * bins[:-1])
    density = np.sqrt(shape / (2 * np.pi * x**3)) * np.exp(-shape * (x / mean - 1) ** 2 / (2 * x))
    return Histogram(bins, np.histogram(values, bins)[0], len(values) * density * np.diff(bins))
