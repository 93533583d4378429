"""DBSCAN in one pass over touching regions, by the distance between their mean features."""

import numpy as np

from ...core.arrays import Array, Bools, Doubles, Ints
from ...core.progress import checkpoint
from ..pixels.intensity import spread_indices
from ..regions.components import components
from ..regions.region_graph import RegionGraph, add_rows
from .rounds import inverse_gaussian_mode

_LEAST_DISTANCE = 0.01
_MOST_OTHERS = 2048  # Beyond this a sample stands for "all the others", to keep the cost linear.
_BATCH = 512


def colour_distances(graph: RegionGraph) -> Doubles:
    """The distance between the mean features at the ends of each edge."""
    means = graph.means
    return np.asarray(np.linalg.norm(means[graph.edges[:, 0]] - means[graph.edges[:, 1]], axis=1))


def adaptive_eps(graph: RegionGraph) -> Doubles:
    """Each region's Eps: the mode of an inverse Gaussian fitted to its distances to all others."""
    from scipy.spatial.distance import cdist

    if len(graph) < 2:
        return np.zeros(len(graph))
    means, others, eps = graph.means, spread_indices(len(graph), _MOST_OTHERS), []
    for start in range(0, len(graph), _BATCH):
        checkpoint()
        nodes = np.arange(start, min(start + _BATCH, len(graph)))
        distances = np.maximum(cdist(means[nodes], means[others]), _LEAST_DISTANCE)
        is_other = nodes[:, None] != others
        eps.append(
            inverse_gaussian_mode(
                distances.mean(1, where=is_other), (1 / distances).mean(1, where=is_other)
            )
        )
    return np.concatenate(eps).clip(_LEAST_DISTANCE)


def global_eps(graph: RegionGraph) -> float:
    """One Eps for all: the distance within which half of the touching regions lie."""
    return (
        max(float(np.median(colour_distances(graph))), _LEAST_DISTANCE) if len(graph.edges) else 0.0
    )


def cluster(graph: RegionGraph, eps: Doubles, min_points: int) -> tuple[Ints, Bools]:
    """DBSCAN: each region's cluster, and whether it is noise, in a cluster of its own.

    Touching regions are neighbours within the `eps` of both. A core region has `min_points`
    of them, counting itself. Any other joins its nearest core neighbour.
    """
    distances = colour_distances(graph)
    is_near = distances <= eps[graph.edges].min(axis=1)
    links, distances = graph.edges[is_near], distances[is_near]
    is_core = np.bincount(links.ravel(), minlength=len(graph)) + 1 >= min_points
    arcs, distances = _both_ways(links), np.tile(distances, 2)
    outward = ~is_core[arcs[:, 0]] & is_core[arcs[:, 1]]
    rim = arcs[outward][_least_for_each(arcs[outward, 0], distances[outward])]
    is_noise = ~is_core
    is_noise[rim[:, 0]] = False
    return components(len(graph), np.vstack([links[is_core[links].all(axis=1)], rim])), is_noise


def absorb_noise(graph: RegionGraph, clusters: Ints, is_noise: Bools, most_lof: float) -> Ints:
    """Join each noise region to the touching cluster of lowest local outlier factor.

    A cluster's density is the inverse of its members' mean distance from its centre, and the
    factor is that density over the density with the region added. Above `most_lof` the region
    stays alone. One that touches only noise waits until a neighbour has joined a cluster.
    """
    count, means, arcs = int(clusters.max()) + 1, graph.means, _both_ways(graph.edges)
    members = np.bincount(clusters)
    centres = add_rows(means, clusters, count) / members[:, None]
    spreads = np.bincount(clusters, np.linalg.norm(means - centres[clusters], axis=1)) / members
    spreads = np.maximum(spreads, _LEAST_DISTANCE)
    joined, is_noise = clusters.copy(), is_noise.copy()
    while len(arcs := arcs[is_noise[arcs[:, 0]]]):
        checkpoint()
        nodes, beside = arcs[~is_noise[arcs[:, 1]]].T
        targets = joined[beside]
        gaps = np.linalg.norm(means[nodes] - centres[targets], axis=1)
        factors = (members[targets] + gaps / spreads[targets]) / (members[targets] + 1)
        best = _least_for_each(nodes, factors)
        if not len(best := best[factors[best] <= most_lof]):
            break
        joined[nodes[best]], is_noise[nodes[best]] = targets[best], False
    return np.unique(joined, return_inverse=True)[1].astype(np.int32)


def _both_ways(edges: Ints) -> Ints:
    return np.vstack([edges, edges[:, ::-1]])


def _least_for_each(keys: Array, values: Array) -> Array:
    """For each distinct key, the index of its least value."""
    order = np.lexsort((values, keys))
    return np.asarray(order[np.unique(keys[order], return_index=True)[1]])
