"""The command, as a user runs it."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import psutil
import pytest
import tifffile
from click.testing import CliRunner
from scipy import ndimage
from synthetic import painted, patches

import napari_gestalt as gestalt
from napari_gestalt import cli
from napari_gestalt.batch import job
from napari_gestalt.files.labels import read_labels
from napari_gestalt.files.settings import Settings, write_settings
from napari_gestalt.methods.options import options_of
from napari_gestalt.methods.table import METHODS

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
COMMAND = [sys.executable, "-m", "napari_gestalt"]
IMAGE = painted(patches((60, 70)))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    tifffile.imwrite("in/a.tif", IMAGE)
    return tmp_path


def run(line, status=0):
    result = CliRunner().invoke(cli.main, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def listed(folder="out"):
    return sorted(os.listdir(folder))  # noqa: PTH208


def labels_in(name):
    return np.asarray(read_labels(f"out/{name}").data)


def imported_by(line):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {row.split("|")[-1].strip().split(".")[0] for row in done.stderr.splitlines()}


def test_help_is_light_and_a_run_loads_no_gui():
    assert imported_by("--help") & {"click", "numpy", "numba", "dask"} == {"click"}
    assert imported_by("dbscan in -o out") & {"numba", "napari", "qtpy", "dask"} == {"numba"}


def test_the_commands_are_the_table():
    assert list(cli.SUMMARIES) == list(METHODS)


@pytest.mark.parametrize("name", METHODS)
def test_each_method_has_its_options_and_gives_its_labels(name):
    function, text = METHODS[name].function, run(f"{name} --help").output
    assert all(f"--{option.replace('_', '-')} " in text for option in options_of(function))
    expected = function(IMAGE)
    run(f"{name} in --output out")
    assert listed() == ["a.labels.ome.tif"]
    assert np.array_equal(tifffile.imread("out/a.labels.ome.tif"), expected)


def test_the_file_gives_axes_and_pixel_size_unless_overruled():
    stack = np.stack([painted(patches((6, 40, 40)), seed=seed) for seed in (0, 1)], axis=1)
    metadata = {"axes": "ZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite("Zé.TIF", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    run("superpixels Zé.TIF -o out --size 4 --csv --overlay")
    assert listed() == ["Zé.labels.ome.tif", "Zé.measurements.csv", "Zé.overlay.png"]
    saved = read_labels("out/Zé.labels.ome.tif")
    assert (saved.axes, saved.spacing, saved.units) == ("ZYX", (2, 0.5, 0.5), ("µm",) * 3)
    expected = gestalt.superpixels(stack, size=4, axes="ZCYX", spacing=(2, 0.5, 0.5))
    assert np.array_equal(saved.data, expected)

    write_settings("s.toml", Settings("superpixels", {"size": 9}, axes="CZYX", per_plane=True))
    run("run s.toml Zé.TIF -o out --spacing 1,1,2")
    expected = gestalt.superpixels(stack, size=9, axes="CZYX", spacing=(1, 1, 2), per_plane=True)
    assert np.array_equal(labels_in("Zé.labels.ome.tif"), expected)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("superpixels in -o out --count 0", "--count"),
        ("superpixels in -o out --size nan", "size must be"),
        ("superpixels in -o out --spacing 1,x", "--spacing"),
        ("kmeans in -o out --tiled", "Only these work in tiles"),
        ("run missing.toml in -o out", "missing.toml"),
    ],
)
def test_bad_usage_is_named(line, cause):
    assert cause in run(line, status=2).stderr


def test_a_broken_file_is_one_line_and_the_rest_finish(here):
    for name in ("b.tif", "c.png", "d.jpg", "e.zarr", ".hidden.tif", "notes.txt"):
        (here / "in" / name).write_bytes(b"nothing")
    lines = run("superpixels in f.tif -o out", status=1).stderr.splitlines()
    names = [line.split(":")[0].removeprefix(f"in{os.sep}") for line in lines]
    assert names == ["b.tif", "c.png", "d.jpg", "e.zarr", "f.tif"]
    assert listed() == ["a.labels.ome.tif"]


def test_resuming_notices_settings_inputs_and_missing_outputs(here):
    def summary(options):
        return run(f"superpixels in -o in {options}").stdout.splitlines()[-1]

    assert summary("--count 9 --overlay") == "1 segmented."
    assert summary("--count 9 --csv") == "1 already done."
    assert len(listed("in")) == 4
    assert summary("--count 20") == "1 segmented."
    assert listed("in") == ["a.labels.ome.tif", "a.tif"]
    tifffile.imwrite("in/a.tif", IMAGE[::-1])
    assert summary("--count 20") == "1 segmented."
    (here / "in/a.labels.ome.tif").write_bytes(b"II*")
    assert summary("--count 20") == "1 segmented."
    assert summary("--count 20 --force") == "1 segmented."
    (here / "in").rename("moved")
    assert "1 already done." in run("superpixels moved -o moved --count 20").stdout


def test_labels_name_no_folder_and_resume_in_a_copy(here):
    (here / "study").mkdir()
    (here / "in").rename("study/patient")
    run("superpixels study/patient -o study/out")
    saved = (here / "study/out/a.labels.ome.tif").read_bytes()
    assert not any(name.encode() in saved for name in ("patient", "study", here.name))
    shutil.copytree("study", "copy")
    assert "1 already done." in run("superpixels copy/patient -o copy/out").stdout
    tifffile.imwrite("copy/patient/a.tif", IMAGE[::-1])
    assert "1 segmented." in run("superpixels copy/patient -o copy/out").stdout


def test_no_two_inputs_share_an_output(here):
    (here / "other").mkdir()
    for name in ("in/A.ome.tif", "in/b.tif"):
        tifffile.imwrite(name, IMAGE)
    tifffile.imwrite("other/b.tif", IMAGE[::-1])
    for name in ("in/b.tif", "other/b.tif"):  # As from one archive.
        os.utime(name, (1e9, 1e9))
    with tifffile.TiffWriter("in/c d.ome.tif") as tiff:
        tiff.write(IMAGE)
        tiff.write(IMAGE[::-1])
    run("superpixels in other in/a.tif -o out")
    stems = ["A.ome.tif", "a.tif", "c d.pos0", "c d.pos1", "in_b.tif", "other_b.tif"]
    assert listed() == [f"{stem}.labels.ome.tif" for stem in stems]
    assert np.array_equal(labels_in("c d.pos1.labels.ome.tif"), gestalt.superpixels(IMAGE[::-1]))

    run("superpixels in/b.tif -o later")
    assert "is the result of" in run("superpixels other -o later", status=1).stderr
    run("superpixels other/.. -o later --recursive")
    assert listed("later/other") == ["b.labels.ome.tif"]


def test_an_input_is_never_overwritten():
    tifffile.imwrite("in/a.labels.ome.tif", IMAGE)
    result = run("superpixels in/a.tif in/a.labels.ome.tif -o in --force", status=1)
    assert "would overwrite the input" in result.stderr
    assert np.array_equal(tifffile.imread("in/a.labels.ome.tif"), IMAGE)


@pytest.mark.parametrize(("flag", "huge"), [("--tiled", job.HUGE), ("", 100)])
def test_tiles_give_the_same_labels_and_table(here, monkeypatch, flag, huge):
    run("dbscan in -o whole --csv")
    monkeypatch.setattr(job, "HUGE", huge)
    run(f"dbscan in -o out --csv --overlay {flag}")
    assert listed() == ["a.labels.ome.zarr", "a.measurements.csv", "a.overlay.png"]
    assert np.array_equal(labels_in("a.labels.ome.zarr"), gestalt.dbscan(IMAGE))
    tables = [(here / folder / "a.measurements.csv").read_bytes() for folder in ("out", "whole")]
    assert tables[0] == tables[1]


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
    expected = {f"{name}.labels.ome.tif": gestalt.dbscan(it) for name, it in images.items()}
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
        "from napari_gestalt.batch import job\n"
        "real = job.opened\n"
        "job.opened = lambda path: os._exit(9) if path.name == 'a.tif' else real(path)\n"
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


def test_awkward_pixels_and_names_give_the_labels_of_the_function():
    grey = IMAGE.astype(np.float32)
    images = {
        "=1+1": np.where(np.indices(grey.shape)[0] < 5, np.nan, grey),
        "it's [a] #1 %20 &": np.full_like(grey, 7),
        "one": grey[:1, :1],
        "half": grey.astype(np.float16),
    }
    for name, image in images.items():
        tifffile.imwrite(f"in/{name}.tif", image, byteorder=">")
    run("dbscan in -o out --csv --overlay")
    for name, image in images.items():
        assert np.array_equal(labels_in(f"{name}.labels.ome.tif"), gestalt.dbscan(image))


def test_a_lack_of_memory_says_what_to_do():
    assert "--tiled" in job.Outcome.failure("a.tif", MemoryError()).error


def test_a_stranger_in_the_way_of_tiles_is_kept_and_named_before_any_work(here, monkeypatch):
    monkeypatch.setattr("napari_gestalt.batch.large.segment_in_tiles", None)
    (here / "mine.ome.zarr").mkdir()
    (here / "mine.ome.zarr/notes.txt").touch()
    with pytest.raises(ValueError, match="is not labels"):
        job.segment_to_zarr(IMAGE, Settings("dbscan"), "mine.ome.zarr")
    assert listed("mine.ome.zarr") == ["notes.txt"]


def test_workers_start_from_a_process_that_has_used_numbas_threads():
    tifffile.imwrite("in/b.tif", IMAGE)
    script = "import numba, napari_gestalt.cli as cli; numba.get_num_threads(); cli.main()"
    command = [sys.executable, "-c", script, "superpixels", "in", "-o", "out"]
    subprocess.run(command, check=True, env={**os.environ, "NUMBA_NUM_THREADS": "2"})
    assert len(listed()) == 2


def test_an_output_that_cannot_be_written_is_named(here):
    (here / "taken").touch()
    assert "taken" in run("superpixels in -o taken/out", status=1).stderr
