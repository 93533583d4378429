"""Small clouds of points on which to try `cut_points`."""

import numpy as np

from .core.arrays import Doubles


def grid() -> Doubles:
    """Twelve points of a grid in the shape of an L, then two outlying pairs."""
    corner = [(row, column) for row, column in np.ndindex(4, 4) if min(row, column) < 2]
    pairs = np.array([(9, 0), (9, 1)])
    return np.array([*corner, *pairs, *pairs[:, ::-1]], np.float64) + 1


def blocks(seed: int = 0) -> Doubles:
    """40 points spread over one narrow rectangle, then 50 over another."""
    points = np.random.default_rng(seed).uniform(0, (10, 2), (90, 2))
    points[40:] += 10, 30
    return points


def ring_and_blobs(seed: int = 0) -> Doubles:
    """80 points of a ragged ring, then 20 of a blob within it and 20 of one beside it."""
    random = np.random.default_rng(seed)
    ring = random.normal(17, 4, 80) * np.exp(2j * np.pi * random.random(80))
    within, beside = random.normal(0, (2, 1), (20, 2)), random.normal((0, 35), 1, (20, 2))
    return np.vstack([np.column_stack([ring.imag, ring.real]), within, beside])
