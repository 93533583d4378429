"""A normalized cut into many parts at once: k-means on the leading eigenvectors."""

import numpy as np

from ...core.arrays import Ints
from ...core.progress import checkpoint
from ..clustering.kmeans import fit_centres, nearest_centre
from .multilevel import coarsen
from .ncut import Graph
from .spectral import eigenvectors

MOST_PARTS = 200
"""Time grows with the square of the number of eigenvectors, and faster."""

_MOST_PARTS_UNASKED = 24
_USUAL_LIMIT = 0.005
_MOST_NODES = 5000  # The eigensolver factorises the graph in one step, which cannot be cancelled.


def kway_cut(graph: Graph, count: int | None, limit: float | None) -> Ints:
    """Each node's part, from 0. Every node needs a positive volume.

    Without a `count`, there is a part for each eigenvalue up to `limit`, which is a lower
    bound on the Ncut of a cut along that eigenvector; 24 at most. The limit that is chosen
    without one admits at least the first.
    """
    if graph.size == 1 or count == 1:
        return np.zeros(graph.size, np.int32)
    graph, owners = coarsen(graph, _MOST_NODES)
    values, vectors = eigenvectors(graph, (count or _MOST_PARTS_UNASKED) - 1)
    if count is None:
        vectors = vectors[values <= (max(_USUAL_LIMIT, values[0]) if limit is None else limit)]
    # On the unit sphere, parts of any volume lie equally far apart (Ng, Jordan and Weiss).
    points = np.vstack([np.full(graph.size, graph.volumes.sum() ** -0.5), vectors])
    points = (points / np.linalg.norm(points, axis=0)).astype(np.float32)
    checkpoint()
    parts = nearest_centre(points, fit_centres(points, len(points), 20))
    return np.unique(parts, return_inverse=True)[1].astype(np.int32)[owners]
