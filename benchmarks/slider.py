"""Time from a step of the slider until the layer has its labels, in a viewer, on 2048² pixels."""

import time

import napari
import numpy as np
from qtpy.QtWidgets import QApplication

from napari_gestalt import samples
from napari_gestalt.widgets import NormalizedCutPanel, ObjectsPanel

from .harness import print_machine, print_table


def main() -> None:
    viewer, rows = napari.Viewer(), []
    for make, sample in [(ObjectsPanel, samples.nuclei), (NormalizedCutPanel, samples.tissue)]:
        tile = sample()[0][0]
        viewer.add_image(np.tile(tile, (4, 4, 1)[: tile.ndim]))
        panel = make(viewer)
        panel.run()
        while panel.busy:
            QApplication.processEvents()
            time.sleep(0.02)
        times = []
        for value in np.linspace(0, panel.slider.bar.maximum(), 20):
            level, start = panel.slider.level, time.perf_counter()
            panel.slider.bar.setValue(int(value))
            if panel.slider.level != level:
                times.append(1000 * (time.perf_counter() - start))
            QApplication.processEvents()
        rows.append([make.__name__, len(times), np.median(times), max(times)])
    print_machine("napari")
    print_table(["Panel", "Steps", "Median (ms)", "Slowest (ms)"], rows, digits=1)
    viewer.close()


if __name__ == "__main__":
    main()
