"""Spectral clustering of pixels through a low-rank affinity (Fowlkes and others, 2004).

Both affinities are written W = F'F, with a short column of F for each pixel. The eigenvectors
of W then follow from a matrix as small as that column is short, and extend to any other pixel.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Doubles, Floats, Ints
from ...core.kernels import in_chunks
from ...core.progress import checkpoint
from .kmeans import fit_centres, nearest_centre

REGULARISER = 0.1
"""The share of the mean Gaussian affinity that every pair has besides."""

_BLOCK = 1024
_NEGLIGIBLE = 1e-9
_STARTS = 3


class Affinity(NamedTuple):
    """W = F'F, where F is ``mixing @ terms(points)`` for (C, N) points."""

    terms: Callable[[Array], Doubles]
    mixing: Doubles


def spread_of(sample: Floats) -> float:
    """The root mean square distance of (C, N) points from their mean; 1 if they are all one."""
    return float(np.sqrt(sample.var(axis=1, dtype=np.float64).sum())) or 1.0


def cosine_affinity(origin: Doubles, height: float) -> Affinity:
    """(1 + cos) / 2 of the angle between two points, seen from `height` above `origin`.

    Seen from zero, all grey values would lie in one direction. This affinity is exact.
    """

    def terms(points: Array) -> Doubles:
        lifted = np.full((len(points) + 2, points.shape[1]), height)
        lifted[2:] = points - origin[:, None]
        lifted[1:] /= np.sqrt(np.einsum("cn,cn->n", lifted[1:], lifted[1:]))
        lifted[0] = 1
        return lifted

    return Affinity(terms, np.eye(len(origin) + 2) * 0.5**0.5)


def gaussian_affinity(sample: Floats, sigma: float, count: int) -> Affinity:
    """exp(-d² / 2 sigma²) plus the regulariser, through `count` landmarks in the `sample`."""
    landmarks = fit_centres(sample, count, 2).astype(np.float64) / sigma
    halves = np.square(landmarks).sum(axis=1, keepdims=True) / 2

    def terms(points: Array) -> Doubles:
        points = points.astype(np.float64) / sigma
        rows = np.ones((len(landmarks) + 1, points.shape[1]))
        powers = np.matmul(landmarks, points, out=rows[1:])
        powers -= halves
        powers -= np.einsum("cn,cn->n", points, points) / 2
        np.exp(np.clip(powers, -100, 0, out=powers), out=powers)
        return rows

    values, vectors = np.linalg.eigh(terms(landmarks.T * sigma)[1:])
    kept = values > _NEGLIGIBLE * values[-1]
    mixing = np.pad((vectors[:, kept] / np.sqrt(values[kept])).T, ((1, 0), (1, 0)))
    mean = mixing @ _total(sample, lambda block: terms(block).sum(axis=1)) / sample.shape[1]
    mixing[0, 0] = np.sqrt(REGULARISER * (mean @ mean))
    return Affinity(terms, mixing)


def spectrum(affinity: Affinity, sample: Floats, count: int) -> tuple[Doubles, Doubles]:
    """Up to `count` leading solutions of W y = λ D y on the `sample`, the constant one first.

    Returns the eigenvalues, and a matrix that turns a point's terms into sqrt(λ) y times its
    degree. O(N r²) time and O(r²) memory for r terms.
    """
    terms, mixing = affinity
    total = mixing @ _total(sample, lambda block: terms(block).sum(axis=1))
    # An approximate degree can fall to zero or below.
    least = 1e-3 * (total @ total) / sample.shape[1]

    def products(block: Floats) -> Doubles:
        columns = mixing @ terms(block)
        return np.asarray(columns / np.maximum(total @ columns, least) @ columns.T)

    values, vectors = np.linalg.eigh(_total(sample, products))
    count = min(count, int(np.count_nonzero(values > _NEGLIGIBLE)))
    return values[::-1][:count], vectors.T[::-1][:count] @ mixing


def spectral_classifier(affinity: Affinity, sample: Floats, count: int) -> Callable[[Floats], Ints]:
    """Fit `count` classes to the `sample`. The result gives (C, N) points theirs, from 0."""
    projection = spectrum(affinity, sample, count)[1]
    # Past the sample's range a Gaussian is like nothing, and the class would be arbitrary.
    low, high = sample.min(axis=1, keepdims=True), sample.max(axis=1, keepdims=True)

    def embed(block: Floats) -> Floats:
        # On the unit sphere the degree drops out (Ng, Jordan and Weiss).
        rows = projection @ affinity.terms(np.clip(block, low, high))
        return np.asarray(rows / np.sqrt(np.einsum("cn,cn->n", rows, rows)), np.float32)

    centres = _best_centres(np.hstack([embed(block) for block in _blocks(sample)]), count)

    def classify(points: Floats) -> Ints:
        def part(start: int, stop: int) -> Ints:
            blocks = _blocks(points[:, start:stop])
            return nearest_centre(np.hstack([embed(block) for block in blocks]), centres)

        size = points.shape[1]
        return np.concatenate(in_chunks(part, size, size * (projection.shape[1] + count) // 4))

    return classify


def _best_centres(points: Floats, count: int) -> Floats:
    """The tightest of a few runs of k-means, each seeded from another point."""
    runs = []
    for start in range(_STARTS):
        checkpoint()
        centres = fit_centres(np.roll(points, start * points.shape[1] // _STARTS, 1), count, 15)
        errors = points - centres[nearest_centre(points, centres)].T
        runs.append((np.square(errors).sum(), start, centres))
    return min(runs)[2]


def _blocks(points: Floats) -> list[Floats]:
    return [points[:, start : start + _BLOCK] for start in range(0, points.shape[1], _BLOCK)]


def _total(points: Floats, part: Callable[[Floats], Doubles]) -> Doubles:
    total = np.zeros(1)
    for block in _blocks(points):
        checkpoint()
        total = total + part(block)
    return total
