"""The graph on which an image is cut in space: regions, tied to like regions nearby."""

import numpy as np

from ...core.arrays import Doubles, Floats, Ints, Longs
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel
from ..graphs.ncut import Graph, graph_of_edges
from ..merging.log_linear import by_name
from ..merging.merge_tree import MergeTree
from ..merging.region_distance import RegionDistance
from ..merging.rounds import merge_in_rounds
from ..merging.stable_labels import StableLabels
from ..merging.weights import weights
from ..regions.region_graph import RegionGraph

# The columns that `_pairs_within` writes. Histograms are compared by χ².
_TERMS = "strongest contour", "colour histogram", "texture histogram", "hops"
_HUB = 40  # Ties through a region with more neighbours would make the graph nearly complete.
_STRONGEST = 2.0  # In Eps: contours that last longer count alike.
_LEAST_SPREAD = 0.3
_FLOOR = 1e-4
_LOOP = 0.03
_CONTRAST_SHARES = np.array([0.8, 0.2])  # Colour and texture.
_LEAST_CONTRAST = 0.01


def affinity_graph(frame: Frame, regions: RegionGraph) -> Graph:
    """A node for each of the `regions` of any over-segmentation, as `describe` gives them.

    Regions are tied out to three hops, or two in 3D, where neighbours are many more.
    """
    strengths = _contours(frame, regions)
    touching = graph_of_edges(len(regions), regions.edges, strengths / _mean(strengths))
    shares = (regions.histograms / regions.sizes[:, None, None]).astype(np.float32)
    hops = 2 if frame.ndim == 3 else 3

    def pairs_of(start: int, stop: int) -> tuple[Ints, Doubles]:
        queue, depths = np.zeros((2, touching.size), np.int32)
        barriers = np.empty(touching.size)
        return _pairs_within(start, stop, *touching[:3], shares, hops, queue, depths, barriers)

    parts = in_chunks(pairs_of, touching.size, 500 * touching.size)
    pairs, terms = (np.concatenate(each) for each in zip(*parts, strict=True))
    sizes, fitted = regions.sizes / regions.sizes.mean(), weights("normalized_cut")
    distances = np.einsum("pk,k->p", terms, by_name(fitted["distance"], _TERMS))
    # Scaled by their spread, so that faint and evenly textured images are cut like the rest.
    spread = np.sqrt(_mean(np.square(distances - _mean(distances)))) + _LEAST_SPREAD
    likeness = np.exp(-fitted["sharpness"] * distances / spread)
    ties = (likeness / _mean(likeness) + _FLOOR) * sizes[pairs[:, 0]] * sizes[pairs[:, 1]]
    graph = graph_of_edges(touching.size, pairs, ties)
    # A loop at each region gives volume to one that is like none of its neighbours. A speck
    # gets next to none, or cutting it off would be the cheapest cut of all.
    loops = _LOOP * max(graph.volumes.mean(), 1) * sizes * np.minimum(sizes, 1) ** 2
    return graph._replace(volumes=graph.volumes + loops)


def _contours(frame: Frame, regions: RegionGraph) -> Doubles:
    """How late each border would vanish if the regions merged, as a share of the usual Eps.

    Unlike a gradient, this is high all along a closed outline, and low within a texture.
    """
    distance = RegionDistance(frame, regions, float(regions.sizes.sum()))
    merges, heights, _, _ = merge_in_rounds(distance.graph, distance, _STRONGEST * distance.eps)
    nodes = np.arange(1, len(regions) + 1, dtype=np.int32)
    steps = StableLabels(
        MergeTree(nodes, len(nodes), merges, heights, distance.eps)
    ).joining_merges(regions.edges)
    return np.append(heights / distance.eps, _STRONGEST)[steps]


def contrast(regions: RegionGraph, first: Ints, second: Ints) -> float:
    """How unlike two sets of `regions` look, up to 1: the χ² of their histograms."""
    p, q = (regions.histograms[e].sum(axis=0) / regions.sizes[e].sum() for e in (first, second))
    squares = (np.square(p - q) / (p + q + 1e-9)).sum(axis=1) / 2
    return max(float(squares @ _CONTRAST_SHARES), _LEAST_CONTRAST)


def _mean(values: Doubles) -> float:
    return max(float(values.sum()) / max(len(values), 1), 1e-100)


@kernel
def _pairs_within(
    start: int,
    stop: int,
    starts: Longs,
    neighbours: Ints,
    strengths: Doubles,
    shares: Floats,
    hops: int,
    queue: Ints,
    depths: Ints,
    barriers: Doubles,
) -> tuple[Ints, Doubles]:
    """Each node's pairs with higher nodes within `hops`, and the `_TERMS` of each pair."""
    pairs, terms = np.empty((0, 2), np.int32), np.empty((0, 4))
    count = 0
    for filling in range(2):  # The first pass only counts.
        pairs, terms = np.empty((count, 2), np.int32), np.empty((count, 4))
        count = 0
        for source in range(start, stop):
            queue[0], depths[source], barriers[source] = source, 1, 0.0
            head, tail = 0, 1
            while head < tail and depths[queue[head]] <= hops:
                node = queue[head]
                head += 1
                if node != source and starts[node + 1] - starts[node] > _HUB:
                    continue
                for entry in range(starts[node], starts[node + 1]):
                    other, barrier = neighbours[entry], max(barriers[node], strengths[entry])
                    if depths[other] == 0:
                        queue[tail], depths[other], barriers[other] = (
                            other,
                            depths[node] + 1,
                            barrier,
                        )
                        tail += 1
                    elif depths[other] > depths[node]:
                        barriers[other] = min(barriers[other], barrier)
            for place in range(tail):
                other = queue[place]
                if filling and other > source:
                    pairs[count, 0], pairs[count, 1] = source, other
                    terms[count, 0], terms[count, 3] = barriers[other], depths[other] - 2
                    for kind in range(2):
                        total = np.float32(0)
                        for k in range(shares.shape[2]):
                            p, q = shares[source, kind, k], shares[other, kind, k]
                            total += (p - q) ** 2 / (p + q + np.float32(1e-9))
                        terms[count, 1 + kind] = total / 2
                count += other > source
                depths[other] = 0
    return pairs, terms
