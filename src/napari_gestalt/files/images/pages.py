"""The pages of a TIFF file, and what their samples mean."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import tifffile

from ...core.arrays import Array
from ...core.image import ImageRecord
from .pixels import BLOCK, Box, per_file, picked, shape_of, stamp_of

NOT_SPECIMENS = ("thumbnail", "label", "macro", "label image", "macro image")
_COLOUR = (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)


class Pages:
    """A parsed TIFF. It is open only while it is read, so that it can be kept at no cost."""

    def __init__(self, path: Path, **flags: Any) -> None:
        self.path, self._stamp, self._readers = path, stamp_of(path), 0
        self._lock = RLock()
        # tifffile would open every file of a set, and make one series of all its positions.
        with tifffile.TiffFile(path, is_mmstack=False, is_ome=False, **flags) as tiff:
            self.tiff: Any = tiff
            self.count = len(tiff.pages)
            # tifffile makes do with the pages that are left of a file, which would pass unnoticed.
            tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
            if not self.count or any(tiff.filehandle.read(tiff.tiff.offsetsize)):
                raise ValueError("It is cut short or damaged.")
            tiff.filehandle.set_lock(True)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        """The TiffFile, open until its last reader is done."""
        if stamp_of(self.path) != self._stamp:
            raise ValueError(f"{self.path.name} has changed since it was opened: open it again.")
        with self._lock:
            self.tiff.filehandle.open()
            self._readers += 1
        try:
            yield self.tiff
        finally:
            with self._lock:
                self._readers -= 1
                if not self._readers:
                    self.tiff.filehandle.close()

    @contextmanager
    def parsing(self) -> Iterator[Any]:
        """The TiffFile, for one thread at a time to read its tags."""
        with self.opened() as tiff, tiff.filehandle.lock:
            yield tiff

    def read(self, page: Any, shape: tuple[int, ...], box: Box) -> Array:
        """The `box` of a page whose `shape` may differ from tifffile's by axes of length 1."""
        ends = np.add(page.dataoffsets, page.databytecounts)
        if ends.max(initial=0) > self._stamp[0]:
            raise ValueError("It is cut short or damaged.")
        if [n for n in shape if n > 1] != [n for n in page.shape if n > 1]:
            raise ValueError(f"A page of {self.path.name} has shape {page.shape}, not {shape}.")
        with self.opened():
            if page.is_final and page.is_contiguous:
                return self.mapped(page.dataoffsets[0], page.dtype, shape, box)
            if prod(shape) <= BLOCK**2 or shape_of(box) == shape:
                return np.asarray(page.asarray(maxworkers=1).reshape(shape)[box])
            import zarr

            long = (it for it, length in zip(box, shape, strict=True) if length > 1)
            with page.aszarr() as store:
                tiles: Any = zarr.open(store, mode="r")
                return np.asarray(tiles[tuple(next(long) if n > 1 else 0 for n in tiles.shape)])

    def mapped(self, offset: int, dtype: Any, shape: tuple[int, ...], box: Box) -> Array:
        """The `box` of uncompressed pixels. A map that is dropped at once holds no memory."""
        stored = dtype.newbyteorder(self.tiff.byteorder)
        if offset + prod(shape) * stored.itemsize > self._stamp[0]:
            raise ValueError("It is cut short or damaged.")
        with self.opened():
            return np.array(np.memmap(self.path, stored, "r", offset, shape)[box], dtype)


pages_of = per_file(Pages)


def with_samples(image: ImageRecord, page: Any) -> ImageRecord:
    """`image` with its S axis kept only if that holds colour."""
    if "S" not in image.axes:
        return image
    axis, count = image.axes.index("S"), page.samplesperpixel
    has_alpha = any(page.extrasamples)
    if page.photometric not in _COLOUR and count == 2 and has_alpha:
        data, *coarser = (picked(level, {axis: 0}) for level in (image.data, *image.coarser))
        return replace(image, data=data, coarser=coarser, axes=image.axes.replace("S", ""))
    # Unless told otherwise, tifffile tags any four planes or channels as RGBA.
    is_last = image.axes.endswith("S")
    is_rgba = count == 4 and has_alpha and is_last and page.dtype == np.uint8
    if page.photometric in _COLOUR and (count == 3 or is_rgba):
        return image
    is_unknown = "C" in image.axes or (page.photometric in _COLOUR and not is_last)
    return replace(image, axes=image.axes.replace("S", "?" if is_unknown else "C"))
