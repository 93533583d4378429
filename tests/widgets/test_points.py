import numpy as np
import pytest
from napari.components import ViewerModel

from napari_gestalt import samples
from napari_gestalt.widgets import CutPointsPanel


def open_sample(viewer, key):
    ((points, options, _),) = getattr(samples, key)()
    return viewer.add_points(points, **options)


@pytest.fixture
def viewer():
    """No canvas: software OpenGL can crash when one Points layer takes another's place."""
    return ViewerModel()


@pytest.fixture
def panel(viewer, qtbot):
    panel = CutPointsPanel(viewer)
    qtbot.addWidget(panel)
    return panel


@pytest.mark.parametrize(
    ("key", "sizes"), [("grid", [12, 2, 2]), ("blocks", [40, 50]), ("ring_and_blobs", [80, 20, 20])]
)
def test_defaults_part_and_colour_the_samples(viewer, panel, press_run, key, sizes):
    source = open_sample(viewer, key)
    layer = press_run(panel)
    strays = layer.features["part"] != np.repeat(range(len(sizes)), sizes) + 1
    assert strays.sum() <= (key == "ring_and_blobs")  # One of the ring lies next to a blob.
    assert len(np.unique(layer.face_color, axis=0)) == len(sizes)
    assert "part" not in source.features


def test_points_are_cut_where_they_are_drawn(viewer, panel, press_run):
    points = np.array(list(np.ndindex(2, 8)))
    source = viewer.add_points(points, scale=(30, 1), features={"part": ["mine"] * 16})
    panel.form.set_values({"count": 2})
    layer = press_run(panel)
    np.testing.assert_array_equal(layer.features["new part"], points[:, 0] + 1)
    assert set(layer.features["part"]) == {"mine"}
    np.testing.assert_array_equal(layer.scale, source.scale)


def test_running_again_updates_the_layer_until_it_is_edited(viewer, panel, press_run):
    source = open_sample(viewer, "blocks")
    first = press_run(panel)
    source.add([[5, 1]])
    panel.form.set_values({"count": 3})
    assert press_run(panel) is first
    assert (len(first.data), first.features["part"].max()) == (91, 3)
    assert len(np.unique(first.face_color, axis=0)) == 3
    first.add([[0, 0]])
    assert press_run(panel) is not first
    assert (len(viewer.layers), len(first.data)) == (3, 92)
    (second := panel.result).name = "renamed"
    assert press_run(panel) is not second


def test_missing_or_moved_points_are_reported(viewer, panel, press_run, finish):
    assert press_run(panel) is None
    assert "Add some points" in panel.status.message.text()
    source = open_sample(viewer, "grid")
    panel.run()
    source.add([[3, 3]])
    assert finish(panel) is None
    assert "run again" in panel.status.message.text()
