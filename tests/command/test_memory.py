"""What would not fit in memory is refused before it is read."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import tifffile
import zarr
from commands import COMMAND, IMAGE, listed, run
from PIL import Image

from napari_gestalt.batch import job, outputs, workers
from napari_gestalt.core.axes import Layout
from napari_gestalt.workflow import memory
from napari_gestalt.workflow.steps import STEPS, image_steps

GIGABYTE = 10**9


def unwritten(shape):
    zarr.create_array("in/b.zarr", shape=shape, dtype=np.uint16)


@pytest.mark.parametrize(
    ("line", "shape", "advice"),
    [
        ("kmeans", (20_000, 20_000), "crop it, or use --tiled with one of superpixels"),
        ("kmeans --axes TYX", (2000, 512, 512), "crop it, or use --tiled"),
        ("watershed", (100, 700, 700), "crop it, or add --per-plane, or use --tiled"),
        ("dbscan", (8000, 8000), "crop it, or add --tiled."),
    ],
)
def test_the_refusal_says_what_to_do(monkeypatch, line, shape, advice):
    unwritten(shape)
    monkeypatch.setattr(memory, "usable_bytes", lambda: GIGABYTE)
    monkeypatch.setattr(workers, "_BRIEF", np.inf)  # No other process would see the patch.
    assert f"can have 1.0 GB: {advice}" in run(f"{line} in/b.zarr -o out", status=1).stderr


@pytest.mark.parametrize("name", ["b.png", "b.jpg"])
def test_a_picture_too_large_to_decode_is_refused_from_its_header(monkeypatch, name):
    Image.new("L", (300, 300)).save(name)
    monkeypatch.setattr(memory, "usable_bytes", lambda: 100_000)
    monkeypatch.delattr(outputs, "read_image")
    assert "save it as a tiled TIFF" in run(f"dbscan {name} -o out", status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_under_a_cap_the_large_file_is_refused_and_the_small_one_done():
    unwritten((30_000, 30_000))
    capped = ["sh", "-c", 'ulimit -v 8000000 && NUMBA_NUM_THREADS=2 exec "$@"', "sh", *COMMAND]
    done = subprocess.run([*capped, "kmeans", "in", "-o", "out"], capture_output=True, text=True)
    assert done.stderr.startswith("in/b.zarr: kmeans needs about")
    assert listed() == ["a.labels.ome.tif"]


def test_the_limit_of_a_container_or_job_counts(here, monkeypatch):
    (here / "job/step").mkdir(parents=True)
    (here / "job/memory.max").write_text("1000\n")
    (here / "job/step/memory.max").write_text("max\n")
    (here / "cgroup").write_text("0::/job/step\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", here / "cgroup")
    monkeypatch.setattr(memory, "_GROUPS", here)
    assert memory.usable_bytes() == 800


def test_no_more_files_run_at_once_than_fit(monkeypatch):
    counts = []
    tifffile.imwrite("in/b.tif", IMAGE)
    needed = memory.needed_bytes(Layout.of(IMAGE.shape, None), "dbscan")
    monkeypatch.setattr(workers, "usable_bytes", lambda: 3 * needed)
    monkeypatch.setattr(workers, "_on_processes", lambda *given: counts.append(given[-1]) or [])
    run("dbscan in -o out --jobs 8")
    assert counts[0] == 3


@pytest.mark.parametrize("method", image_steps())
def test_the_estimate_is_near_what_the_method_takes(method):
    function, image = STEPS[method].function, np.kron(IMAGE, np.ones((20, 20), np.uint16))
    image += np.random.default_rng(0).integers(0, 4, image.shape, np.uint16)
    function(image[::10, ::10])
    tracemalloc.start()
    try:
        function(image)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 1 / 3 < peak / memory.needed_bytes(Layout.of(image.shape, None), method) < 2


def test_running_out_all_the_same_says_what_to_do():
    assert "--tiled" in job.FileOutcome.failure("a.tif", MemoryError()).error


def test_running_out_in_tiles_does_not_advise_them(monkeypatch):
    def exhaust(*_, **__):
        raise MemoryError

    monkeypatch.setattr(outputs, "segment_to_zarr", exhaust)
    monkeypatch.setattr(workers, "_on_processes", lambda jobs, *_: map(outputs.run_job, jobs))
    said = run("dbscan in/a.tif -o out --tiled", status=1).stderr
    assert ("even in tiles" in said, "--tiled" in said) == (True, False)
