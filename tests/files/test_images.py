import pickle
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import imagecodecs
import numpy as np
import psutil
import pytest
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis.extra.numpy import basic_indices
from PIL import Image

import napari_gestalt as gestalt
from napari_gestalt.files.images import labels_in, positions_in, read_image, size_of
from napari_gestalt.files.images import ome_zarr as images_zarr
from napari_gestalt.files.images import pages as images_pages

STACK = np.random.default_rng(0).integers(0, 60_000, (6, 2, 20, 30), np.uint16)
PLANE = STACK[0, 0]
BYTES = (PLANE >> 8).astype(np.uint8)


def read(path, axes=None):
    image = read_image(path).read_as(axes)
    return image.data[:], image.layout.axes, image.spacing, image.unit


def check(path, pixels, *described):
    data, *found = read(path)
    np.testing.assert_array_equal(data, pixels, strict=True)
    assert found[: len(described)] == list(described)
    assert size_of(path) == pixels.size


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


def write_plate(path, count):
    wells = [{"path": f"A/{n + 1}"} for n in range(count + 1)]
    plate = zarr.create_group(path, attributes={"plate": {"wells": wells}})
    for well, data in zip(wells, STACK[:count, 0], strict=False):
        group = plate.create_group(well["path"], attributes={"well": {"images": [{"path": "0"}]}})
        add_pyramid(group.create_group("0"), data)
    return path


def test_the_fields_of_a_plate_and_one_that_is_missing(tmp_path):
    path = write_plate(tmp_path / "a.zarr", 2)
    assert positions_in(path) == ["A_1_0", "A_2_0", "A_3_0"]
    image = read_image(path, "A_2_0")
    assert np.array_equal(image.data, STACK[1, 0])
    assert (image.name, image.position, image.path) == ("A2 field 0", "A_2_0", path)
    for position, words in [
        ("A_3_0", "well A/3"),
        (None, "'A_1_0', 'A_2_0'"),
        ("B", "no position"),
    ]:
        with pytest.raises(ValueError, match=words):
            read_image(path, position)


def test_a_field_opens_no_other_well(tmp_path, monkeypatch):
    path, seen, real = write_plate(tmp_path / "a.zarr", 3), set(), images_zarr._open
    positions_in(path)
    monkeypatch.setattr(images_zarr, "_open", lambda at: seen.add(at) or real(at))
    read_image(path, "A_2_0")
    assert seen == {path / "A/2", path / "A/2/0"}


def write_zarr(path, scale, shift, **notes):
    units = {"t": "minute", "c": None, "y": "micrometer", "x": "micrometer"}
    changes = [{"type": "scale", "scale": scale}, {"type": "translation", "translation": shift}]
    pyramid = {
        "axes": [{"name": name, "unit": unit} for name, unit in units.items()],
        "datasets": [{"path": n, "coordinateTransformations": changes} for n in "01"],
    }
    group = zarr.create_group(path, attributes={"ome": {"multiscales": [pyramid], **notes}})
    group.create_array("0", data=STACK)
    group.create_array("1", data=STACK[..., ::2, ::2])
    return path


def test_all_that_an_ome_zarr_states(tmp_path):
    channels = [{"label": "GFP", "color": "00FF00"}, {"label": "GFP", "color": "FF00FF"}]
    path = write_zarr(
        tmp_path / "a.zarr", [5, 1, 2, 3], [0, 0, 10, 20], omero={"channels": channels}
    )
    image = read_image(str(path))
    assert (image.axes, image.spacing, image.origin) == ("TCYX", (2, 3), {"Y": 10, "X": 20})
    assert (image.time_step, image.time_unit, image.is_labels) == (5, "min", False)
    assert image.channel_names == ("GFP", "GFP (1)")
    assert image.channel_colours == ("#00ff00", "#ff00ff")
    assert np.array_equal(pickle.loads(pickle.dumps(image.coarser[0])), STACK[..., ::2, ::2])

    zarr.create_group(path / "labels", attributes={"ome": {"labels": ["cells", "gone"]}})
    write_zarr(path / "labels/cells", [5, 1, 2, 3], [0] * 4, **{"image-label": {}})
    assert [(it.name, it.is_labels) for it in map(read_image, labels_in(path))] == [("cells", True)]


def test_a_scale_of_ones_is_a_placeholder(tmp_path):
    image = read_image(write_zarr(tmp_path / "a.zarr", [1] * 4, [0] * 4))
    assert (image.spacing, image.unit, image.time_step) == (None, None, None)
    assert "uncalibrated" in image.remarks[0]


WAYS = [
    {"byteorder": ">"},
    {"tile": (16, 16), "compression": "zlib"},
    {"ome": True, "byteorder": ">"},
    {"ome": True, "tile": (16, 16), "compression": "zlib"},
    {"imagej": True, "truncate": True},
]


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize("block", [4, 2048])
def test_a_tiff_is_indexed_as_numpy_would(tmp_path, monkeypatch, how, block):
    monkeypatch.setattr(images_pages, "BLOCK", block)
    tifffile.imwrite(tmp_path / "a.tif", STACK, **how)
    data = pickle.loads(pickle.dumps(read_image(tmp_path / "a.tif").data))

    @settings(max_examples=15, derandomize=True, deadline=None)
    @given(basic_indices(STACK.shape, allow_newaxis=True))
    def check_index(key):
        np.testing.assert_array_equal(data[key], STACK[key], strict=True)

    check_index()
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(lambda n: data[n, :, 3:], range(6))), STACK[:, :, 3:])
    assert np.array_equal(da.from_array(data, data.chunks).compute(), STACK)
    assert str(tmp_path / "a.tif") not in [it.path for it in psutil.Process().open_files()]


def test_a_file_that_changed_is_never_read_by_its_old_header(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK)
    image = read_image(tmp_path / "a.tif")
    tifffile.imwrite(tmp_path / "a.tif", PLANE)
    with pytest.raises(ValueError, match="has changed"):
        image.data[0]
    check(tmp_path / "a.tif", PLANE, "YX")


def test_a_method_takes_a_record(tmp_path):
    pixels = (np.dstack(STACK[0]) >> 12).repeat(2, 0).repeat(2, 1)
    pixels[10:22, 10:22] += 500
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    image = gestalt.read_image(tmp_path / "a.tif")
    labels = gestalt.dbscan(image.data, axes=image.layout.axes, spacing=image.spacing)
    assert labels.shape == (40, 60)
    assert np.array_equal(labels, gestalt.dbscan(pixels))


def test_four_planes_that_were_tagged_rgba_are_all_kept(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK[:4, 0], photometric="rgb", planarconfig="separate")
    with pytest.raises(ValueError, match="give its axes"):
        read(tmp_path / "a.tif")
    assert np.array_equal(read(tmp_path / "a.tif", "ZYX")[0], STACK[:4, 0])
    for name, pixels, axes in [("b.tif", STACK, "YXC"), ("c.tif", STACK.astype("u1"), "YXS")]:
        tifffile.imwrite(tmp_path / name, np.dstack(pixels[:4, 0]), photometric="rgb")
        check(tmp_path / name, np.dstack(pixels[:4, 0]), axes)


@pytest.mark.parametrize(
    ("density", "spacing"),
    [(28.35, None), (37.8, None), (118.11, None), (1, None), (100, (100, 100))],
)
def test_a_resolution_per_centimetre_unless_it_is_a_screen(tmp_path, density, spacing):
    tifffile.imwrite(tmp_path / "a.tif", PLANE, resolution=(density,) * 2, resolutionunit=3)
    check(tmp_path / "a.tif", PLANE, "YX", spacing)


def by_imagej(path, pixels, notes, version="1.54p", **how):
    description = "\n".join([f"ImageJ={version}", *notes.split()])
    how = {"resolution": (2, 2), "resolutionunit": 1} | how
    tifffile.imwrite(path, pixels, description=description, metadata=None, **how)
    return read_image(path)


def test_imagej_alone_leaves_out_a_depth_of_one(tmp_path):
    notes = "images=6 slices=6 unit=um"
    assert by_imagej(tmp_path / "a.tif", STACK[:, 0], notes).spacing == (1, 0.5, 0.5)
    assert by_imagej(tmp_path / "b.tif", STACK[:, 0], notes, "1.11a").spacing == (None, 0.5, 0.5)


@pytest.mark.parametrize(
    "notes", ["slices=6 zunit=ms spacing=30", "frames=6 finterval=30 tunit=ms"]
)
def test_imagej_time(tmp_path, notes):
    image = by_imagej(tmp_path / "a.tif", STACK[:, 0], f"images=6 unit=um xorigin=-8 {notes}")
    assert (image.axes, image.time_step, image.time_unit) == ("TYX", 30, "ms")
    assert (image.spacing, image.origin) == ((0.5, 0.5), {"Y": 0, "X": 4})


def test_imagej_signed_16_bits(tmp_path):
    by_imagej(tmp_path / "a.tif", PLANE, "cf=0 c0=-32768.0 c1=1.0")
    check(tmp_path / "a.tif", (PLANE.astype(int) - 32768).astype("i2"))


def test_tags_per_centimetre_overrule_the_unit_in_the_note(tmp_path):
    image = by_imagej(tmp_path / "a.tif", PLANE, "unit=um", resolution=(2e4, 2e4), resolutionunit=3)
    assert (image.spacing, image.unit) == ((0.5, 0.5), "µm")


def test_imagej_channels(tmp_path):
    tables = [np.outer(it, np.arange(256)).astype("u1") for it in ([0, 0, 1], [1, 1, 0])]
    metadata = {"axes": "CYX", "mode": "composite", "LUTs": tables, "Labels": ["DAPI", "YFP"]}
    tifffile.imwrite(tmp_path / "a.tif", STACK[0], imagej=True, metadata=metadata)
    image = read_image(tmp_path / "a.tif")
    assert (image.channel_names, image.channel_colours) == (("DAPI", "YFP"), ("#0000ff", "#ffff00"))


def test_a_slide_and_its_pyramid(tmp_path):
    pixels = np.dstack([BYTES] * 3).repeat(4, 0).repeat(4, 1)
    how = {"description": "Aperio Image Library v12\r\n120x80|MPP = 0.25", "metadata": None}
    with tifffile.TiffWriter(tmp_path / "a.svs") as file:
        file.write(pixels, tile=(16, 16), **how)
        file.write(pixels[::8, ::8], **how)
        file.write(pixels[::4, ::4], tile=(16, 16), **how)
    check(tmp_path / "a.svs", pixels, "YXS", (0.25, 0.25), "µm")
    (level,) = read_image(tmp_path / "a.svs").coarser
    assert np.array_equal(level, pixels[::4, ::4])


def test_lsm(tmp_path):
    pixels = STACK[:, [0, 1, 0]]
    info = np.zeros((), tifffile.TIFF.CZ_LSMINFO)
    stated = {"MagicNumber": 0x0400494C, "StructureSize": info.nbytes, "DimensionX": 30}
    stated |= {"DimensionY": 20, "DimensionZ": 3, "DimensionChannels": 3, "DimensionTime": 1}
    stated |= {"DimensionP": 2, "VoxelSizeX": 5e-7, "VoxelSizeY": 5e-7, "VoxelSizeZ": 2e-6}
    for name, value in stated.items():
        info[name] = value
    how = {"metadata": None, "planarconfig": "separate", "photometric": "minisblack"}
    with tifffile.TiffWriter(tmp_path / "a.lsm") as file:
        for planes in pixels:
            file.write(planes, extratags=[(34412, "B", info.nbytes, info.tobytes())], **how)
            file.write(planes[:, ::5, ::5], subfiletype=1, **how)
    assert positions_in(tmp_path / "a.lsm") == ["pos0", "pos1"]
    image = read_image(tmp_path / "a.lsm", "pos1")
    assert (image.layout.axes, image.spacing, image.unit) == ("ZCYX", (2, 0.5, 0.5), "µm")
    assert np.array_equal(image.data, pixels[3:])


def test_an_animated_png_never_passes_for_its_first_frame(tmp_path):
    Image.fromarray(BYTES).save(
        tmp_path / "a.png", save_all=True, append_images=[Image.fromarray(~BYTES)]
    )
    with pytest.raises(ValueError, match="animated PNG of 2 frames"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("how", [{"imagej": True}, {"ome": True}, {"compression": "zlib"}])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_part_of_a_tiff_never_passes_for_the_whole(tmp_path, how, share):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK[:, 0], **how)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ValueError, match="cut short"):
        read(path)
