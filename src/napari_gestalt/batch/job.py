"""One image, from its file to its outputs."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from ..files.images import ImageFile, opened
from ..files.labels import read_labels, read_settings_of, write_labels
from ..files.settings import Settings
from ..files.tables import write_csv
from ..methods.axes import load
from ..methods.report import Report
from ..methods.table import METHODS
from .extras import measure_in_blocks, write_overlay
from .to_zarr import inputs_of, labels_file, segment_to_zarr

ENDINGS = TIFF, ZARR, TABLE, OVERLAY = (
    ".labels.ome.tif",
    ".labels.ome.zarr",
    ".measurements.csv",
    ".overlay.png",
)
HUGE = 2**27
"""An image with more values than this goes in tiles, if its method can."""

_VERSION = version("napari-gestalt")


@dataclass(frozen=True)
class Request:
    """What is asked for every image. `force` redoes what is done."""

    settings: Settings
    csv: bool = False
    overlay: bool = False
    tiled: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        if self.tiled and self.settings.method not in _tiled_methods():
            raise ValueError(f"Only these work in tiles: {', '.join(_tiled_methods())}.")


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
        return is_wanted and self.request.settings.method in _tiled_methods()

    @property
    def labels(self) -> Path:
        """Where its labels go."""
        return self.output(ZARR if self.is_tiled else TIFF)

    @property
    def place(self) -> str:
        """A digest of where the input lies from its outputs, so shared labels name no folder."""
        shared = next(filter(self.base.is_relative_to, self.source.parents), self.source.anchor)
        return sha256(bytes(self.source.relative_to(shared))).hexdigest()[:16]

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
            methods = ", ".join(_tiled_methods())
            text = f"There is not enough memory: crop it, or use --tiled with one of {methods}."
        elif not text or isinstance(error, LookupError):
            text = f"It cannot be read or segmented ({error!r})."
        return cls(name, "failed", " ".join(text.split()))


def _tiled_methods() -> tuple[str, ...]:
    from .large import TILED_METHODS  # It imports dask, which small images do without.

    return TILED_METHODS


def quieten_readers() -> None:
    """Keep tifffile's remarks off the terminal, where a broken file gets one line."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def run_job(job: Job, on_share: Callable[[float], None] | None = None) -> Outcome:
    """Write whichever outputs are missing or out of date. It may safely be run again."""
    quieten_readers()
    try:
        return _run(job, Report(on_share and (lambda _, share: on_share(share))))
    except Exception as error:  # Whatever is wrong with one file, the others go on.
        return Outcome.failure(job.name, error)


def _run(job: Job, report: Report) -> Outcome:
    request = job.request
    source = {"place": job.place, "position": job.position, "stamp": job.stamp}
    record = {**request.settings.plain(), "source": source, "version": _VERSION}
    is_done = not request.force and _is_done(job, record)
    # With labels in both formats, it is not known which a table or a picture belongs to.
    has_twin = job.output(TIFF if job.is_tiled else ZARR).exists()
    extras = [
        ending
        for ending, is_asked in ((TABLE, request.csv), (OVERLAY, request.overlay))
        if is_asked and (not is_done or has_twin or not job.output(ending).exists())
    ]
    if is_done and not extras:
        return Outcome(job.name, "already done")

    with opened(job.source) as images:
        image = images[job.position].read_as(request.settings.axes)
        layout = replace(image.layout, per_plane=request.settings.per_plane)
        spacing = request.settings.spacing or image.spacing
        unit = image.unit if spacing == image.spacing else None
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


def _is_done(job: Job, record: dict[str, Any]) -> bool:
    """Whether the labels on disk are this job's; a ValueError if they are another file's."""
    try:
        saved = read_settings_of(job.labels) or {}
    except ValueError:
        return False
    own = record["source"]
    earlier = saved.get("source", own)
    # An input that was moved keeps its stamp, and one that was edited keeps its place.
    if all(earlier.get(key, own[key]) != own[key] for key in ("stamp", "place")):
        raise ValueError(
            f"{job.labels.name} is the result of another input: "
            "choose another folder, delete it, or use --force."
        )
    return {**saved, "source": {**earlier, "place": own["place"]}} == record


def _segment(
    job: Job,
    image: ImageFile,
    settings: Settings,
    unit: str | None,
    record: dict[str, Any],
    report: Report,
) -> Any:
    """Write the labels, and return them if they are in memory."""
    job.base.parent.mkdir(parents=True, exist_ok=True)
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
