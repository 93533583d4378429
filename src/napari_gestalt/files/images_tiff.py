"""Images in a plain, ImageJ or OME TIFF."""

import re
import weakref
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..algorithms.arrays import Array
from .images_record import ImageRecord, steps_of
from .units import symbol_of

_NOT_SPECIMENS = ("thumbnail", "label", "macro", "label image", "macro image")
_PLAIN_KINDS = ("generic", "uniform", "shaped")
_COLOUR = (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
_SMALL_BYTES = 2**26


def open_tiff(path: Path) -> Any:
    """A TiffFile, for the caller to close; a ValueError if it is not all there."""
    # Read as OME, Micro-Manager's positions are a series each, with their pixel size.
    with ExitStack() as on_failure:
        tiff = on_failure.enter_context(tifffile.TiffFile(path, is_mmstack=False))
        _check_whole(tiff)
        if tiff.is_shaped and len(tiff.series) == len(tiff.pages) > 1:
            # Pages that were appended one by one are a stack, not a series each.
            return tifffile.TiffFile(path, is_shaped=False)
        on_failure.pop_all()
        return tiff


def tiff_images(path: Path, tiff: Any) -> dict[str, ImageRecord]:
    """The series of `tiff` that show a specimen, by position."""
    every = [
        (number, series)
        for number, series in enumerate(tiff.series)
        if not (number and (series.keyframe.is_reduced or series.name.lower() in _NOT_SPECIMENS))
    ]
    # Each file of a set describes them all, but answers for the series that start in it.
    own = [it for it in every if it[1][0] is not None and it[1][0].parent is tiff]
    steps = _ome_steps(tiff.ome_metadata) if tiff.series[0].kind == "ome" else None
    images = {}
    for number, series in own or every:
        if series.kind == "ome" and any(page is None for page in series):
            raise ValueError("Some of the planes that it lists are missing.")
        data = _TiffPixels(path, number, series)
        images[f"pos{number}"] = ImageRecord(
            data, data.axes, **(steps[number] if steps else _tag_steps(tiff, series.keyframe))
        )
    return images


def _check_whole(tiff: Any) -> None:
    """tifffile makes do with the pages that are left of a file, which would pass unnoticed."""
    has_pages = len(tiff.pages) > 0
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    has_more = any(tiff.filehandle.read(tiff.tiff.offsetsize))
    if not has_pages or has_more or not tiff.series:
        raise ValueError("It is cut short or damaged.")


def _ome_steps(xml: str) -> list[dict[str, Any]]:
    return [
        steps_of(
            "ZYX",
            [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"],
            [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "ZYX"],
        )
        for pixels in ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels")
    ]


def _tag_steps(tiff: Any, page: Any) -> dict[str, Any]:
    imagej = tiff.imagej_metadata or {}
    across, down = (1 / density if density else 0 for density in page.resolution)
    if "unit" in imagej or "spacing" in imagej:
        unit = imagej.get("unit", "")
        units = [str(imagej.get(f"{axis}unit", unit)) for axis in "zyx"]
        if symbol_of(units[-1]) != "in":
            return steps_of("ZYX", [abs(imagej.get("spacing", 1.0)), down, across], units)
    elif page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        return steps_of("YX", [down * 1e4, across * 1e4], ["µm"] * 2)
    return {}


class _TiffPixels:
    """A series that is read as it is indexed. In another process it opens the file again."""

    def __init__(self, path: Path, number: int, series: Any) -> None:
        self._path, self._number, self._series = path.resolve(), number, series
        page, axes, shape = series.keyframe, series.axes, list(series.shape)
        self._stored = series.shape, series.dtype.newbyteorder(series.parent.byteorder)
        self._offset = None if series.is_multifile else series.dataoffset
        self._is_small = series.nbytes <= _SMALL_BYTES
        self._palette, self._alpha_axis = None, None
        self.dtype = series.dtype
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and series.kind in _PLAIN_KINDS:
            # In ImageJ and OME files a palette is only a way to show intensities.
            if np.ptp(page.colormap, axis=0).any():
                self._palette, self.dtype = (page.colormap.T >> 8).astype(np.uint8), np.dtype("u1")
                axes, shape = axes + "S", [*shape, 3]
        elif "S" in axes and page.photometric not in _COLOUR:
            if page.samplesperpixel == 2 and any(page.extrasamples):
                self._alpha_axis = axes.index("S")
                del shape[self._alpha_axis]
            axes = axes.replace("S", "C" if self._alpha_axis is None else "")
        self.axes = re.sub("[^TZCYXS]", "?", axes)
        self.shape, self.ndim = tuple(shape), len(shape)
        self.chunks = tuple(
            min(length, {"Y": 2048, "X": 2048, "S": 4}.get(axis, 1))
            for axis, length in zip(axes, shape, strict=True)
        )

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), "_series": None}
        state.pop("_pixels", None)
        return state

    @cached_property
    def _pixels(self) -> Any:
        if (series := self._series) is None:
            tiff = open_tiff(self._path)
            weakref.finalize(self, tiff.close)
            series = tiff.series[self._number]
        if self._is_small:
            series.parent.filehandle.set_lock(True)
            return series.asarray(maxworkers=1)
        import zarr

        return zarr.open(series.aszarr(level=0), mode="r")

    def __getitem__(self, key: Any) -> Array:
        key = list(key if isinstance(key, tuple) else [key])
        key += [slice(None)] * (self.ndim - len(key))
        if self._alpha_axis is not None:
            key.insert(self._alpha_axis, 0)
        if self._palette is not None:
            return np.asarray(self._palette[:, key[-1]][self._read(tuple(key[:-1]))])
        return self._read(tuple(key))

    def _read(self, key: tuple[Any, ...]) -> Array:
        if self._offset is None or self._is_small:
            return np.asarray(self._pixels[key])
        # An uncompressed image may be one strip. A map that is dropped at once holds no memory.
        shape, dtype = self._stored
        mapped = np.memmap(self._path, dtype, "r", self._offset, shape)
        return np.array(mapped[key], dtype.newbyteorder("="))
