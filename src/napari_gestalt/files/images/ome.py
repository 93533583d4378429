"""Images in OME-TIFF, whose XML may spread them over several files."""

import re
from collections import defaultdict
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import count, takewhile
from math import prod
from os.path import commonprefix
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...core.image import ImageRecord, Images, channels_of, colour_of, interval_of, steps_of
from .names import stem_of
from .pages import NOT_SPECIMENS, pages_of, with_samples
from .pixels import Box, Pixels, by_planes, per_file, stamp_of

_OWN_UUID = re.compile(r"""(<(?:\w+:)?OME\s[^>]*?)\bUUID=["']([^"']*)["']""")
_Planes = dict[tuple[int, ...], tuple[Path, int]]


def ome_images(path: Path) -> Images:
    """The images with planes in `path`, or all of a companion file's. Empty if it is not OME."""
    source, (uuid, xml) = path, _xml_of(path)
    if not xml:
        return {}
    described = _described(xml)
    if described.elsewhere:
        source = path.parent / described.elsewhere
        if not source.is_file():
            return {}
        described = _described(_xml_of(source)[1])
    # A file that was renamed is still known by its UUID.
    is_alone = source == path and len(described.names) == 1 and not _is_companion(path)
    listed = min(described.names.values()) if is_alone else described.names.get(uuid, path.name)
    renamed = (listed, path.name) if listed != path.name else None
    is_shared = len(described.names) > 1 and source == path and not _is_companion(path)
    home = path.parent / min(described.names.values()) if is_shared else source
    stamp = () if is_shared else stamp_of(source)
    return _images_by_file(described, home, renamed, stamp, stamp_of(path.parent)).get(path, {})


def _is_companion(path: Path) -> bool:
    return path.suffix.lower() == ".ome"


@per_file
def _xml_of(path: Path) -> tuple[str, str]:
    """A file's UUID, and its XML without that, which is then alike for all files of a set."""
    if _is_companion(path):
        xml = path.read_text("utf-8-sig")
    else:
        xml = pages_of(path).tiff.pages.first.description
        if not xml.rstrip().endswith("OME>"):
            return "", ""
    own = _OWN_UUID.search(xml)
    return (own[2], xml[: own.end(1)] + xml[own.end() :]) if own else ("", xml)


class _Description:
    """Parsed OME-XML. `names` has each file's name by its UUID."""

    def __init__(self, xml: str) -> None:
        try:
            root = ElementTree.fromstring(xml)
        except ElementTree.ParseError as error:
            raise ValueError(f"Its OME-XML is damaged: {error}.") from None
        self.images = root.findall("{*}Image")
        self.elsewhere = next((it.get("MetadataFile") for it in root.findall("{*}BinaryOnly")), "")
        self.names = {
            (it.text or "").strip(): it.attrib["FileName"]
            for it in root.iterfind("{*}Image/{*}Pixels/{*}TiffData/{*}UUID[@FileName]")
        }
        self.titles = _titles(self.images)
        # A further axis, such as lifetime, can be folded into one of these.
        self.folded = [it for it in "ZCT" if root.find(f".//{{*}}ModuloAlong{it}") is not None]


def _titles(images: list[Element]) -> dict[Element, str]:
    """The names of the stage positions, or else of the images, if they tell the images apart."""
    stages = [next((it.get("Name") for it in one.findall("{*}StageLabel")), "") for one in images]
    for names in (stages, [image.get("Name") for image in images]):
        if all(names) and len(set(names)) == len(images) > 1:
            return dict(zip(images, map(str, names), strict=True))
    return {}


_described = lru_cache(4)(_Description)


@lru_cache(4)
def _images_by_file(
    described: _Description, home: Path, renamed: tuple[str, str] | None, *_stamps: Any
) -> dict[Path, Images]:
    """The images that each file has planes of. Planes that name no file are in `home`."""
    found: dict[Path, Any] = defaultdict(dict)
    for number, image in enumerate(described.images):
        if number and image.get("Name", "").lower() in NOT_SPECIMENS:
            continue
        runs = []
        for run in image.iterfind("{*}Pixels/{*}TiffData"):
            link = run.find("{*}UUID")
            name = home.name if link is None else link.get("FileName", home.name)
            runs.append(
                (home.parent / (renamed[1] if renamed and name == renamed[0] else name), run)
            )
        files = list(dict.fromkeys([home] * _is_companion(home) + [file for file, _ in runs]))
        read = cache(partial(_image, described, image, runs, files))
        for file in files if runs else ():
            found[file][f"pos{number}"] = read
    return dict(found)


def _planes(pixels: Element, runs: list[tuple[Path, Element]], axes: str) -> _Planes:
    """The file and page of each plane that is really there, by its index along `axes`."""
    lengths = _lengths(pixels, axes)
    counts = {file: file.is_file() and pages_of(file).count for file in dict(runs)}
    planes = {}
    for file, run in runs:
        first = [int(run.get(f"First{axis}", 0)) for axis in axes]
        if any(index >= length for index, length in zip(first, lengths, strict=True)):
            continue
        start, page = int(np.ravel_multi_index(first, lengths)), int(run.get("IFD", 0))
        listed = int(run.get("PlaneCount", run.get("NumPlanes", "IFD" in run.attrib)))
        for n in range(min(listed or counts[file], counts[file] - page, prod(lengths) - start)):
            planes[tuple(map(int, np.unravel_index(start + n, lengths)))] = file, page + n
    return planes


def _lengths(pixels: Element, axes: str) -> list[int]:
    """SizeC counts each sample of an RGB channel, though they share a page."""
    samples = next((int(it.get("SamplesPerPixel", 1)) for it in pixels.iterfind("{*}Channel")), 1)
    return [max(1, int(pixels.attrib[f"Size{it}"]) // (samples if it == "C" else 1)) for it in axes]


def _image(
    described: _Description, image: Element, runs: list[tuple[Path, Element]], files: list[Path]
) -> ImageRecord:
    (pixels,) = image.findall("{*}Pixels")
    outer = pixels.get("DimensionOrder", "XYCZT")[:1:-1]
    lengths, planes = _lengths(pixels, outer), _planes(pixels, runs, outer)
    remarks = []
    if len(planes) < prod(lengths):
        time = outer.index("T")
        there = np.bincount([index[time] for index in planes], minlength=lengths[time] + 1)
        whole = len(list(takewhile(lambda t: there[t] * lengths[time] == prod(lengths), count())))
        if not whole or there[whole + 1 :].any():
            lost = next((f", such as those in {it.name}" for it in files if not it.is_file()), "")
            raise ValueError(f"Some of the planes that it lists are missing{lost}.")
        remarks.append(f"It holds {whole} whole frames of the {lengths[time]} that were planned.")
        lengths[time] = whole
    page = _page(*planes[0, 0, 0], 0)[1]
    kept = [n for n, length in enumerate(lengths) if length > 1]
    axes = "".join("?" if outer[n] in described.folded else outer[n] for n in kept) + page.axes

    def level(number: int) -> Pixels:
        first = _page(*planes[0, 0, 0], number)[1]

        def read(index: tuple[int, ...], box: Box) -> Any:
            where = dict(zip(kept, index, strict=True))
            pages, plane = _page(*planes[tuple(where.get(n, 0) for n in range(3))], number)
            return pages.read(plane, first.shape, box)

        shape = (*(lengths[n] for n in kept), *first.shape)
        return by_planes(axes, shape, first.dtype, len(kept), read)

    data, *coarser = map(level, range(1 + len(page.subifds or ())))
    record = with_samples(ImageRecord(data, axes, coarser, remarks=tuple(remarks)), page)
    files = [file for file in files if file.is_file()]
    return replace(
        record,
        **_facts(pixels, record.channel_count),
        name=described.titles.get(image) or _name(files, len(described.images) > 1),
        path=files[0],
        files=tuple(files) if len(files) > 1 else (),
    )


def _page(file: Path, number: int, level: int) -> tuple[Any, Any]:
    pages = pages_of(file)
    with pages.parsing() as tiff:
        page = tiff.pages.get(number, cache=True)
        return pages, page.pages[level - 1] if level else page


def _facts(pixels: Element, channel_count: int) -> dict[str, Any]:
    sizes = [float(pixels.get(f"PhysicalSize{axis}", 0)) for axis in "ZYX"]
    units = [pixels.get(f"PhysicalSize{axis}Unit", "µm") for axis in "ZYX"]
    channels = pixels.findall("{*}Channel")
    # A colour is RGBA in a signed integer.
    colours = [
        colour_of((int(it.attrib["Color"]) % 2**32).to_bytes(4)) if "Color" in it.attrib else ""
        for it in channels
    ]
    time = interval_of(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    firsts = [
        it for it in pixels.iterfind("{*}Plane[@DeltaT]") if it.get("TheZ") == it.get("TheC") == "0"
    ]
    if not time and len(firsts) > 1:
        gaps = np.diff(sorted(float(it.attrib["DeltaT"]) for it in firsts))
        time = interval_of(np.median(gaps), firsts[0].get("DeltaTUnit", "s"))
    names = [it.get("Name") or it.get("Fluor", "") for it in channels]
    return steps_of("ZYX", sizes, units) | time | channels_of(channel_count, names, colours)


def _name(files: list[Path], is_one_of_many: bool) -> str:
    """What a set is called."""
    if len(files) == 1:
        return ""
    if _is_companion(files[0]):
        return "" if is_one_of_many else stem_of(files[0])
    stems = [stem_of(file) for file in files]
    shared = commonprefix(stems)  # noqa: RUF071 (These are names, not paths.)
    # "stack_z00" and "stack_z01" share the start of a counter, which is no part of the name.
    stem = shared if shared in stems else re.sub(r"(?i)([ _.-]+[zct]p?)?[ _.-]*\d*$", "", shared)
    return stem or stems[0]
