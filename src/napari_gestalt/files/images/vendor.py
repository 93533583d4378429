"""Images in Nikon, Zeiss, Leica and DeltaVision files, through the `formats` extra."""

import re
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...core.image import ImageRecord, Images, channels_of, colour_of, interval_of, steps_of
from .pixels import BLOCK, Box, Pixels, by_planes, per_file

_CZI_TYPES = {"8": "u1", "24": "u1", "16": "u2", "48": "u2", "32Float": "f4", "96Float": "f4"}
_LIF_COLOURS = {
    "red": "#ff0000", "green": "#00ff00", "blue": "#0000ff", "cyan": "#00ffff",
    "magenta": "#ff00ff", "yellow": "#ffff00", "gray": "#ffffff",
}  # fmt: skip
_Read = Callable[[Any, dict[str, int], Box], Any]


@per_file
def vendor_images(path: Path) -> Images:
    """The positions, scenes or series of a file."""
    module, opener, images_in = {
        ".nd2": ("nd2", "ND2File", _nd2_images),
        ".czi": ("pylibCZIrw.czi", "open_czi", _czi_images),
        ".lif": ("liffile", "LifFile", _lif_images),
        ".dv": ("mrc", "DVFile", _dv_images),
    }[path.suffix.lower()]
    try:
        library = import_module(module)
    except ImportError:
        raise ValueError(
            f"To read {path.suffix} files, add the formats extra: in your clone of "
            'napari-gestalt, run pip install ".[formats]".'
        ) from None
    open_file = partial(getattr(library, opener), str(path))
    try:
        with open_file() as file:
            makers = list(images_in(file))
    except OSError:
        raise
    except Exception as error:  # Each library has errors of its own.
        raise ValueError(f"It is damaged, or of a kind that cannot be read: {error}") from error
    if not makers:
        raise ValueError("It holds no image.")
    return {f"pos{n}": partial(_with_own_file, make, open_file) for n, make in enumerate(makers)}


class _File:
    """Opened when it is first read, by one thread at a time, and closed when it is collected."""

    def __init__(self, open_file: Callable[[], Any]) -> None:
        self._open, self._lock, self._stack = open_file, Lock(), ExitStack()
        self._file: Any = None
        weakref.finalize(self, self._stack.close)

    @contextmanager
    def held(self) -> Iterator[Any]:
        with self._lock:
            if self._file is None:
                self._file = self._stack.enter_context(self._open())
            yield self._file


_Maker = Callable[[_File], ImageRecord]


def _with_own_file(make: _Maker, open_file: Callable[[], Any]) -> ImageRecord:
    return make(_File(open_file))


def _pixels(file: _File, sizes: Mapping[str, int], dtype: Any, inner: str, read: _Read) -> Pixels:
    """`read` gives a box of the `inner` axes, at the named indices of the others."""
    outer = [axis for axis in sizes if axis not in inner]

    def plane(index: tuple[int, ...], box: Box) -> Any:
        with file.held() as opened:  # A copy, since the library's array may map the file.
            return np.array(read(opened, dict(zip(outer, index, strict=True)), box))

    return by_planes(_letters(sizes), list(sizes.values()), dtype, len(outer), plane)


def _letters(sizes: Mapping[str, int]) -> str:
    return "".join(axis if axis in set("TZCYXS") else "?" for axis in sizes)


def _record(
    sizes: Mapping[str, int], dtype: Any, inner: str, read: _Read, file: _File, **facts: Any
) -> ImageRecord:
    return ImageRecord(_pixels(file, sizes, dtype, inner, read), _letters(sizes), **facts)


def _nd2_images(nd2: Any) -> Iterator[_Maker]:
    sizes = dict(nd2.sizes)
    loops = {axis: length for axis, length in sizes.items() if axis not in "CYXS"}
    frame = [length for axis, length in sizes.items() if axis in "CYXS"]
    channels = getattr(nd2.metadata, "channels", None) or []
    # An axis that is not calibrated has a step of 1.
    is_known = channels[0].volume.axesCalibrated if channels else [False] * 3
    facts = steps_of("XYZ", np.multiply(nd2.voxel_size(), is_known).tolist(), ["µm"] * 3)
    colours = [
        colour_of([it.channel.color.r, it.channel.color.g, it.channel.color.b]) for it in channels
    ]
    facts |= channels_of(sizes.get("C", 1), [it.channel.name for it in channels], colours)
    names = []
    for loop in nd2.experiment:
        if loop.type == "XYPosLoop":
            names = [point.name or "" for point in loop.parameters.points]
        elif loop.type in ("TimeLoop", "NETimeLoop"):
            phases = getattr(loop.parameters, "periods", [loop.parameters])
            periods = {it.periodMs or it.periodDiff.avg for it in phases}
            facts |= interval_of(periods.pop() / 1000, "s") if len(periods) == 1 else {}

    def read(position: int, file: Any, where: dict[str, int], box: Box) -> Any:
        index = [where.get(axis, position) for axis in loops]
        number = np.ravel_multi_index(index, list(loops.values())) if loops else 0
        pixels = file.read_frame(number).reshape(frame)
        return (pixels[..., ::-1] if "S" in sizes else pixels)[box]  # Colour is stored as BGR.

    count = sizes.pop("P", 1)
    for n in range(count):
        name = names[n] if len(names) == count > 1 else ""
        yield partial(_record, sizes, nd2.dtype, "CYXS", partial(read, n), name=name, **facts)


def _czi_images(czi: Any) -> Iterator[_Maker]:
    notes = ElementTree.fromstring(czi.raw_metadata)
    metres = [notes.findtext(f".//Scaling/Items/Distance[@Id='{it}']/Value") for it in "ZYX"]
    facts = steps_of("ZYX", [float(it or 0) for it in metres], ["m"] * 3, to="µm")
    within = "Metadata/Information/Image/Dimensions"
    times = (notes.findtext(f"{within}/T/Positions/List/Offsets") or "").split()
    interval: Any = notes.findtext(f"{within}/T/Positions/Interval/Increment")
    facts |= interval_of(np.median(np.diff(np.array(times, float))) if times[1:] else interval, "s")
    bounds = czi.total_bounding_box
    outer = {
        axis: bounds[axis][1]
        for axis in sorted(bounds, key="TZC".find)
        if axis not in "SYX" and bounds[axis][1] > 1
    }
    channels = notes.findall(f"{within}/Channels/Channel")
    shown = notes.findall("Metadata/DisplaySetting/Channels/Channel") or channels
    colours = ["#" + it.findtext("Color", "")[-6:] for it in shown]
    facts |= channels_of(outer.get("C", 1), [it.get("Name") for it in channels], colours)
    kinds = set(czi.pixel_types.values())
    dtype = np.result_type(*(_CZI_TYPES[re.sub("Gray|Bgr", "", kind)] for kind in kinds))
    samples = {"S": 3} if any("Bgr" in kind for kind in kinds) else {}
    names = {
        int(it.get("Index", -1)): it.get("Name", "") for it in notes.iterfind(".//Scenes/Scene")
    }
    scenes = czi.scenes_bounding_rectangle_no_pyramid or {
        None: czi.total_bounding_rectangle_no_pyramid
    }

    def read(scene: Any, shrink: int, file: Any, where: dict[str, int], box: Box) -> Any:
        rows, columns, *colour = box
        left, top = scenes[scene].x + columns.start * shrink, scenes[scene].y + rows.start * shrink
        extent = [(it.stop - it.start) * shrink for it in (columns, rows)]
        pixels = file.read((left, top, *extent), where, scene, 1 / shrink)[..., ::-1]
        return pixels[(slice(None, None, rows.step), slice(None, None, columns.step), *colour)]

    def make(scene: Any, file: _File) -> ImageRecord:
        levels: list[Pixels] = []
        while not levels or (
            max(plane := levels[-1].shape[len(outer) :][:2]) > 2 * BLOCK and min(plane) > 1
        ):
            shrink = 2 ** len(levels)
            sizes = (
                outer | {"Y": scenes[scene].h // shrink, "X": scenes[scene].w // shrink} | samples
            )
            levels.append(_pixels(file, sizes, dtype, "YXS", partial(read, scene, shrink)))
        name = names.get(scene, "") if len(scenes) > 1 else ""
        return ImageRecord(levels[0], _letters(sizes), levels[1:], name=name, **facts)

    return (partial(make, scene) for scene in sorted(scenes))


def _lif_images(lif: Any) -> Iterator[_Maker]:
    def read(number: int, tile: dict[str, int], file: Any, where: dict[str, int], box: Box) -> Any:
        return file.images[number].frame(**tile, **where)[box]

    for number, image in enumerate(lif.images):
        if image.is_flim:  # Photon counts, which liffile does not decode.
            continue
        sizes, described = dict(image.sizes), image.xml_element.find("Data/Image/ImageDescription")
        places = {axis: image.coords.get(axis, ()) for axis in "TZYX"}
        step = {axis: abs(it[1] - it[0]) for axis, it in places.items() if len(it) > 1}
        units = {it.get("DimID"): it.get("Unit") for it in described.iter("DimensionDescription")}
        metres = [
            step.get(axis, 0) * (units.get(n) == "m") for axis, n in zip("XYZ", "123", strict=True)
        ]
        facts = steps_of("XYZ", metres, ["m"] * 3, to="µm")
        facts |= interval_of(step.get("T"), units.get("4") or "")
        facts |= _lif_channels(described, sizes.get("C", 1))
        inner = "".join(list(sizes)[-3 if "S" in sizes else -2 :])
        tiles = [{"M": n} for n in range(sizes.pop("M"))] if "M" in sizes else [{}]
        for tile in tiles:
            name = f"{image.name} tile {tile['M']}" if tile else image.name
            reader = partial(read, number, tile)
            yield partial(_record, sizes, image.dtype, inner, reader, name=name, **facts)


def _lif_channels(described: Any, count: int) -> dict[str, Any]:
    channels = sorted(described.iter("ChannelDescription"), key=lambda it: int(it.get("BytesInc")))
    dyes = [it.findtext("ChannelProperty[Key='DyeName']/Value", "") for it in channels]
    colours = [_LIF_COLOURS.get(it.get("LUTName", "").lower(), "") for it in channels]
    return channels_of(count, [dye.removeprefix("Leica/") for dye in dyes], colours)


def _dv_images(dv: Any) -> Iterator[_Maker]:
    every = dict(dv.sizes)
    sizes = {axis: length for axis, length in every.items() if length > 1 or axis in "YX"}
    waves = [getattr(dv.hdr, f"wave{n + 1}") for n in range(min(every["C"], 5))]
    facts = steps_of("XYZ", [float(f"{it:.7g}") for it in dv.voxel_size], ["µm"] * 3)
    facts |= channels_of(every["C"], [f"{it} nm" if it > 0 else "" for it in waves], ())

    def read(file: Any, where: dict[str, int], box: Box) -> Any:
        index = tuple(where.get(axis, 0) for axis in every if axis not in "YX")
        return file.data.reshape(list(every.values()))[index][box]

    yield partial(_record, sizes, dv.dtype, "YX", read, **facts)
