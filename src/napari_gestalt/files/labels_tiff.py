"""Labels as an OME-TIFF, with our record in a map annotation."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree as Xml

import numpy as np
import tifffile

from ..core.units import MICROMETRES
from .labels_record import KEY, LabelsFile, parse_json, stored_order
from .pyramid import boxes, halvings, level_count, store_levels
from .replacing import replacing

_OME = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
_TILE = 512
_MOST_CLASSIC_BYTES = 2**31
_MOST_FLAT_PIXELS = 2**26


def write(path: Path, file: LabelsFile, data: Any) -> None:
    """Save `file`, whose pixels are `data` in the stored order."""
    is_flat = prod(data.shape[-2:]) <= _MOST_FLAT_PIXELS and not file.multiscale
    count = 1 if is_flat else level_count(data.shape, file.multiscale)
    with replacing(path) as partial, ExitStack() as stack:
        if isinstance(data, np.ndarray):
            levels = halvings(data, count)
        else:
            # A TIFF is written in order by one writer, and dask computes in an order of its own.
            scratch = TemporaryDirectory(".part", ".", partial.parent)
            levels = store_levels(Path(stack.enter_context(scratch)), data, file.stored_axes, count)
        dtype = _stored_dtype(levels[0])
        with tifffile.TiffWriter(partial, bigtiff=data.nbytes > _MOST_CLASSIC_BYTES) as tiff:
            for index, level in enumerate(levels):
                tile = [min(_TILE, -(-length // 16) * 16) for length in level.shape[-2:]]
                tiff.write(
                    # Plain ImageJ opens deflated strips, but no tiles.
                    _planes(level, dtype) if is_flat else _tiles(level, tile, dtype),
                    shape=(prod(level.shape[:-2]), *level.shape[-2:]),
                    dtype=dtype,
                    tile=None if is_flat else tile,
                    photometric="minisblack",
                    compression="zlib",
                    compressionargs={"level": 1},
                    metadata=None,
                    maxworkers=1,
                    description=None if index else _ome_xml(file, dtype),
                    subifds=None if index else count - 1,
                    subfiletype=int(index > 0),
                    **_resolution(file, index),
                )


def read_record(path: Path) -> Any:
    """What we saved beside the pixels, or None in a file of someone else's."""
    with tifffile.TiffFile(path) as tiff:
        return _record(tiff)


def level_shapes(path: Path) -> list[tuple[int, ...]]:
    """The shape of each level, finest first."""
    with tifffile.TiffFile(path) as tiff:
        return [_Planes(tiff, level).shape for level in range(len(tiff.series[0].levels))]


@contextmanager
def opened(path: Path, level: int) -> Iterator[Any]:
    """One level, as an array that can be sliced."""
    with tifffile.TiffFile(path) as tiff:
        yield _Planes(tiff, level)


class _Planes:
    """A level along the saved axes. tifffile gives either all five, or none of length one."""

    def __init__(self, tiff: tifffile.TiffFile, level: int) -> None:
        self._series, self._axes = tiff.series[0].levels[level], stored_order(_record(tiff)["axes"])
        sizes = dict(zip(self._series.axes, self._series.shape, strict=True))
        self.shape = tuple(sizes.get(axis, 1) for axis in self._axes)
        self.dtype = self._series.dtype
        self.chunks = (1,) * (len(self.shape) - 2) + (4 * _TILE,) * 2

    def __getitem__(self, box: Any) -> Any:
        if box is ...:
            return self._series.asarray().reshape(self.shape)
        import zarr

        spans = dict(zip(self._axes, box, strict=True))
        with self._series.aszarr(level=0) as store:
            part = zarr.open_array(store, mode="r")[tuple(spans[a] for a in self._series.axes)]
        return np.reshape(part, np.broadcast_to(0, self.shape)[box].shape)


def _record(tiff: tifffile.TiffFile) -> Any:
    description = tiff.pages.first.description
    if not tiff.is_ome or KEY not in description:
        return None
    root = Xml.fromstring(description)
    text = root.findtext(f".//{{*}}MapAnnotation[@Namespace='{KEY}']//{{*}}M[@K='record']")
    return text and parse_json(text)


def _stored_dtype(array: Any) -> np.dtype[Any]:
    """OME-TIFF has no integers of 64 bits."""
    if array.dtype.itemsize < 8:
        return np.dtype(str(array.dtype))
    parts = (array[box] for box in boxes(array.shape, getattr(array, "chunks", array.shape)))
    ends = [int(end) for part in parts for end in (part.min(), part.max())]
    for dtype in map(np.dtype, ("int32", "uint32")):
        if np.iinfo(dtype).min <= min(ends) and max(ends) <= np.iinfo(dtype).max:
            return dtype
    raise ValueError(
        f"OME-TIFF holds 32 bits, too few for labels from {min(ends)} to {max(ends)}: "
        "save them as .ome.zarr."
    )


def _planes(array: Any, dtype: np.dtype[Any]) -> Iterator[Any]:
    for plane in np.ndindex(array.shape[:-2]):
        yield np.ascontiguousarray(array[(*plane, ...)], dtype)


def _tiles(array: Any, tile: list[int], dtype: np.dtype[Any]) -> Iterator[Any]:
    (height, width), (rows, columns) = array.shape[-2:], tile
    for plane in np.ndindex(array.shape[:-2]):
        for top in range(0, height, rows):
            band = array[(*plane, slice(top, top + rows))]
            for left in range(0, width, columns):
                yield np.ascontiguousarray(band[:, left : left + columns], dtype)


def _resolution(file: LabelsFile, level: int) -> dict[str, Any]:
    """The pixel size for readers of plain TIFF."""
    symbols = [(file.ome_unit(axis) or ("", ""))[1] for axis in "XY"]
    counts = [
        MICROMETRES["cm"] / MICROMETRES.get(symbol, np.inf) / abs(file.step(axis)) / 2**level
        for axis, symbol in zip("XY", symbols, strict=True)
    ]
    fits = all(2**-31 < count < 2**31 for count in counts)
    return {"resolution": counts, "resolutionunit": "CENTIMETER"} if fits else {}


def _ome_xml(file: LabelsFile, dtype: np.dtype[Any]) -> bytes:
    """tifffile's own would leave some characters of a name unescaped."""
    root = Xml.Element("OME", xmlns=_OME, Creator=KEY)
    name = "".join(filter(str.isprintable, file.name or "labels"))
    image = Xml.SubElement(root, "Image", ID="Image:0", Name=name)
    sizes = {**dict.fromkeys("XYZCT", 1), **dict(zip(file.axes, file.data.shape, strict=True))}
    pixels = Xml.SubElement(image, "Pixels", ID="Pixels:0", DimensionOrder="XYZCT", Type=dtype.name)
    pixels.attrib.update({f"Size{axis}": str(size) for axis, size in sizes.items()})
    for axis in file.axes.replace("C", ""):
        key = "TimeIncrement" if axis == "T" else f"PhysicalSize{axis}"
        unit, step = file.ome_unit(axis), abs(file.step(axis))
        # A size with no unit would be taken for micrometres or seconds.
        if unit or (axis != "T" and step != 1):
            pixels.attrib.update({key: str(step), f"{key}Unit": unit[1] if unit else "pixel"})
    for channel in range(sizes["C"]):
        Xml.SubElement(pixels, "Channel", ID=f"Channel:0:{channel}", SamplesPerPixel="1")
    Xml.SubElement(pixels, "TiffData", IFD="0", PlaneCount=str(prod(sizes[a] for a in "ZCT")))
    Xml.SubElement(image, "AnnotationRef", ID="Annotation:0")
    notes = Xml.SubElement(root, "StructuredAnnotations")
    note = Xml.SubElement(notes, "MapAnnotation", ID="Annotation:0", Namespace=KEY)
    Xml.SubElement(Xml.SubElement(note, "Value"), "M", K="record").text = json.dumps(file.record())
    return b'<?xml version="1.0" encoding="UTF-8"?>' + Xml.tostring(root)
