"""Time and peak memory of every method, through each interface, on inputs of every size.

The inputs are generated, and no constant was fitted on them. The widgets need a display.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
import psutil
import tifffile
from scipy import ndimage

from napari_gestalt.workflow.steps import STEPS, image_steps

from . import harness
from .peers import peer_of

INPUTS = {
    "256": ("YX", (256, 256)),
    "2048": ("YX", (2048, 2048)),
    "6500": ("YX", (6500, 6500)),
    "stack": ("ZYX", (64, 256, 256)),
    "channels": ("CYX", (40, 512, 512)),
    "frames": ("TYX", (30, 512, 512)),
}
WIDGETS = {"superpixels": "Superpixels", "dbscan": "Objects (DBSCAN)"}
WIDGETS |= dict.fromkeys(["normalized_cut", "bipartition"], "Normalized cut")


def scene(axes, shape):
    """Blobs about 20 pixels wide, as a 16-bit camera records them."""
    random, zoom = np.random.default_rng(1), [1 if axis in "TC" else 4 for axis in axes]
    coarse = random.standard_normal(-(-np.array(shape) // zoom), np.float32)
    coarse = ndimage.gaussian_filter(coarse, [0 if axis in "TC" else 2 for axis in axes])
    blobs = np.kron(coarse > 1.2 * coarse.std(), np.ones(zoom, np.float32))[
        tuple(map(slice, shape))
    ]
    blobs = ndimage.gaussian_filter(blobs, [0 if axis in "TC" else 1.5 for axis in axes])
    return (400 + 2000 * blobs + 40 * random.standard_normal(shape, np.float32)).astype(np.uint16)


def watched(work):
    """Seconds, and by how many MB the process grew."""
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not done.wait(0.01):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    work()
    seconds = time.perf_counter() - start
    done.set()
    watcher.join()
    return seconds, (max(sizes) - sizes[0]) / 1e6


def repeated(work):
    """As `watched`, at the best of some runs if they are short.

    A small run reuses memory that the process has, so its arrays are traced as well.
    """
    seconds, grown = watched(work)
    if seconds > 10:
        return seconds, grown
    repeats = int(np.clip(6 / seconds, 1, 15))
    seconds = min(seconds, harness.side_by_side({"": work}, repeats)[""].seconds)
    tracemalloc.start()
    work()
    traced = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, max(grown, traced)


def by_function(method, image, axes):
    return repeated(partial(STEPS[method].function, image, axes=axes))


def by_peer(method, image, axes):
    peer = peer_of(method, image, axes)
    return peer and (*repeated(peer[1]), peer[0])


@cache
def viewer():
    import napari

    return napari.Viewer()


def by_widget(method, image, axes):
    from qtpy.QtWidgets import QApplication

    layer = viewer().add_image(image, axis_labels=list(axes))
    _, panel = viewer().window.add_plugin_dock_widget(
        "napari-gestalt", WIDGETS.get(method, "Cluster")
    )
    panel.method.value, panel.inputs.image.value = method, layer

    def run():
        panel.run()
        while panel.busy:
            time.sleep(0.002)
            QApplication.processEvents()

    measured = watched(run)
    panel.result.visible = layer.visible = False
    viewer().layers.remove(panel.result)
    viewer().layers.remove(layer)
    return measured


def by_command(method, image, axes):
    """From the start of the process to the saved file; the memory is its largest process's."""
    with tempfile.TemporaryDirectory() as folder:
        tifffile.imwrite(
            path := Path(folder, "image.tif"), image, imagej=True, metadata={"axes": axes}
        )
        command = [
            sys.executable,
            "-m",
            "napari_gestalt",
            method.replace("_", "-"),
            path,
            "--output",
            Path(folder, "out"),
        ]
        start, peak = time.perf_counter(), 0
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
            while child.poll() is None:
                time.sleep(0.02)
                with suppress(psutil.NoSuchProcess):
                    peak = max(
                        peak, *(each.memory_info().rss for each in (child, *child.children()))
                    )
        if child.returncode:
            raise RuntimeError(f"gestalt {method} failed.")
        return time.perf_counter() - start, peak / 1e6


INTERFACES = {"function": by_function, "peer": by_peer, "widget": by_widget, "command": by_command}


def row(method, image, axes, interfaces):
    tiny = image[tuple(slice(96 if axis in "YX" else 8) for axis in axes)]
    measured = {}
    for name in interfaces:
        if name in ("function", "widget"):
            INTERFACES[name](method, tiny, axes)  # So that compiling does not count.
        measured[name] = INTERFACES[name](method, image, axes)
    return measured


def cell(measured):
    return ", ".join([*measured[2:], f"{measured[0]:.3g} s", f"{measured[1]:.0f} MB"])


def speed_up(measured):
    ours, peer = measured.get("function"), measured.get("peer")
    return f"{peer[0] / ours[0]:.3g}" if ours and peer else ""


def print_growth(small, large):
    """By what the time and memory of each method grow, for 10.07 times the pixels."""
    rows = [
        [method, *np.divide(large[method]["function"], small[method]["function"])]
        for method in small
    ]
    harness.print_table(["2048² to 6500²", "time", "memory"], rows, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, choices in (
        ("inputs", INPUTS),
        ("methods", image_steps()),
        ("interfaces", INTERFACES),
    ):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    arguments = parser.parse_args()
    harness.print_machine("scikit-image", "scikit-learn", "fast-slic", "napari")
    tables = {}
    for name in arguments.inputs:
        axes, shape = INPUTS[name]
        image = scene(axes, shape)
        tables[name] = {
            method: row(method, image, axes, arguments.interfaces) for method in arguments.methods
        }
        harness.print_table(
            [f"{axes} {'x'.join(map(str, shape))}", *arguments.interfaces, "peer / function"],
            [
                [method, *(cell(each) if each else "" for each in ways.values()), speed_up(ways)]
                for method, ways in tables[name].items()
            ],
        )
    if {"2048", "6500"} <= set(tables) and "function" in arguments.interfaces:
        print_growth(tables["2048"], tables["6500"])


if __name__ == "__main__":
    main()
