"""Images in TIFF, OME-Zarr, PNG and JPEG files, with their axes and pixel size."""

import re
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from ..algorithms.arrays import Array
from ..methods.axes import Layout, guess_axes

_ENDING = re.compile(r"(?:\.ome)?\.(tiff?|btf|tf8|zarr|png|jpe?g)$", re.IGNORECASE)
_MICROMETRES = {"Å": 1e-4, "nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}
_SYMBOLS = {"um": "µm", "micron": "µm", "\u03bcm": "µm", "angstrom": "Å", "meter": "m"} | {
    f"{prefix}meter": f"{letter}m"
    for prefix, letter in {"nano": "n", "micro": "µ", "milli": "m", "centi": "c"}.items()
}
_NO_UNITS = ("", "pixel", "px", "inch")  # Inches come from settings for print.
_NOT_SPECIMENS = ("thumbnail", "label", "macro", "label image", "macro image")
_SMALL_BYTES = 2**26

Steps = Mapping[str, tuple[float, str]]
"""For each of Z, Y and X that a file describes, the pixel size and its unit."""


@dataclass(frozen=True)
class ImageFile:
    """One image. `data` is an array, or reads what it is indexed for.

    `stated_axes` has a "?" for each axis that the file does not name.
    """

    data: Any
    stated_axes: str
    steps: Steps = field(default_factory=dict)

    def read_as(self, axes: str | None) -> "ImageFile":
        """The same image with `axes`, if given, in place of the file's."""
        return replace(self, stated_axes=axes.upper()) if axes else self

    @property
    def layout(self) -> Layout:
        """The axes and shape; a ValueError where a guess could misread them."""
        axes, shape = self.stated_axes, self.data.shape
        if axes == "?YXS" or (axes == "?YX" and guess_axes(shape)):
            axes = axes.replace("?", "Z")
        return Layout.of(shape, None if "?" in axes else axes)

    @property
    def unit(self) -> str | None:
        """The unit of `spacing`, if the file gives one."""
        unit = _symbol(self.steps.get("X", (1, ""))[1])
        return None if unit in _NO_UNITS else unit

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The pixel size along each spatial axis. An axis that has none takes that of X."""
        if "X" not in self.steps:
            return None
        steps = (self.steps.get(axis, self.steps["X"]) for axis in self.layout.spatial_axes)
        own = _MICROMETRES.get(self.unit or "", 1.0)
        return tuple(step * (_MICROMETRES.get(_symbol(unit), own) / own) for step, unit in steps)


def is_image(path: Path) -> bool:
    """Whether `path` is named like an image that can be read."""
    kind = _kind(path)
    return bool(kind) and (kind == "zarr" or not path.is_dir())


def stem_of(path: Path) -> str:
    """The name less its ending: "a" for both a.tif and a.ome.tif."""
    return _ENDING.sub("", path.name)


@contextmanager
def opened(path: Path) -> Iterator[dict[str, ImageFile]]:
    """The images of a file, by the name of their position. TIFF and Zarr pixels stay unread."""
    kind = _kind(path)
    path.stat()
    if kind == "zarr":
        yield _zarr_images(path)
    elif kind == "png":
        yield {"": _png(path)}
    elif kind in ("jpg", "jpeg"):
        yield {"": _jpeg(path)}
    elif kind:
        with _tiff(path) as tiff:
            yield _tiff_images(path, tiff)
    else:
        raise ValueError("It is not named as a TIFF, OME-Zarr, PNG or JPEG file.")


def sizes_in(path: Path) -> dict[str, int]:
    """The number of values in each image of a file, from its header alone."""
    if _kind(path) in ("png", "jpg", "jpeg"):
        from PIL import JpegImagePlugin, PngImagePlugin

        is_png = _kind(path) == "png"
        with (PngImagePlugin.PngImageFile if is_png else JpegImagePlugin.JpegImageFile)(path) as it:
            return {"": it.width * it.height * len(it.getbands())}
    with opened(path) as images:
        return {name: int(np.prod(image.data.shape)) for name, image in images.items()}


def _kind(path: Path) -> str:
    ending = _ENDING.search(path.name)
    return ending[1].lower() if ending else ""


def _symbol(unit: str) -> str:
    # ImageJ writes µ as an escape.
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit).strip()
    name = unit.lower().removesuffix("s").replace("metre", "meter")
    return _SYMBOLS.get(name, name if name in _NO_UNITS else unit)


def _picture(pixels: Array) -> ImageFile:
    if pixels.ndim == 3 and pixels.shape[-1] <= 2:  # Grey, with alpha.
        pixels = pixels[..., 0]
    return ImageFile(pixels, "YXS"[: pixels.ndim])


def _png(path: Path) -> ImageFile:
    from imagecodecs import png_decode  # Pillow would cut 16-bit colour to 8 bits.

    return _picture(png_decode(path.read_bytes()))


def _jpeg(path: Path) -> ImageFile:
    from PIL import Image, ImageOps

    with Image.open(path) as stored:
        upright = ImageOps.exif_transpose(stored)
        return _picture(np.asarray(upright.convert("L" if upright.mode == "L" else "RGB")))


def _zarr_images(path: Path) -> dict[str, ImageFile]:
    import zarr

    def ome(group: Any) -> Any:
        return group.attrs.get("ome", group.attrs)

    try:
        root: Any = zarr.open(path, mode="r")
    except zarr.errors.GroupNotFoundError:
        raise ValueError("It holds no OME-Zarr image.") from None
    if isinstance(root, zarr.Array):
        return {"": ImageFile(root, "?" * root.ndim)}
    if "multiscales" in ome(root):
        return {"": _finest_level(root, ome(root)["multiscales"][0])}
    if "plate" in ome(root):
        wells = [well["path"] for well in ome(root)["plate"]["wells"]]
        names = [
            f"{well}/{it['path']}" for well in wells for it in ome(root[well])["well"]["images"]
        ]
    else:
        names = sorted(name for name, group in root.groups() if "multiscales" in ome(group))
    if not names:
        raise ValueError("It holds no OME-Zarr image.")
    return {
        "pos" * name.isdecimal() + name.replace("/", "_"): _finest_level(
            root[name], ome(root[name])["multiscales"][0]
        )
        for name in names
    }


def _finest_level(group: Any, pyramid: Any) -> ImageFile:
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
    return ImageFile(data, letters, _positive(letters, steps, units))


def _positive(letters: str, steps: Sequence[float], units: Sequence[str]) -> Steps:
    rows = zip(letters, steps, units, strict=True)
    return {axis: (step, unit) for axis, step, unit in rows if axis in "ZYX" and 0 < step < np.inf}


def _tiff(path: Path) -> Any:
    # Read as OME, Micro-Manager's positions are a series each, with their pixel size.
    with ExitStack() as on_failure:
        tiff = on_failure.enter_context(tifffile.TiffFile(path, is_mmstack=False))
        _check_whole(tiff)
        if tiff.is_shaped and len(tiff.series) == len(tiff.pages) > 1:
            # Pages that were appended one by one are a stack, not a series each.
            return tifffile.TiffFile(path, is_shaped=False)
        on_failure.pop_all()
        return tiff


def _tiff_images(path: Path, tiff: Any) -> dict[str, ImageFile]:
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
        images[f"pos{number}"] = ImageFile(
            data, data.axes, steps[number] if steps else _tag_steps(tiff, series.keyframe)
        )
    return images


def _check_whole(tiff: Any) -> None:
    """tifffile makes do with the pages that are left of a file, which would pass unnoticed."""
    has_pages = len(tiff.pages) > 0
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    has_more = any(tiff.filehandle.read(tiff.tiff.offsetsize))
    if not has_pages or has_more or not tiff.series:
        raise ValueError("It is cut short or damaged.")


def _ome_steps(xml: str) -> list[Steps]:
    return [
        _positive(
            "ZYX",
            [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"],
            [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "ZYX"],
        )
        for pixels in ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels")
    ]


def _tag_steps(tiff: Any, page: Any) -> Steps:
    imagej = tiff.imagej_metadata or {}
    across, down = (1 / density if density else 0 for density in page.resolution)
    if "unit" in imagej or "spacing" in imagej:
        unit = imagej.get("unit", "")
        units = [str(imagej.get(f"{axis}unit", unit)) for axis in "zyx"]
        if _symbol(units[-1]) != "inch":
            return _positive("ZYX", [abs(imagej.get("spacing", 1.0)), down, across], units)
    elif page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        return _positive("YX", [down * 1e4, across * 1e4], ["µm"] * 2)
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
        return {**vars(self), "_series": None, "_pixels": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: value for name, value in state.items() if name != "_pixels"})

    @cached_property
    def _pixels(self) -> Any:
        if (series := self._series) is None:
            tiff = _tiff(self._path)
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


_PLAIN_KINDS = ("generic", "uniform", "shaped")
_COLOUR = (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)
