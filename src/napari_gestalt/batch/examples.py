"""Images and their labels, paired by name, as the arguments of `learn`."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from ..core.units import MICROMETRES, convert
from ..files.images import is_image, read_image, stem_of
from ..files.labels import is_labels_file, read_settings_of
from ..workflow.settings import Settings
from .job import OUTDATED, OVERLAY, FileOutcome, quieten_readers
from .subject import Subject

UNIT = "µm"
"""That to which the pixel sizes of all examples are converted."""
# What this command, Cellpose and others add to an image's name.
_TAG = re.compile(r"[._ -](labels?|(cp_)?masks?|seg|gt|scribbles|complete)$")


class Example(NamedTuple):
    """The files of an image, of its labels and of the region in which those are complete."""

    image: Path
    labels: Path
    complete: Path | None


def pair(
    images: Path, labels: Path, complete: Path | None, remark: Callable[[str], None]
) -> list[Example]:
    """The examples in these folders, or files. `remark` hears of images that are left out."""
    marks, regions = _files_in(labels), _files_in(complete) if complete else []
    sources = _files_in(images)
    if not sources:
        raise ValueError(f"{images} holds no image of a kind that can be read.")
    if sources == [images] and marks == [labels]:
        if complete and regions != [complete]:
            raise ValueError("For one image, --complete takes one file, and not a folder.")
        return [Example(images, labels, complete)]
    if images.samefile(labels):
        marks = [it for it in marks if _TAG.search(_name(it))]
        sources = [it for it in sources if it not in marks]
    found, regions_of = _by_image(sources, marks), _by_image(sources, regions)
    if not found:
        raise ValueError(f"{labels} holds no labels: name those of a.tif a.tif or a_labels.tif.")
    for source in sources:
        if source not in found:
            remark(f"{source} has no labels, and is left out.")
        elif complete and source not in regions_of:
            remark(f"{source} has no region in {complete}, so all of it counts as labelled.")
    return [Example(it, found[it], regions_of.get(it)) for it in sources if it in found]


def task_of(examples: Sequence[Example]) -> str | None:
    """What the labels say that they teach, as those that the Learn panel saves do."""
    files = filter(is_labels_file, (example.labels for example in examples))
    return next(filter(None, ((read_settings_of(it) or {}).get("task") for it in files)), None)


def read_examples(examples: Sequence[Example], axes: str | None) -> dict[str, list[Any]]:
    """The `images`, `labels`, `complete`, `axes` and `spacing` for `learn`. Spacing is in µm."""
    quieten_readers()
    rows = [_read(example, axes) for example in examples]
    return {name: [row[name] for row in rows] for name in rows[0]}


def _read(example: Example, axes: str | None) -> dict[str, Any]:
    with _naming(example.image):
        subject = Subject(read_image(example.image), Settings("dbscan", axes=axes), lazy=True)
    image, layout = subject.image, subject.layout
    shape, spacing = layout.shape_of(layout.label_axes), image.spacing
    if spacing and image.unit in MICROMETRES:
        spacing = tuple(step and convert(step, image.unit, UNIT) for step in spacing)
    elif spacing:  # Proportions alone must not be taken for a pixel size.
        steps = dict(zip(layout.spatial_axes, spacing, strict=True))
        spacing = None if steps["Y"] == steps["X"] else spacing

    def marks(path: Path) -> Any:
        with _naming(path):
            labels = subject.arranged(path)
            if labels.shape != shape:
                raise ValueError(
                    f"Its shape is {labels.shape}, and {example.image.name} needs {shape}."
                )
            return labels

    return {
        "images": subject.pixels,
        "labels": marks(example.labels),
        "complete": example.complete and marks(example.complete),
        "axes": layout.axes,
        "spacing": spacing,
    }


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Readers raise all kinds on a broken file.
        raise ValueError(f"{path}: {FileOutcome.failure(str(path), error).error}") from error


def _files_in(given: Path) -> list[Path]:
    if is_image(given) or not given.is_dir():
        return [given]
    return [
        path
        for path in sorted(given.iterdir())
        if is_image(path)
        and not (path.name.startswith(".") or path.name.endswith((OVERLAY, OUTDATED[OVERLAY])))
    ]


def _by_image(images: Sequence[Path], files: Sequence[Path]) -> dict[Path, Path]:
    """The one of `files` that is named after each image. Each must be named after one image."""
    named = defaultdict(list)
    for image in images:
        named[_name(image)].append(image)
    pairs: dict[Path, Path] = {}
    for file in files:
        match named.get(_name(file)) or named.get(_TAG.sub("", _name(file)), []):
            case []:
                raise ValueError(f"{file} is named after none of the images: rename or move it.")
            case [image] if image in pairs:
                raise ValueError(f"Both {pairs[image]} and {file} are for {image}: move one.")
            case [image]:
                pairs[image] = file
            case [one, another, *_]:
                raise ValueError(f"{file} could be for {one} or for {another}: rename one.")
    return pairs


def _name(path: Path) -> str:
    return normalize("NFC", stem_of(path)).casefold()
