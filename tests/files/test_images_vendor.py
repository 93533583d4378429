import pickle
import struct
import sys
from contextlib import nullcontext
from types import SimpleNamespace as Fake

import numpy as np
import pytest

from napari_gestalt.files.images import positions_in, read_image
from napari_gestalt.files.images import vendor as images_vendor

PIXELS = np.random.default_rng(0).integers(0, 60_000, (2, 3, 2, 20, 32), np.uint16)  # PZCYX


def check_second(path, names):
    assert positions_in(path) == ["pos0", "pos1"]
    image = read_image(path, "pos1")
    assert (image.axes, image.unit, image.channel_names) == ("ZCYX", "µm", names)
    assert image.spacing == pytest.approx((2, 0.5, 0.5))
    np.testing.assert_array_equal(image.data[...], PIXELS[1], strict=True)
    part = np.s_[1:, 1, 3:17:2, 5:]
    assert np.array_equal(pickle.loads(pickle.dumps(image.data))[part], PIXELS[1][part])
    return image


def test_czi(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        for scene, z, c in np.ndindex(PIXELS.shape[:3]):
            file.write(PIXELS[scene, z, c], (100 * scene, -7), {"Z": z, "C": c}, scene=scene)
        sizes = {"scale_x": 5e-7, "scale_y": 5e-7, "scale_z": 2e-6}
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"}, **sizes)
    check_second(tmp_path / "a.czi", ("DAPI", "GFP"))


def test_a_colour_czi_and_its_pyramid(tmp_path, monkeypatch):
    czi = pytest.importorskip("pylibCZIrw.czi")
    monkeypatch.setattr(images_vendor, "BLOCK", 16)
    small = np.dstack(PIXELS[0, :, 0]).astype("u1")
    with czi.create_czi(str(tmp_path / "a.czi")) as file:
        file.write(small.repeat(2, 0).repeat(2, 1)[..., ::-1].copy())
    image = read_image(tmp_path / "a.czi")
    assert (image.axes, image.spacing) == ("YXS", None)
    assert np.array_equal(image.data[::2, ::2], small)
    assert np.array_equal(image.coarser[0][3:, 5:], small[3:, 5:])


def test_lif(tmp_path):
    pytest.importorskip("liffile")
    _, z, c, y, x = PIXELS.strides
    channels = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" Max="1" Unit="" '
        f'NameOfMeasuredQuantity="" LUTName="{name}" IsLUTInverted="0" BytesInc="{n * c}" '
        f'BitInc="0"><ChannelProperty><Key>DyeName</Key><Value>Leica/{dye}</Value>'
        "</ChannelProperty></ChannelDescription>"
        for n, (name, dye) in enumerate([("Green", "EGFP"), ("Magenta", "Cy5")])
    )
    axes = [(1, 32, 5e-7, x), (2, 20, 5e-7, y), (3, 3, -2e-6, z), (10, 2, 1, PIXELS.strides[0])]
    dimensions = "".join(
        f'<DimensionDescription DimID="{n}" NumberOfElements="{count}" Origin="0" Unit="m" '
        f'Length="{step * (count - 1)}" BytesInc="{stride}" BitInc="0"/>'
        for n, count, step, stride in axes
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Children><Element Name="Scan">'
        f"<Data><Image><ImageDescription><Channels>{channels}</Channels><Dimensions>{dimensions}"
        f'</Dimensions></ImageDescription></Image></Data><Memory Size="{PIXELS.nbytes}" '
        'MemoryBlockID="M"/></Element></Children></Element></LMSDataContainerHeader>'
    )
    header = struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)) + xml.encode("utf-16-le")
    block = struct.pack("<IIBQBI", 0x70, 16, 0x2A, PIXELS.nbytes, 0x2A, 1) + b"M\0"
    (tmp_path / "a.lif").write_bytes(header + block + PIXELS.tobytes())
    image = check_second(tmp_path / "a.lif", ("EGFP", "Cy5"))
    assert (image.name, image.channel_colours) == ("Scan tile 1", ("#00ff00", "#ff00ff"))


def test_nd2(tmp_path, monkeypatch):
    volume = Fake(axesCalibrated=[True] * 3)
    channels = [
        Fake(channel=Fake(name=name, color=Fake(r=0, g=green, b=255)), volume=volume)
        for name, green in [("DAPI", 0), ("CFP", 255)]
    ]
    points = [Fake(name="left"), Fake(name="right")]
    file = Fake(
        sizes=dict(zip("PZCYX", PIXELS.shape, strict=True)),
        dtype=PIXELS.dtype,
        metadata=Fake(channels=channels),
        experiment=[Fake(type="XYPosLoop", parameters=Fake(points=points))],
        voxel_size=lambda: (0.5, 0.5, 2),
        read_frame=PIXELS.reshape(6, 2, 20, 32).__getitem__,
    )
    monkeypatch.setitem(sys.modules, "nd2", Fake(ND2File=lambda _: nullcontext(file)))
    (tmp_path / "a.nd2").touch()
    image = check_second(tmp_path / "a.nd2", ("DAPI", "CFP"))
    assert (image.name, image.channel_colours) == ("right", ("#0000ff", "#00ffff"))


def test_deltavision(tmp_path):
    pytest.importorskip("mrc")
    header = bytearray(1024)
    struct.pack_into("<10i3f", header, 0, 32, 20, 6, 6, 0, 0, 0, 1, 1, 1, 0.5, 0.5, 2)
    struct.pack_into("<H", header, 96, 0xC0A0)
    struct.pack_into("<2h", header, 180, 1, 1)  # One frame, with the channels of a plane together.
    struct.pack_into("<3h", header, 196, 2, 525, 632)
    (tmp_path / "a.dv").write_bytes(header + PIXELS[0].tobytes())
    image = read_image(tmp_path / "a.dv")
    assert (image.axes, image.spacing) == ("ZCYX", (2, 0.5, 0.5))
    assert image.channel_names == ("525 nm", "632 nm")
    assert np.array_equal(image.data, PIXELS[0])


def test_without_the_extra_it_says_how_to_add_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "liffile", None)
    (tmp_path / "a.lif").touch()
    with pytest.raises(ValueError, match=r'pip install "\.\[formats\]"'):
        read_image(tmp_path / "a.lif")


@pytest.mark.parametrize(("name", "library"), [("a.czi", "pylibCZIrw"), ("a.lif", "liffile")])
def test_a_damaged_file(tmp_path, name, library):
    pytest.importorskip(library)
    (tmp_path / name).write_bytes(bytes(2000))
    with pytest.raises(ValueError, match="damaged"):
        read_image(tmp_path / name)
