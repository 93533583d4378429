"""The base of every panel that turns an image into labels."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy as np
from magicgui.widgets import Container, Widget
from napari.components import ViewerModel
from napari.layers import Labels

from ..algorithms.arrays import Ints
from ..algorithms.progress import listening
from ..methods.report import Findings, Report
from ..methods.table import METHODS, Method
from .form import OptionsForm
from .inputs import InputControls
from .parts import Row, Scroller, column, drop_down
from .results import show_labels
from .runner import Job, Progress, Runner
from .source import Source
from .status import RunControls, summary


@dataclass(frozen=True)
class _Run:
    """A method, its input and its options, as they were when Run was pressed."""

    method: Method
    source: Source
    options: dict[str, Any]

    def __call__(self, progress: Progress) -> tuple[Ints, list[Findings], float]:
        start, report = time.perf_counter(), Report(on_progress=progress)
        with listening(lambda _: progress("Reading", 0.0)):
            arguments = self.source.arguments()
        labels = self.method.function(**arguments, **self.options, report=report)
        return labels, report.frames, time.perf_counter() - start


class MethodPanel(Container[Widget]):
    """Inputs, the options of one of `methods` (names in the table of methods), and Run.

    `result` is the layer of the last run that succeeded.
    """

    def __init__(self, viewer: ViewerModel, methods: Sequence[str]) -> None:
        super().__init__(labels=False)
        self._viewer = viewer
        self._run: _Run | None = None
        self.result: Labels | None = None
        self.inputs = InputControls(viewer)
        self.forms = {name: OptionsForm(METHODS[name]) for name in methods}
        self.method = drop_down([(METHODS[name].title, name) for name in methods])
        self.status = RunControls()

        tips = [f"{METHODS[name].title}: {_first_line(METHODS[name])}" for name in methods]
        method_row = Row("Method", self.method, " ".join(tips))
        controls = column(self.inputs, method_row, *(form.native for form in self.forms.values()))
        method_row.setVisible(len(methods) > 1)
        layout = self.native.layout()
        layout.addWidget(Scroller(controls))
        layout.addWidget(self.status.native)
        layout.addStretch()

        self._runner = Runner(self.native)
        self._runner.progressed.connect(self.status.show_progress)
        self._runner.returned.connect(self._on_returned)
        self._runner.failed.connect(self._on_failed)
        self.status.run.changed.connect(self.run)
        self.status.cancel.changed.connect(self.cancel)
        self.method.changed.connect(self._on_method)
        for form in self.forms.values():
            self.inputs.unit_changed.connect(form.show_unit)
        viewer.layers.events.removed.connect(self._on_removed)
        self.inputs.refresh()
        self._on_method()

    @property
    def form(self) -> OptionsForm:
        """The options of the chosen method."""
        return self.forms[self.method.value]

    @property
    def busy(self) -> bool:
        """Whether a run is under way. Once it is not, its layer or its error is showing."""
        return self._runner.busy

    def run(self) -> None:
        """Start the chosen method in the background, in place of any run under way."""
        self.cancel()
        try:
            self._run = _Run(self.form.method, self.inputs.source(), self.form.values())
        except ValueError as error:
            self.status.show_error(str(error))
            return
        self.status.show_progress("Reading", 0.0)
        self._runner.start(self._run)

    def cancel(self) -> None:
        """Drop the run under way, if there is one."""
        self._stop("Cancelled.")

    def _stop(self, message: str) -> None:
        if self.busy:
            self._runner.cancel()
            self._run = None
            self.status.show_outcome(message)

    def _on_method(self) -> None:
        for form in self.forms.values():
            form.native.setVisible(form is self.form)
        _warm_up(self.method.value)

    def _on_removed(self, event: Any) -> None:
        if event.value is self.result:
            self.result = None
        # Closing the viewer removes its layers, so this stops the run then too.
        if self._run is not None and event.value is self._run.source.image:
            self._stop("Cancelled, because the image was removed.")

    def _on_failed(self, message: str) -> None:
        self._run = None
        self.status.show_error(message)

    def _on_returned(self, outcome: tuple[Ints, list[Findings], float]) -> None:
        run, self._run = self._run, None
        assert run is not None
        labels, frames, seconds = outcome
        settings = {
            "method": run.method.name,
            "options": run.options,
            **run.source.settings(),
            "findings": [asdict(frame) for frame in frames],
        }
        try:
            self.result, kept = show_labels(
                self._viewer,
                run.source,
                labels,
                kind=run.method.title.lower(),
                settings=settings,
                outlines=run.method.outlines,
            )
        except ValueError as error:
            self.status.show_error(str(error))
            return
        note = "" if kept is None else f" This is a new layer, so “{kept.name}” stays as it is."
        self.status.show_outcome(summary(frames, seconds) + note)


def _first_line(method: Method) -> str:
    return (method.function.__doc__ or "").partition("\n")[0]


@cache
def _warm_up(name: str) -> Job:
    """Compile a method's kernels while the user is still looking at its panel."""
    return Job(partial(_run_on_tiny_images, METHODS[name]))


def _run_on_tiny_images(method: Method, progress: Progress) -> None:
    import_module("pandas")  # Or napari imports it on the GUI thread, for its first Labels layer.
    colour = np.random.default_rng(0).integers(60, size=(48, 48, 3), dtype=np.uint8)
    colour[12:36, 12:36] += 150
    for image in (colour, colour[..., 0].astype(np.uint16)):
        method.function(image, report=Report(on_progress=progress))
