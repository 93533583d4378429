"""Small fitted models that give log odds from named terms."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Array, Floats
from ...core.kernels import kernel
from .log_linear import by_name
from .weights import arrays

KNOTS = 6


def predict(model: str, names: Collection[str], terms: ArrayLike) -> Floats:
    """The (N, outputs) result of a perceptron, for (N, K) `terms` whose columns are `names`.

    The model's row for a term holds the least and the greatest value that it was fitted on, and
    then its weights. A term is clipped to that range, so that nothing is extrapolated.
    """
    fitted = arrays(model)
    rows = np.array(by_name(fitted["terms"], names))
    values = np.asarray(terms, np.float32).clip(rows[:, 0], rows[:, 1])
    values = _layer(np.ascontiguousarray(values), np.vstack([rows[:, 2:], fitted["biases"]]))
    for layer in fitted["layers"]:
        values = _layer(np.maximum(values, 0, out=values), layer)
    return values


@kernel
def _layer(values: Floats, layer: Floats) -> Floats:
    """``values @ layer[:-1] + layer[-1]``. BLAS would wake its threads, which takes far longer."""
    out = np.empty((len(values), layer.shape[1]), np.float32)
    columns = layer.T.copy()
    for row in range(len(values)):
        for j in range(len(columns)):
            total = columns[j, -1]
            for k in range(values.shape[1]):
                total += values[row, k] * columns[j, k]
            out[row, j] = total
    return out


def chances_of(model: str, terms: Mapping[str, float]) -> dict[str, float]:
    """The chance of each class by a logistic regression that is piecewise linear in each term.

    The model's row for a term holds its knots, and then how much each class's log odds rise from
    each knot to the next.
    """
    fitted = arrays(model)
    rows = np.array(by_name(fitted["terms"], terms))
    rises = ramps(np.array(list(terms.values())), rows[:, :KNOTS]).ravel()
    odds = rises @ rows[:, KNOTS:].reshape(len(rises), -1) + fitted["biases"]
    chances = np.exp(odds - odds.max())
    return dict(zip(fitted["classes"], (chances / chances.sum()).tolist(), strict=True))


def ramps(terms: Array, knots: Array) -> Array:
    """How far each of (..., K) `terms` has come, from 0 to 1, between each two of its `knots`."""
    return np.asarray(((terms[..., None] - knots[:, :-1]) / (np.diff(knots) + 1e-6)).clip(0, 1))
