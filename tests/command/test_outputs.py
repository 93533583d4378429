"""Outputs: their names, resuming, and what is never overwritten."""

import os
import shutil

import numpy as np
import pytest
import tifffile
from commands import IMAGE, labels_in, listed, run

import napari_gestalt as gestalt
from napari_gestalt.batch import outputs
from napari_gestalt.workflow.settings import Settings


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
    assert summary("--count 20") == "1 kept."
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


def test_a_stranger_in_the_way_of_tiles_is_kept_and_named_before_any_work(here, monkeypatch):
    monkeypatch.setattr("napari_gestalt.tiles.tiled_stack.segment_in_tiles", None)
    (here / "mine.ome.zarr").mkdir()
    (here / "mine.ome.zarr/notes.txt").touch()
    with pytest.raises(ValueError, match="is not labels"):
        outputs.segment_to_zarr(IMAGE, Settings("dbscan"), "mine.ome.zarr")
    assert listed("mine.ome.zarr") == ["notes.txt"]


def test_an_output_that_cannot_be_made_is_named(here):
    (here / "taken").touch()
    assert "taken" in run("superpixels in -o taken/out", status=1).stderr


def test_a_read_only_output_is_named_before_any_work(here, monkeypatch):
    run("superpixels in -o out")
    monkeypatch.setattr(os, "access", lambda _, mode: not mode & os.W_OK)  # Root may always write.
    monkeypatch.setattr(outputs, "read_image", None)
    assert "1 already done." in run("superpixels in -o out").stdout
    assert f"read-only: {here / 'out'}" in run("dbscan in -o out", status=1).stderr


@pytest.mark.parametrize("saved", ["a.labels.ome.tif", "a.measurements.csv"])
def test_what_is_saved_while_its_image_is_segmented_is_kept(here, monkeypatch, saved):
    run("superpixels in -o out --csv --count 9")
    path, segment = here / "out" / saved, outputs.Subject.segment
    edited = path.read_bytes() + b"\n"

    def save_meanwhile(*arguments, **saved):
        path.write_bytes(edited)
        return segment(*arguments, **saved)

    monkeypatch.setattr(outputs.Subject, "segment", save_meanwhile)
    assert f"{saved} is kept" in run("superpixels in -o out --csv --count 20", status=1).stderr
    assert path.read_bytes() == edited


def test_a_set_is_called_by_what_its_files_share(here):
    names = [f"stack_z{z:02}.ome.tif" for z in range(2)]
    runs = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="{name}">{z}</UUID></TiffData>'
        for z, name in enumerate(names)
    )
    (here / "set").mkdir()
    for z, name in enumerate(names):
        pixels = f'<Pixels SizeZ="2" SizeC="1" SizeT="1">{runs}</Pixels>'
        xml = f'<OME UUID="{z}"><Image>{pixels}</Image></OME>'
        tifffile.imwrite(here / "set" / name, IMAGE, description=xml, metadata=None)
    run("superpixels set -o out")
    assert listed() == ["stack.labels.ome.tif"]
