"""Every gesture is one step of undo, whatever happens meanwhile."""

import numpy as np
import pytest
import zarr
from qtpy.QtCore import QEvent
from widgets.annotate.user import FAR, LEFT, NONE, A, B, C, scene


@pytest.mark.parametrize("seed", [0, 1])
def test_random_gestures_are_one_undo_each(user, layer, seed):
    random, states = np.random.default_rng(seed), [layer.data.copy()]
    for _ in range(30):
        tool = random.choice(["Brush", "Eraser", "Split", "Merge", "Delete", "native"])
        if tool == "native":
            layer.mode = "paint"
        elif tool != user.panel.tools.tool:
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
