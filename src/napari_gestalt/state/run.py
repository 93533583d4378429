"""One press of Run or Preview, and what came of it."""

import time
from dataclasses import dataclass, replace
from typing import Any

from napari.layers import Labels

from ..core.arrays import Ints
from ..layers.pixel_size import unit_symbol
from ..layers.results import Results
from ..layers.source import Source
from ..pipeline.calibrate import Calibration
from ..pipeline.report import Findings, Report, remarks_on
from ..pipeline.shared_calibration import calibrate_stack
from ..pipeline.stack import Stack
from ..pipeline.tree_levels import Levels
from ..workflow.execute import chosen, run_in_memory
from ..workflow.models import with_model_digest, with_model_in, with_model_loaded
from ..workflow.steps import StepKind
from .background import Progress
from .wording import summary


@dataclass(frozen=True)
class Run:
    """A method, its input and its options, as they were when the button was pressed.

    A drawn region has a `context`, the larger part from which automatic choices are made.
    """

    method: StepKind
    source: Source
    options: dict[str, Any]
    is_preview: bool = False
    context: Source | None = None

    @property
    def kind(self) -> str:
        """Names the layer. Runs of one kind on one image share a layer."""
        return self.method.title.lower() + " preview" * self.is_preview

    def __call__(self, progress: Progress) -> tuple["RunResult", Ints, float]:
        """The outcome, its labels, and the seconds that they took."""
        start, dial = time.perf_counter(), self.method.level_option
        report = Report(on_progress=progress, keep_details=dial is not None)
        arguments = self.source.arguments()
        run = self.loaded()
        options = with_model_in(unit_symbol(self.source.unit), run.options) | self._calibration(
            report
        )
        labels = run_in_memory(self.method.name, options=options, **arguments, report=report)
        progress("Finishing", 1.0)
        levels = None
        if dial and any(each.details and each.details.tree for each in report.frames):
            levels = Levels(dial, self.source.layout, labels, report.frames, self.options)
        return RunResult(run, report.frames, levels), labels, time.perf_counter() - start

    def loaded(self) -> "Run":
        """This run with its model read from its file."""
        return replace(self, options=with_model_loaded(self.method.name, self.options))

    def _calibration(self, report: Report) -> dict[str, Any]:
        """For a drawn region: what to look for and at what size, decided on its `context`."""
        options = self.options
        if self.context is None or "look_for" not in options or options.get("model"):
            return {}
        asked = Calibration.asked(options["look_for"], options["size"], options["channel"])
        return {"calibration": calibrate_stack(Stack(**self.context.arguments()), asked, report)}


@dataclass(frozen=True)
class RunResult:
    """What a run found in each frame. `levels` are the coarser and finer cuts for the slider."""

    run: Run
    frames: list[Findings]
    levels: Levels | None

    def at(self, level: int | None, sensitivity: float | None = None) -> "RunResult":
        """The outcome of a run with the options that give these. None is this run's own."""
        assert self.levels is not None
        levels, options, changes = self.levels, dict(self.run.options), dict[str, Any]()
        if sensitivity is not None:
            levels, options["sensitivity"] = levels.sifted(sensitivity), sensitivity
        if level is not None:
            option, value = levels.dial.option, levels.value(level)
            options |= {"count": None, option: value}
            changes = {"ncut": None, "eps": value if option == "eps" else None}
        frames = [
            replace(frame, count=count, **changes)
            for frame, count in zip(self.frames, levels.counts(level), strict=True)
        ]
        return RunResult(replace(self.run, options=options), frames, levels)

    def warning(self) -> str:
        """Why the labels are in doubt, if they are."""
        return "\n".join(remarks_on(self.frames, self.run.source.layout.per_plane))

    def summary(self) -> str:
        """What was found, in a few words."""
        source = self.run.source
        unit, names = unit_symbol(source.unit), source.channel_names or ()
        found = summary(self.frames, unit, source.layout.per_plane, names)
        return "Preview: " * self.run.is_preview + found

    @property
    def settings(self) -> dict[str, Any]:
        """What was run and found, in plain values."""
        run = self.run
        return {
            "method": run.method.name,
            "options": with_model_digest(run.options),
            **run.source.settings(),
            **chosen(self.frames),
        }

    def show(self, results: Results, labels: Ints) -> tuple[Labels, Labels | None]:
        """Put `labels` and these settings in the run's layer; see `show_labels`."""
        run = self.run
        return results.show_labels(
            run.source, labels, kind=run.kind, settings=self.settings, outlines=run.method.outlines
        )
