import pickle

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from napari_gestalt.files import images_tiff
from napari_gestalt.files.images import opened, sizes_in

STACK = np.random.default_rng(0).integers(0, 60_000, (6, 2, 20, 30), np.uint16)
PLANE = STACK[0, 0]
BYTES = (PLANE >> 8).astype(np.uint8)


def read(path, axes=None):
    with opened(path) as found:
        (image,) = found.values()
        image = image.read_as(axes)
        return image.data[:], image.layout.axes, image.spacing, image.unit


def check(path, pixels, *described):
    data, *found = read(path)
    np.testing.assert_array_equal(data, pixels, strict=True)
    assert found[: len(described)] == list(described)
    assert all(size >= pixels.size / 3 for size in sizes_in(path).values())


@pytest.mark.parametrize("unit", ["\\u00B5m", "micron", "microns", "um"])
def test_imagej(tmp_path, unit):
    metadata = {"axes": "ZCYX", "spacing": 3, "unit": unit}
    tifffile.imwrite(tmp_path / "a.TIF", STACK, imagej=True, resolution=(4, 2), metadata=metadata)
    check(tmp_path / "a.TIF", STACK, "ZCYX", (3, 0.5, 0.25), "µm")


def test_ome_with_mixed_units(tmp_path):
    sizes = {"PhysicalSizeX": 250, "PhysicalSizeY": 250, "PhysicalSizeZ": 2}
    metadata = {"axes": "ZCYX", "PhysicalSizeXUnit": "nm", "PhysicalSizeYUnit": "nm", **sizes}
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK, metadata=metadata, compression="lzw")
    check(tmp_path / "a.ome.tif", STACK, "ZCYX", (2000, 250, 250), "nm")


def test_print_resolution_is_no_pixel_size(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANE, resolution=(72, 72), resolutionunit="inch")
    check(tmp_path / "a.tif", PLANE, "YX", None, None)


def test_unnamed_pages_are_planes_unless_they_could_be_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK[:, 0], metadata=None)
    check(tmp_path / "a.tif", STACK[:, 0], "ZYX")
    tifffile.imwrite(tmp_path / "b.tif", STACK[0], metadata=None)
    with pytest.raises(ValueError, match="give its axes"):
        read(tmp_path / "b.tif")
    assert read(tmp_path / "b.tif", "cyx")[1] == "CYX"


def test_pages_that_were_appended_one_by_one_are_one_stack(tmp_path):
    for plane in STACK[:, 0]:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True)
    check(tmp_path / "a.tif", STACK[:, 0], "ZYX")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_palettes_and_alpha(tmp_path, name):
    picture = Image.fromarray(BYTES)
    picture.convert("LA").save(tmp_path / name)
    check(tmp_path / name, BYTES, "YX")
    picture.putpalette(np.random.default_rng(0).bytes(768))
    picture.save(tmp_path / name)
    check(tmp_path / name, np.asarray(picture.convert("RGB")), "YXS")


def test_a_lookup_table_of_imagej_leaves_the_intensities(tmp_path):
    green = np.outer([0, 256, 0], np.arange(256)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", BYTES, imagej=True, colormap=green)
    check(tmp_path / "a.tif", BYTES, "YX")


@pytest.mark.parametrize("pixels", [PLANE, np.dstack(STACK[:3, 0])])
def test_png_keeps_16_bits(tmp_path, pixels):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    check(tmp_path / "a.png", pixels, "YXS"[: pixels.ndim])


def test_a_photo_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(BYTES).save(tmp_path / "a.JPG", exif=exif)
    with Image.open(tmp_path / "a.JPG") as stored:
        check(tmp_path / "a.JPG", np.rot90(np.asarray(stored), -1), "YX")


def test_a_large_photo_is_not_taken_for_an_attack(tmp_path, monkeypatch):
    Image.fromarray(BYTES).save(tmp_path / "a.jpg")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert read(tmp_path / "a.jpg")[0].shape == BYTES.shape
    assert Image.MAX_IMAGE_PIXELS == 10


def add_pyramid(group, data):
    levels = [
        {"path": str(n), "coordinateTransformations": [{"type": "scale", "scale": [2**n] * 2}]}
        for n in range(3)
    ]
    axes = [{"name": name, "type": "space", "unit": "nanometer"} for name in "yx"]
    group.attrs["multiscales"] = [{"axes": axes, "datasets": levels}]
    group.create_array("1", data=data)


@pytest.mark.parametrize("version", [2, 3])
def test_the_finest_level_that_is_there(tmp_path, version):
    add_pyramid(zarr.create_group(tmp_path / "a.zarr", zarr_format=version), PLANE)
    check(tmp_path / "a.zarr", PLANE, "YX", (2, 2), "nm")


def test_the_fields_of_a_plate(tmp_path):
    wells = [{"path": "A/1"}, {"path": "B/2"}]
    plate = zarr.create_group(tmp_path / "a.zarr", attributes={"plate": {"wells": wells}})
    for well, data in zip(wells, STACK[0], strict=True):
        group = plate.create_group(well["path"], attributes={"well": {"images": [{"path": "0"}]}})
        add_pyramid(group.create_group("0"), data)
    with opened(tmp_path / "a.zarr") as found:
        assert list(found) == ["A_1_0", "B_2_0"]
        assert np.array_equal(found["B_2_0"].data[:], STACK[0, 1])


@pytest.mark.parametrize("how", [{"byteorder": ">"}, {"tile": (16, 16), "compression": "zlib"}])
def test_a_large_tiff_is_read_in_parts_by_any_process(tmp_path, monkeypatch, how):
    monkeypatch.setattr(images_tiff, "_SMALL_BYTES", 0)
    tifffile.imwrite(tmp_path / "a.tif", STACK, **how)
    with opened(tmp_path / "a.tif") as found:
        (image,) = found.values()
        assert np.array_equal(image.data[2, :, 3:19], STACK[2, :, 3:19])
        sent = pickle.dumps(image.data)
    assert np.array_equal(pickle.loads(sent)[4, 1, :, 5:], STACK[4, 1, :, 5:])


@pytest.mark.parametrize("how", [{"imagej": True}, {"ome": True}, {"compression": "zlib"}])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_part_of_a_tiff_never_passes_for_the_whole(tmp_path, how, share):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK[:, 0], **how)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="cut short"):
        read(path)
