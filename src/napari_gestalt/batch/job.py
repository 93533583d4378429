"""One image, from its file to its outputs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from ..files.images import is_picture, opened
from ..files.images_record import ImageRecord
from ..files.labels import read_labels, write_labels
from ..files.replacing import check_writable
from ..files.settings import Settings
from ..files.tables import write_csv
from ..methods.axes import Layout, load
from ..methods.report import Report
from ..methods.table import METHODS, TILED_METHODS
from .extras import measure_in_blocks, write_overlay
from .memory import needed_bytes, usable_bytes
from .resume import is_current, place_of
from .to_zarr import inputs_of, labels_file, segment_to_zarr

ENDINGS = TIFF, ZARR, TABLE, OVERLAY = (
    ".labels.ome.tif",
    ".labels.ome.zarr",
    ".measurements.csv",
    ".overlay.png",
)
HUGE = 2**27
"""An image with more values than this goes in tiles, if its method can."""

_DECODING_BYTES = 6  # For each value of a picture, with the decoder's copies.
_VERSION = version("napari-gestalt")
_NOT_EVEN_IN_TILES = "There is not enough memory, even in tiles: crop it, or allow it 2 GB or more."
_USE_TILES = f"use --tiled with one of {', '.join(TILED_METHODS)}"


@dataclass(frozen=True)
class Request:
    """What is asked for every image. `force` redoes what is done."""

    settings: Settings
    csv: bool = False
    overlay: bool = False
    tiled: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        if self.tiled and self.settings.method not in TILED_METHODS:
            raise ValueError(f"Only these work in tiles: {', '.join(TILED_METHODS)}.")


@dataclass(frozen=True)
class Job:
    """The image at `position` in `source`, of `size` values. Its outputs' paths start as `base`.

    `name` is what the user calls it, and `stamp` changes when the file does.
    """

    name: str
    source: Path
    stamp: str
    position: str
    size: int
    base: Path
    request: Request

    @cached_property
    def is_tiled(self) -> bool:
        """Whether it takes the route through tiles to an OME-Zarr."""
        is_wanted = self.request.tiled or self.size > HUGE
        return is_wanted and self.request.settings.method in TILED_METHODS

    @property
    def labels(self) -> Path:
        """Where its labels go."""
        return self.output(ZARR if self.is_tiled else TIFF)

    def output(self, ending: str) -> Path:
        """The path of its output with `ending`."""
        return self.base.with_name(self.base.name + ending)


@dataclass(frozen=True)
class Outcome:
    """How a job ended. `error` is one line."""

    name: str
    state: Literal["segmented", "already done", "failed"]
    error: str = ""

    @classmethod
    def failure(cls, name: str, error: Exception) -> "Outcome":
        """The outcome of a job that raised `error`."""
        text = getattr(error, "strerror", None) or str(error)
        path = getattr(error, "filename", None)
        if path and Path(str(path)).name != Path(name).name:  # The output may be to blame.
            text = f"{text}: {path}"
        if isinstance(error, MemoryError):
            text = f"There is not enough memory: crop it, or {_USE_TILES}."
        elif not text or isinstance(error, LookupError):
            text = f"It cannot be read or segmented ({error!r})."
        return cls(name, "failed", " ".join(text.split()))


def quieten_readers() -> None:
    """Keep tifffile's remarks off the terminal, where a broken file gets one line."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def run_job(job: Job, on_share: Callable[[float], None] | None = None) -> Outcome:
    """Write whichever outputs are missing or out of date. It may safely be run again."""
    quieten_readers()
    try:
        return _run(job, Report(on_share and (lambda _, share: on_share(share))))
    except Exception as error:  # Whatever is wrong with one file, the others go on.
        if isinstance(error, MemoryError) and job.is_tiled:
            return Outcome(job.name, "failed", _NOT_EVEN_IN_TILES)
        return Outcome.failure(job.name, error)


def _run(job: Job, report: Report) -> Outcome:
    request = job.request
    place = place_of(job.source, job.base)
    source = {"place": place, "position": job.position, "stamp": job.stamp}
    record = {**request.settings.plain(), "source": source, "version": _VERSION}
    is_done = not request.force and is_current(job.labels, record)
    # With labels in both formats, it is not known which a table or a picture belongs to.
    has_twin = job.output(TIFF if job.is_tiled else ZARR).exists()
    extras = [
        ending
        for ending, is_asked in ((TABLE, request.csv), (OVERLAY, request.overlay))
        if is_asked and (not is_done or has_twin or not job.output(ending).exists())
    ]
    if is_done and not extras:
        return Outcome(job.name, "already done")

    if is_picture(job.source) and job.size * _DECODING_BYTES > usable_bytes():
        raise ValueError(
            "A PNG or JPEG is read whole, and this one would not fit in memory: "
            "crop it, or save it as a tiled TIFF or OME-Zarr."
        )
    job.base.parent.mkdir(parents=True, exist_ok=True)
    check_writable(job.base.parent)  # Now, and not after the work.
    with opened(job.source) as images:
        image = images[job.position].read_as(request.settings.axes)
        layout = replace(image.layout, per_plane=request.settings.per_plane)
        spacing = request.settings.spacing or image.spacing
        unit = image.unit if spacing == image.spacing else None
        if not is_done and not job.is_tiled:
            _check_memory(request.settings.method, layout, image.data.dtype.itemsize)
        if job.size <= HUGE and not job.is_tiled:
            image = replace(image, data=load(image.data[(slice(None),) * len(layout.axes)]))
        settings = replace(request.settings, axes=layout.axes, spacing=spacing)
        labels = None if is_done else _segment(job, image, settings, unit, record, report)
        if extras and labels is None:
            labels = read_labels(job.labels).data
        if TABLE in extras:
            table = measure_in_blocks(labels, image.data, layout, spacing, unit)
            write_csv(job.output(TABLE), table)
        if OVERLAY in extras:
            write_overlay(job.output(OVERLAY), labels, image.data, layout)
    return Outcome(job.name, "already done" if is_done else "segmented")


def _check_memory(method: str, layout: Layout, itemsize: int) -> None:
    """Refuse what would fill the memory, for which the system would kill some process."""
    needed, usable = needed_bytes(layout, method, itemsize), usable_bytes()
    if needed <= usable:
        return
    ways = ["crop it"]
    if needed_bytes(replace(layout, per_plane=True), method, itemsize) <= usable:
        ways.append("add --per-plane")
    ways.append("add --tiled" if method in TILED_METHODS else _USE_TILES)
    raise ValueError(
        f"{method} needs about {-(-needed // 10**8) / 10:.1f} GB of memory for it, and can have "
        f"{usable // 10**8 / 10:.1f} GB: {', or '.join(ways)}."
    )


def _segment(
    job: Job,
    image: ImageRecord,
    settings: Settings,
    unit: str | None,
    record: dict[str, Any],
    report: Report,
) -> Any:
    """Write the labels, and return them if they are in memory."""
    saved: dict[str, Any] = {"record": record, "name": f"{job.base.name} {settings.method}"}
    labels = None
    if not job.is_tiled:
        method = METHODS[settings.method].function
        labels = method(image.data, **settings.options, **inputs_of(settings), report=report)
    # Tables and pictures of earlier labels must never pass for those of the new ones.
    for ending in (TABLE, OVERLAY):
        job.output(ending).unlink(missing_ok=True)
    if labels is None:
        segment_to_zarr(image.data, settings, job.labels, unit=unit, report=report, **saved)
    else:
        write_labels(job.labels, labels_file(labels, image.layout, settings, unit, **saved))
    return labels
