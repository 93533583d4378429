"""The form that every fitted distance and odds takes: a product of powers of simple terms."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats


class LogLinearModel:
    """A table of each term's power or, with a floor that is added to it first, power and floor."""

    def __init__(self, table: Mapping[str, float | tuple[float, float]]) -> None:
        rows = [each if isinstance(each, tuple) else (each, 0) for each in table.values()]
        self._powers, self._floors = np.array(rows, np.float32).T.copy()

    def log(self, terms: ArrayLike) -> Floats:
        """The log of the product, for each column of (K, N) `terms` in the table's order."""
        logs = np.add(terms, self._floors[:, None], dtype=np.float32)
        return np.asarray(np.einsum("k,kn->n", self._powers, np.log(logs, out=logs)))
