"""The panel that scores Labels layers, and that tries every method on an image."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QWidget

from ..analysis.measure import Table
from ..layers.provenance import METADATA_KEY, inputs_among
from ..state.background import Progress
from ..state.diagnostics import View, show_view
from ..state.gallery import Gallery, Trials, run_every_method
from ..state.scores import Comparison
from .controls.closing import delete_when_closed, is_open
from .controls.form import optional_number
from .controls.inputs import InputControls
from .controls.layer_list import named
from .controls.parts import CheckList, Row, Scroller, column, heading, show_below
from .controls.poller import Runner
from .controls.sheet import Sheet
from .controls.status import RunControls, errors_in

_LEGEND = "Blue is missed, orange is extra, and magenta has another label."


class ComparePanel(QWidget):
    """`scoring` and `trying` hold the buttons of its two halves. Both fill the `sheet`."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = viewer = napari_viewer
        self.gallery = Gallery(viewer)
        self._rows: list[Labels] = []
        self._row_truths: list[Labels] = []
        self._image: Any = None
        self.differences: Labels | None = None
        self.candidates, self.truths = CheckList(), CheckList()
        self.candidates.setToolTip("The layers to score, each in a row of the table.")
        self.truths.setToolTip("The right answer. With several, scores are their mean.")
        self.scoring = RunControls("Score", "Score the ticked labels against the ticked truths.")
        self.inputs = InputControls(viewer)
        self.count = LineEdit()
        self.count.native.setPlaceholderText("auto")
        self.trying = RunControls("Run every method", "Run and time each with its defaults.")
        self.in_grid = CheckBox(text="Show them in a grid", enabled=False)
        self.sheet: Sheet | None = None
        content = column(
            heading("Try every method"),
            self.inputs,
            Row("Count", self.count, "The number of regions, for the methods that take one."),
            self.trying.native,
            self.in_grid.native,
            heading("Labels to score"),
            self.candidates,
            heading("Truth"),
            self.truths,
        )
        # The lists grow with every layer, so they come last and Score stays in view.
        column(Scroller(content), self.scoring.native, holder=self, stretch=True)

        self._scorer, self._trier = Runner(self, self._on_scored), Runner(self, self._on_tried)
        self.scoring.follow(self._scorer)
        self.trying.follow(self._trier)
        delete_when_closed(self)
        self.scoring.run.native.clicked.connect(lambda: self.score())
        self.trying.run.native.clicked.connect(self.run_all)
        self.in_grid.changed.connect(self._on_grid)
        self.inputs.refreshed.connect(self._on_layers)
        self.inputs.refresh()

    @property
    def busy(self) -> bool:
        """Whether scores, differences or the methods' results are awaited."""
        return self._scorer.busy or self._trier.busy

    def score(self, show_differences: bool = True) -> None:
        """Score the ticked layers in the background, and show where the first differs."""
        layers, truths = self.candidates.ticked(), self.truths.ticked()
        if not layers or not truths:
            self.scoring.show_error("Tick at least one layer under Labels and one under Truth.")
        elif comparisons := self._begin(layers, truths):
            self._scorer.start(partial(_score, layers, truths, comparisons, show_differences))

    def run_all(self) -> None:
        """Start every method in the background."""
        with errors_in(self.trying):
            count = optional_number(self.count.value, int, "Count")
            if count is not None and count < 1:
                raise ValueError("Count must be 1 or more.")
            source = self.inputs.source()
            self._image = source.image
            self.trying.show_progress("Reading", 0.0)
            self._trier.start(partial(run_every_method, source, count))

    def _begin(self, layers: Sequence[Labels], truths: Sequence[Labels]) -> list[Comparison]:
        self._scorer.cancel()
        try:
            comparisons = [Comparison(layer, truths) for layer in layers]
        except ValueError as error:
            self.scoring.show_error(str(error))
            return []
        self.scoring.show_progress("Comparing", 0.0)
        return comparisons

    def _on_layers(self) -> None:
        choices = named(inputs_among(self._viewer.layers, Labels))
        self.candidates.offer(choices)
        self.truths.offer(choices)
        # Closing the viewer removes its layers, so this stops the work then too.
        if self._trier.busy and self._image not in self._viewer.layers:
            self.trying.cancel.native.click()
        if self._scorer.busy and not choices:
            self.scoring.cancel.native.click()

    def _on_row(self, index: Any) -> None:
        if index.isValid() and self._row_truths and self.sheet is not None:
            layer = self._rows[self.sheet.rows.order[index.row()]]
            if comparisons := self._begin([layer], self._row_truths):
                self._scorer.call("Matching labels", lambda: (None, _differ(comparisons[0])))

    def _on_scored(self, result: tuple[Any, tuple[str, View] | None]) -> None:
        scored, shown = result
        if scored is not None:
            self._tabulate(*scored)
        self.scoring.show_outcome("Click a row of the table to see where it differs.")
        if shown is not None:
            self.in_grid.value = False
            self.differences = show_view(self._viewer, "differences", shown[1])
            self.scoring.show_outcome(f"Where “{shown[0]}” differs. {_LEGEND}")

    def _tabulate(self, layers: list[Labels], truths: list[Labels], scores: Table) -> None:
        self._rows, self._row_truths = layers, truths
        table = {"layer": np.array([layer.name for layer in layers], object), **scores}
        times = [layer.metadata.get(METADATA_KEY, {}).get("seconds", np.nan) for layer in layers]
        if not np.isnan(times).all():
            table["time (s)"] = np.array(times)
        message = "Tick a truth and press Score to add the scores."
        if truths:
            names = ", ".join(f"“{truth.name}”" for truth in truths)
            message = f"Against {names}. VI is best at 0, and the other scores at 1."
        if not is_open(self.sheet):
            self.sheet = Sheet("scores.csv")
            self.sheet.view.selectionModel().currentRowChanged.connect(self._on_row)
        self.sheet.show_table(table, message)
        show_below(self._viewer, self.sheet, "Scores")

    def _on_tried(self, trials: Trials) -> None:
        self.in_grid.value = False
        with errors_in(self.trying):
            self.gallery.add(trials)
            layers = self.gallery.layers
            show = self.trying.show_error if trials.refusals else self.trying.show_outcome
            show(" ".join([f"{len(layers)} methods ran.", *trials.refusals]))
            if layers:
                self.candidates.tick(layers)
                self._tabulate(layers, [], {})
                self.in_grid.enabled = self.in_grid.value = True
                if self.truths.ticked():
                    self.score(show_differences=False)

    def _on_grid(self, is_on: bool) -> None:
        (self.gallery.enter if is_on else self.gallery.leave)()


def _score(
    layers: list[Labels],
    truths: list[Labels],
    comparisons: list[Comparison],
    show_differences: bool,
    progress: Progress,
) -> tuple[Any, tuple[str, View] | None]:
    rows: list[dict[str, float]] = []
    for comparison in comparisons:
        progress("Scoring", len(rows) / len(layers))
        rows.append(comparison.scores())
    scores = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return (layers, truths, scores), _differ(comparisons[0]) if show_differences else None


def _differ(comparison: Comparison) -> tuple[str, View]:
    return comparison.name, comparison.differences()
