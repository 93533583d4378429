"""The command, as a user runs it."""

import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from commands import COMMAND, IMAGE, labels_in, listed, run
from synthetic import painted, patches

import napari_gestalt as gestalt
from napari_gestalt.batch import job
from napari_gestalt.core.options import options_of
from napari_gestalt.files.labels import read_labels
from napari_gestalt.workflow.settings import Settings, write_settings
from napari_gestalt.workflow.steps import STEPS, image_steps


def imported_by(line):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return {row.split("|")[-1].strip().split(".")[0] for row in done.stderr.splitlines()}


def test_help_is_light_and_a_run_loads_no_gui():
    assert imported_by("--help") & {"click", "numpy", "numba", "dask"} == {"click"}
    heavy = {"numba", "napari", "qtpy", "dask", "zarr", "pandas", "PIL"}
    assert imported_by("dbscan in -o out") & heavy == {"numba"}


def test_the_commands_are_the_table():
    assert all(step.summary in run("--help").output for step in image_steps().values())


@pytest.mark.parametrize("name", image_steps())
def test_each_method_has_its_options_and_gives_its_labels(name):
    function, text = STEPS[name].function, run(f"{name} --help").output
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
    for name in ("b.tif", "c.png", "d.jpg", "e.zarr", ".hidden.tif"):
        (here / "in" / name).write_bytes(b"nothing")
    lines = run("superpixels in f.tif -o out", status=1).stderr.splitlines()
    names = [line.split(":")[0].removeprefix(f"in{os.sep}") for line in lines]
    assert names == ["b.tif", "c.png", "d.jpg", "e.zarr", "f.tif"]
    assert listed() == ["a.labels.ome.tif"]


@pytest.mark.parametrize(("flag", "huge"), [("--tiled", job.HUGE), ("", 100)])
def test_tiles_give_the_same_labels_and_table(here, monkeypatch, flag, huge):
    run("dbscan in -o whole --csv")
    monkeypatch.setattr(job, "HUGE", huge)
    run(f"dbscan in -o out --csv --overlay {flag}")
    assert listed() == ["a.labels.ome.zarr", "a.measurements.csv", "a.overlay.png"]
    assert np.array_equal(labels_in("a.labels.ome.zarr"), gestalt.dbscan(IMAGE))
    tables = [(here / folder / "a.measurements.csv").read_bytes() for folder in ("out", "whole")]
    assert tables[0] == tables[1]
