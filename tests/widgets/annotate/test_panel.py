"""The panel's keys, classes and table."""

import numpy as np
import pytest
from napari.utils.shortcuts import default_shortcuts
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from widgets.annotate.user import A, B, C, scene

from napari_gestalt.widgets.annotate.buttons import ACTIONS, COARSER, FINER


def test_it_is_in_the_menu_and_gives_the_mouse_back(viewer, open_panel, user):
    viewer.add_image(scene()[0])
    viewer.mouse_double_click_callbacks.append(theirs := lambda viewer, event: None)
    doubles = list(viewer.mouse_double_click_callbacks)
    user.panel = open_panel("Annotate")
    user.press("New")
    layer = user.panel.layer
    assert not viewer.scene.camera.mouse_pan
    user.press("Brush")
    assert viewer.scene.camera.mouse_pan
    user.press("Split")
    assert viewer.mouse_double_click_callbacks == [theirs]
    viewer.window.remove_dock_widget(user.panel)
    assert viewer.scene.camera.mouse_pan
    assert list(viewer.layers)[1:] == [layer]
    assert (layer.keymap, viewer.mouse_double_click_callbacks) == ({}, doubles)


def test_classes_are_stored_drawn_and_measured(user, layer, qtbot):
    def column(name):
        qtbot.waitUntil(lambda: not user.panel.table.busy, timeout=60_000)
        return user.panel.table.rows.table[name].tolist()

    user.press("Table")
    usual = layer.get_color(2)
    user.press("Add class")
    np.testing.assert_array_equal(layer.get_color(2), usual)
    user.panel.controls.classes.item(0).setText("<b>stroma")
    assert layer.metadata["gestalt_classes"] == {3: {"name": "<b>stroma", "colour": "#e69f00"}}
    np.testing.assert_allclose(layer.get_color(3), [230 / 255, 159 / 255, 0, 1], atol=0.01)
    user.press("Brush")
    user.click((60, 20))
    assert column("class") == ["", "", "<b>stroma"]
    assert column("pixels") == np.bincount(layer.data.ravel())[1:].tolist()
    user.undo()
    assert column("label") == [1, 2]


def test_a_result_brings_its_channels_and_two_tables_settle(viewer, user, open_panel, press_run):
    first, second = (viewer.add_image(scene()[0], name=name) for name in "ab")
    objects = open_panel("Objects (DBSCAN)")
    objects.inputs.image.value = first
    objects.inputs.channels.tick([second])
    press_run(objects)
    objects.inspector.open("Table")
    user.dock()
    user.press("Table")
    tables = (objects.inspector.table, user.panel.table)
    user.qtbot.waitUntil(lambda: not any(each.busy for each in tables), timeout=60_000)
    assert {"mean_a", "mean_b"} <= set(user.panel.table.rows.table)


def test_space_pans_and_does_not_edit(viewer, user, layer):
    before, centre = layer.data.copy(), viewer.scene.camera.center
    user.press("Delete")
    QTest.keyPress(user.canvas, Qt.Key.Key_Space)
    assert viewer.scene.camera.mouse_pan
    user.drag(A, B, C)
    QTest.keyRelease(user.canvas, Qt.Key.Key_Space)
    user.qtbot.waitUntil(lambda: viewer.scene.camera.center != centre)
    assert not viewer.scene.camera.mouse_pan
    np.testing.assert_array_equal(layer.data, before)


def test_no_shortcut_is_one_of_naparis():
    taken = {str(key) for keys in default_shortcuts.values() for key in keys}
    ours = [FINER, COARSER, *(each.key for each in ACTIONS.values() if each.key)]
    assert "M" in taken
    assert len(set(ours) - taken) == len(ours)


@pytest.mark.parametrize("frames", [(), (3,)])
def test_work_goes_on_after_saving_and_reopening(viewer, user, tmp_path, frames):
    image, labels = (np.tile(each, (*frames, 1, 1)) for each in scene())
    now = (1,) * len(frames)
    layer = user.open(image, labels, axis_labels=tuple("tyx"[-image.ndim :]))
    user.press("Add class")
    user.press("Table")
    user.qtbot.waitUntil(lambda: "class" in layer.features, timeout=20_000)
    layer.features = layer.features.assign(note="mine")
    columns = set(layer.features)
    layer.save(path := str(tmp_path / "cells.ome.tif"), plugin="napari-gestalt")
    viewer.layers.remove(layer)
    (layer,) = viewer.open(path, plugin="napari-gestalt")
    user.wait()
    rows = len(layer.features)
    user.press("Split")
    user.click((*now, *A))
    assert user.message == "Split 1 into 1 and 4."
    user.qtbot.waitUntil(lambda: len(layer.features) == rows + 1, timeout=5_000)
    assert set(layer.features) == columns
    assert (layer.features["note"] == "mine").sum() == rows
    user.press("Merge")
    user.drag((*now, *C), (*now, *A))
    user.undo()
    user.undo()
    np.testing.assert_array_equal(layer.data, labels)
