"""Two small plots, drawn in the colours of napari's theme."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from napari.components import ViewerModel
from napari.utils.theme import get_theme
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget

from ...core.arrays import Doubles
from ...pipeline.inspection import Histogram
from ...state.wording import short_number
from .parts import beside

# All three stand out on light and on dark.
_CURVE, _MARK, _BARS = "#2f8fdd", "#e0700f", "#88888888"


class _Axis(pg.AxisItem):  # type: ignore[misc]
    """On a log scale, four round ticks. pyqtgraph would label nine a decade, over each other."""

    def logTickValues(self, low: float, high: float, *_: Any) -> Any:  # noqa: N802
        digits = 1 if high - low > 1.5 else 3
        values = [float(f"{it:.{digits}g}") for it in np.logspace(low, high, 9)[1::2]]
        return [(None, np.log10(values).tolist())]

    def logTickStrings(self, values: list[float], *_: Any) -> list[str]:  # noqa: N802
        return [f"{10**value:.3g}" for value in values]


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """A `curve` over optional `bars`, and a named `mark` at one x."""

    def __init__(self, viewer: ViewerModel, title: str, x_title: str) -> None:
        self._axes = {side: _Axis(side) for side in ("left", "bottom")}
        super().__init__(enableMenu=False, axisItems=self._axes)
        self._viewer, self._title = viewer, title
        self._axes["bottom"].enableAutoSIPrefix(False)
        self.setLabel("bottom", x_title)  # Only once: each call can rescale the ticks by 1000.
        self.bars = self.plot(stepMode="center", fillLevel=0, brush=_BARS, pen=None)
        self.curve = self.plot(pen=pg.mkPen(_CURVE, width=2), antialias=True)
        pen = pg.mkPen(_MARK, width=1.5, style=Qt.PenStyle.DashLine)
        self.mark = self.addLine(
            x=0, pen=pen, label="", labelOpts={"color": _MARK, "position": 0.9}
        )
        self.plotItem.setContentsMargins(0, 0, 8, 6)
        self.setMinimumSize(270, 170)
        viewer.events.theme.connect(self._on_theme)
        self._on_theme()

    def _on_theme(self) -> None:
        theme = get_theme(self._viewer.theme)
        ink = theme.text.as_hex()
        self.setBackground(theme.background.as_hex())
        self.setTitle(self._title, color=ink)
        for axis in self._axes.values():
            axis.setPen(ink)
            axis.setTextPen(ink)


class Plots(QWidget):
    """The distances with their fit and Eps, beside the Ncut of each threshold."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.distances = Plot(
            viewer, "Borders, and inverse-Gaussian fit", "Distance across the border"
        )
        self.ncut = Plot(viewer, "Ncut of the first cut", "Eigenvector threshold")
        self.distances.setLogMode(x=True)
        self.ncut.setLogMode(y=True)
        beside(self.distances, self.ncut, wide=-1, holder=self)

    def show_curves(self, histogram: Histogram | None, curve: tuple[Doubles, Doubles]) -> None:
        """Plot one frame. There is no histogram where no two regions touch."""
        self.distances.bars.clear()
        self.distances.curve.clear()
        if histogram is not None:
            bins = histogram.bins
            self.distances.bars.setData(bins, histogram.counts)
            self.distances.curve.setData(np.sqrt(bins[1:] * bins[:-1]), histogram.fit)
        thresholds, values = curve
        self.ncut.curve.setData(thresholds, np.maximum(values, 1e-9))
        self.ncut.mark.setValue(float(thresholds[values.argmin()]))
        self.ncut.mark.label.setFormat(f"Lowest {short_number(values.min())}")

    def show_eps(self, eps: float | None) -> None:
        """Mark the Eps. A method without one has no distances to plot."""
        self.distances.setVisible(eps is not None)
        self.distances.mark.setVisible(bool(eps))
        if eps:
            self.distances.mark.setValue(float(np.log10(eps)))
            self.distances.mark.label.setFormat(f"Eps {short_number(eps)}")
