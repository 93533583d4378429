"""The Annotate widget, driven by real mouse and key events."""

import dask.array as da
import numpy as np
import pytest
import zarr
from napari.utils.shortcuts import default_shortcuts
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication

from napari_gestalt.files.settings import Settings, read_settings, write_settings
from napari_gestalt.widgets.annotate.controls import ACTIONS, COARSER, FINER

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
PLAIN, CTRL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
A, B, C, FAR = (30, 25), (30, 45), (30, 85), (65, 100)


def scene():
    """Label 1 is a clump of A and B, and also the disc FAR. C is label 2."""
    y, x = np.indices((80, 120))
    a, b, c, far = (np.hypot(y - row, x - column) < 11 for row, column in (A, B, C, FAR))
    labels = ((a | b | far) + 2 * c).astype(np.int32)
    return np.random.default_rng(0).poisson(200 + 2000 * (labels > 0)).astype(np.uint16), labels


class User:
    """Works the panel and the canvas. Points are pixels of the edited layer."""

    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        self.canvas = viewer.window._qt_viewer.canvas.native
        viewer.window.resize(1100, 750)

    def open(self, image, labels=None, **geometry):
        self.viewer.add_image(image, name="image", **geometry)
        layer = None if labels is None else self.viewer.add_labels(labels, **geometry)
        self.dock()
        return layer

    def dock(self):
        self.panel = self.viewer.window.add_plugin_dock_widget("napari-gestalt", "Annotate")[1]
        self.wait()
        self.qtbot.wait(50)
        self.viewer.reset_view()

    def wait(self):
        self.qtbot.waitUntil(lambda: not self.panel.busy, timeout=180_000)

    def press(self, name):
        QTest.mouseClick(self.panel.controls.buttons[name], LEFT)
        self.wait()

    def key(self, key, modifiers=PLAIN):
        QTest.keyClick(self.canvas, key, modifiers)

    def undo(self):
        self.key(Qt.Key.Key_Z, CTRL)

    def redo(self):
        self.key(Qt.Key.Key_Z, CTRL | SHIFT)

    @property
    def message(self):
        return self.panel.controls.message.text()

    def on_screen(self, pixel):
        layer, shown = self.panel.layer, list(self.viewer.dims.displayed)
        world = np.array(layer.data_to_world((0,) * (layer.ndim - len(pixel)) + pixel))[shown]
        corner, *ends = (
            np.array(self.viewer.canvas_to_world(at))[shown] for at in ((0, 0), (1, 0), (0, 1))
        )
        row, column = np.linalg.lstsq((ends - corner).T, world - corner)[0]
        return QPointF(column, row)

    def send(self, kind, point, button, held, modifiers=PLAIN):
        point = point if isinstance(point, QPointF) else self.on_screen(point)
        event = QMouseEvent(kind, point, self.canvas.mapToGlobal(point), button, held, modifiers)
        QApplication.sendEvent(self.canvas, event)

    def hover(self, point):
        self.qtbot.wait(20)  # napari drops moves that follow each other too closely.
        self.send(QEvent.Type.MouseMove, point, NONE, NONE)
        self.qtbot.wait(20)

    def drag(self, *points, modifiers=PLAIN):
        self.send(QEvent.Type.MouseButtonPress, points[0], LEFT, LEFT, modifiers)
        for point in points[1:]:
            self.qtbot.wait(15)
            self.send(QEvent.Type.MouseMove, point, NONE, LEFT, modifiers)
        self.send(QEvent.Type.MouseButtonRelease, points[-1], LEFT, NONE, modifiers)
        self.wait()

    click = drag

    def choose_class(self, row):
        classes = self.panel.controls.classes
        QTest.mouseClick(
            classes.viewport(), LEFT, pos=classes.visualItemRect(classes.item(row)).center()
        )


@pytest.fixture
def user(viewer, qtbot):
    return User(viewer, qtbot)


@pytest.fixture
def layer(user):
    return user.open(*scene())


def test_it_is_in_the_menu_and_gives_the_mouse_back(viewer, open_panel, user):
    viewer.add_image(scene()[0])
    doubles = list(viewer.mouse_double_click_callbacks)
    user.panel = open_panel("Annotate")
    user.press("New")
    layer = user.panel.layer
    assert not viewer.scene.camera.mouse_pan
    user.press("Brush")
    assert viewer.scene.camera.mouse_pan
    user.press("Split")
    viewer.window.remove_dock_widget(user.panel)
    assert viewer.scene.camera.mouse_pan
    assert list(viewer.layers)[1:] == [layer]
    assert (layer.keymap, viewer.mouse_double_click_callbacks) == ({}, doubles)


def test_the_brush_fills_what_it_lights_and_skips_nothing(user):
    user.open(scene()[0])
    user.press("New")
    layer, sizes = user.panel.layer, []
    for key in (COARSER, COARSER, COARSER, COARSER):
        user.hover(C)
        sizes.append(user.panel.highlight.layer.data.sum())
        user.key(key)
    lit = user.panel.highlight.layer.data.copy()
    assert 1 < sizes[0] < lit.sum()
    user.click(C)
    np.testing.assert_array_equal(layer.data, lit)
    for _ in sizes:
        user.key(FINER)
    user.drag((50, 3), (50, 116))
    assert layer.data[50, 3:117].all()
    assert not layer.data[65:].any()
    user.undo()
    np.testing.assert_array_equal(layer.data, lit)
    user.redo()
    user.key("w")
    user.drag((50, 3), (50, 116))
    assert not layer.data[50].any()


def test_the_brush_preserves_labels(user, layer):
    before, layer.preserve_labels = layer.data.copy(), True
    user.press("Brush")
    user.key("n")
    user.drag(A, C)
    assert layer.data[30, 65] == 3
    np.testing.assert_array_equal(layer.data[before > 0], before[before > 0])
    user.press("Eraser")
    user.drag(A, C)
    assert layer.data[30, 65] == 0
    np.testing.assert_array_equal(layer.data[before > 0], before[before > 0])


def test_split_merge_and_delete_leave_far_pixels_alone(user, layer):
    def labels():
        return [layer.data[at] for at in (A, B, C, FAR)]

    user.press("Split")
    user.click(A)
    assert labels() in ([1, 3, 2, 1], [3, 1, 2, 1])
    user.press("Merge")
    user.drag(C, A)
    assert labels() == [2, 2, 2, 1]
    user.undo()
    user.undo()
    user.press("Delete")
    user.click(A)
    assert np.count_nonzero(layer.data[:50, :60]) == 0
    assert labels() == [0, 0, 2, 1]
    user.undo()
    user.click(A, modifiers=SHIFT)
    assert labels() == [0, 0, 2, 0]


def test_two_strokes_guide_a_split(user, layer):
    before = layer.data.copy()
    user.press("Split")
    user.drag((24, 22), (24, 28))
    user.drag((30, 80), (30, 90))
    assert "one object" in user.message
    user.drag((25, 22), (25, 28), (27, 35), (25, 48))
    user.drag((35, 22), (35, 28), (33, 35), (35, 48))
    assert [layer.data[row, column] for row in (23, 37) for column in (25, 45)] == [1, 1, 3, 3]
    user.undo()
    np.testing.assert_array_equal(layer.data, before)


@pytest.mark.parametrize("solver", ["Random walker", "Minimum cut"])
def test_scribbles_spread_follow_undo_and_win(user, solver):
    image, truth = scene()
    layer = user.open(image, np.zeros(image.shape, np.uint8))
    layer.data[:3, :3] = 9
    layer.refresh()
    user.press("Scribble")
    user.panel.controls.solver.native.setCurrentText(solver)
    fill = user.panel.scribbles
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


@pytest.mark.parametrize("seed", [0, 1])
def test_random_gestures_are_one_undo_each(user, layer, seed):
    random, states = np.random.default_rng(seed), [layer.data.copy()]
    for _ in range(30):
        tool = random.choice(["Brush", "Eraser", "Split", "Merge", "Delete", "native"])
        if tool == "native":
            layer.mode = "paint"
        elif tool != user.panel.tool:
            user.press(tool)
        layer.selected_label, layer.preserve_labels = random.integers(1, 6), random.random() < 0.3
        user.panel.controls.level.setValue(random.integers(5))
        places = np.argwhere(layer.data)
        start = tuple(random.choice(places)) if len(places) else A
        others = random.integers(-3, (83, 123), (random.integers(3), 2))
        user.drag(start, *map(tuple, others))
        if not np.array_equal(layer.data, states[-1]):
            states.append(layer.data.copy())
            if random.random() < 0.2:
                user.undo()
                states.pop()
    assert len(states) > 10
    for state in states[-2::-1]:
        user.undo()
        np.testing.assert_array_equal(layer.data, state)
    for state in states[1:]:
        user.redo()
        np.testing.assert_array_equal(layer.data, state)


@pytest.mark.parametrize(
    ("geometry", "order"),
    [
        ({"scale": (2, 0.5, 0.3), "translate": (4, -30, 7)}, (0, 1, 2)),
        ({"rotate": 30, "scale": (1, 2, 2)}, (0, 2, 1)),
        ({"scale": (3, 1, 1)}, (2, 0, 1)),
        ({"scale": (500, 200, 200), "units": ("nm",) * 3}, (0, 1, 2)),
    ],
)
def test_clicks_land_on_the_pixel_that_is_drawn_there(viewer, user, geometry, order):
    if "units" in geometry:
        viewer.add_image(np.zeros((7, 3, 3)), units=("µm",) * 3, rgb=False, visible=False)
    labels = np.arange(1, 7 * 9 * 11 + 1, dtype=np.uint16).reshape(7, 9, 11)
    layer = user.open(np.zeros(labels.shape), labels, **geometry)
    user.panel.inputs.image.value = viewer.layers["image"]
    viewer.dims.order = order
    viewer.reset_view()
    user.press("Delete")
    shown = layer._slice.image.raw
    label = shown[2, 3]
    layer.colormap, layer.opacity = {None: "blue", 0: "transparent", label: "red"}, 1

    def red():
        picture = viewer.screenshot(flash=False)
        return np.argwhere((picture[..., 0] > 200) & (picture[..., 2] < 50))

    places = red()
    # Near a corner of the pixel, where half a pixel's error would show.
    row, column = 0.7 * places[0] + 0.3 * places.mean(axis=0)
    user.click(QPointF(column, row))
    assert np.flatnonzero(layer.data == 0).tolist() == [label - 1]
    assert len(red()) == 0


def test_only_the_frame_in_view_is_edited_in_3d(viewer, user):
    image, labels = (np.tile(each, (2, 6, 1, 1)) for each in scene())
    labels[0, 0, 0, 0] = 40
    layer = user.open(image, labels.copy(), axis_labels=tuple("tzyx"))
    user.press("Brush")
    viewer.dims.set_current_step(0, 1)
    user.wait()
    layer.selected_label = 7
    user.click((60, 20))
    assert np.count_nonzero((layer.data[1] == 7).any(axis=(1, 2))) > 1
    user.press("Split")
    user.click(A)
    assert (layer.data[1] == 41).any(axis=(1, 2)).all()
    viewer.dims.ndisplay = 3
    user.press("Delete")
    user.click((3, *C))
    assert 2 not in layer.data[1]
    np.testing.assert_array_equal(layer.data[0], labels[0])


def test_a_zarr_layer_is_edited_and_undone(user):
    image, labels = scene()
    layer = user.open(image, zarr.array(labels.astype(np.uint64), chunks=(32, 32)))
    for tool, path in (("Split", [A]), ("Merge", [C, B]), ("Brush", [(60, 5), (60, 30)])):
        before = layer.data[:]
        user.press(tool)
        user.drag(*path)
        assert (layer.data[:] != before).any()
    for _ in range(3):
        user.undo()
    np.testing.assert_array_equal(layer.data[:], labels)


def test_new_labels_fill_gaps_and_never_wrap(user):
    image, labels = scene()
    labels = labels.astype(np.uint8)
    labels[-3:].flat[:252] = np.arange(4, 256)
    layer = user.open(image, labels)
    user.press("Split")
    user.click(A)
    assert {layer.data[A], layer.data[B]} == {1, 3}
    before = layer.data.copy()
    user.click(C)
    assert "cannot hold the label 256" in user.message
    np.testing.assert_array_equal(layer.data, before)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: [labels, labels[::2, ::2]], "multiscale"),
        (da.from_array, "dask"),
        (lambda labels: labels[:40], "has shape (40, 120)"),
        (lambda labels: np.broadcast_to(labels, labels.shape), "read-only"),
    ],
)
def test_a_layer_that_cannot_be_edited_says_why(user, change, cause):
    image, labels = scene()
    user.open(image, change(labels))
    assert cause in user.panel.controls.reading.text()
    assert not user.panel.controls.buttons["Brush"].isEnabled()


def test_labels_without_a_scale_can_be_aligned(viewer, user):
    image, labels = scene()
    viewer.add_image(image, scale=(0.5, 0.5))
    layer = viewer.add_labels(labels)
    user.dock()
    assert "do not lie on" in user.panel.controls.reading.text()
    user.press("Align")
    assert tuple(layer.scale) == (0.5, 0.5)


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


def test_an_annotated_result_survives_a_run(viewer, user, open_panel, press_run):
    viewer.add_image(scene()[0])
    objects = open_panel("Objects (DBSCAN)")
    result = press_run(objects)
    user.dock()
    user.press("Delete")
    user.click(C)
    user.undo()
    assert press_run(objects) is not result
    result.redo()
    assert result.data[C] == 0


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


def test_no_shortcut_is_one_of_naparis():
    taken = {str(key) for keys in default_shortcuts.values() for key in keys}
    ours = [FINER, COARSER, *(each.key for each in ACTIONS.values() if each.key)]
    assert "M" in taken
    assert len(set(ours) - taken) == len(ours)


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
    before = panel.scribbles.preview.data.copy()
    settings = Settings("propagate", {"solver": "min_cut", "superpixel_count": 30})
    write_settings(path, settings)
    panel.settings.load(path)
    user.wait()
    assert (panel.scribbles.preview.data != before).any()
    panel.settings.save(tmp_path / "again.toml")
    assert read_settings(tmp_path / "again.toml") == settings
    panel.settings.copy()
    exec(QApplication.clipboard().text(), names := {"viewer": viewer})
    np.testing.assert_array_equal(names["labels"], panel.scribbles.preview.data)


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


@pytest.mark.parametrize("tool", ["Brush", "Split", "Merge", "Scribble"])
@pytest.mark.parametrize("gone", ["panel", "labels", "image", "overlay", "everything"])
def test_a_gesture_may_lose_what_it_works_on(viewer, user, layer, tool, gone):
    before = layer.data.copy()
    user.press(tool)
    start, middle, end = map(user.on_screen, (C, A, FAR))
    user.send(QEvent.Type.MouseButtonPress, start, LEFT, LEFT)
    user.qtbot.wait(15)
    user.send(QEvent.Type.MouseMove, middle, NONE, LEFT)
    user.qtbot.wait(50)
    if gone == "panel":
        viewer.window.remove_dock_widget(user.panel)
    elif gone == "everything":
        viewer.layers.clear()
    else:
        viewer.layers.pop(["image", "labels", "overlay"].index(gone) % len(viewer.layers))
    for pause in (15, 150):  # Before and after the panel has noticed.
        user.qtbot.wait(pause)
        user.send(QEvent.Type.MouseMove, end, NONE, LEFT)
    user.send(QEvent.Type.MouseButtonRelease, end, LEFT, NONE)
    user.wait()
    layer.undo()
    np.testing.assert_array_equal(layer.data, before)
    layer.paint(C, 7)
    layer.undo()
    np.testing.assert_array_equal(layer.data, before)
