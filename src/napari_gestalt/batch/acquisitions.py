"""The images of one acquisition share a calibration, so that their counts can be compared."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..core.image import ImageRecord
from ..pipeline.calibrate import Calibration
from ..pipeline.shared_calibration import MOST_VOTERS, Vote, consensus, poll
from .job import FileJob, FileOutcome
from .outputs import finished_record

Runner = Callable[[Sequence[FileJob]], Iterable[FileOutcome]]


def format_of(image: ImageRecord, axes: str | None) -> str:
    """Equal for images that one acquisition could have given; empty if the axes are unclear."""
    with suppress(ValueError):
        layout = image.read_as(axes).layout
        shape = layout.shape_of("CSYX"), layout.shape_of("Z") > (1,)
        steps = sorted((axis, f"{step:.4g}") for axis, step in image.steps.items())
        return repr((shape, image.data.dtype.name, image.channel_names, steps, image.unit))
    return ""


def with_calibrations(jobs: Sequence[FileJob], run: Runner) -> list[FileJob]:
    """`jobs` with what their acquisitions share. `run` has the votes cast in other processes."""
    groups = defaultdict(list)
    for job in sorted(jobs, key=lambda it: (it.source, it.position)):
        if job.format and job.request.is_calibrated:
            groups[job.source.parent, job.format].append(job)
    shared: dict[Path, FileJob] = {}
    for group in groups.values():
        if len(group) > 1 and (calibration := _calibration(group, run)):
            title = f"{group[0].name} and {len(group) - 1} more"
            shared |= {
                job.base: replace(job, calibration=calibration, acquisition=title) for job in group
            }
    return [shared.get(job.base, job) for job in jobs]


def _calibration(group: list[FileJob], run: Runner) -> Calibration | None:
    """What finished labels record, or else the vote of a sample."""
    records = [] if group[0].request.force else list(filter(None, map(finished_record, group)))
    if len(records) == len(group):
        return None

    def ask(indices: list[int]) -> list[Vote | None]:
        return [it.vote for it in run([replace(group[i], is_voter=True) for i in indices])]

    kept = filter(None, (Calibration.from_plain(it.get("calibration")) for it in records))
    vote = consensus(list(map(Vote, kept))) or poll(len(group), MOST_VOTERS, ask)
    return vote.calibration if vote else None
