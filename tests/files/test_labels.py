import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import dask.array as da
import numpy as np
import ome_types
import pytest
import tifffile
import zarr
from ome_zarr_models.v05.image import Image
from ome_zarr_models.v05.image_label import ImageLabel

from napari_gestalt.core.units import LENGTHS, TIMES
from napari_gestalt.files import labels, labels_record, replacing
from napari_gestalt.files.labels import (
    LabelsFile,
    is_labels_file,
    read_labels,
    read_settings_of,
    write_labels,
)

ENDINGS = [".ome.tif", ".ome.zarr"]
SAMPLE = LabelsFile(
    np.arange(120, dtype=np.int32).reshape(2, 3, 4, 5) * 1000,
    "ZTYX",
    spacing=(2.0, 30.0, 0.25, 0.5),
    units=("micrometer", "s", "µm", "um"),
    name='Zellkerne <ä> &amp; "b"',
    transform={"translate": [1.0, 0.0, -3.5, 7.0]},
    classes={1000: {"name": "</M> & µ", "colour": "#ff8000"}},
    settings={"method": "dbscan", "options": {"size": None}, "largest": float("inf")},
)


@pytest.fixture(params=ENDINGS)
def path(request, tmp_path):
    return tmp_path / f"é a{request.param}"


def assert_same(read, written):
    np.testing.assert_array_equal(np.asarray(read.data), np.asarray(written.data), strict=True)
    assert read.record() == written.record()
    assert (read.classes, read.settings) == (written.classes, written.settings)


def test_all_comes_back(path):
    write_labels(path, SAMPLE)
    assert_same(read_labels(path), SAMPLE)
    assert read_settings_of(path) == SAMPLE.settings
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("ending", ENDINGS)
def test_version_1_still_opens(ending):
    assert_same(read_labels(Path(__file__).parent / "version_1" / f"sample{ending}"), SAMPLE)


@pytest.mark.parametrize("multiscale", [False, True])
@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        ("XY", (7, 3)),
        ("YX", (1, 1)),
        ("YXZ", (9, 8, 3)),
        ("TYX", (1, 1, 6)),
        ("TZCYX", (2, 3, 1, 4, 5)),
        ("CXTYZ", (2, 6, 3, 5, 4)),
    ],
)
def test_axes_in_any_order(path, axes, shape, multiscale):
    file = LabelsFile(np.arange(np.prod(shape)).reshape(shape), axes, multiscale=multiscale)
    write_labels(path, file)
    read = read_labels(path)
    assert_same(read, file)
    assert len(read.coarser) == multiscale
    halved = tuple(slice(None, None, 1 + (axis in "YX")) for axis in axes)
    for level in read.coarser:
        np.testing.assert_array_equal(level.compute(), file.data[halved], strict=True)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_dtypes_and_large_labels(path, dtype):
    top = 1 if dtype == "bool" else min(np.iinfo(dtype).max, 2**32 - 1)
    file = LabelsFile(np.array([[0, top]], dtype), "YX")
    write_labels(path, file)
    assert_same(read_labels(path), file)


def test_labels_past_32_bits_need_zarr(tmp_path):
    file = LabelsFile(np.array([[0, 2**64 - 1]], np.uint64), "YX")
    with pytest.raises(ValueError, match=r"save them as \.ome\.zarr"):
        write_labels(tmp_path / "a.ome.tif", file)
    write_labels(tmp_path / "a.ome.zarr", file)
    assert_same(read_labels(tmp_path / "a.ome.zarr"), file)


def test_tiff_follows_the_ome_schema(tmp_path):
    path = tmp_path / "a.ome.tif"
    write_labels(path, SAMPLE)
    image = ome_types.from_tiff(path, validate=True).images[0]
    pixels = image.pixels
    assert image.name == SAMPLE.name
    assert (pixels.size_t, pixels.size_z, pixels.time_increment) == (3, 2, 30)
    assert (pixels.physical_size_x, pixels.physical_size_y) == (0.5, 0.25)
    assert (pixels.physical_size_z, pixels.physical_size_z_unit.value) == (2, "µm")
    np.testing.assert_array_equal(tifffile.imread(path), SAMPLE.data.swapaxes(0, 1))


@pytest.mark.parametrize("unit", [*(LENGTHS | TIMES).values(), "pixel", None])
def test_every_unit_is_valid_in_a_tiff(tmp_path, unit):
    write_labels(tmp_path / "a.ome.tif", replace(SAMPLE, units=[unit] * 4))
    pixels = ome_types.from_tiff(tmp_path / "a.ome.tif", validate=True).images[0].pixels
    is_length = unit in LENGTHS.values()
    assert LENGTHS.get(pixels.physical_size_x_unit.value) == (unit if is_length else None)


def test_zarr_follows_the_ome_specification(tmp_path):
    path = tmp_path / "a.ome.zarr"
    for _ in range(2):
        write_labels(path, replace(SAMPLE, multiscale=True))
    group = zarr.open_group(path, mode="r")
    scales = Image.from_zarr(group).ome_attributes.multiscales[0]
    assert [axis.unit for axis in scales.axes] == ["second", *["micrometer"] * 3]
    scale, shift = scales.datasets[1].coordinateTransformations
    assert (scale.scale, shift.translation) == ([30, 2, 0.5, 1], [0, 1, -3.5, 7])
    colour = ImageLabel.from_zarr(group).ome_attributes.image_label.colors[0]
    assert (colour.label_value, colour.rgba) == (1000, (255, 128, 0, 255))
    np.testing.assert_array_equal(group["0"][...], SAMPLE.data.swapaxes(0, 1))
    json.loads((path / "zarr.json").read_text(), parse_constant=pytest.fail)


def test_lazy_labels_are_computed_once(path):
    data, calls = np.arange(2101 * 90, dtype=np.int32).reshape(2101, 90), []

    def counted(block):
        calls.append(block.shape)
        return block

    lazy = da.from_array(data, ((700, 901, 500), (50, 40))).map_blocks(counted, meta=data[:0, :0])
    write_labels(path, LabelsFile(lazy, "YX", multiscale=True))
    assert len(calls) == 6
    read = read_labels(path)
    for step, level in zip((1, 2, 4), [read.data, *read.coarser], strict=True):
        np.testing.assert_array_equal(level.compute(), data[::step, ::step])


def test_large_labels_stay_on_disk_and_can_be_saved_over_themselves(path, monkeypatch):
    monkeypatch.setattr(labels, "MOST_LOADED_BYTES", 100)
    write_labels(path, SAMPLE)
    opened = read_labels(path)
    assert isinstance(opened.data, da.Array)
    for _ in range(2):
        write_labels(path, opened)
    assert_same(opened, SAMPLE)


def test_a_failed_write_leaves_the_earlier_file(path):
    def fail(block):
        raise OSError("No space left")

    write_labels(path, SAMPLE)
    broken = da.zeros((8, 8), dtype=int).map_blocks(fail, meta=np.zeros((0, 0), int))
    with pytest.raises(OSError, match="No space"):
        write_labels(path, LabelsFile(broken, "YX"))
    assert_same(read_labels(path), SAMPLE)
    assert list(path.parent.iterdir()) == [path]


def test_a_store_is_whole_at_every_step_of_replacing_it(tmp_path, monkeypatch):
    path, newer = tmp_path / "a.ome.zarr", LabelsFile(np.ones((6, 7), np.uint8), "YX")
    write_labels(path, SAMPLE)
    moments = []

    def after_a_copy(step):
        def run(*arguments, **options):
            moments.append(shutil.copytree(path, tmp_path / f"{len(moments)}.ome.zarr"))
            return step(*arguments, **options)

        return run

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "rmdir", "unlink"):
            patch.setattr(os, name, after_a_copy(getattr(os, name)))
        write_labels(path, newer)
    assert {read_labels(moment).axes for moment in moments} == {"ZTYX", "YX"}
    for moment in moments:
        read = read_labels(moment)
        assert_same(read, newer if read.axes == "YX" else SAMPLE)
        write_labels(moment, newer)
        assert sorted(each.name for each in moment.iterdir()) == ["0", "zarr.json"]


def test_a_killed_write_leaves_the_earlier_file(path):
    write_labels(path, SAMPLE)
    script = """
import os, sys, dask.array as da, numpy as np
from napari_gestalt.files.labels import LabelsFile, write_labels
data = da.zeros((8, 8), dtype=int).map_blocks(lambda _: os._exit(9), meta=np.zeros((0, 0), int))
write_labels(sys.argv[1], LabelsFile(data, "YX"))
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert_same(read_labels(path), SAMPLE)


def test_folders_of_others_are_never_replaced(tmp_path):
    theirs, ours = tmp_path / "image.ome.zarr", tmp_path / "a.ome.zarr"
    zarr.create_group(theirs)
    with pytest.raises(ValueError, match="is not labels"):
        write_labels(theirs, SAMPLE)
    write_labels(ours, SAMPLE)
    (ours / "tables").mkdir()
    with pytest.raises(ValueError, match="also holds “tables”"):
        write_labels(ours, SAMPLE)


def test_only_our_files_are_recognised(tmp_path):
    tifffile.imwrite(tmp_path / "napari-gestalt.ome.tif", np.ones((5, 5), np.uint8))
    zarr.create_group(tmp_path / "image.ome.zarr")
    (tmp_path / "broken.ome.tif").write_bytes(b"II")
    for path in [*tmp_path.iterdir(), tmp_path / "missing.ome.tif", tmp_path]:
        assert not is_labels_file(path)
        with pytest.raises(ValueError, match=path.name):
            read_labels(path)


def test_a_newer_format_is_refused(path, monkeypatch):
    monkeypatch.setattr(labels_record, "FORMAT", 2)
    write_labels(path, SAMPLE)
    assert is_labels_file(path)
    with pytest.raises(ValueError, match=r"version 2.*Update napari-gestalt"):
        read_labels(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"axes": "YX"}, "do not fit"),
        ({"axes": "QZYX"}, "axes takes"),
        ({"spacing": (1, 1)}, "one entry for each"),
        ({"data": SAMPLE.data / 2}, "whole numbers"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        replace(SAMPLE, **change)


def test_an_image_is_replaced_only_by_force(path):
    if path.suffix == ".tif":
        tifffile.imwrite(path, np.ones((5, 5), np.uint8))
    else:
        zarr.create_array(path, data=np.ones((5, 5)), zarr_format=2)
    with pytest.raises(ValueError, match="is not labels"):
        write_labels(path, SAMPLE)
    assert not is_labels_file(path)
    write_labels(path, SAMPLE, force=True)
    assert_same(read_labels(path), SAMPLE)


@pytest.mark.parametrize("is_first", [True, False])
def test_what_a_file_manager_leaves_blocks_nothing(tmp_path, is_first):
    path = tmp_path / "a.ome.zarr"
    path.mkdir() if is_first else write_labels(path, LabelsFile(np.ones((2, 2), int), "YX"))
    for name in ("desktop.ini", "Thumbs.db", "._zarr.json", ".DS_Store"):
        (path / name).write_bytes(b"\0")
    write_labels(path, SAMPLE)
    assert_same(read_labels(path), SAMPLE)


@pytest.mark.parametrize("is_first", [True, False])
@pytest.mark.parametrize("refusals", [2, 99])
def test_a_refused_rename_loses_nothing(path, monkeypatch, refusals, is_first):
    real, left, earlier = Path.replace, [refusals], LabelsFile(np.ones((2, 2), int), "YX")

    def refuse(source, target):
        if path in (target, target.parent) and left[0]:
            left[0] -= 1
            raise PermissionError(13, "Access is denied")
        return real(source, target)

    if not is_first:
        write_labels(path, earlier)
    monkeypatch.setattr(replacing, "_PAUSES", (0, 0))
    monkeypatch.setattr(Path, "replace", refuse)
    if refusals == 2:
        write_labels(path, SAMPLE)
    else:
        with pytest.raises(OSError, match="The new one is whole") as raised:
            write_labels(path, SAMPLE)
        if not is_first:
            assert_same(read_labels(path), earlier)
        (kept,) = path.parent.glob(".*.part")
        assert str(kept) in str(raised.value)
        path = kept.rename(path.with_name(f"b{path.suffix}"))
    assert_same(read_labels(path), SAMPLE)


@pytest.mark.parametrize("data", [SAMPLE.data, da.from_array(SAMPLE.data)])
@pytest.mark.parametrize("multiscale", [False, True])
def test_a_flat_tiff_is_in_strips_as_imagej_needs(tmp_path, data, multiscale):
    write_labels(tmp_path / "a.ome.tif", replace(SAMPLE, data=data, multiscale=multiscale))
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as tiff:
        assert {(it.is_tiled, it.compression) for it in tiff.pages} == {(multiscale, 8)}
        np.testing.assert_array_equal(tiff.asarray(), SAMPLE.data.swapaxes(0, 1))
