"""Time the Annotate widget's gestures in a viewer, from a mouse event until the layer has changed.

Drawing the canvas afterwards is not counted, except while a preview is awaited.
"""

import time
from collections.abc import Iterator
from types import SimpleNamespace

import napari
import numpy as np
from qtpy.QtCore import QEventLoop
from qtpy.QtTest import QTest

import napari_gestalt as gestalt
from napari_gestalt import samples
from napari_gestalt.state.warming import warm_up_split
from napari_gestalt.widgets import AnnotatePanel

from .harness import print_machine, print_table

REPEATS = 15


def scenes() -> Iterator[tuple[np.ndarray, np.ndarray, tuple[float, ...]]]:
    """Tiles of the samples, each with its objects and its pixel size."""
    for sample, tiles, shape in (
        (samples.nuclei()[0], (4, 4), (2048, 2048)),
        (samples.cells_3d()[1], (3, 4, 4), (64, 512, 512)),
    ):
        tile, scale = sample[0], sample[1]["scale"]
        crop, labels = tuple(map(slice, shape)), gestalt.dbscan(tile, spacing=scale)
        yield np.tile(tile, tiles)[crop].copy(), np.tile(labels, tiles)[crop].copy(), scale


def settle(panel: AnnotatePanel) -> None:
    QTest.qWait(300)
    while panel.busy:
        time.sleep(0.02)
        QTest.qWait(1)


def gesture(panel: AnnotatePanel, *pixels: np.ndarray) -> float:
    """The milliseconds of a press at the first pixel and a release at the last."""
    layer = panel.layer
    press, release = (layer.data_to_world(each) for each in (pixels[0], pixels[-1]))
    event = SimpleNamespace(
        type="mouse_press", button=1, modifiers=(), pos=np.zeros(2), position=press
    )
    start = time.perf_counter()
    steps = layer.mouse_drag_callbacks[-1](layer, event)
    next(steps)
    event.type, event.position = "mouse_release", release
    next(steps, None)
    while panel.tools.busy:
        QTest.qWait(1)
    return 1000 * (time.perf_counter() - start)


def time_tool(panel: AnnotatePanel, tool: str, places: np.ndarray) -> list[float]:
    layer, times = panel.layer, []
    panel.do(tool)
    settle(panel)
    for place in places:
        end = place
        if tool == "Merge":  # With the nearest other object in its plane.
            plane = layer.data[tuple(place[:-2])]
            others = np.argwhere((plane > 0) & (plane != layer.data[tuple(place)]))
            end = np.r_[place[:-2], others[np.square(others - place[-2:]).sum(axis=1).argmin()]]
        times.append(gesture(panel, place, end))
        assert not panel.controls.message.styleSheet(), panel.controls.message.text()
        QTest.qWait(1)
    for _ in places:
        layer.undo()
    return times


def time_previews(panel: AnnotatePanel, places: np.ndarray) -> list[float]:
    panel.do("Scribble")
    settle(panel)
    strokes, times, loop = panel.tools.scribbles.strokes, [], QEventLoop()
    panel.tools.scribbles.said.connect(loop.quit)
    for place in places:
        start = time.perf_counter()
        strokes.paint(place, 1 + int(panel.layer.data[tuple(place)] > 0))
        loop.exec()
        if panel.tools.scribbles.preview is not None:
            times.append(1000 * (time.perf_counter() - start))
        settle(panel)
    return times[1:]  # The first adds the layers.


def main() -> None:
    viewer, random, rows = napari.Viewer(), np.random.default_rng(0), []
    warm_up_split().thread.join()
    for image, labels, scale in scenes():
        viewer.layers.clear()
        viewer.add_image(image, scale=scale)
        viewer.add_labels(labels, scale=scale).selected_label = 1000
        _, panel = viewer.window.add_plugin_dock_widget("napari-gestalt", "Annotate")
        plane = viewer.dims.current_step[:-2]
        inside, outside = (
            np.array([(*plane, *each) for each in random.choice(np.argwhere(where), REPEATS)])
            for where in (labels[plane] > 0, labels[plane] == 0)
        )
        times = {tool: time_tool(panel, tool, inside) for tool in ("Brush", "Split", "Merge")}
        if image.ndim == 2:
            times["Preview"] = time_previews(
                panel, np.stack([inside, outside], 1).reshape(-1, 2)[:REPEATS]
            )
        size = "x".join(map(str, image.shape))
        rows += [[size, name, np.median(each), max(each)] for name, each in times.items()]
        viewer.window.remove_dock_widget(panel)
    print_machine("napari")
    print_table(["Image", "Gesture", "Median (ms)", "Slowest (ms)"], rows, digits=1)
    viewer.close()


if __name__ == "__main__":
    main()
