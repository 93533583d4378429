"""The form that every fitted distance and odds takes: a product of powers of simple terms."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Floats


def by_name(table: Mapping[str, Any], names: Collection[str]) -> list[Any]:
    """The weights of `table` in the order of `names`. Both must have the same names."""
    if unmatched := table.keys() ^ names:
        raise ValueError(f"Terms and weights do not match: only one has {sorted(unmatched)}.")
    return [table[name] for name in names]


def log_product(table: Mapping[str, Any], names: Collection[str], terms: ArrayLike) -> Floats:
    """Σ power * log(term + floor) for each column of `terms`, whose rows are called `names`.

    `table` gives every name a power, or every name a [power, floor].
    """
    rows = np.array(by_name(table, names), np.float32)
    powers, floors = (rows[:, 0].copy(), rows[:, 1:]) if rows.ndim == 2 else (rows, 0)
    logs = np.add(terms, floors, dtype=np.float32)
    return np.asarray(np.einsum("k,kn->n", powers, np.log(logs, out=logs)))
