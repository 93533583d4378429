"""A user of the Annotate widget, who sends real mouse and key events."""

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_gestalt.widgets.controls.closing import is_open

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN, CTRL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
A, B, C, FAR = (30, 25), (30, 45), (30, 85), (65, 100)


def scene():
    """Label 1 is a clump of A and B, and also the disc FAR. C is label 2."""
    y, x = np.indices((80, 120))
    a, b, c, far = (np.hypot(y - row, x - column) < 11 for row, column in (A, B, C, FAR))
    labels = ((a | b | far) + 2 * c).astype(np.int32)
    return np.random.default_rng(0).poisson(200 + 2000 * (labels > 0)).astype(np.uint16), labels


class User:
    """Works the panel and the canvas. Points are pixels of the edited layer."""

    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        self.canvas = viewer.window._qt_viewer.canvas.native
        viewer.window.resize(1100, 750)

    def open(self, image, labels=None, **geometry):
        self.viewer.add_image(image, name="image", **geometry)
        layer = None if labels is None else self.viewer.add_labels(labels, **geometry)
        self.dock()
        return layer

    def dock(self):
        self.panel = self.viewer.window.add_plugin_dock_widget("napari-gestalt", "Annotate")[1]
        self.wait()
        self.qtbot.wait(50)
        self.viewer.reset_view()

    def wait(self):
        self.qtbot.waitUntil(lambda: not (is_open(self.panel) and self.panel.busy), timeout=180_000)

    def press(self, name):
        QTest.mouseClick(self.panel.controls.buttons[name], LEFT)
        self.wait()

    def key(self, key, modifiers=PLAIN):
        QTest.keyClick(self.canvas, key, modifiers)

    def undo(self):
        self.key(Qt.Key.Key_Z, CTRL)

    def redo(self):
        self.key(Qt.Key.Key_Z, CTRL | SHIFT)

    @property
    def message(self):
        return self.panel.controls.message.text()

    def on_screen(self, pixel):
        layer, shown = self.panel.layer, list(self.viewer.dims.displayed)
        world = np.array(layer.data_to_world((0,) * (layer.ndim - len(pixel)) + pixel))[shown]
        corner, *ends = (
            np.array(self.viewer.canvas_to_world(at))[shown] for at in ((0, 0), (1, 0), (0, 1))
        )
        row, column = np.linalg.lstsq((ends - corner).T, world - corner)[0]
        return QPointF(column, row)

    def send(self, kind, point, button, held, modifiers=PLAIN):
        point = point if isinstance(point, QPointF) else self.on_screen(point)
        event = QMouseEvent(kind, point, self.canvas.mapToGlobal(point), button, held, modifiers)
        QApplication.sendEvent(self.canvas, event)

    def hover(self, point):
        self.qtbot.wait(20)  # napari drops moves that follow each other too closely.
        self.send(QEvent.Type.MouseMove, point, NONE, NONE)
        self.qtbot.wait(20)

    def drag(self, *points, modifiers=PLAIN):
        self.send(QEvent.Type.MouseButtonPress, points[0], LEFT, LEFT, modifiers)
        for point in points[1:]:
            self.qtbot.wait(15)
            self.send(QEvent.Type.MouseMove, point, NONE, LEFT, modifiers)
        self.send(QEvent.Type.MouseButtonRelease, points[-1], LEFT, NONE, modifiers)
        self.wait()

    click = drag

    def choose_class(self, row):
        classes = self.panel.controls.classes
        QTest.mouseClick(
            classes.viewport(), LEFT, pos=classes.visualItemRect(classes.item(row)).center()
        )
