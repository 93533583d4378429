"""Images in an OME-Zarr of any version, or in a bare Zarr array."""

import re
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ...core.image import ImageRecord, Images, channels_of, interval_of, steps_of
from .pixels import Pixels, stamp_of

_NO_IMAGE = "It holds no OME-Zarr image."
_HEADERS = ("zarr.json", ".zattrs", ".zarray")


def is_zarr(path: Path) -> bool:
    """Whether `path` is a Zarr group or array, whatever its name."""
    return any((path / name).is_file() for name in _HEADERS)


def zarr_images(path: Path, position: str | None) -> Images:
    """The one image, the fields of a plate or the series of a collection.

    Of a plate, only the well of `position` is looked into, if that is given.
    """
    stamps = [stamp_of(path / name) for name in _HEADERS if (path / name).exists()]
    wells = _wells(path, *stamps)
    if wells:
        well = "_".join((position or "").split("_")[:2])
        return _fields(path, [wells[well]] if well in wells else list(wells.values()))
    root = _open(path)
    if isinstance(root, zarr.Array):
        return {"": lambda: ImageRecord(_pixels(root), "?" * root.ndim)}
    if "multiscales" in _ome(root):
        return {"": partial(_image, path)}
    if position and position.removeprefix("pos").isdecimal():
        names = [it for it in [position.removeprefix("pos")] if is_zarr(path / it)]
    else:
        names = sorted(name for name, group in root.groups() if "multiscales" in _ome(group))
    if not names and not position:
        raise ValueError(_NO_IMAGE)
    return {f"pos{it}" if it.isdecimal() else it: partial(_series, path / it) for it in names}


def zarr_labels(path: Path) -> list[Path]:
    """The label images that the image at `path` lists and holds."""
    folder = path / "labels"
    names = _ome(_open(folder)).get("labels", ()) if is_zarr(folder) else ()
    return [folder / name for name in names if is_zarr(folder / name)]


def _open(path: Path) -> Any:
    try:
        return zarr.open(path, mode="r")
    except (zarr.errors.GroupNotFoundError, FileNotFoundError):
        raise ValueError(_NO_IMAGE) from None


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


@lru_cache(4)
def _wells(path: Path, *_stamps: Any) -> dict[str, str]:
    wells = _ome(_open(path)).get("plate", {}).get("wells", ())
    return {well["path"].replace("/", "_"): well["path"] for well in wells}


def _fields(plate: Path, wells: list[str]) -> Images:
    found = {}
    for well in wells:
        listed = _ome(_open(plate / well)).get("well", {}) if is_zarr(plate / well) else {}
        for field in listed.get("images") or [{"path": "0"}]:
            name = f"{well}/{field['path']}"
            found[name.replace("/", "_")] = partial(_field, plate, name)
    return found


def _field(plate: Path, name: str) -> ImageRecord:
    well, _, field = name.rpartition("/")
    if not is_zarr(plate / name):
        raise ValueError(f"The plate lists field {field} of well {well}, which is missing.")
    return replace(_image(plate / name), name=f"{well.replace('/', '')} field {field}")


def _series(path: Path) -> ImageRecord:
    return replace(_image(path), name=_ome(_open(path))["multiscales"][0].get("name") or "")


def _pixels(array: Any) -> Pixels:
    return Pixels(array.shape, array.dtype, array.chunks, array.__getitem__)


def _image(path: Path) -> ImageRecord:
    group = _open(path)
    notes = _ome(group)
    if not notes.get("multiscales"):
        raise ValueError(_NO_IMAGE)
    pyramid = notes["multiscales"][0]
    levels = [
        (it, array) for it in pyramid["datasets"] if (array := group.get(it["path"])) is not None
    ]
    if not levels:
        raise ValueError("All of the levels that it lists are missing.")
    data, *coarser = (_pixels(array) for _, array in levels)
    # Before version 0.4, axes are bare names or are left out.
    axes = [{"name": it} if isinstance(it, str) else it for it in pyramid.get("axes", "tczyx")]
    names = [{"time": "T", "channel": "C"}.get(it.get("type", ""), it["name"]) for it in axes]
    letters = "".join(name.upper() if name.upper() in set("TCZYX") else "?" for name in names)
    units = [axis.get("unit") or "" for axis in axes]
    steps, origin = np.ones(len(axes)), np.zeros(len(axes))
    for owner in (levels[0][0], pyramid):
        for change in owner.get("coordinateTransformations") or ():
            steps = steps * change.get("scale", 1)
            origin = origin * change.get("scale", 1) + change.get("translation", 0)
    image = ImageRecord(data, letters, coarser, is_labels="image-label" in notes)
    channels = (notes.get("omero") or {}).get("channels", ())
    colours = [re.sub("^#?", "#", it.get("color") or "") for it in channels]
    facts = channels_of(image.channel_count, [it.get("label") for it in channels], colours)
    # A scale is required, so writers that know none put 1 on every axis.
    if (steps != 1).any() or origin.any():
        facts |= steps_of(letters, steps.tolist(), units, origin.tolist())
        if "T" in letters:
            facts |= interval_of(steps[letters.index("T")], units[letters.index("T")])
    elif any(units):
        facts["remarks"] = ("Its scale is 1 on every axis, which is taken to mean uncalibrated.",)
    return replace(image, **facts)
