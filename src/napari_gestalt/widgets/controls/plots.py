"""Two small plots, drawn in the colours of napari's theme."""

from collections.abc import Callable

import numpy as np
from napari.components import ViewerModel
from napari.utils.theme import get_theme
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QHBoxLayout, QWidget

from ...core.arrays import Array, Doubles
from ...pipeline.inspection import Histogram
from ...state.wording import short_number

# Both stand out on light and on dark.
_CURVE, _MARK = QColor("#2f8fdd"), QColor("#e0700f")
_Align = Qt.AlignmentFlag


class Plot(QWidget):
    """A curve over optional bars, and a named mark at one x. One axis is logarithmic."""

    def __init__(self, viewer: ViewerModel, title: str, x_title: str, *, log_x: bool) -> None:
        super().__init__()
        self._viewer, self._title, self._x_title, self._log_x = viewer, title, x_title, log_x
        self.curve: tuple[Doubles, Doubles] | None = None
        self.bars: tuple[Doubles, Array] | None = None
        self.mark: tuple[str, float] | None = None
        self.absence = ""
        self.setMinimumSize(270, 170)

    def paintEvent(self, event: object) -> None:  # noqa: N802
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            ink = QColor(get_theme(self._viewer.theme).text.as_hex())
            painter.setPen(ink)
            line = self.fontMetrics().height()
            painter.drawText(self.rect(), _Align.AlignHCenter | _Align.AlignTop, self._title)
            if self.curve is None:
                painter.drawText(self.rect(), _Align.AlignCenter, self.absence)
                return
            box = QRectF(self.rect()).adjusted(3.6 * line, 2.4 * line, -1.5 * line, -2.3 * line)
            self._draw(painter, ink, box, *self.curve)

    def _draw(self, painter: QPainter, ink: QColor, box: QRectF, x: Doubles, y: Doubles) -> None:
        bins, counts = self.bars or (x[:0], y[:0])
        marked = [self.mark[1]] if self.mark and (self.mark[1] > 0 or not self._log_x) else []
        to_x, x_ticks = _axis(np.r_[x, bins, marked], self._log_x, box.left(), box.right())
        heights = np.r_[0, y, counts] if self._log_x else y
        to_y, y_ticks = _axis(heights, not self._log_x, box.bottom(), box.top())
        line = self.fontMetrics().height()

        painter.drawPolyline(QPolygonF([box.topLeft(), box.bottomLeft(), box.bottomRight()]))
        painter.drawText(self.rect(), _Align.AlignHCenter | _Align.AlignBottom, self._x_title)
        for tick in x_ticks:
            foot = QPointF(to_x(tick), box.bottom())
            painter.drawLine(foot, foot + QPointF(0, 3))
            room = QRectF(foot.x() - 40, foot.y() + 3, 80, line)
            painter.drawText(room, _Align.AlignCenter, short_number(tick))
        for tick in y_ticks:
            room = QRectF(0, to_y(tick) - line / 2, box.left() - 4, line)
            painter.drawText(room, _Align.AlignRight, short_number(tick))

        ink.setAlpha(90)
        for low, high, count in zip(bins[:-1], bins[1:], counts, strict=True):
            corners = QPointF(to_x(low), to_y(count)), QPointF(to_x(high) - 0.7, box.bottom())
            painter.fillRect(QRectF(*corners), ink)
        painter.setPen(QPen(_CURVE, 2))
        points = [QPointF(to_x(a), to_y(b)) for a, b in zip(x, y, strict=True)]
        painter.drawPolyline(QPolygonF(points))
        if self.mark and marked:
            at, width = to_x(marked[0]), self.fontMetrics().horizontalAdvance(self.mark[0])
            painter.setPen(QPen(_MARK, 1.5, Qt.PenStyle.DashLine))
            painter.drawLine(QPointF(at, box.top()), QPointF(at, box.bottom()))
            left = max(min(at - width / 2, self.width() - width - 2), 2)
            painter.drawText(QPointF(left, box.top() - 4), self.mark[0])


class Plots(QWidget):
    """The distances with their fit and Eps, beside the Ncut of each threshold."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self.distances = Plot(
            viewer, "Borders, and inverse-Gaussian fit", "Distance across the border", log_x=True
        )
        self.distances.absence = "No two regions touch."
        self.ncut = Plot(viewer, "Ncut of the first cut", "Eigenvector threshold", log_x=False)
        layout = QHBoxLayout(self)
        layout.addWidget(self.distances)
        layout.addWidget(self.ncut)

    def show_curves(self, histogram: Histogram | None, curve: tuple[Doubles, Doubles]) -> None:
        """Plot one frame."""
        self.distances.curve = self.distances.bars = None
        if histogram is not None:
            bins = histogram.bins
            self.distances.bars = bins, histogram.counts
            self.distances.curve = np.sqrt(bins[1:] * bins[:-1]), histogram.fit
        thresholds, values = curve
        self.ncut.curve = thresholds, np.maximum(values, 1e-9)
        self.ncut.mark = f"Lowest {short_number(values.min())}", thresholds[values.argmin()]
        self.ncut.update()
        self.distances.update()

    def show_eps(self, eps: float | None) -> None:
        """Mark the Eps. A method without one has no distances to plot."""
        self.distances.setVisible(eps is not None)
        self.distances.mark = None if eps is None else (f"Eps {short_number(eps)}", eps)
        self.distances.update()


def _axis(
    values: Array, is_log: bool, start: float, stop: float
) -> tuple[Callable[[float], float], list[float]]:
    """The map that spreads `values` from `start` to `stop`, and a few round ones among them."""
    warp = np.log10 if is_log else np.asarray
    low, high = float(warp(values.min())), float(warp(values.max()))
    span = high - low or 1.0
    if is_log and span >= 1:
        decades = 10.0 ** np.arange(np.floor(low), high + 1)
        ticks = np.outer(decades, [1, 3] if span < 2 else [1]).ravel()[:: int(span // 5) + 1]
    else:
        rough = (float(np.ptp(values)) or 1.0) / 4
        power = 10 ** np.floor(np.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        ticks = step * (np.ceil(values.min() / step) + np.arange(5))

    def place(value: float) -> float:
        return start + (stop - start) * (float(warp(value)) - low) / span

    return place, [tick for tick in ticks.tolist() if values.min() <= tick <= values.max()]
