"""The folded buttons that show why a result came out as it did."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QPushButton, QWidget

from ...core.axes import rearrange
from ...layers.viewport import current
from ...state.diagnostics import Subject, show_view
from ...state.run import RunResult
from .closing import is_open
from .object_table import ObjectTable
from .parts import Fold, column, in_pairs, set_tip, show_below, text_label
from .poller import Runner

_TIPS = {
    "Table": "Each object's size, centroid and mean per channel.",
    "Plots": "The distances with their fit and Eps, and Ncut against threshold.",
    "Boundaries": "How strong each border is. The weakest are merged away first.",
    "Mean colour": "The image with each label filled with its mean.",
    "Eigenvectors": "The leading eigenvectors of a normalized cut, and the cut along each.",
    "Region graph": "Lines between regions that touch: yellow for alike, purple for unlike.",
}


class Inspector(QWidget):
    """Adds layers for the frame in view, and docks the `table` and the `plots`."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = viewer
        self._outcome: RunResult | None = None
        self._layer: Labels | None = None
        self._subject: Subject | None = None
        self._plotted: int | None = None
        self.table: ObjectTable | None = None
        self.plots: Any = None
        self.buttons = {name: QPushButton(name) for name in _TIPS}
        for name, button in self.buttons.items():
            set_tip(button, _TIPS[name])
            button.clicked.connect(lambda _=False, name=name: self.open(name))
        self.message = text_label()
        self.fold = Fold("Inspect", column(in_pairs(*self.buttons.values()), self.message))
        column(self.fold, holder=self)
        self._runner = Runner(self, self._on_returned, self.message.setText)
        self._runner.progressed.connect(lambda stage, _: self.message.setText(f"{stage}…"))
        self.hide()

    @property
    def busy(self) -> bool:
        """Whether a layer or the plots are awaited."""
        return self._runner.busy

    def follow(self, outcome: RunResult | None, layer: Labels | None) -> None:
        """Inspect this result from now on. It may be another level of the last one."""
        before, self._outcome, self._layer = self._outcome, outcome, layer
        self.setVisible(outcome is not None)
        is_new = not (outcome and before and outcome.run.source is before.run.source)
        if is_new:
            self._runner.cancel()
            self.message.clear()
            self._subject = self._plotted = None
        table = self.table
        if is_open(table) and (is_new or table.layer is not layer):
            table.follow(layer, outcome.run.source if outcome else None)
        if is_open(self.plots) and (dock := self.plots.parentWidget()) is not None:
            if outcome is None:
                dock.hide()
            elif self._plotted is not None:
                self.plots.show_eps(outcome.frames[self._plotted].eps)
            elif self.plots.isVisible():
                self.open("Plots")

    def open(self, name: str) -> None:
        """Do what the button of this name does."""
        assert self._outcome is not None
        if name == "Table":
            if not is_open(self.table):
                self.table = ObjectTable(self._viewer)
                self.table.follow(self._layer, self._outcome.run.source)
            self._dock(self.table, name)
            return
        try:
            subject = self._in_view(self._outcome)
            works: dict[str, Callable[[], Any]] = {
                "Plots": subject.curves,
                "Boundaries": subject.boundaries,
                "Eigenvectors": subject.eigenvectors,
                "Region graph": subject.graph,
            }
            work = works.get(name) or partial(subject.mean_colours, self._labels_of(subject))
        except ValueError as error:
            self.message.setText(str(error))
            return
        self._runner.call("Working", work)

    def _in_view(self, outcome: RunResult) -> Subject:
        source = outcome.run.source
        box = current(self._viewer, source, "TZ" if source.layout.per_plane else "T")
        time, plane = (box[axis].start if axis in box else 0 for axis in "TZ")
        index = time * source.layout.slabs + plane
        if self._subject is None or self._subject.index != index:
            self._subject = Subject(outcome, index, source.part(box))
        return self._subject

    def _labels_of(self, subject: Subject) -> Any:
        assert self._layer is not None
        source = subject.outcome.run.source
        labels = rearrange(np.asarray(self._layer.data), source.placed_axes, "TZYX")
        if labels.shape != source.layout.shape_of("TZYX"):
            raise ValueError("The labels no longer have the shape of their image.")
        return labels[source.layout.locate(subject.index)].copy()

    def _on_returned(self, result: Any) -> None:
        assert self._outcome is not None
        assert self._subject is not None
        self.message.clear()
        if isinstance(result, list):
            for view in result:
                show_view(self._viewer, f"{self._outcome.run.source.title} {view.name}", view)
            return
        from .plots import Plots  # pyqtgraph is slow to import.

        self.plots = self.plots if is_open(self.plots) else Plots(self._viewer)
        self._plotted = self._subject.index
        self.plots.show_curves(*result)
        self.plots.show_eps(self._outcome.frames[self._plotted].eps)
        self._dock(self.plots, "Plots")

    def _dock(self, widget: QWidget, title: str) -> None:
        assert self._outcome is not None
        show_below(self._viewer, widget, f"{title} ({self._outcome.run.method.title})")
