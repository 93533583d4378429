"""Local processes and clusters, which may lose a worker or be stopped."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import psutil
import pytest
import tifffile
from commands import COMMAND, IMAGE, labels_in, listed, run
from scipy import ndimage

import napari_gestalt as gestalt
from napari_gestalt.batch import workers as pool


def nuclei(side, seed=0):
    random = np.random.default_rng(seed)
    seeds = ndimage.maximum_filter(random.random((side, side)) < 0.002, 9)
    return random.poisson(100 + 400 * ndimage.gaussian_filter(seeds * 1.0, 1)).astype(np.uint16)


@pytest.fixture
def plate(here):
    """Fills the folder, and gives a check that each image has its right labels and no more."""
    images = {name: nuclei(400, seed) for seed, name in enumerate("abcdefghijkl")}
    for name, image in images.items():
        tifffile.imwrite(f"in/{name}.tif", image)
    shared = gestalt.calibrate(list(images.values()))
    expected = {
        f"{name}.labels.ome.tif": gestalt.dbscan(it, calibration=shared)
        for name, it in images.items()
    }
    return lambda: all(np.array_equal(labels_in(name), it) for name, it in expected.items())


@contextmanager
def started(*command, **how):
    with subprocess.Popen(command, text=True, **how) as process:
        try:
            yield process
        finally:
            process.kill()


def under_way(line):
    return started(*COMMAND, *line.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def workers_of(process):
    family = psutil.Process(process.pid).children(recursive=True)
    return [it for it in family if not it.children() and "tracker" not in str(it.cmdline())]


def wait_until(is_so):
    end = time.monotonic() + 120
    while not is_so():
        assert time.monotonic() < end
        time.sleep(0.005)


def test_killing_a_local_worker_changes_nothing(plate):
    with under_way("dbscan in -o out --jobs 2") as process:
        process.stdout.readline()
        workers_of(process)[0].kill()
        assert process.wait(120) == 0
    assert plate()


def test_a_file_that_kills_its_workers_is_named(here):
    tifffile.imwrite("in/b.tif", IMAGE)
    (here / "crash.py").write_text(
        "import os\n"
        "from napari_gestalt import cli\n"
        "from napari_gestalt.batch import outputs\n"
        "real = outputs.read_image\n"
        "outputs.read_image = lambda it, at: os._exit(9) if it.stem == 'a' else real(it, at)\n"
        "if __name__ == '__main__':\n"
        "    cli.main('superpixels in -o out -j 1'.split())\n"
    )
    done = subprocess.run([sys.executable, "crash.py"], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith(f"in{os.sep}a.tif: The process that worked on it died")
    assert listed() == ["b.labels.ome.tif"]


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl+C to one process.")
def test_ctrl_c_ends_cleanly_and_the_run_resumes(plate):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # A runner may ignore it.
    with under_way("dbscan in -o out") as process:
        signal.signal(signal.SIGINT, before)
        process.stdout.readline()
        workers = workers_of(process)
        for each in (*workers, process):
            each.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stderr.read() == "Stopped. Run the same command to go on from here.\n"
    assert psutil.wait_procs(workers, 5)[1] == []
    assert all(name.endswith(".labels.ome.tif") for name in listed())
    assert "already done." in run("dbscan in -o out").stdout
    assert plate()


@pytest.fixture
def cluster(here):
    """A scheduler's address on loopback, and its two worker processes."""
    from distributed import Client

    dask = [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    local += ["--scheduler-file", str(here / "scheduler.json")]
    quiet = {"stderr": subprocess.DEVNULL, "cwd": here / "in"}
    with ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", "--port", "0", *local, **quiet))
        worker = [*dask, "worker", "--no-nanny", "--nthreads", "1", *local]
        workers = [stack.enter_context(started(*worker, **quiet)) for _ in range(2)]
        with Client(scheduler_file=local[-1], set_as_default=False, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            yield client.scheduler.address, workers


def test_a_cluster_that_loses_a_worker_gives_the_same_files(plate, cluster):
    address, workers = cluster
    with under_way(f"dbscan in -o out --scheduler {address}") as process:
        process.stdout.readline()
        workers[0].kill()
        assert len(listed()) < 12
        assert process.wait(120) == 0, process.stderr.read()
    assert plate()


def test_a_cluster_that_loses_a_worker_gives_the_same_tiles(here, cluster):
    address, workers = cluster
    image = np.tile(nuclei(1100), (4, 4))
    tifffile.imwrite("big.tif", image, tile=(512, 512))
    expected = gestalt.dbscan(image)
    with under_way(f"dbscan big.tif -o out --tiled --scheduler {address}") as process:
        wait_until(lambda: process.poll() is not None or any(here.glob("out/.tiles-*/*/c")))
        assert process.poll() is None, process.stderr.read()
        workers[0].kill()
        assert process.wait(120) == 0, process.stderr.read()
    assert listed() == ["big.labels.ome.zarr"]
    assert np.array_equal(labels_in("big.labels.ome.zarr"), expected)


def test_workers_start_from_a_process_that_has_used_numbas_threads():
    tifffile.imwrite("in/b.tif", IMAGE)
    script = "import numba, napari_gestalt.cli as cli; numba.get_num_threads(); cli.main()"
    command = [sys.executable, "-c", script, "superpixels", "in", "-o", "out"]
    subprocess.run(command, check=True, env={**os.environ, "NUMBA_NUM_THREADS": "2"})
    assert len(listed()) == 2


def test_no_more_processes_start_than_the_system_can_wait_on(monkeypatch):
    real, handles = pool.wait, []
    for name in "bcd":
        tifffile.imwrite(f"in/{name}.tif", IMAGE)
    monkeypatch.setattr(pool, "_MOST_PROCESSES", 2)
    monkeypatch.setattr(pool, "wait", lambda pipes: handles.append(len(pipes)) or real(pipes))
    run("superpixels in -o out --jobs 100")
    assert (max(handles), len(listed())) == (2, 4)
