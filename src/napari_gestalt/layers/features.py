"""Measurements in a Labels layer's `features`, beside the columns that its user put there."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Labels

from ..analysis.measure import Table

MEASURED_KEY, LABEL_COLUMN_KEY = "gestalt_measured", "gestalt_label_column"
"""In a layer's metadata: the names of the measured columns, and of the one that has the labels.

napari's hover text takes the last row with a label's "index", whatever its frame. So with several
frames, "index" is -1 throughout and the label is in a column of its own.
"""

# The user's rows outlast their labels, because an undo can bring those back.
_own_rows: WeakKeyDictionary[Labels, Any] = WeakKeyDictionary()


def has_own_features(layer: Labels) -> bool:
    """Whether the layer has a column that is not one of our measurements."""
    return not set(layer.features.columns) <= set(layer.metadata.get(MEASURED_KEY, ()))


def drop_measurements(layer: Labels) -> None:
    """Empty the features of a layer that has none of its own, before its labels change."""
    if layer.metadata.pop(MEASURED_KEY, None):
        layer.metadata.pop(LABEL_COLUMN_KEY, None)
        layer.features = {}


def put_measurements(layer: Labels, table: Table) -> None:
    """Make `table` the layer's features, with the user's columns matched to it by label."""
    import pandas as pd

    # napari knows the label as "index", and its own table expects a first row for 0.
    first = {name: 0 if column.dtype.kind in "iu" else np.nan for name, column in table.items()}
    rows = pd.DataFrame(
        {name: np.insert(column, 0, first[name]) for name, column in table.items()}
    ).rename(columns={"label": "index"})
    own = _user_rows(layer, [key for key in ("frame", "index") if key in rows])
    if own is not None:
        rows = rows.rename(columns={name: f"{name} (measured)" for name in own.columns})
    measured = set(rows.columns)
    if own is not None:
        rows = rows.join(own, on=own.index.names)
    # In place, since the table measures again when it hears of new metadata.
    layer.metadata.pop(LABEL_COLUMN_KEY, None)
    if len(np.unique(table.get("frame", ()))) > 1:
        name = "label (measured)" if "label" in rows else "label"
        layer.metadata[LABEL_COLUMN_KEY] = name
        rows = rows.rename(columns={"index": name}).assign(index=-1)
        measured.add(name)
    layer.metadata[MEASURED_KEY] = [name for name in rows if name in measured]
    layer.features = rows


def _by_index(layer: Labels) -> Any:
    """The features, with the label in "index" even in a time-lapse."""
    features, name = layer.features, layer.metadata.get(LABEL_COLUMN_KEY)
    if name not in features:
        return features
    return features.drop(columns="index", errors="ignore").rename(columns={name: "index"})


def table_of(layer: Labels) -> Table:
    """The objects' rows of the features that `put_measurements` made."""
    rows = _by_index(layer).iloc[1:]
    titles = {"index": "label", "label": "label (own)"}
    return {titles.get(name, str(name)): _plain(rows[name]) for name in rows}


def _plain(column: Any) -> Any:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return column.to_numpy()
    return column.astype(object).where(column.notna(), "").to_numpy()


def _user_rows(layer: Labels, keys: list[str]) -> Any:
    import pandas as pd

    features, earlier = _by_index(layer), _own_rows.pop(layer, None)
    ours = {*layer.metadata.get(MEASURED_KEY, ()), *keys}
    names = [name for name in features if name not in ours]
    if not names:
        return None
    if "index" not in features:
        features = features.assign(index=np.arange(len(features)))
    own = features.set_index([key for key in keys if key in features])[names]
    if earlier is not None and earlier.index.names == own.index.names:
        gone = earlier[~earlier.index.isin(own.index)]
        own = pd.concat([own, gone.filter(names)]) if len(gone) else own
    _own_rows[layer] = own = own[~own.index.duplicated()]
    return own
