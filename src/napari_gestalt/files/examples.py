"""A folder of examples to learn from, as the ordinary files that `gestalt learn` reads.

Each has images/NAME.tif and labels/NAME.tif, and complete/NAME.tif if only a region is done.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..core.arrays import Array, Bools
from ..core.axes import Layout, load, rearrange
from ..core.image import ImageRecord
from .images import as_labels, read_image, stem_of
from .labels import LabelsFile, is_labels_file, read_labels, write_labels
from .replacing import is_litter, rename, replacing

_PARTS = "images", "labels", "complete"
_LONGEST_NAME = 60


@dataclass(frozen=True)
class Marks:
    """What the user drew on one frame, as ZYX. With no `complete`, all of it is done."""

    labels: Array
    complete: Bools | None = None
    task: str | None = None
    classes: Mapping[int, Mapping[str, str]] = field(default_factory=dict)


@dataclass(frozen=True)
class ExampleFolder:
    """Reads and writes the examples in `path`. Nothing in it is ever deleted."""

    path: Path

    @property
    def model_path(self) -> Path:
        """Where the model that was last learned from these examples is kept."""
        return self.path / "latest.safetensors"

    def names(self) -> list[str]:
        """The examples that have both an image and labels."""
        files = (it for it in (self.path / "labels").glob("*.tif") if not is_litter(it))
        return sorted(it.stem for it in files if self._file("images", it.stem).is_file())

    def files(self) -> list[tuple[Path, Path, Path | None]]:
        """The image, the labels and any region of each example."""
        paths = ([self._file(part, name) for part in _PARTS] for name in self.names())
        return [(image, labels, done if done.exists() else None) for image, labels, done in paths]

    def add(self, title: str, image: ImageRecord, marks: Marks) -> str:
        """Save one frame as a new example, and return the name that it got."""
        stem = re.sub(r"[^\w-]+", "_", title).strip("_")[:_LONGEST_NAME] or "example"
        # Some disks, and the command, take A and a for one name.
        taken = {stem_of(it).casefold() for part in _PARTS for it in (self.path / part).glob("*")}
        name = next(name for name in _numbered(stem) if name.casefold() not in taken)
        self.update(name, marks, image)
        return name

    def update(self, name: str, marks: Marks, image: ImageRecord | None = None) -> None:
        """Replace the labels of an example, the region that is done, and any `image` given."""
        if image is not None:
            _write_image(self._made("images", name), image)
        image = self.image(name)
        axes = image.layout.spatial_axes

        def write(part: str, data: Array, **more: Any) -> None:
            spacing = [image.steps.get(axis) for axis in axes]
            units = [step and image.unit for step in spacing]
            data = rearrange(data, "ZYX", axes)
            file = LabelsFile(data, axes, spacing, units, f"{name} {part}", **more)  # type: ignore[arg-type]
            write_labels(self._made(part, name), file, force=True)

        # Labels come last: without their region they would claim that all is done.
        is_partial = marks.complete is not None and not marks.complete.all()
        if marks.complete is not None and is_partial:
            write("complete", marks.complete)
        settings = {"image": name, "task": marks.task}
        write("labels", marks.labels, classes=marks.classes, settings=settings)
        if not is_partial:
            self._set_aside(name, "complete")

    def image(self, name: str) -> ImageRecord:
        """The image of an example. Its pixels are read as they are indexed."""
        image = _read(self._file("images", name))
        if image.layout.shape_of("T") > (1,):
            raise ValueError(f"The example “{name}” is a movie: save each frame as one of its own.")
        return image

    def marks(self, name: str) -> Marks:
        """The labels of an example, and where they are complete."""
        layout, path = self.image(name).layout, self._file("labels", name)
        complete = self._file("complete", name)
        return Marks(
            _read_volume(path, layout),
            _read_volume(complete, layout) > 0 if complete.exists() else None,
            classes=read_labels(path).classes if is_labels_file(path) else {},
        )

    def remove(self, name: str) -> None:
        """Move the files of an example into the subfolder "removed"."""
        for part in ("labels", "images", "complete"):
            self._set_aside(name, part)

    def _set_aside(self, name: str, part: str) -> None:
        if (path := self._file(part, name)).exists():
            places = (self._made(f"removed/{part}", each) for each in _numbered(name))
            rename(path, next(place for place in places if not place.exists()))

    def _file(self, part: str, name: str) -> Path:
        return self.path / part / f"{name}.tif"

    def _made(self, part: str, name: str) -> Path:
        (self.path / part).mkdir(parents=True, exist_ok=True)
        return self._file(part, name)


def _numbered(name: str) -> Iterator[str]:
    return (name if number == 1 else f"{name}-{number}" for number in count(1))


def _read(path: Path) -> ImageRecord:
    try:
        return read_image(path)
    except (ValueError, OSError) as error:
        raise ValueError(f"{path.parent.name}/{path.name} cannot be read. {error}") from error


def _read_volume(path: Path, layout: Layout) -> Array:
    data, axes = np.array(as_labels(_read(path)).data).squeeze(), layout.spatial_axes
    if data.shape != tuple(length for length in layout.shape_of(axes) if length > 1):
        raise ValueError(f"{path.parent.name}/{path.name} does not have the shape of its image.")
    return rearrange(data.reshape(layout.shape_of(axes)), axes, "ZYX")


def _write_image(path: Path, image: ImageRecord) -> None:
    layout = image.layout
    axes = "".join(it for it in "ZCYXS" if it in "YX" or layout.shape_of(it) > (1,))
    data = rearrange(load(image.data), layout.axes, axes)
    # OME has no booleans, half floats or integers of 64 bits.
    wider = {"bool": "uint8", "float16": "float32", "int64": "float64", "uint64": "float64"}
    metadata: dict[str, Any] = {"axes": axes}
    if image.unit or set(image.steps.values()) - {1}:
        for axis, step in image.steps.items():
            metadata[f"PhysicalSize{axis}"] = step
            metadata[f"PhysicalSize{axis}Unit"] = image.unit or "pixel"
    with replacing(path) as partial:
        tifffile.imwrite(
            partial,
            data.astype(wider.get(data.dtype.name, data.dtype.name), copy=False),
            ome=True,
            photometric="rgb" if "S" in axes else "minisblack",
            metadata=metadata,
        )
