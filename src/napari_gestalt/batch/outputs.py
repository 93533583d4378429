"""Bringing one image's outputs up to date, without losing what a user made of them."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..files.images import is_picture, read_image
from ..files.labels import is_vacant, read_labels, read_settings_of, write_labels
from ..files.replacing import check_writable, rename
from ..pipeline.calibrate import Calibration
from ..pipeline.remarks import MISFIT
from ..pipeline.report import Report, remarks_on
from ..pipeline.shared_calibration import Vote
from ..tiles.to_zarr import segment_to_zarr
from ..workflow.memory import check_decodable
from ..workflow.settings import Settings
from .job import OUTDATED, OVERLAY, TABLE, FileJob, FileOutcome, State, quieten_readers
from .ledger import Ledger, digest_of
from .resume import is_current, place_of, stamp_of
from .subject import Subject

_VERSION = version("napari-gestalt")
_NOT_EVEN_IN_TILES = "There is not enough memory, even in tiles: crop it, or allow it 2 GB or more."
_WAYS = "rename it, or use --force."


def run_job(job: FileJob, on_share: Callable[[float], None] | None = None) -> FileOutcome:
    """Write whichever outputs are missing or out of date. It may safely be run again."""
    quieten_readers()
    try:
        if job.is_voter:
            return FileOutcome(job.name, "skipped", vote=_Outputs(job).vote())
        return _Outputs(job).update(Report(on_share and (lambda _, share: on_share(share))))
    except Exception as error:  # Whatever is wrong with one file, the others go on.
        if isinstance(error, MemoryError) and job.is_tiled:
            return FileOutcome(job.name, "failed", _NOT_EVEN_IN_TILES)
        return FileOutcome.failure(job.name, error)


def finished_record(job: FileJob) -> dict[str, Any] | None:
    """The record of the job's labels, if they were made from this input with these settings."""
    with suppress(Exception):  # The job itself will say what is wrong.
        saved = read_settings_of(job.labels) or Ledger(job.base).basis(job.labels)
        if saved and is_current(job.labels, saved, _record_of(job)):
            return dict(saved)
    return None


def _record_of(job: FileJob) -> dict[str, Any]:
    source = {"place": place_of(job.source, job.base), "position": job.position, "stamp": job.stamp}
    return {**job.request.settings.record(), "source": source, "version": _VERSION}


class _Outputs:
    """Only the command's own files are replaced: those that match the ledger, or a fresh run."""

    def __init__(self, job: FileJob) -> None:
        self._job, self._ledger, self._remarks = job, Ledger(job.base), list[str]()
        self._record, self._chosen = _record_of(job), ""
        self._found = {it: _mark(it) for it in (job.labels, *map(job.output, OUTDATED))}
        self._saved: dict[str, Any] = {}
        with suppress(ValueError):
            self._saved = read_settings_of(job.labels) or {}

    def vote(self) -> Vote | None:
        return self._subject.vote()

    def update(self, report: Report) -> FileOutcome:
        job, request, state = self._job, self._job.request, self._state()
        is_asked = {TABLE: request.csv, OVERLAY: request.overlay}
        own = []
        for ending, path in ((it, job.output(it)) for it in is_asked):
            if not (is_asked[ending] or state == "segmented") or not path.exists():
                continue
            if self._is_own_extra(ending):
                own.append(ending)
            elif not (is_asked[ending] and request.force):
                is_asked[ending] = False
                self._remarks.append(
                    f"{path.name} is kept, and may not match the labels. It was edited, or is "
                    f"another program's: {_WAYS}"
                )
        labels = self._segment(report, own) if state == "segmented" else None
        for ending in is_asked:
            path = job.output(ending)
            is_stale = path.exists() and self._ledger.basis(path) != self._basis
            if is_asked[ending] and (is_stale or not path.exists() or request.force):
                labels = self._subject.labels_at(job.labels) if labels is None else labels
                _writer(self._subject, ending)(path, labels)
                self._ledger.note(path, self._basis)
            elif is_stale and self._ledger.vouches_for(path):
                flag = "--csv" if ending == TABLE else "--overlay"
                self._remarks.append(f"{path.name} is out of date: add {flag}.")
        for outdated in map(job.output, OUTDATED.values()):
            if self._ledger.vouches_for(outdated):
                outdated.unlink()
        return FileOutcome(job.name, state, remarks=tuple(self._remarks), chosen=self._chosen)

    def _state(self) -> State:
        """Whether the labels are to be made, are up to date, or are kept as a user's work."""
        path = self._job.labels
        if self._job.request.force or is_vacant(path):
            return "segmented"
        has_record = "source" in self._saved  # Other programs drop our record as they save.
        saved = self._saved if has_record else self._ledger.basis(path)
        if saved is None:
            raise ValueError(f"{path.name} is kept, as it is no result of this command: {_WAYS}")
        if is_current(path, saved, self._record) and has_record:
            return "already done"
        if self._ledger.vouches_for(path) or (has_record and self._are_own_labels()):
            return "segmented"
        self._remarks.append(f"{path.name} is kept, as it may hold corrections: {_WAYS}")
        return "kept"

    def _segment(self, report: Report, own: list[str]) -> Any:
        """Write new labels, and return them unless tiled. `own` lists the endings they outdate."""
        job, subject, labels = self._job, self._subject, None
        name, force = f"{job.base.name} {subject.settings.method}", job.request.force
        saved = {
            "record": self._record,
            "name": name,
            "calibration": job.calibration,
            **subject.geometry,
        }
        if job.is_tiled:
            segment_to_zarr(
                subject.pixels,
                subject.settings,
                job.labels,
                report=report,
                force=force,
                before_writing=self._check_untouched,
                **saved,
            )
        else:
            file = subject.segment(report, **saved)
            labels = file.data
            self._check_untouched()
            write_labels(job.labels, file, force)
        shared = job.calibration or report.calibration
        self._ledger.note(job.labels, {**self._record, "calibration": shared and shared.plain()})
        # Rename the old table and overlay: they no longer match, but are kept until replaced.
        for ending in own:
            outdated = job.output(OUTDATED[ending])
            if not outdated.exists() or self._ledger.vouches_for(outdated):
                rename(job.output(ending), outdated)
                self._ledger.note(outdated)
            else:
                job.output(ending).unlink()
        self._remarks += [*subject.remarks, *self._doubts(report)]
        if shared and job.request.is_calibrated:
            self._chosen = f"{job.acquisition or job.name}: {subject.describe(shared)}"
        return labels

    def _doubts(self, report: Report) -> list[str]:
        """The report's remarks. An image that does not fit its acquisition says what it got."""
        remarks = remarks_on(report.frames, self._subject.layout.per_plane)
        own = report.calibration or next((it.calibration for it in report.frames), None)
        if self._job.calibration in (None, own) or not (own and own.is_measured):
            return remarks
        others = [remark for remark in remarks if remark != MISFIT]
        return [*others, f"{MISFIT} It got {self._subject.describe(own)}."]

    def _check_untouched(self) -> None:
        """Refuse to go on if a user saved over an output while the image was being segmented."""
        for path, mark in self._found.items():
            if not self._job.request.force and _mark(path) != mark:
                raise ValueError(f"{path.name} is kept, as it was saved during this run: {_WAYS}")

    @cached_property
    def _basis(self) -> dict[str, Any]:
        """All that a table or an overlay depends on."""
        return {**self._record, "source": self._job.stamp, "labels": digest_of(self._job.labels)}

    @cached_property
    def _subject(self) -> Subject:
        job = self._job
        if is_picture(job.source):
            check_decodable(job.size)
        job.base.parent.mkdir(parents=True, exist_ok=True)
        check_writable(job.base.parent)  # Now, and not after the work.
        image = read_image(job.source, job.position)
        return Subject(image, job.request.settings, job.is_lazy)

    @cached_property
    def _earlier(self) -> Subject:
        """The image under the settings that the labels record."""
        names = {each.name for each in fields(Settings)} & self._saved.keys()
        settings = Settings(**{name: self._saved[name] for name in names})
        job = self._job
        if settings.model is not None and settings.model == self._record["options"].get("model"):
            settings = replace(
                settings, options={**settings.options, "model": job.request.settings.model}
            )
        return Subject(read_image(job.source, job.position), settings, job.is_lazy)

    @cached_property
    def _remade(self) -> Any:
        """The labels before any correction, unless that takes tiles or another model."""
        if self._job.is_tiled or isinstance(self._earlier.settings.model, str):
            return None
        shared = Calibration.from_plain(self._saved.get("calibration"))
        return self._earlier.segment(calibration=shared).data

    def _are_own_labels(self) -> bool:
        with suppress(ValueError):
            file = read_labels(self._job.labels)
            # Only napari's writer leaves an affine.
            if not ("affine" in file.transform or file.classes or file.features):
                return self._remade is not None and np.array_equal(file.data, self._remade)
        return False

    def _is_own_extra(self, ending: str) -> bool:
        path = self._job.output(ending)
        if self._ledger.vouches_for(path):
            return True
        if "source" not in self._saved or not path.is_file():
            return False
        with suppress(ValueError), TemporaryDirectory() as folder:
            trial, writers = Path(folder, "trial"), [_writer(self._earlier, ending)]
            if ending == TABLE and "unit" not in self._saved:  # As the first version wrote it.
                writers.append(partial(self._earlier.write_table, named=False))
            for labels in self._labels_shown_by(path):
                for write in writers:
                    write(trial, labels)
                    if digest_of(trial) == digest_of(path):
                        return True
        return False

    def _labels_shown_by(self, path: Path) -> Iterator[Any]:
        """The labels from which `path` may have been made: the saved ones, then fresh ones."""
        yield self._earlier.labels_at(self._job.labels)
        if path not in self._ledger and self._remade is not None:
            yield self._remade


def _mark(path: Path) -> str | None:
    """A stamp that changes when `path` is written, or None if it is missing."""
    with suppress(OSError, ValueError):  # Nothing is there.
        return stamp_of(path)
    return None


def _writer(subject: Subject, ending: str) -> Callable[[Path, Any], None]:
    return subject.write_table if ending == TABLE else subject.write_overlay
