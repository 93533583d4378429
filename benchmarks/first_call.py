"""Seconds to the first result in a new process, with and without cached kernels.

A function is timed from its import. A widget is timed from its opening, with Run pressed at once,
and needs a display.
"""

import argparse
import os
import subprocess
import sys
import tempfile

from napari_gestalt.workflow.steps import image_steps

from . import harness

FUNCTION = """
import sys, time, skimage.data
image = skimage.data.coffee()[:321, :481]
start = time.perf_counter()
import napari_gestalt as gestalt
getattr(gestalt, sys.argv[1])(image)
print(time.perf_counter() - start)
"""

WIDGET = """
import sys, time, napari, numpy, skimage.data
from qtpy.QtCore import QEventLoop, QTimer
viewer, loop, timer, ticks = napari.Viewer(), QEventLoop(), QTimer(), []
viewer.add_image(skimage.data.coffee()[:321, :481])
QTimer.singleShot(1000, loop.quit)
loop.exec()

start = time.perf_counter()
panel = viewer.window.add_plugin_dock_widget("napari-gestalt", sys.argv[1])[1]
panel.run()

def tick():
    ticks.append(time.perf_counter())
    if not panel.busy:
        loop.quit()

tick()
timer.timeout.connect(tick)
timer.start(10)
loop.exec()
assert panel.result is not None, panel.status.message.text()
print(ticks[-1] - start, ticks[0] - start, numpy.diff(ticks).max())
viewer.close()
"""
WIDGETS = ("Superpixels", "Normalized cut", "Objects (DBSCAN)", "Cluster")


def seconds(script, name, cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    printed = subprocess.check_output([sys.executable, "-c", script, name], env=environment)
    return [float(word) for word in printed.split()]


def functions():
    rows = []
    for name in image_steps():
        with tempfile.TemporaryDirectory() as cache:
            first, *later = (seconds(FUNCTION, name, cache)[0] for _ in range(4))
        rows.append([name, first, min(later)])
    harness.print_table(["481x321 RGB", "after installing, s", "later processes, s"], rows, 2)


def widgets():
    rows = []
    for name in WIDGETS:
        with tempfile.TemporaryDirectory() as cache:
            rows.append([name, *seconds(WIDGET, name, cache)])
    titles = ["after installing, s", "of which opening, s", "longest block after that, s"]
    harness.print_table(["481x321 RGB", *titles], rows, 2)


def main():
    parser, parts = argparse.ArgumentParser(description=__doc__), (functions, widgets)
    parser.add_argument("--only", choices=[part.__name__ for part in parts])
    only = parser.parse_args().only
    harness.print_machine("napari")
    for part in parts:
        if only in (None, part.__name__):
            part()


if __name__ == "__main__":
    main()
