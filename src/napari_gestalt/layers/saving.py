"""A Labels layer to and from our labels files, and napari's writers for them."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from napari.layers import Labels

from ..files.labels import LabelsFile, write_labels
from .classes import CLASSES_KEY, show_colours
from .features import LABEL_COLUMN_KEY, MEASURED_KEY
from .layer_axes import guess_layer_axes
from .provenance import METADATA_KEY

LayerData = tuple[Any, dict[str, Any], str]
_TRANSFORM = ("translate", "rotate", "shear", "affine", "axis_labels")
_MOST_AXES = 5
after_saving: list[Callable[[Any, Mapping[str, Any]], None]] = []
"""Each is called with the data and the state of a layer that was saved."""


def write_tiff(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    """Save a Labels layer as OME-TIFF."""
    return _write(path, (".ome.tif", ".ome.tiff"), data, state)


def write_zarr(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    """Save a Labels layer as OME-Zarr."""
    return _write(path, (".ome.zarr",), data, state)


def layer_data(file: LabelsFile) -> LayerData:
    """What napari needs to show `file`."""
    metadata = {
        METADATA_KEY: file.settings,
        CLASSES_KEY: file.classes,
        MEASURED_KEY: [each["name"] for each in file.features if each.get("measured")],
        LABEL_COLUMN_KEY: next((each["name"] for each in file.features if each.get("labels")), ""),
    }
    state: dict[str, Any] = {
        "metadata": {key: value for key, value in metadata.items() if value},
        "multiscale": bool(file.coarser),
        "scale": [file.step(axis) for axis in file.axes],
        "units": [_unit(file, axis) for axis in file.axes],
        "axis_labels": list(file.axes.lower()),
        **{key: file.transform[key] for key in _TRANSFORM if key in file.transform},
    }
    if file.name:
        state["name"] = file.name
    if file.features:
        state["features"] = _features(file.features)
    if file.classes:
        sample = Labels(np.zeros((1, 1), np.uint8), metadata=state["metadata"])
        show_colours(sample)
        state["colormap"] = sample.colormap
    return [file.data, *file.coarser] if file.coarser else file.data, state, "labels"


def geometry_of(state: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `LabelsFile` that say where a layer with this `state` lies."""
    return {
        "spacing": state["scale"],
        "units": [str(unit) for unit in state["units"]],
        "transform": {key: state[key] for key in _TRANSFORM},
    }


def _write(path: str, endings: tuple[str, ...], data: Any, state: Mapping[str, Any]) -> list[str]:
    target = Path(path)
    if not target.name.lower().endswith(endings):
        # The reader is offered only files with the full ending.
        target = target.with_name(re.sub(r"(?i)\.(tiff?|zarr|ome)$", "", target.name) + endings[0])
        if target.exists():  # The dialog asked about another name, if it asked at all.
            raise FileExistsError(f"{target.name} exists. To replace it, give its full name.")
    try:
        write_labels(target, file_of(data, state))
    except ValueError as error:  # napari would report it as a missing plugin.
        raise OSError(str(error)) from error
    for listener in after_saving:
        listener(data, state)
    return [str(target)]


def file_of(data: Any, state: Mapping[str, Any]) -> LabelsFile:
    finest, metadata = data[0] if state["multiscale"] else data, state["metadata"]
    return LabelsFile(
        finest,
        _axes(finest, state),
        name=state["name"],
        **geometry_of(state),
        classes=metadata.get(CLASSES_KEY, {}),
        settings=metadata.get(METADATA_KEY),
        features=_columns(state["features"], metadata),
        multiscale=state["multiscale"],
    )


def _axes(data: Any, state: Mapping[str, Any]) -> str:
    """The axes that the labels were made along, or else a guess."""
    ndim = len(data.shape)
    if ndim > _MOST_AXES:
        raise ValueError(f"OME files hold {_MOST_AXES} axes at most, but this layer has {ndim}.")
    made = str(state["metadata"].get(METADATA_KEY, {}).get("axes") or "").replace("S", "C")
    for axes in (made, made.removeprefix("C"), made.replace("C", "")):
        if len(axes) == ndim and ("C" not in axes or data.shape[axes.index("C")] == 1):
            return axes
    named = "".join(label.upper() if len(label) == 1 else "?" for label in state["axis_labels"])
    if len(set(named)) == ndim and set("YX") <= set(named) <= set("TCZYX"):
        return named
    layer = SimpleNamespace(**{**state, "data": data, "multiscale": False})
    return guess_layer_axes(layer).replace("?", "C")


def _unit(file: LabelsFile, axis: str) -> str:
    """A layer's own units are all known to napari. Those that came from an image may not be."""
    if file.units and "affine" in file.transform:
        return str(file.units[file.axes.index(axis)])
    return (file.ome_unit(axis) or ("pixel",))[0]


def _columns(features: Any, metadata: Mapping[str, Any]) -> list[dict[str, Any]]:
    columns = []
    for name, column in features.items():
        values = column.astype(object).where(column.notna(), None).tolist()
        columns.append({"name": name, "dtype": str(column.dtype), "values": values})
        if name in metadata.get(MEASURED_KEY, ()):
            columns[-1] |= {"measured": True, "labels": name == metadata.get(LABEL_COLUMN_KEY)}
        if column.dtype == "category":
            columns[-1] |= {
                "categories": column.cat.categories.tolist(),
                "ordered": column.cat.ordered,
            }
    return columns


def _features(columns: Sequence[Mapping[str, Any]]) -> Any:
    import pandas as pd

    def series(column: Mapping[str, Any]) -> Any:
        dtype = column["dtype"]
        if dtype == "category":
            dtype = pd.CategoricalDtype(column["categories"], column["ordered"])
        return pd.Series(column["values"], dtype=dtype)

    return pd.DataFrame({column["name"]: series(column) for column in columns})
