"""Scribbles, their preview and Accept."""

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QApplication
from widgets.annotate.user import FAR, SHIFT, C, scene

from napari_gestalt.workflow.settings import Settings, read_settings, write_settings


@pytest.mark.parametrize("solver", ["Random walker", "Minimum cut"])
def test_scribbles_spread_follow_undo_and_win(user, solver):
    image, truth = scene()
    layer = user.open(image, np.zeros(image.shape, np.uint8))
    layer.data[:3, :3] = 9
    layer.refresh()
    user.press("Scribble")
    user.panel.controls.solver.native.setCurrentText(solver)
    fill = user.panel.tools.scribbles
    user.drag((30, 22), (30, 48))
    assert fill.preview is None
    user.choose_class(1)
    user.drag((55, 5), (55, 60), (10, 65))
    assert np.mean((fill.preview.data == 10) == (truth > 0)) > 0.95
    assert fill.doubt.data.max() > fill.doubt.data[30, 25]
    user.click(FAR)
    assert fill.preview.data[FAR] == 11
    user.undo()
    user.wait()
    assert fill.preview.data[FAR] == 10
    user.click((30, 91))
    strokes, before = fill.strokes.data.copy(), layer.data.copy()
    user.key(Qt.Key.Key_Return, SHIFT)
    np.testing.assert_array_equal(layer.data[strokes > 0], strokes[strokes > 0])
    assert layer.data.all()
    assert layer.data[0, 0] == 9
    user.undo()
    np.testing.assert_array_equal(layer.data, before)


def test_the_preview_holds_a_class_of_any_size(user):
    user.open(scene()[0])
    user.press("New")
    user.press("Scribble")
    user.drag((30, 22), (30, 48))
    for label in (2, 300, 70_000):
        user.panel.tools.select(label)
        user.drag((55, 5), (55, 60))
        assert np.unique(user.panel.tools.scribbles.preview.data).tolist() == [1, label]


def test_scribbles_fill_only_the_frame_in_view(viewer, user):
    image = np.tile(scene()[0], (5, 1, 1))
    layer = user.open(image, np.zeros(image.shape, np.uint16), axis_labels=tuple("tyx"))
    layer.data[0, 0, 0] = 1000
    layer.refresh()
    viewer.dims.set_current_step(0, 3)
    user.press("Scribble")
    user.drag((30, 22), (30, 48))
    user.choose_class(1)
    user.drag((55, 5), (55, 60))
    user.press("Accept")
    assert [layer.data[3][at] for at in (C, (5, 5))] == [1001, 1002]
    assert np.count_nonzero(layer.data[[0, 1, 2, 4]]) == 1


@pytest.mark.parametrize("channels", [1, 2])
def test_settings_and_the_script_give_the_preview(viewer, user, tmp_path, channels):
    image = scene()[0]
    user.open(image)
    if channels == 2:
        user.panel.inputs.channels.tick([viewer.add_image(image // 2)])
        user.panel.inputs.image.value = viewer.layers["image"]
    user.press("New")
    user.press("Scribble")
    user.drag((30, 22), (30, 48))
    user.choose_class(1)
    user.drag((55, 5), (55, 60))
    panel, path = user.panel, tmp_path / "fill.toml"
    before = panel.tools.scribbles.preview.data.copy()
    settings = Settings("propagate", {"solver": "min_cut", "superpixel_count": 30})
    write_settings(path, settings)
    panel.settings.load(path)
    user.wait()
    assert (panel.tools.scribbles.preview.data != before).any()
    panel.settings.save(tmp_path / "again.toml")
    assert read_settings(tmp_path / "again.toml") == settings
    panel.settings.copy()
    exec(QApplication.clipboard().text(), names := {"viewer": viewer})
    np.testing.assert_array_equal(names["labels"], panel.tools.scribbles.preview.data)
