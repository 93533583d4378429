"""What a user made of an output is never lost, and tables follow the labels."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from commands import IMAGE, labels_in, listed, rows_in, run

import napari_gestalt as gestalt
from napari_gestalt.batch import subject
from napari_gestalt.files.labels import read_labels, write_labels

LABELS, TABLE, OVERLAY = (
    Path(f"out/a.{it}") for it in ("labels.ome.tif", "measurements.csv", "overlay.png")
)
LINE = "superpixels in -o out --csv --overlay"
FIRST_VERSION = Path(__file__).parent / "version_1"


def resave(**changes):
    write_labels(LABELS, replace(read_labels(LABELS), **changes))


def in_napari():
    resave(data=np.full(IMAGE.shape, 7), transform={"affine": np.eye(3)})


def in_a_script():
    resave(data=np.full(IMAGE.shape, 7))


def in_fiji():
    tifffile.imwrite(LABELS, np.full(IMAGE.shape, 7, np.float32), imagej=True)


@pytest.mark.parametrize("correct", [in_napari, in_a_script, in_fiji])
@pytest.mark.parametrize("change", ["", "touch", "--count 9"])
def test_corrections_are_kept_and_measured(correct, change):
    run(LINE)
    correct()
    corrected, picture = LABELS.read_bytes(), OVERLAY.read_bytes()
    if change == "touch":
        os.utime("in/a.tif", (1e9, 1e9))
    result = run(f"{LINE} {change.removeprefix('touch')}")
    assert LABELS.read_bytes() == corrected
    assert ("a.labels.ome.tif is kept" in result.stderr) == (bool(change) or correct is in_fiji)
    assert [(it["label"], it["pixels"]) for it in rows_in("a")] == [("7", str(IMAGE.size))]
    assert OVERLAY.read_bytes() != picture
    run(f"{LINE} --force")
    assert len(rows_in("a")) == gestalt.superpixels(IMAGE).max()


@pytest.mark.parametrize(
    "change",
    [
        {"classes": {1: {"name": "cell", "colour": "#ff0000"}}},
        {"features": [{"name": "note", "dtype": "object", "values": ["odd"]}]},
    ],
)
def test_classes_and_features_are_corrections_too(change):
    run(LINE)
    resave(**change)
    assert "1 kept." in run(f"{LINE} --count 9").stdout


def test_a_store_painted_in_place_is_kept():
    run(f"{LINE} --tiled")
    Path("out/a.labels.ome.zarr/Thumbs.db").touch()
    assert "1 segmented." in run(f"{LINE} --tiled --count 9").stdout
    zarr.open_array("out/a.labels.ome.zarr/0")[0, 0] = 99
    assert "1 kept." in run(f"{LINE} --tiled").stdout
    assert rows_in("a")[-1]["label"] == "99"


def test_a_table_that_a_correction_outdates_is_named():
    run(LINE)
    in_napari()
    assert "a.measurements.csv is out of date: add --csv" in run("superpixels in -o out").stderr


@pytest.mark.parametrize("path", [TABLE, OVERLAY])
@pytest.mark.parametrize("was_ours", [True, False])
def test_an_edited_or_foreign_extra_is_kept(path, was_ours):
    run(LINE) if was_ours else Path("out").mkdir()
    path.write_bytes(b"mine")
    for line in (LINE, f"{LINE} --count 9", "superpixels in -o out --force"):
        assert f"{path.name} is kept" in run(line).stderr
        assert path.read_bytes() == b"mine"
    run(f"{LINE} --force")
    assert path.read_bytes() != b"mine"


def test_a_foreign_file_with_the_name_of_the_labels_is_kept():
    Path("out").mkdir()
    tifffile.imwrite(LABELS, IMAGE)
    assert "a.labels.ome.tif is kept" in run(LINE, status=1).stderr
    assert np.array_equal(tifffile.imread(LABELS), IMAGE)
    run(f"{LINE} --force")
    assert np.array_equal(labels_in(LABELS.name), gestalt.superpixels(IMAGE))


@pytest.mark.parametrize(
    ("step", "name"), [("segment", TABLE.name), ("write_table", "a.measurements.outdated.csv")]
)
def test_a_failed_run_leaves_the_old_table_and_never_as_the_new(monkeypatch, step, name):
    run(LINE)
    old = TABLE.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(subject.Subject, step, None)
        run(f"{LINE} --count 9", status=1)
    assert [(it.name, it.read_bytes()) for it in Path("out").glob("*.csv")] == [(name, old)]
    run(f"{LINE} --count 9")
    assert listed() == [LABELS.name, TABLE.name, OVERLAY.name]
    assert len(rows_in("a")) == labels_in(LABELS.name).max()


@pytest.mark.parametrize("is_corrected", [True, False])
def test_with_no_ledger_outputs_are_known_by_making_them_again(is_corrected):
    run(LINE)
    shutil.rmtree("out/.gestalt")
    if is_corrected:
        in_a_script()
    result = run(f"{LINE} --count 9")
    assert result.stdout.endswith("1 kept.\n" if is_corrected else "1 segmented.\n")
    assert result.stderr.count("is kept") == is_corrected
    assert len(rows_in("a")) == len(np.unique(labels_in(LABELS.name)))


def test_a_folder_of_the_first_version_resumes(monkeypatch):
    shutil.copytree(FIRST_VERSION, "old")
    os.utime("old/in/a.ome.tif", (1e9, 1e9))
    recorded = read_labels("old/out/a.labels.ome.tif").settings["version"]
    monkeypatch.setattr("napari_gestalt.batch.outputs._VERSION", recorded)
    monkeypatch.chdir("old")
    result = run("superpixels in -o out --count 4 --csv")
    assert (result.stdout.splitlines()[-1], result.stderr) == ("1 already done.", "")
    assert "mean_DAPI" in rows_in("a")[0]
