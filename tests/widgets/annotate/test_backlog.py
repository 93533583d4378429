"""A slow split leaves the window live, and later gestures wait their turn."""

import threading

import numpy as np
import pytest
from widgets.annotate.user import FAR, A, B, C, scene

from napari_gestalt.state.editing import picking as objects


@pytest.fixture
def event(monkeypatch):
    """Splits wait for this."""
    event, split = threading.Event(), objects.split
    monkeypatch.setattr(objects, "split", lambda *a, **k: event.wait(60) and split(*a, **k))
    yield event
    event.set()


@pytest.fixture
def held(user, layer, event):
    """FAR is deleted, and a split of A from B is under way until this event is set."""
    user.press("Brush")  # Its pieces are ready from here on.
    user.press("Delete")
    user.click(FAR)
    user.press("Split")
    user.wait = lambda: None
    user.click(A)
    assert user.message.endswith("…")
    assert layer.data[A] == layer.data[B]
    return event


def labels(layer):
    """Those of the clump in order, of C, and of FAR."""
    return [*sorted([layer.data[A], layer.data[B]]), layer.data[C], layer.data[FAR]]


def test_later_gestures_keep_their_order_and_their_label(user, layer, held, settle):
    user.press("Merge")
    user.drag(C, B)
    user.press("Brush")
    layer.selected_label = 9
    user.click(FAR)
    layer.selected_label = 8
    assert labels(layer) == [1, 1, 2, 0]
    held.set()
    settle(user.panel)
    assert (layer.data[A] in (1, 3), layer.data[B], layer.data[FAR]) == (True, 2, 9)
    user.undo()
    user.undo()
    assert labels(layer) == [1, 3, 2, 0]
    user.undo()
    assert labels(layer) == [1, 1, 2, 0]


def test_undo_takes_back_what_waits_and_then_the_split(user, layer, held, join_jobs):
    user.click(C)
    user.undo()
    assert user.panel.tools.busy
    user.undo()
    held.set()
    join_jobs()
    user.qtbot.wait(30)
    assert (labels(layer), user.message) == ([1, 1, 2, 0], "Cancelled.")
    user.undo()
    assert labels(layer) == [1, 1, 2, 1]


@pytest.mark.parametrize("how", ["napari's brush", "another layer", "closed panel"])
def test_the_split_is_written_before_the_layer_is_let_go(viewer, user, layer, held, how):
    threading.Timer(0.1, held.set).start()
    if how == "napari's brush":
        layer.mode = "paint"
    elif how == "another layer":
        viewer.add_labels(layer.data * 0)
        user.qtbot.waitUntil(lambda: user.panel.layer is not layer)
    else:
        viewer.window.remove_dock_widget(user.panel)
    assert labels(layer) == [1, 3, 2, 0]


@pytest.mark.parametrize("how", ["painted", "new data", "closed viewer"])
def test_a_split_of_what_is_gone_writes_nothing(viewer, user, layer, held, join_jobs, how):
    if how == "painted":
        layer.paint(A, 7)
    elif how == "new data":
        layer.data = layer.data.copy()
    else:
        viewer.close()
    before = layer.data.copy()
    held.set()
    join_jobs()
    user.qtbot.wait(30)
    np.testing.assert_array_equal(layer.data, before)


def test_a_split_does_not_take_the_label_of_a_stroke_that_waits(user, layer, held, settle):
    user.press("Brush")
    layer.selected_label = int(layer.data.max()) + 1
    user.click(FAR)
    held.set()
    settle(user.panel)
    assert labels(layer) == [1, 4, 2, 3]


def test_strokes_that_wait_are_painted_on_their_own_frames(user, viewer, event, settle):
    image, regions = (np.stack([each] * 5) for each in scene())
    viewer.add_image(image, name="image", axis_labels=("t", "y", "x"))
    layer = viewer.add_labels(regions, axis_labels=("t", "y", "x"))
    viewer.dims.set_current_step(0, 0)
    user.dock()
    user.press("Split")
    user.wait = lambda: None
    user.click(A)
    user.press("Brush")
    for time in (0, 1):
        viewer.dims.set_current_step(0, time)
        layer.selected_label = 8 + time
        user.click(FAR)
    event.set()
    settle(user.panel)
    assert layer.data[:3, *FAR].tolist() == [8, 9, scene()[1][FAR]]
