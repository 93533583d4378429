"""Signals that spread along a graph's edges."""

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.kernels import kernel


def diffuse(edges: Ints, weights: Floats, steps: int, signals: Floats) -> None:
    """Move each node's (N, K) `signals` toward its neighbours' mean, in place, `steps` times."""
    degrees, flows = np.zeros(len(signals), np.float32), np.zeros(signals.shape, np.float32)
    _diffuse(edges, weights, steps, signals, degrees, flows)


@kernel
def _diffuse(
    edges: Ints, weights: Floats, steps: int, signals: Floats, degrees: Floats, flows: Floats
) -> None:
    for edge in range(len(edges)):
        degrees[edges[edge, 0]] += weights[edge]
        degrees[edges[edge, 1]] += weights[edge]
    for _ in range(steps):
        for edge in range(len(edges)):
            u, v, weight = edges[edge, 0], edges[edge, 1], weights[edge]
            for k in range(signals.shape[1]):
                flows[u, k] += weight * signals[v, k]
            for k in range(signals.shape[1]):
                flows[v, k] += weight * signals[u, k]
        for node in range(len(signals)):
            if degrees[node] == 0:
                continue
            share = np.float32(0.8) / degrees[node]
            for k in range(signals.shape[1]):
                signals[node, k] = np.float32(0.2) * signals[node, k] + share * flows[node, k]
                flows[node, k] = 0
