"""Images in a plain, ImageJ, Aperio or Zeiss LSM TIFF."""

import re
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ...core.image import ImageRecord, Images, channels_of, colour_of, interval_of, steps_of
from ...core.units import TIMES, symbol_of
from .ome import ome_images
from .pages import NOT_SPECIMENS, Pages, pages_of, with_samples
from .pixels import Box, Pixels, by_planes, chunks_of, per_file, picked

_PLAIN_KINDS = ("generic", "uniform", "shaped")
_TIFFFILE_AS_IMAGEJ = "1.11a"
# Programs for pictures write these whatever the specimen. None is a round number of µm.
_USUAL_DPI = (72, 75, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 360, 400, 600, 720, 1200)


def tiff_images(path: Path) -> Images:
    """The images of a TIFF file that show a specimen."""
    images = ome_images(path)
    if not images and path.suffix.lower() == ".ome":
        raise ValueError("It describes no image in TIFF files.")
    return images or _series_in(path)


@per_file
def _series_in(path: Path) -> Images:
    pages = pages_of(path)
    with pages.parsing() as tiff:
        if tiff.is_shaped and len(tiff.series) == pages.count > 1:
            # Pages that were appended one by one are a stack, not a series each.
            pages = Pages(path, is_shaped=False)
    with pages.parsing() as tiff:
        if not tiff.series:
            raise ValueError("It is cut short or damaged.")
        images = {}
        for number, series in enumerate(tiff.series):
            if number and (series.keyframe.is_reduced or series.name.lower() in NOT_SPECIMENS):
                continue
            image = _image(pages, series)
            if series.kind == "lsm" and {"M", "P"} & set(series.axes):
                return _fields(image, series.axes)
            images[f"pos{number}"] = partial(replace, image)
    return images


def _fields(image: ImageRecord, axes: str) -> Images:
    """Each tile and stage position of an LSM file, whose axes for these come first."""
    count = len(axes) - len(axes.lstrip("MP"))

    def field(index: tuple[int, ...]) -> ImageRecord:
        data = picked(image.data, dict(enumerate(index)))
        return replace(image, data=data, axes=image.axes[count:])

    indices = np.ndindex(image.data.shape[:count])
    return {f"pos{number}": partial(field, index) for number, index in enumerate(indices)}


def _image(pages: Pages, series: Any) -> ImageRecord:
    tiff, page = pages.tiff, series.keyframe
    axes = re.sub("[^TZCYXS]", "?", series.axes)
    if axes == "?YX" and series.shape[-1] <= 4 < min(series.shape[:2]):
        axes = "YXC"  # tifffile stores each row of such an array as a page.
    data, *coarser = (_pixels(pages, level, axes) for level in series.levels)
    image = with_samples(ImageRecord(data, axes, coarser), page)
    if "BinaryOnly" in page.description:
        remark = "The file that describes its set is missing, so it is read by itself."
        image = replace(image, remarks=(remark,))
    if tiff.is_lsm:
        return replace(image, **_lsm_facts(tiff.lsm_metadata, image))
    if size := re.search(r"(?s)^Aperio.*\|\s*MPP\s*=\s*(\d*\.?\d+)", page.description):
        return replace(image, **steps_of("YX", [float(size[1])] * 2, ["µm"] * 2))
    if tiff.is_imagej:
        return _as_imagej_reads(image, tiff.imagej_metadata, page)
    image = replace(image, **steps_of("YX", _tagged_micrometres(page), ["µm"] * 2))
    is_palette = page.photometric == tifffile.PHOTOMETRIC.PALETTE and series.kind in _PLAIN_KINDS
    if is_palette and np.ptp(page.colormap, axis=0).any():
        palette = (page.colormap.T >> 8).astype(np.uint8)
        colours = Pixels(
            (*data.shape, 3), "u1", (*data.chunks, 3), lambda at: palette[:, at[-1]][data[at[:-1]]]
        )
        return replace(image, data=colours, axes=axes + "S", coarser=(), indices=data)
    return image


def _pixels(pages: Pages, series: Any, axes: str) -> Pixels:
    shape, dtype = series.shape, series.dtype
    if (offset := series.dataoffset) is not None:
        return Pixels(shape, dtype, chunks_of(axes), partial(pages.mapped, offset, dtype, shape))
    outer = next(n for n in range(len(shape) + 1) if prod(shape[n:]) <= series.keyframe.size)

    def read(index: tuple[int, ...], box: Box) -> Any:
        with pages.parsing():
            page = series[int(np.ravel_multi_index(index, shape[:outer])) if outer else 0]
        if page is None:
            raise ValueError("Some of the planes that it lists are missing.")
        return pages.read(page, shape[outer:], box)

    return by_planes(axes, shape, dtype, outer, read)


def _tagged_micrometres(page: Any) -> list[float]:
    """The Y and X steps of a resolution per centimetre, or zeros if it is meant for a printer."""
    dots = page.resolution[0] * 2.54
    is_for_print = dots < 72 or any(abs(dots / usual - 1) < 0.002 for usual in _USUAL_DPI)
    if page.resolutionunit != tifffile.RESUNIT.CENTIMETER or is_for_print:
        return [0, 0]
    return [1e4 / density if density else 0 for density in page.resolution[::-1]]


def _as_imagej_reads(image: ImageRecord, notes: dict[str, Any], page: Any) -> ImageRecord:
    unit = str(notes.get("unit", ""))
    units = [symbol_of(str(notes.get(f"{axis}unit", unit))) for axis in "zyx"]
    sizes = [abs(notes.get("spacing", 0)), *(it and 1 / it for it in page.resolution[::-1])]
    time = interval_of(notes.get("finterval"), str(notes.get("tunit", "s")))
    if units[0] in TIMES and "T" not in image.axes:
        image = replace(image, axes=image.axes.replace("Z", "T"))
        time = interval_of(notes.get("spacing", 1), units[0])
    # ImageJ leaves out a depth of exactly 1. tifffile leaves out one that it was not given.
    is_by_imagej = notes.get("ImageJ") != _TIFFFILE_AS_IMAGEJ
    if "Z" in image.axes and "spacing" not in notes and units[0] not in ("", "in") and is_by_imagej:
        sizes[0] = 1
        remark = f"Its planes are 1 {units[0]} apart, which is also what ImageJ has if none is set."
        image = replace(image, remarks=(*image.remarks, remark))
    if page.resolutionunit == tifffile.RESUNIT.CENTIMETER and units[2] != "cm":
        # Micro-Manager's tags are per centimetre, whatever its note says.
        sizes[1:], units[1:] = _tagged_micrometres(page), ["µm"] * 2
    is_calibrated = units[2] != "in" and (units[2] or "spacing" in notes)
    starts = [
        -notes.get(f"{axis}origin", 0) * size for axis, size in zip("zyx", sizes, strict=True)
    ]
    steps = steps_of("ZYX", sizes, units, starts) if is_calibrated else {}
    if (notes.get("cf"), notes.get("c0"), notes.get("c1")) == (0, -32768, 1):
        stored = image.data  # ImageJ keeps signed 16 bits as unsigned ones, with this calibration.
        signed = Pixels(stored.shape, "i2", stored.chunks, lambda box: stored[box] ^ 0x8000)
        image = replace(image, data=signed) if stored.dtype == np.uint16 else image
    count = image.channel_count
    tables = notes.get("LUTs", [] if page.colormap is None else page.colormap >> 8)
    tables = np.reshape(tables, (-1, 3, 256)) if np.size(tables) % 768 == 0 else []
    colours = [] if notes.get("mode") == "grayscale" and count > 1 else [it[:, -1] for it in tables]
    # Bio-Formats labels a plane by its place, such as "c:1/3 - a.nd2", which names no channel.
    labels = [it for it in notes.get("Labels", []) if not re.match(r"c:\d", str(it))]
    names = [str(it).partition("\n")[0] for it in labels] if len(labels) == count > 1 else []
    return replace(image, **steps, **time, **channels_of(count, names, map(colour_of, colours)))


def _lsm_facts(notes: dict[str, Any], image: ImageRecord) -> dict[str, Any]:
    channels = notes.get("ChannelColors") or {}
    colours = map(colour_of, channels.get("Colors", ()))
    return {
        **steps_of("ZYX", [notes[f"VoxelSize{axis}"] for axis in "ZYX"], ["m"] * 3, to="µm"),
        **interval_of(notes.get("TimeIntervall"), "s"),
        **channels_of(image.channel_count, channels.get("ColorNames", ()), colours),
    }
