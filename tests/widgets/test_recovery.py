import os
import subprocess
import sys
import threading

import dask.array as da
import numpy as np
import pytest
import zarr
from napari.components import ViewerModel
from widgets.annotate.user import FAR, A, B, User, scene

from napari_gestalt.files.labels import LabelsFile
from napari_gestalt.layers.classes import classes_of, set_classes
from napari_gestalt.layers.saving import write_tiff
from napari_gestalt.state import recovery_store, recovery_watcher
from napari_gestalt.state.recovery_store import copies
from napari_gestalt.state.recovery_watcher import flush, follow, lost
from napari_gestalt.widgets.controls import recovery

CLASSES = {3: {"name": "<b>Gland", "colour": "#e69f00"}}
OTHER_NAPARI = """
import numpy as np
from napari.components import ViewerModel
from napari_gestalt.state import recovery_watcher

viewer = ViewerModel()
recovery_watcher.follow(viewer)
layer = viewer.add_labels(np.zeros((20, 30), np.uint8), name="theirs")
layer.data_setitem((np.array([1]),) * 2, 1)
recovery_watcher.flush()
print(flush=True)
input()
recovery_watcher.QUIET_SECONDS = recovery_watcher.LONGEST_SECONDS = 1000
layer.data_setitem((np.array([2]),) * 2, 2)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    flush()
    monkeypatch.setenv("GESTALT_RECOVERY_DIR", str(tmp_path / "copies"))
    yield tmp_path / "copies"
    flush()


@pytest.fixture
def model():
    model = ViewerModel()
    follow(model)
    yield model
    model.layers.clear()


@pytest.fixture
def layer(model):
    return model.add_labels(np.zeros((20, 30), np.int32), name="cells")


def copied():
    flush()
    return [copy.read() for copy in copies()]


def test_only_an_edit_makes_a_copy(layer):
    layer.data, layer.name, layer.metadata = layer.data + 1, "renamed", {"note": 1}
    assert not copied()
    set_classes(layer, CLASSES)
    assert [(file.name, file.classes) for file in copied()] == [("renamed", CLASSES)]
    assert not lost()


def test_the_copy_follows_brush_and_undo_by_itself(layer, qtbot, monkeypatch):
    monkeypatch.setattr(recovery_watcher, "QUIET_SECONDS", 0.01)
    for edit in (lambda: layer.paint((5, 5), 1), lambda: layer.fill((15, 25), 2), layer.undo):
        edit()
        qtbot.waitUntil(lambda: recovery_watcher._writer is None, timeout=60_000)
        np.testing.assert_array_equal(copies()[0].read().data, layer.data)


@pytest.mark.parametrize("kind", [np.asarray, np.asfortranarray, zarr.array, da.from_array])
@pytest.mark.parametrize("highest", [9, 2**40])
def test_any_array_is_copied(model, kind, highest):
    data = np.zeros((20, 30), np.int64)
    data[0, 1] = highest
    set_classes(model.add_labels(kind(data)), CLASSES)
    np.testing.assert_array_equal(copied()[0].data, data)


def test_saving_drops_the_copy_until_the_pixels_differ(layer, tmp_path):
    layer.paint((5, 5), 1)
    assert copied()
    write_tiff(str(tmp_path / "cells.ome.tif"), *layer.as_layer_data_tuple()[:2])
    assert not copied()
    layer.undo()
    assert not copied()[0].data.any()
    layer.redo()
    assert not copied()


def test_pixels_painted_during_a_write_do_not_tear_the_copy(layer, monkeypatch):
    writing, painted, seen = threading.Event(), threading.Event(), []

    def write(folder, file):
        writing.set()
        painted.wait(60)
        seen.append(np.unique(file.data).tolist())

    monkeypatch.setattr(recovery_store, "write", write)
    monkeypatch.setattr(recovery_watcher, "QUIET_SECONDS", 0.01)
    layer.fill((0, 0), 1)
    assert writing.wait(60)
    layer.fill((0, 0), 2)
    painted.set()
    flush()
    assert seen == [[1], [2]]


def test_a_copy_that_cannot_be_written_is_told_once(layer, folder, monkeypatch):
    folder.write_text("in the way")
    monkeypatch.setattr(recovery_watcher, "show_warning", (said := []).append)
    for label in (1, 2):
        layer.paint((5, 5), label)
        flush()
    assert len(said) == 1
    assert str(folder) in said[0]
    folder.unlink()


def test_another_naparis_copy_is_offered_only_once_that_has_ended(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", OTHER_NAPARI], **pipes) as other:
        other.stdout.readline()
        (process,) = folder.iterdir()
        os.utime(process, (0, 0))
        recovery_store.tidy()
        assert list(folder.glob("*/*/labels.*"))
        assert not lost()
        other.communicate(b"\n", timeout=120)
    assert [(copy.name, copy.read().data.sum()) for copy in lost()] == [("theirs", 3)]
    assert os.name == "nt" or process.stat().st_mode & 0o077 == 0


def leave(folder, name, written=None):
    """A copy as an ended process leaves it."""
    (folder / "process-0").mkdir(parents=True, exist_ok=True)
    place = folder / "process-0" / name
    recovery_store.write(place, LabelsFile(np.ones((4, 5), np.uint8), "YX", name=name))
    if written is not None:
        os.utime(place / "name.txt", (written, written))


def test_only_old_copies_give_way(folder, monkeypatch):
    leave(folder, "old", 1000)
    leave(folder, "recent")
    recovery_store.tidy()
    assert [copy.name for copy in copies()] == ["recent", "old"]
    monkeypatch.setattr(recovery_store, "MOST_BYTES", 1)
    recovery_store.tidy()
    assert [copy.name for copy in copies()] == ["recent"]


def test_the_first_panel_brings_the_offer(viewer, open_panel, folder, monkeypatch):
    leave(folder, "earlier")
    monkeypatch.setattr(recovery, "_has_offered", False)
    open_panel("Cut points")
    (offer,) = [w for name, w in viewer.window.dock_widgets.items() if "Recover" in name]
    assert [copy.name for copy in offer.copies] == ["earlier"]
    offer.discard_action.trigger()
    assert not copies()


def test_a_removed_layer_comes_back_whole(viewer, open_panel, settle, qtbot):
    viewer.window.remove_dock_widget(open_panel("Annotate"))
    qtbot.wait(20)
    geometry = {"scale": (2, 0.5, 0.5), "translate": (1, 2, 3), "units": ("µm",) * 3}
    layer = viewer.add_labels(np.zeros((3, 20, 30), np.uint16), name="a/b", **geometry)
    layer.paint((1, 5, 5), 3)
    set_classes(layer, CLASSES)
    layer.features = {"index": [3], "note": ["odd"]}
    viewer.layers.remove(layer)
    panel = open_panel("Recover labels")
    qtbot.waitUntil(lambda: bool(panel.copies), timeout=60_000)
    panel.recover_button.click()
    settle(panel)
    (back,) = viewer.layers
    np.testing.assert_array_equal(back.data, layer.data, strict=True)
    np.testing.assert_array_equal(back.data_to_world((1, 1, 1)), (3, 2.5, 3.5))
    assert (back.name, back.units, classes_of(back)) == ("a/b", layer.units, CLASSES)
    assert back.features["note"].tolist() == ["odd"]
    assert len(copied()) == 1
    assert not panel.copies


def test_scribbles_have_a_copy_until_accepted_and_the_cursor_has_none(viewer, qtbot):
    user = User(viewer, qtbot)
    layer = user.open(*scene())
    user.press("Brush")
    user.hover(A)
    assert user.panel.tools.highlight.layer.data.any()
    assert not copied()
    user.press("Scribble")
    for row, stroke in enumerate([(A, B), (FAR, (65, 20))]):
        user.choose_class(row)
        user.drag(*stroke)
    assert {file.name for file in copied()} == {layer.name, f"{layer.name} scribbles"}
    user.press("Accept")
    (file,) = copied()
    np.testing.assert_array_equal(file.data, layer.data)


def test_accept_keeps_the_copy_of_scribbles_in_other_frames(viewer, qtbot):
    user = User(viewer, qtbot)
    layer = user.open(*(np.stack([each] * 2) for each in scene()), axis_labels=("t", "y", "x"))
    user.press("Scribble")
    strokes = user.panel.tools.scribbles.strokes
    for frame in range(2):
        strokes.data_setitem((np.full(2, frame), *np.transpose([A, FAR])), np.array([7, 8]))
    user.wait()
    user.press("Accept")
    assert user.panel.controls.message.text().startswith("Filled")
    assert {file.name for file in copied()} == {layer.name, strokes.name}
