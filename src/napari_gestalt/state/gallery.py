"""Every method on one image, timed, and shown side by side in napari's grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from napari.components import ViewerModel
from napari.layers import Labels, Layer

from ..core.arrays import Ints
from ..core.options import options_of
from ..layers.provenance import METADATA_KEY
from ..layers.source import Source
from ..pipeline.report import Report
from ..workflow.steps import StepKind, image_steps
from .background import Progress
from .run import Run, RunResult
from .warming import run_on_tiny_images, timed
from .wording import short_number
from .workspace import workspace_of


@dataclass
class Trials:
    """Each method's outcome, labels and seconds, and a sentence for each that refused."""

    source: Source
    results: list[tuple[RunResult, Ints, float]] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)


def run_every_method(source: Source, count: int | None, progress: Progress) -> Trials:
    """Run each with its defaults, and with `count` if it takes a number of regions."""
    arguments, trials = source.arguments(), Trials(source)
    for number, method in enumerate(image_steps().values()):

        def tell(_: str, share: float, number: int = number, method: StepKind = method) -> None:
            progress(f"Running {method.name}", (number + share) / len(image_steps()))

        options: dict[str, Any] = {}
        if count and "count" in options_of(method.function) and not method.outlines:
            options["count"] = count
        run_on_tiny_images(method, lambda stage, _: tell(stage, 0.0))
        report = Report(on_progress=tell)
        try:
            labels, seconds = timed(partial(method.function, **arguments, **options, report=report))
        except ValueError as error:
            trials.refusals.append(f"{method.name}: {error}")
        else:
            outcome = RunResult(Run(method, source, options), report.frames, None)
            trials.results.append((outcome, labels, seconds))
    return trials


class Gallery:
    """The `layers` of the last trials, and the way into and out of the grid."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.layers: list[Labels] = []
        self._cells: list[Layer] = []
        self._before: WeakKeyDictionary[Layer, tuple[bool, bool]] = WeakKeyDictionary()
        self._stride: int | None = None

    def add(self, trials: Trials) -> None:
        """Put each result in a hidden layer that is named for its method and time."""
        self.layers, results = [], workspace_of(self._viewer).results
        for outcome, labels, seconds in trials.results:
            name = outcome.run.method.name
            layer, _ = results.show_labels(
                trials.source, labels, kind=name + " trial", settings=outcome.settings
            )
            layer.metadata[METADATA_KEY]["seconds"] = seconds
            layer.name = f"{name}, {short_number(seconds, 2)} s"
            results.mark_unedited(layer)
            layer.visible = False
            self.layers.append(layer)
        self._cells = [*trials.source.images, *self.layers]

    def enter(self) -> None:
        """Give a cell to the image and to each result, and hide the other layers."""
        self.leave()
        grid = self._viewer.canvas.grid
        for layer in self._viewer.layers:
            self._before[layer] = layer.visible, layer.name_overlay.visible
        self._show([(each, *[each in self._cells] * 2) for each in self._viewer.layers])
        self._stride, grid.stride = grid.stride, 1
        grid.enabled = True
        self._viewer.reset_view()

    def leave(self) -> None:
        """Show the layers as they were."""
        if self._stride is None:
            return
        grid = self._viewer.canvas.grid
        grid.enabled, grid.stride, self._stride = False, self._stride, None
        self._show([(layer, *state) for layer, state in self._before.items()])
        self._before.clear()
        self._viewer.reset_view()

    @staticmethod
    def _show(states: Sequence[tuple[Any, ...]]) -> None:
        for layer, is_visible, is_named in states:
            layer.name_overlay.visible = is_named
            if layer.visible != is_visible:  # Setting it also resets the user's tool.
                layer.visible = is_visible
