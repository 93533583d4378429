"""Open, use and close panels and layers in random order: python random_use.py SEED STEPS."""

import faulthandler
import gc
import random
import sys
import threading
import traceback

import napari
import numpy as np
from napari.layers import Labels
from napari.utils.notifications import notification_manager
from npe2 import PluginManifest
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QDockWidget, QLabel, QPushButton

from napari_gestalt.widgets.controls.poller import Runner

PANELS = [
    each.display_name
    for each in PluginManifest.from_distribution("napari-gestalt").contributions.widgets
]
DOCKS = ("Table", "Plots")


class User:
    def __init__(self, seed):
        self.random, self.viewer = random.Random(seed), napari.Viewer()
        self.window = self.viewer.window._qt_window
        self.own_docks = self.window.findChildren(QDockWidget)

    def docks(self):
        docks = self.window.findChildren(QDockWidget)
        return [dock for dock in docks if dock not in self.own_docks and dock.widget()]

    def any_of(self, items):
        return self.random.sample(list(items), min(len(items), 1))

    def buttons(self, docks):
        """All but those that ask something."""
        buttons = [button for dock in docks for button in dock.findChildren(QPushButton)]
        return [
            button
            for button in buttons
            if button.isEnabled() and button.menu() is None and button.text()[-1:].isalpha()
            if button.isVisible() or button.text() in DOCKS
        ]

    def open_panel(self, name=None):
        name = name or self.random.choice(PANELS)
        return self.viewer.window.add_plugin_dock_widget("napari-gestalt", name)[0]

    def close_dock(self):
        for dock in self.any_of(self.docks()):
            dock.destroyOnClose()

    def press(self, *texts, docks=None):
        buttons = self.buttons(docks or self.docks())
        buttons = [each for each in buttons if each.isVisible() or self.has_result(each)]
        for button in self.any_of([each for each in buttons if each.text() in texts or not texts]):
            button.click()

    def has_result(self, button):
        """Whether only its fold hides it."""
        while button is not None and not hasattr(button, "fold"):
            button = button.parent()
        return button is not None and button.isVisible()

    def run(self):
        self.press("Run", "New", "Score")

    def inspect(self):
        self.press(*DOCKS)

    def add_image(self):
        y, x = np.indices((60, 80))
        discs = (np.hypot(y - 20, x - 22) < 11) | (np.hypot(y - 38, x - 56) < 13)
        self.viewer.add_image(np.random.default_rng(0).poisson(200 + 2000 * discs).astype("uint16"))

    def add_labels(self):
        self.viewer.add_labels(np.zeros((60, 80), np.int32))

    def add_points(self):
        self.viewer.add_points(np.random.default_rng(0).uniform(0, 60, (20, 2)))

    def paint(self):
        for layer in self.any_of([it for it in self.viewer.layers if isinstance(it, Labels)]):
            if layer.editable:
                layer.paint([self.random.randrange(60)] * layer.ndim, self.random.randrange(4))
                if self.random.random() < 0.3:
                    layer.undo()

    def select(self):
        for layer in self.any_of(self.viewer.layers):
            self.viewer.layers.selection.active = layer

    def remove_layer(self):
        for layer in self.any_of(self.viewer.layers):
            self.viewer.layers.remove(layer)

    def collect(self):
        gc.collect()

    def collect_elsewhere(self):
        threading.Thread(target=gc.collect).start()

    def steps(self, count):
        self.add_image()
        dock = self.open_panel("Objects (DBSCAN)")  # So that each seed meets the docks.
        for text in ("Run", *DOCKS):
            yield
            self.press(text, docks=[dock])
            while any(runner.busy for runner in dock.findChildren(Runner)):
                yield
        assert len(self.docks()) == 3, [each.text() for each in dock.findChildren(QLabel)]
        del dock
        for name in self.random.sample(PANELS, len(PANELS)):
            self.open_panel(name)
            yield
        actions = [self.open_panel, self.close_dock, self.press, self.run, self.remove_layer] * 3
        actions += [self.inspect, self.paint, self.add_image] * 2
        actions += [self.add_labels, self.add_points, self.select]
        actions += [self.collect, self.collect_elsewhere]
        for action in self.random.choices(actions, k=count):
            print(action.__name__, flush=True)
            action()
            yield
        while self.docks():
            self.close_dock()
            yield
        yield
        widgets = QApplication.allWidgets()
        left = [each for each in widgets if type(each).__module__.startswith("napari_gestalt")]
        assert not left, f"Left to the garbage collector: {left}"
        self.open_panel()
        self.run()


def main(seed, count):
    faulthandler.enable()
    errors, user = [], User(seed)
    steps = user.steps(count)

    def fail(error):
        errors.append(error)
        traceback.print_exception(error)

    def step():
        try:
            next(steps)
        except Exception as error:
            if not isinstance(error, StopIteration):
                fail(error)
            QApplication.exit()
        else:
            QTimer.singleShot(random.choice([1, 20, 120]), step)

    random.seed(seed)
    notification_manager.receive_error = lambda _, error, *__: fail(error)
    QTimer.singleShot(0, step)
    napari.run()
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
