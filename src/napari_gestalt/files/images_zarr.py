"""Images in an OME-Zarr of any version, or in a bare Zarr array."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from .images_record import ImageRecord, steps_of

_NO_IMAGE = "It holds no OME-Zarr image."


def zarr_images(path: Path) -> dict[str, ImageRecord]:
    """The one image, the fields of a plate or the series of a collection, by position."""
    try:
        root: Any = zarr.open(path, mode="r")
    except zarr.errors.GroupNotFoundError:
        raise ValueError(_NO_IMAGE) from None
    if isinstance(root, zarr.Array):
        return {"": ImageRecord(root, "?" * root.ndim)}
    if "multiscales" in _ome(root):
        return {"": _finest_level(root)}
    if "plate" in _ome(root):
        wells = [well["path"] for well in _ome(root)["plate"]["wells"]]
        names = [
            f"{well}/{it['path']}" for well in wells for it in _ome(root[well])["well"]["images"]
        ]
    else:
        names = sorted(name for name, group in root.groups() if "multiscales" in _ome(group))
    if not names:
        raise ValueError(_NO_IMAGE)
    return {
        f"pos{name}" if name.isdecimal() else name.replace("/", "_"): _finest_level(root[name])
        for name in names
    }


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _finest_level(group: Any) -> ImageRecord:
    pyramid = _ome(group)["multiscales"][0]
    level = next((each for each in pyramid["datasets"] if each["path"] in group), None)
    if level is None:
        raise ValueError("All of the levels that it lists are missing.")
    data = group[level["path"]]
    # Before version 0.4, axes are bare names or are left out.
    axes = [{"name": it} if isinstance(it, str) else it for it in pyramid.get("axes", "tczyx")]
    names = [{"time": "T", "channel": "C"}.get(it.get("type", ""), it["name"]) for it in axes]
    letters = "".join(name.upper() if name.upper() in set("TCZYX") else "?" for name in names)
    scales = [
        change["scale"]
        for owner in (level, pyramid)
        for change in owner.get("coordinateTransformations", ())
        if "scale" in change
    ]
    steps = np.prod([np.ones(len(axes)), *scales], axis=0).tolist()
    units = [axis.get("unit", "") for axis in axes]
    return ImageRecord(data, letters, **steps_of(letters, steps, units))
