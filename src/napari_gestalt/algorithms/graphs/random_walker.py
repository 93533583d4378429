"""Two ways to settle labels on a graph whose nodes each have a prior for them."""

import numpy as np

from ...core.arrays import Bools, Doubles
from ...core.progress import checkpoint
from .ncut import Graph


def random_walk(graph: Graph, prior_weights: Doubles, priors: Doubles) -> Doubles:
    """Solve (L + diag(w)) x = w p, for `prior_weights` w and each column p of (N, K) `priors`.

    x is the expected prior at the end of a random walk, which stops at a node by its weight w.
    """
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import cg

    # Scaled to a unit diagonal, which makes conjugate gradients converge evenly.
    scale = (graph.degrees + prior_weights) ** -0.5
    weights = graph.weights * scale[graph.sources] * scale[graph.neighbours]
    system = diags_array(np.ones(graph.size)) - csr_array(
        (weights, graph.neighbours, graph.starts), (graph.size,) * 2
    )
    columns = []
    for prior in priors.T:
        # Starting from the priors keeps the seeded nodes from dominating the tolerance.
        start = prior / scale
        residual = prior_weights * prior * scale - system @ start
        step, _ = cg(system, residual, rtol=1e-4, maxiter=2000, callback=lambda _: checkpoint())
        columns.append((start + step) * scale)
    return np.column_stack(columns)


def seeded_min_cut(graph: Graph, leanings: Doubles) -> Bools:
    """The nodes on the positive side, where the cut weight plus the denied `leanings` is least."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    source, sink, nodes = graph.size, graph.size + 1, np.arange(graph.size)
    # A leaning beyond a node's degree already fixes its side. SciPy wraps flows past 32 bits.
    strengths = np.minimum(np.abs(leanings), 1.01 * graph.degrees + 1e-3)
    capacities = np.append(graph.weights, strengths)
    capacities *= 2**29 / max(strengths.sum(), capacities.max())
    tails = np.append(graph.sources, np.where(leanings > 0, source, nodes))
    heads = np.append(graph.neighbours, np.where(leanings > 0, nodes, sink))
    network = csr_array(
        (np.ceil(capacities).astype(np.int32), (tails.astype(np.int32), heads.astype(np.int32))),
        (sink + 1,) * 2,
    )
    spare = network - maximum_flow(network, source, sink).flow
    return np.isin(nodes, breadth_first_order(spare > 0, source, return_predecessors=False))
