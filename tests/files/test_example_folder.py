import numpy as np
import pytest

from napari_gestalt.batch.examples import Example, pair, read_examples, task_of
from napari_gestalt.core.axes import Layout, rearrange
from napari_gestalt.core.image import ImageRecord
from napari_gestalt.files.examples import ExampleFolder, Marks

LABELS = np.arange(12 * 14).reshape(1, 12, 14) % 5
FLAT = ImageRecord(LABELS[0] * 0.5, "YX")


@pytest.mark.parametrize(
    ("axes", "shape", "dtype", "steps", "unit", "spacing"),
    [
        ("YX", (12, 14), "int64", {"Y": 1.0, "X": 1.0}, None, None),
        ("YXS", (12, 14, 3), "uint8", {"Y": 650.0, "X": 650.0}, "nm", (0.65, 0.65)),
        ("YXC", (12, 14, 3), "float16", {"Y": 2.0, "X": 1.0}, None, (2.0, 1.0)),
        ("TYX", (1, 12, 14), "bool", {}, None, None),
        ("CZYX", (2, 3, 12, 14), ">u2", {"Y": 0.5, "X": 0.5}, "µm", (None, 0.5, 0.5)),
        ("ZYX", (3, 12, 14), "uint16", {"Z": 2.0, "Y": 0.5, "X": 0.5}, "µm", (2.0, 0.5, 0.5)),
    ],
)
def test_the_command_reads_what_was_saved(tmp_path, axes, shape, dtype, steps, unit, spacing):
    pixels = np.random.default_rng(0).integers(0, 200, shape).astype(dtype)
    layout, folder = Layout.of(shape, axes), ExampleFolder(tmp_path)
    labels = np.broadcast_to(LABELS, layout.shape_of("ZYX"))
    image = ImageRecord(pixels, axes, steps=steps, unit=unit)
    name = folder.add("a", image, Marks(labels, labels > 2, "objects"))

    examples = pair(tmp_path / "images", tmp_path / "labels", tmp_path / "complete", print)
    assert examples == [Example(*it) for it in folder.files()]
    assert task_of(examples) == "objects"
    read = {key: value for key, (value,) in read_examples(examples, None).items()}
    own = Layout.of(read["images"].shape, read["axes"])
    assert np.array_equal(own.frame(read["images"], 0), layout.frame(pixels, 0))
    assert ("S" in own.axes, read["spacing"]) == ("S" in axes, spacing)
    assert np.array_equal(rearrange(read["labels"], own.label_axes, "ZYX"), labels)
    assert np.array_equal(rearrange(read["complete"], own.label_axes, "ZYX"), labels > 2)
    assert np.array_equal(folder.marks(name).labels, labels)


def test_names_stay_inside_the_folder_and_replace_nothing(tmp_path):
    folder = ExampleFolder(tmp_path / "set")
    names = [folder.add(it, FLAT, Marks(LABELS)) for it in ("../a [1]", "a 1", "A 1", "…")]
    assert names == ["a_1", "a_1-2", "A_1-3", "example"]
    assert [it.name for it in tmp_path.iterdir()] == ["set"]


def test_nothing_is_deleted(tmp_path):
    folder = ExampleFolder(tmp_path)
    for _ in range(2):
        name = folder.add("a", FLAT, Marks(LABELS, LABELS > 1))
        folder.update(name, Marks(LABELS, LABELS >= 0))
        assert folder.marks(name).complete is None
        folder.remove(name)
    assert folder.names() == []
    assert len(list((tmp_path / "removed").rglob("*.tif"))) == 6
