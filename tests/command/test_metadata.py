"""What a file says reaches the table and the labels, and what is left out is named."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from commands import IMAGE, listed, rows_in, run

from napari_gestalt.files.labels import read_labels

STACK = np.stack([IMAGE[:24, :24]] * 5)
HALF_A_MICRON = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}


def write_field(path, shift=(0, 0)):
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]
    moves = [{"type": "scale", "scale": [2, 2]}, {"type": "translation", "translation": shift}]
    scales = {"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": moves}]}
    group = zarr.create_group(path, attributes={"ome": {"version": "0.5", "multiscales": [scales]}})
    group.create_array("0", data=IMAGE)


@pytest.mark.parametrize(
    ("text", "step", "unit"), [("0.65", 0.65, "µm"), ("0.65 um", 0.65, "µm"), ("650nm", 650, "nm")]
)
def test_a_pixel_size_comes_with_its_unit(text, step, unit):
    run("superpixels in -o out --csv --spacing", text)
    saved, row = read_labels("out/a.labels.ome.tif"), rows_in("a")[0]
    assert (saved.spacing, saved.units) == ((step, step), (unit, unit))
    assert float(row[f"area ({unit}²)"]) == pytest.approx(int(row["pixels"]) * step**2)


def test_a_pixel_size_leaves_the_meaning_of_a_saved_size():
    Path("s.toml").write_text('method = "superpixels"\nunit = "µm"\nsize = 5', "utf-8")
    assert "--spacing" in run("run s.toml in -o out", status=1).stderr
    run("run s.toml in -o out --spacing 500nm")
    run("superpixels in -o pixels --size 10")
    assert np.array_equal(*(tifffile.imread(f"{it}/a.labels.ome.tif") for it in ("out", "pixels")))


def test_a_spacing_with_no_unit_gets_a_remark():
    Path("s.toml").write_text('method = "superpixels"\nspacing = [2, 2]')
    assert 'unit = "µm"' in run("run s.toml in -o out").stderr


@pytest.mark.parametrize("flags", ["", "--spacing 0.5"])
def test_no_step_along_z_is_made_up(flags):
    tifffile.imwrite("z.ome.tif", STACK, metadata={"axes": "ZYX", **HALF_A_MICRON})
    assert "--spacing" in run(f"superpixels z.ome.tif -o out --csv {flags}").stderr
    saved = read_labels("out/z.labels.ome.tif")
    assert (saved.spacing, saved.units) == ((None, 0.5, 0.5), (None, "µm", "µm"))
    assert not any(name.startswith("volume") for name in rows_in("z")[0])


def test_channels_and_times_are_named():
    metadata = {"axes": "TCYX", "TimeIncrement": 30, "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite("t.ome.tif", np.stack([STACK] * 2, 1), metadata=metadata | HALF_A_MICRON)
    run("superpixels t.ome.tif -o out --csv")
    saved, row = read_labels("out/t.labels.ome.tif"), rows_in("t")[-1]
    assert (saved.spacing, saved.units) == ((30, 0.5, 0.5), ("s", "µm", "µm"))
    assert (row["time (s)"], list(row)[-2:]) == ("120.0", ["mean_DAPI", "mean_GFP"])


@pytest.mark.parametrize(("flag", "ending"), [("", "tif"), ("--tiled", "zarr")])
def test_the_origin_is_kept(flag, ending):
    write_field("f.ome.zarr", (100, -4))
    run(f"superpixels f.ome.zarr -o out {flag}")
    assert read_labels(f"out/f.labels.ome.{ending}").transform["translate"] == [100, -4]


def test_a_missing_well_is_named_and_the_others_done():
    def group(path, **ome):
        zarr.create_group(path, attributes={"ome": {"version": "0.5", **ome}})

    group("p.ome.zarr", plate={"wells": [{"path": f"A/{it}"} for it in "123"]})
    zarr.create_group("p.ome.zarr/A")
    for well in "13":
        group(f"p.ome.zarr/A/{well}", well={"images": [{"path": "0"}]})
        write_field(f"p.ome.zarr/A/{well}/0")
    assert "A_2" in run("superpixels p.ome.zarr -o out", status=1).stderr
    assert listed() == ["p.A_1_0.labels.ome.tif", "p.A_3_0.labels.ome.tif"]


def test_a_set_of_files_is_run_once_and_again_if_any_changes():
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1">'
        f'<UUID FileName="z{z}.ome.tif">urn:uuid:{z}</UUID></TiffData>'
        for z in range(3)
    )

    def write(z, pixels):
        xml = (
            f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="urn:uuid:{z}">'
            '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint8" '
            'SizeX="24" SizeY="24" SizeZ="3" SizeC="1" SizeT="1">'
            f'<Channel ID="Channel:0:0" SamplesPerPixel="1"/>{planes}</Pixels></Image></OME>'
        )
        tifffile.imwrite(f"set/z{z}.ome.tif", pixels.astype("u1"), description=xml, metadata=None)

    Path("set").mkdir()
    for z in range(3):
        write(z, STACK[z])
    assert run("superpixels set -o out").stdout.endswith("\n1 segmented.\n")
    assert "1 already done." in run("superpixels set/z2.ome.tif -o out").stdout
    write(1, STACK[1].T)
    assert "1 segmented." in run("superpixels set -o out").stdout


def test_what_is_skipped_is_named_briefly():
    for name in ("b.ims", "Thumbs.db", ".hidden", *(f"log{it}.txt" for it in range(30))):
        Path("in", name).touch()
    Path("in/day 2").mkdir()
    files, folders = run("superpixels in -o in/out").stderr.splitlines()
    assert files.startswith("in: Skipped (not named as images): b.ims, log0.txt")
    assert files.endswith("and 21 more (*.txt)")
    assert folders.endswith("--recursive): day 2")
