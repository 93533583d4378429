from dataclasses import replace
from pathlib import Path

import pytest
import tifffile
from commands import labels_in, run
from synthetic import spots

from napari_gestalt.batch.job import FileOutcome
from napari_gestalt.batch.terminal import Tally
from napari_gestalt.files.labels import read_settings_of
from napari_gestalt.pipeline import agglomerate
from napari_gestalt.pipeline.remarks import MISFIT, NO_KIND, NO_KIND_ADVICE, no_kind


@pytest.fixture(autouse=True)
def _no_other_image(here):
    Path("in/a.tif").unlink()


def write(**radii):
    for seed, (name, radius) in enumerate(radii.items()):
        tifffile.imwrite(f"in/{name}.tif", spots(radius, seed))


def record(name, folder="out"):
    return read_settings_of(f"{folder}/{name}.labels.ome.tif")


def test_an_acquisition_shares_one_calibration_and_a_misfit_is_named():
    write(a=20, b=5, c=5, d=6)
    result = run("dbscan in -o out")
    assert result.stdout.count("bright objects") == 1
    assert result.stderr.count(MISFIT) == 1
    assert f"a.tif: {MISFIT}" in result.stderr
    assert labels_in("a.labels.ome.tif").max() == 4
    shared = record("b")["calibration"]
    assert {record(name)["findings"][0]["size"] for name in "bcd"} == {shared["size"]}
    run("dbscan in/d.tif in/b.tif in/a.tif in/c.tif -o other --jobs 1")
    assert [record(name, "other")["calibration"] for name in "abcd"] == [shared] * 4


def test_added_images_get_the_calibration_of_the_finished_ones():
    write(m=8)
    run("dbscan in -o out")
    first = record("m")["calibration"]
    write(a=9, b=9)
    assert "2 segmented, 1 already done" in run("dbscan in -o out").stdout
    assert record("a")["calibration"] == first
    run("dbscan in -o out --force")
    assert record("m")["calibration"] == record("a")["calibration"] != first


def test_the_command_says_when_no_kind_fits(monkeypatch):
    def unknown(*arguments, calibrate=agglomerate.calibrate):
        found, choice = calibrate(*arguments)
        return replace(found, is_known=False), choice

    monkeypatch.setattr(agglomerate, "calibrate", unknown)
    write(a=8)
    assert f"a.tif: {NO_KIND} {NO_KIND_ADVICE}" in run("dbscan in -o out").stderr
    assert record("a")["findings"][0]["is_known"] is False


def test_the_advice_is_given_once(capsys):
    tally = Tally(2, [])
    for name in "ab":
        tally.add(FileOutcome(name, "segmented", remarks=(no_kind([0], 1, "frame"),)))
    tally.close()
    assert capsys.readouterr().err == f"a: {NO_KIND} {NO_KIND_ADVICE}\nb: {NO_KIND}\n"


def test_tiles_get_the_calibration_and_the_sensitivity():
    for seed, name in enumerate("ab"):
        tifffile.imwrite(f"in/{name}.tif", spots(8, seed, [1000, 1000, 1000, 200, 60, 30, 15]))
    run("dbscan in -o out --sensitivity 8")
    run("dbscan in -o tiled --sensitivity 8 --tiled --jobs 1")
    tiled = read_settings_of("tiled/b.labels.ome.zarr")
    assert tiled["calibration"] == record("a")["calibration"]
    assert tiled["findings"] == record("b")["findings"]
