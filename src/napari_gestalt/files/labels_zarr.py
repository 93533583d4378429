"""Labels as a multiscale OME-Zarr 0.5 image."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from .labels_record import KEY, LabelsFile, parse_json
from .pyramid import level_count, store_levels
from .replacing import is_litter, replacing_folder

_INDEX = "zarr.json"
_AXIS_TYPES = {"T": "time", "C": "channel"}


def write(path: Path, file: LabelsFile, data: Any) -> None:
    """Save `file`, whose pixels are `data` in the stored order."""
    count = level_count(data.shape, file.multiscale)
    with replacing_folder(path, _INDEX, partial(_index, file, count)) as folder:
        store_levels(folder, data, file.stored_axes, count)


def strangers_in(path: Path) -> list[str]:
    """The names in our own store that we did not put there."""
    return [it.name for it in path.iterdir() if not (_is_ours(it.name) or is_litter(it))]


def read_record(path: Path) -> Any:
    """What we saved beside the pixels, or None in a store of someone else's."""
    return _attributes(path).get(KEY) if (path / _INDEX).is_file() else None


def level_shapes(path: Path) -> list[tuple[int, ...]]:
    """The shape of each level, finest first."""
    return [tuple(parse_json((each / _INDEX).read_bytes())["shape"]) for each in _levels(path)]


@contextmanager
def opened(path: Path, level: int) -> Iterator[Any]:
    """One level, as a read-only zarr array."""
    import zarr

    yield zarr.open_array(_levels(path)[level], mode="r", zarr_format=3)


def _is_ours(name: str) -> bool:
    return name == _INDEX or name.isdigit() or name.endswith(".part")


def _attributes(path: Path) -> Any:
    return parse_json((path / _INDEX).read_bytes()).get("attributes", {})


def _levels(path: Path) -> list[Path]:
    return [path / each["path"] for each in _attributes(path)["ome"]["multiscales"][0]["datasets"]]


def _index(file: LabelsFile, count: int, prefix: str) -> str:
    """The group's metadata, for levels whose paths start with `prefix`."""
    multiscale = {
        "name": file.name or "labels",
        "type": "nearest",
        "axes": [_axis(file, axis) for axis in file.stored_axes],
        "datasets": [
            {"path": f"{prefix}{level}", "coordinateTransformations": _placement(file, level)}
            for level in range(count)
        ],
    }
    ome = {"version": "0.5", "multiscales": [multiscale], "image-label": _image_label(file)}
    attributes = {"ome": ome, KEY: file.record()}
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes})


def _axis(file: LabelsFile, axis: str) -> dict[str, str]:
    entry = {"name": axis.lower(), "type": _AXIS_TYPES.get(axis, "space")}
    return {**entry, "unit": unit[0]} if (unit := file.ome_unit(axis)) else entry


def _placement(file: LabelsFile, level: int) -> list[dict[str, Any]]:
    axes, shifts = file.stored_axes, file.transform.get("translate", [0] * len(file.axes))
    return [
        {"type": "scale", "scale": [file.step(a) * 2 ** (level * (a in "YX")) for a in axes]},
        {"type": "translation", "translation": [float(shifts[file.axes.index(a)]) for a in axes]},
    ]


def _image_label(file: LabelsFile) -> dict[str, Any]:
    classes = [({"label-value": int(label)}, each) for label, each in file.classes.items()]
    if not classes:  # The specification allows no empty list.
        return {}
    return {
        "colors": [
            {**key, "rgba": [*bytes.fromhex(each["colour"][1:7]), 255]} for key, each in classes
        ],
        "properties": [{**key, "name": each["name"]} for key, each in classes],
    }
