"""How well a segmentation agrees with the truth.

Every score is called as ``score(labels, truth, mask=None)``:

labels : array
    Whole numbers or booleans, in any number of dimensions. They need not be consecutive.
truth : array, or list of arrays
    The same shape as `labels`. A list holds one array per annotator, and gives the mean score.
mask : array, optional
    The same shape again. Pixels where it is zero are left out.

0 is background in `object_f1` and `dice`, and unlabelled truth in `adapted_rand_f`.
Elsewhere it is a region like any other.

Examples
--------
>>> covering([1, 1, 1, 2], [5, 5, 9, 9])  # (2/3 + 1/2) / 2
0.583...
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .core.arrays import Array, Bools, Doubles, Longs

__all__ = [
    "adapted_rand_f",
    "asa",
    "boundary_recall",
    "covering",
    "dice",
    "object_f1",
    "pri",
    "variation_of_information",
]

Truth = ArrayLike | Sequence[ArrayLike]


def pri(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """Probabilistic Rand index: the share of pixel pairs that both join or both part. Best at 1."""

    def score(table: _Table) -> float:
        disputed = _pairs(table.found_sizes) + _pairs(table.true_sizes) - 2 * _pairs(table.overlaps)
        return 1 - disputed / max(table.total * (table.total - 1) / 2, 1)

    return _mean_score(score, labels, truth, mask)


def variation_of_information(
    labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None
) -> float:
    """H(labels | truth) + H(truth | labels), in bits. Best at 0."""

    def score(table: _Table) -> float:
        sizes = table.found_sizes[table.found] * table.true_sizes[table.true]
        return float(np.sum(table.overlaps * np.log2(sizes / table.overlaps**2))) / table.total

    return _mean_score(score, labels, truth, mask)


def covering(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """Each true region's best intersection over union, averaged by area. Best at 1.

    The regions of all annotators are pooled, as in the BSDS500 benchmark. To pool a data set
    in the same way, weight each image by its pixels times its annotators.
    """

    def score(table: _Table) -> float:
        return float(np.sum(table.true_sizes * _maxima(table.true, table.iou))) / table.total

    return _mean_score(score, labels, truth, mask)


def asa(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """Achievable segmentation accuracy: the share of pixels right after the best merging."""

    def score(table: _Table) -> float:
        return float(_maxima(table.found, table.overlaps).sum()) / table.total

    return _mean_score(score, labels, truth, mask)


def object_f1(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """F1 of objects, which match at an intersection over union above 0.5.

    0 is background. The score is 1 when neither side has an object.
    """

    def score(table: _Table) -> float:
        # Above one half, an object can match only one other: no assignment is needed.
        matches = np.count_nonzero(table.iou[table.in_foreground] > 0.5)
        objects = np.count_nonzero(table.found_values) + np.count_nonzero(table.true_values)
        return _share(2 * matches, objects)

    return _mean_score(score, labels, truth, mask)


def dice(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """Dice overlap of the foregrounds, which are all that is not 0. It is 1 if both are empty.

    For the result of `bipartition`, pass ``labels == 2``.
    """

    def score(table: _Table) -> float:
        found = table.found_sizes[table.found_values != 0].sum()
        true = table.true_sizes[table.true_values != 0].sum()
        return _share(2 * table.overlaps[table.in_foreground].sum(), found + true)

    return _mean_score(score, labels, truth, mask)


def adapted_rand_f(labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None) -> float:
    """F-score of the pixel pairs that are joined, where the truth is not 0. Best at 1.

    This is one less the adapted Rand error of the ISBI 2012 and SNEMI3D challenges.
    """

    def score(table: _Table) -> float:
        labelled = table.true_values[table.true] != 0
        if not labelled.any():
            raise ValueError("The truth is 0 everywhere, which this score reads as unlabelled.")
        overlaps = table.overlaps[labelled]
        found_sizes = np.bincount(table.found[labelled], overlaps)
        true_sizes = table.true_sizes[table.true_values != 0]
        return _share(2 * _pairs(overlaps), _pairs(found_sizes) + _pairs(true_sizes))

    return _mean_score(score, labels, truth, mask)


def boundary_recall(
    labels: ArrayLike, truth: Truth, *, mask: ArrayLike | None = None, tolerance: int = 2
) -> float:
    """The share of true boundary pixels within `tolerance` pixels of a found one, on every axis.

    A boundary pixel differs from the next one along some axis; the mask's rim is no boundary.
    The score is 1 when the truth has none.
    """
    from scipy.ndimage import maximum_filter

    if not (tolerance >= 0 and float(tolerance).is_integer()):
        raise ValueError(f"tolerance must be a whole number of pixels, 0 or more, not {tolerance}.")
    found, truths, inside = _checked(labels, truth, mask)
    reach = min(int(tolerance), max(found.shape))
    near = maximum_filter(_boundaries(found, inside), size=2 * reach + 1)
    wanted = (_boundaries(true, inside) for true in truths)
    return float(np.mean([_share(near[edge].sum(), edge.sum()) for edge in wanted]))


@dataclass(frozen=True)
class _Table:
    """A sparse contingency table: regions ``found[i]`` and ``true[i]`` share ``overlaps[i]``.

    Regions are numbered from 0, and the values and sizes are indexed by those numbers.
    Counts are floats, because their products overflow integers in large volumes.
    """

    found: Longs
    true: Longs
    overlaps: Doubles
    found_values: Array
    true_values: Array
    found_sizes: Doubles
    true_sizes: Doubles
    total: int

    @property
    def iou(self) -> Doubles:
        """The intersection over union of each pair."""
        sizes = self.found_sizes[self.found] + self.true_sizes[self.true]
        return self.overlaps / (sizes - self.overlaps)

    @property
    def in_foreground(self) -> Bools:
        """The pairs in which neither value is 0."""
        return np.asarray(
            (self.found_values != 0)[self.found] & (self.true_values != 0)[self.true], bool
        )


def _tabulate(labels: Array, truth: Array) -> _Table:
    """Count two flat arrays against each other. Only runs are sorted, and they are few."""
    changes = np.ones(labels.size, bool)
    changes[1:] = (labels[1:] != labels[:-1]) | (truth[1:] != truth[:-1])
    starts = np.flatnonzero(changes)
    lengths = np.diff(starts, append=labels.size)
    found_values, found = np.unique(labels[starts], return_inverse=True)
    true_values, true = np.unique(truth[starts], return_inverse=True)
    cells, cell_of_run = np.unique(found * true_values.size + true, return_inverse=True)
    return _Table(
        found=cells // true_values.size,
        true=cells % true_values.size,
        overlaps=np.bincount(cell_of_run, lengths).astype(np.float64),
        found_values=found_values,
        true_values=true_values,
        found_sizes=np.bincount(found, lengths).astype(np.float64),
        true_sizes=np.bincount(true, lengths).astype(np.float64),
        total=labels.size,
    )


def _mean_score(
    score: Callable[[_Table], float], labels: ArrayLike, truth: Truth, mask: ArrayLike | None
) -> float:
    found, truths, inside = _checked(labels, truth, mask)
    pixels = _pixels(found, inside)
    return float(np.mean([score(_tabulate(pixels, _pixels(true, inside))) for true in truths]))


def _checked(
    labels: ArrayLike, truth: Truth, mask: ArrayLike | None
) -> tuple[Array, list[Array], Bools | None]:
    """The arguments as arrays, with the truth as a list of them."""
    found = np.asarray(labels)
    if found.ndim == 0 or found.size == 0:
        raise ValueError(f"There are no pixels to score: the labels have shape {found.shape}.")
    if isinstance(truth, list | tuple) and all(np.ndim(one) == found.ndim for one in truth):
        truths = [np.asarray(one) for one in truth]
    else:
        truths = [np.asarray(truth)]
    if not truths:
        raise ValueError("The list of truths is empty.")

    inside = None if mask is None else np.asarray(mask, bool)
    if inside is not None:
        _check_shape("mask", inside, found)
        if not inside.any():
            raise ValueError("There are no pixels to score: the mask leaves them all out.")
    _check_whole("labels", found, inside)
    for true in truths:
        _check_shape("truth", true, found)
        _check_whole("truth", true, inside)
    return found, truths, inside


def _check_shape(name: str, array: Array, labels: Array) -> None:
    if array.shape != labels.shape:
        raise ValueError(f"The {name} has shape {array.shape}, but the labels {labels.shape}.")


def _check_whole(name: str, array: Array, inside: Bools | None) -> None:
    if array.dtype.kind not in "biuf":
        raise TypeError(f"The {name} must hold whole numbers, not {array.dtype}.")
    if array.dtype.kind == "f":
        values = _pixels(array, inside)
        if not np.all(np.isfinite(values) & (values == np.floor(values))):
            raise ValueError(f"The {name} must hold whole numbers, not fractions, NaN or infinity.")


def _pixels(array: Array, inside: Bools | None) -> Array:
    return array.ravel() if inside is None else array[inside]


def _boundaries(labels: Array, inside: Bools | None) -> Bools:
    edges = np.zeros(labels.shape, bool)
    for axis in range(labels.ndim):
        before = (slice(None),) * axis
        here, after = (*before, slice(None, -1)), (*before, slice(1, None))
        differs = labels[here] != labels[after]
        edges[here] |= differs if inside is None else differs & inside[here] & inside[after]
    return edges


def _pairs(sizes: Array) -> float:
    """How many pairs of pixels lie within one region."""
    return float(np.sum(sizes * (sizes - 1))) / 2


def _maxima(groups: Longs, values: Doubles) -> Doubles:
    maxima = np.zeros(groups.max() + 1)
    np.maximum.at(maxima, groups, values)
    return maxima


def _share(part: float | np.integer, whole: float | np.integer) -> float:
    """A ratio, in which nothing out of nothing is full marks."""
    return float(part / whole) if whole else 1.0
