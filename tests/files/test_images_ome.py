import numpy as np
import pytest
import tifffile

from napari_gestalt.files.images import ome as images_ome
from napari_gestalt.files.images import positions_in, read_image

STACK = np.random.default_rng(0).integers(0, 60_000, (6, 20, 30), np.uint16)


def ome(uuid, body):
    schema = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f'<?xml version="1.0"?><OME xmlns="{schema}" UUID="urn:uuid:{uuid}">{body}</OME>'


def described(runs, z=1, t=1, c=1, size=0.5, name=""):
    return (
        f'<Image Name="{name}"><Pixels DimensionOrder="XYCZT" SizeX="30" SizeY="20" SizeZ="{z}" '
        f'SizeC="{c}" SizeT="{t}" PhysicalSizeX="{size}" PhysicalSizeY="{size}">'
        f"{runs}</Pixels></Image>"
    )


def run(name, where=""):
    return f'<TiffData {where}><UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'


def write(path, pixels, body):
    description = ome(path.name, body)
    tifffile.imwrite(path, pixels, description=description, metadata=None, photometric="minisblack")
    return path


def write_set(folder, has_companion):
    names = [f"stack_z{n:02}.ome.tif" for n in range(6)]
    body = described("".join(run(it, f'FirstZ="{n}"') for n, it in enumerate(names)), z=6)
    files = []
    if has_companion:
        files.append(folder / "stack.companion.ome")
        files[0].write_text(ome("companion", body))
        body = '<BinaryOnly MetadataFile="stack.companion.ome"/>'
    return files + [write(folder / it, STACK[n], body) for n, it in enumerate(names)]


@pytest.mark.parametrize("has_companion", [False, True])
def test_any_file_of_a_set_gives_the_set(tmp_path, has_companion):
    files = write_set(tmp_path, has_companion)
    images_ome._described.cache_clear()
    for image in map(read_image, files):
        assert (image.name, image.path, image.files) == ("stack", files[0], tuple(files))
        assert (image.axes, image.spacing) == ("ZYX", (None, 0.5, 0.5))
        assert np.array_equal(image.data, STACK)
    assert images_ome._described.cache_info().misses == 1 + has_companion


def test_a_missing_file_of_a_set_is_named(tmp_path):
    files = write_set(tmp_path, False)
    files[3].unlink()
    with pytest.raises(ValueError, match="missing, such as those in stack_z03"):
        read_image(files[0])


def test_a_file_whose_companion_is_missing_says_so(tmp_path):
    files = write_set(tmp_path, True)
    files[0].unlink()
    image = read_image(files[1])
    assert (image.axes, image.spacing) == ("YX", None)
    assert "missing" in image.remarks[0]


def test_a_file_for_each_position(tmp_path):
    body = described(run("a.ome.tif"), z=6, size=5, name="left")
    body += described(run("b.ome.tif"), z=6, name="right")
    first = write(tmp_path / "a.ome.tif", STACK, body)
    second = write(tmp_path / "b.ome.tif", ~STACK, '<BinaryOnly MetadataFile="a.ome.tif"/>')
    assert (positions_in(first), positions_in(second)) == (["pos0"], ["pos1"])
    image = read_image(second)
    assert (image.name, image.path, image.files, image.steps["X"]) == ("right", second, (), 0.5)
    assert np.array_equal(image.data, ~STACK)


def test_a_renamed_file_without_its_sibling_keeps_its_own_size(tmp_path):
    body = described(run("a.ome.tif"), size=5) + described(run("b.ome.tif"))
    image = read_image(write(tmp_path / "b.ome.tif", STACK[0], body).rename(tmp_path / "c.tif"))
    assert (image.name, image.spacing) == ("c", (0.5, 0.5))
    assert np.array_equal(image.data, STACK[0])


def test_an_acquisition_that_stopped_early_gives_its_whole_frames(tmp_path):
    image = read_image(write(tmp_path / "a.tif", STACK[:5], described("<TiffData/>", c=2, t=8)))
    assert np.array_equal(image.data, STACK[:4].reshape(2, 2, 20, 30))
    assert (image.axes, image.remarks) == (
        "TCYX",
        ("It holds 2 whole frames of the 8 that were planned.",),
    )


def test_a_gap_in_time_is_refused(tmp_path):
    runs = "".join(f'<TiffData IFD="{n}" FirstT="{t}"/>' for n, t in enumerate([0, 1, 4]))
    with pytest.raises(ValueError, match="missing"):
        read_image(write(tmp_path / "a.tif", STACK[:3], described(runs, t=5)))


def test_names_colours_time_and_pyramid(tmp_path):
    pixels = STACK.reshape(3, 2, 20, 30)
    channels = {"Name": ["DAPI", "RFP"], "Color": [0x0000FFFF, 0xFF0000FF - 2**32]}
    metadata = {"axes": "TCYX", "Channel": channels, "TimeIncrement": 30, "Name": "left"}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(pixels, subifds=1, metadata=metadata)
        file.write(pixels[..., ::2, ::2], subfiletype=1)
        file.write(np.dstack(STACK[:3]), photometric="rgb", metadata={"Name": "right"})
    image, other = (read_image(tmp_path / "a.ome.tif", it) for it in ("pos0", "pos1"))
    assert (image.channel_names, image.channel_colours) == (("DAPI", "RFP"), ("#0000ff", "#ff0000"))
    assert (image.name, image.time_step, image.time_unit, image.spacing) == ("left", 30, "s", None)
    assert np.array_equal(image.coarser[0], pixels[..., ::2, ::2])
    assert (other.name, other.axes) == ("right", "YXS")
    assert np.array_equal(other.data, np.dstack(STACK[:3]))
