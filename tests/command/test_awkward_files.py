"""Files of the kinds that trip other tools, on every method."""

import csv
import os
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from click.testing import CliRunner
from commands import labels_in, run
from PIL import Image
from scipy import ndimage

import napari_gestalt as gestalt
from napari_gestalt import cli
from napari_gestalt.files.labels import read_labels
from napari_gestalt.workflow.steps import STEPS, image_steps

Y, X = np.mgrid[:64, :80]
DISCS = np.hypot(Y % 32 - 16, X % 40 - 20) < 9
SCENE = 40 + 150 * ndimage.gaussian_filter(DISCS * 1.0, 0.7)
SCENE = (SCENE + np.random.default_rng(0).normal(0, 3, DISCS.shape)).astype(np.uint8)
WORDS, FLOATS = SCENE.astype(np.uint16), SCENE.astype(np.float32)
RGB = np.dstack([SCENE, SCENE[::-1], SCENE // 2])
RGBA = np.dstack([RGB, X.astype(np.uint8)])
STACK = np.stack([SCENE // 4 + 30, SCENE, SCENE // 4 + 30])[:, :32, :40]
CHANNELS = np.stack([np.roll(SCENE, i % 2) for i in range(40)])


def tiff(pixels, **how):
    return lambda path: tifffile.imwrite(path, pixels, **how)


def ome(pixels, axes, **metadata):
    return tiff(pixels, ome=True, photometric="minisblack", metadata={"axes": axes, **metadata})


def png(pixels):
    return lambda path: path.write_bytes(imagecodecs.png_encode(pixels))


def plain_zarr(pixels):
    return lambda path: zarr.create_array(path, data=pixels, zarr_format=2)


def calibrated(step, unit):
    sizes = {f"PhysicalSize{axis}": step * k for axis, k in zip("ZYX", (10, 1, 1), strict=True)}
    return ome(STACK, "ZYX", **sizes, **{f"{key}Unit": unit for key in sizes})


def in_imagej(step, unit):
    metadata = {"axes": "ZYX", "spacing": 10 * step, "unit": unit}
    return tiff(STACK, imagej=True, resolution=(1 / step,) * 2, metadata=metadata)


def as_it_is(pixels, axes="YX"):
    """A row for pixels that have no cleaner twin."""
    write = tiff(pixels) if axes == "YX" else ome(pixels, axes)
    return {"image": pixels, "axes": axes}, {".tif": write}


NAMES = ["=1+1", "-x", "it's [a] #1 %20 &", "é 核", "a.b.c", "n" * 100]
if os.name != "nt":
    NAMES += ['<b>"x"', "a*?", "two\nlines"]
if sys.platform == "linux":
    NAMES += [os.fsdecode(b"latin\xb5")]

# The arguments of the function, and the files that must give the same labels.
ROWS = {
    "grey": (
        {"image": SCENE},
        {
            " 12-bit.tif": tiff(WORDS * 16),
            " 12-bit packed.tif": tiff(WORDS * 16, bitspersample=12),
            " offset.png": png(WORDS + 33_000),
            " signed.tif": tiff(SCENE.astype(np.int16) - 200),
            " 64-bit.tif": tiff(SCENE.astype(np.uint64) << 40),
            " tiny.tif": tiff(SCENE * 1e-12 - 5e-10),
            " vast.tif": tiff(SCENE * 1e200),
            " big-endian.tif": tiff(WORDS, byteorder=">"),
            " big-endian store.zarr": plain_zarr(SCENE.astype(">f4")),
            " half.tif": tiff(SCENE.astype(np.float16), byteorder=">", compression="zlib"),
            " one plane.tif": tiff(SCENE[None]),
            " one plane store.zarr": plain_zarr(SCENE[None, None]),
            " one sample.tif": tiff(SCENE[..., None]),
            " one of each.tif": ome(SCENE[None, None, None], "TZCYX"),
        },
    ),
    "bool": (
        {"image": DISCS},
        {" bits.tif": tiff(DISCS), " picture.png": Image.fromarray(DISCS).save},
    ),
    "colour": (
        {"image": RGB},
        {
            " alpha.tif": tiff(RGBA),
            " picture.png": png(RGBA),
            " planar.tif": tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
        },
    ),
    "three planes": (
        {"image": STACK, "axes": "ZYX", "spacing": (10, 1, 1)},
        {
            " m.tif": calibrated(1.3e-7, "m"),
            " µm.tif": calibrated(0.13, "µm"),
            " nm.tif": calibrated(130, "nm"),
            " ImageJ m.tif": in_imagej(1.3e-7, "m"),
            " ImageJ nm.tif": in_imagej(130, "nm"),
        },
    ),
    "101 to 119": as_it_is(SCENE // 10 + 98),
    "hot": as_it_is(np.where((X == 3) & (Y == 3), 65_535, WORDS)),
    "saturated": as_it_is(np.where((X < 12) & (Y < 12), 65_535, WORDS)),
    "infinite": as_it_is(np.where(Y < 5, -np.inf, FLOATS)),
    "constant": as_it_is(0 * SCENE + 7),
    "1x1": as_it_is(SCENE[:1, :1]),
    "1xN": as_it_is(SCENE[16:17]),
    "Nx1": as_it_is(SCENE[:, 20:21]),
    "40 channels": as_it_is(CHANNELS, "CYX"),
    "empty channel": as_it_is(np.stack([SCENE, 0 * SCENE]), "CYX"),
    "empty frame": as_it_is(np.stack([FLOATS * np.nan, FLOATS]), "TYX"),
    # A file carries its mask as NaN.
    **{
        name: ({"image": SCENE, "mask": mask}, {".tif": tiff(np.where(mask, FLOATS, np.nan))})
        for name, mask in {
            "empty mask": X < 0,
            "islands": (X % 12 < 9) & (Y % 12 < 9),
            "nearly full": (X != 50) | (Y != 50),
        }.items()
    },
    "": ({"image": SCENE}, {f"{name}.tif": tiff(SCENE) for name in NAMES}),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    for row, (_, files) in ROWS.items():
        (folder / row).mkdir(exist_ok=True)  # Images in one folder would share a calibration.
        for ending, write in files.items():
            write(folder / row / (row + ending))
    return folder


def faults(folder, method, ending, *flags):
    """The files whose labels or table differ from those of the function."""
    expected = {row: STEPS[method].function(**ROWS[row][0]) for row in ROWS}
    names = {row + it: row for row in ROWS for it in ROWS[row][1]}
    paths = (str(folder / row / name) for name, row in names.items())
    result = run(f"{method} -o out --csv --overlay", *flags, *paths)
    assert (result.stdout.count(": segmented"), result.stderr) == (len(names), "")
    for name, row in names.items():
        stem, right = Path(name).stem, expected[row]
        labels = labels_in(stem + ending)
        with Path("out", f"{stem}.measurements.csv").open(encoding="utf-8-sig") as file:
            pixels = sum(int(each["pixels"]) for each in csv.DictReader(file))
        if not np.array_equal(labels.squeeze(), right.squeeze()) or pixels != np.sum(right > 0):
            yield name


@pytest.mark.parametrize("method", image_steps())
def test_each_file_gives_the_labels_of_the_function(folder, method):
    assert list(faults(folder, method, ".labels.ome.tif")) == []


def test_each_file_gives_them_in_tiles_too(folder):
    assert list(faults(folder, "dbscan", ".labels.ome.zarr", "--tiled")) == []


@pytest.mark.parametrize("method", image_steps())
def test_three_unnamed_planes_need_axes(method):
    tifffile.imwrite("three.tif", STACK, photometric="minisblack")
    assert "give its axes" in run(f"{method} three.tif -o out", status=1).stderr
    run(f"{method} three.tif -o out --axes ZYX")
    expected = STEPS[method].function(STACK, axes="ZYX")
    assert np.array_equal(labels_in("three.labels.ome.tif"), expected)


@pytest.mark.parametrize(("unit", "scale"), [("m", 1e-6), ("µm", 1), ("nm", 1e3)])
def test_a_size_is_in_the_unit_of_the_file(folder, unit, scale):
    run(
        f"superpixels -o out --size {1.3 * scale}",
        str(folder / f"three planes/three planes {unit}.tif"),
    )
    saved = read_labels(f"out/three planes {unit}.labels.ome.tif")
    expected = gestalt.superpixels(STACK, size=10, axes="ZYX", spacing=(10, 1, 1))
    assert np.array_equal(saved.data, expected)
    assert saved.units == (unit,) * 3


def test_more_than_65535_objects_share_no_label():
    spot = np.pad(np.ones((4, 4), np.uint8), 2)
    tifffile.imwrite("many.tif", np.tile(spot, (260, 260)))
    run("dbscan many.tif -o out --csv")
    assert len(np.unique(tifffile.imread("out/many.labels.ome.tif"))) == 260**2 + 1
    assert Path("out/many.measurements.csv").read_bytes().count(b"\n") == 260**2 + 1


def test_a_name_that_the_output_cannot_encode_stops_nothing():
    tifffile.imwrite("核.tif", SCENE)
    result = CliRunner("cp1252").invoke(cli.main, ["superpixels", "核.tif", "-o", "out"])
    assert (result.exit_code, result.stdout) == (0, "[1/1] \\u6838.tif: segmented\n1 segmented.\n")
