"""Time and peak memory of every method, through each interface, on inputs of every size.

The inputs are generated, and no constant was fitted on them. The widgets need a display.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import numpy as np
import psutil
import tifffile
from scipy import ndimage
from skimage import filters, segmentation
from sklearn.cluster import KMeans, MeanShift

from napari_gestalt.methods.table import METHODS

from . import cuts, harness, objects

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


def peer_of(method, image, axes):
    """The usual way to do the same with scikit-image or scikit-learn, where it ends in a minute."""
    if axes == "TYX":
        each = [peer_of(method, frame, "YX") for frame in image]
        return each[0] and (lambda: [run() for run in each])
    channel_axis = 0 if axes == "CYX" else None
    grey = image[0] if axes == "CYX" else image
    columns = image.reshape(-1, grey.size).T
    count, is_small = grey.size // 20**grey.ndim, image.size < 100_000 and axes == "YX"
    return {
        "superpixels": partial(segmentation.slic, image, count, 0.1, channel_axis=channel_axis),
        "dbscan": partial(objects.otsu, grey, None, 1, 6),
        "bipartition": lambda: grey > filters.threshold_otsu(grey),
        "kmeans": lambda: KMeans(8, n_init=1, random_state=0).fit_predict(columns),
        "watershed": lambda: segmentation.watershed(
            filters.sobel(filters.gaussian(grey, 1.5)), count
        ),
        "mean_shift": is_small
        and (lambda: MeanShift(bandwidth=200, bin_seeding=True).fit(columns)),
        "normalized_cut": is_small
        and partial(cuts.skimage_cut, np.dstack([grey >> 4] * 3).astype(np.uint8)),
    }.get(method)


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


def by_function(method, image, axes):
    return watched(partial(METHODS[method].function, image, axes=axes))


def by_peer(method, image, axes):
    run = peer_of(method, image, axes)
    return watched(run) if run else None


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, choices in (("inputs", INPUTS), ("methods", METHODS), ("interfaces", INTERFACES)):
        parser.add_argument(f"--{name}", nargs="+", choices=choices, default=list(choices))
    arguments = parser.parse_args()
    harness.print_machine("scikit-image", "scikit-learn", "napari")
    for name in arguments.inputs:
        axes, shape = INPUTS[name]
        image, rows = scene(axes, shape), []
        for method in arguments.methods:
            rows.append([method])
            for interface in arguments.interfaces:
                run = partial(INTERFACES[interface], method)
                if interface != "command":
                    run(image[tuple(slice(96 if axis in "YX" else 8) for axis in axes)], axes)
                measured = run(image, axes)
                rows[-1].append("{:.3g} s, {:.0f} MB".format(*measured) if measured else "")
        harness.print_table([f"{axes} {'x'.join(map(str, shape))}", *arguments.interfaces], rows)


if __name__ == "__main__":
    main()
