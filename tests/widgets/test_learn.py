import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog

import napari_gestalt as gestalt
from napari_gestalt.files.examples import ExampleFolder
from napari_gestalt.layers.classes import classes_of, set_classes
from napari_gestalt.learning import hub
from napari_gestalt.pipeline.stack import Stack
from napari_gestalt.state.editing import brush
from napari_gestalt.state.editing.regions import new_objects
from napari_gestalt.state.editing.target import Target
from napari_gestalt.state.teaching import Finding

Y, X = np.indices((64, 96))
TRUTH = np.where(np.hypot(Y % 32 - 16, X % 32 - 16) < 8, Y // 32 * 3 + X // 32 + 1, 0)
IMAGE = np.random.default_rng(0).poisson(200 + 900 * (TRUTH > 0)).astype(np.uint16)


@pytest.fixture(scope="module")
def model():
    return gestalt.learn(IMAGE, TRUTH, steps=2)


@pytest.fixture
def folder(tmp_path):
    return ExampleFolder(tmp_path / "examples")


@pytest.fixture
def panel(open_panel, folder):
    panel = open_panel("Learn")
    panel.steps = 2
    panel.marking.folder.setText(str(folder.path))
    return panel


def mark(panel, region="plane"):
    panel.marking.region.value = region
    panel.marking.mark.click()
    return panel.marking.message.text()


def test_the_loop(viewer, panel, folder, press_run, settle, monkeypatch, tmp_path):
    viewer.add_image(IMAGE, name="<b>a</b>", scale=(500, 500), units="nm")
    own = viewer.add_labels(TRUTH * (X < 64), scale=(500, 500), units="nm")
    assert "Draw a rectangle" in mark(panel, "shapes")
    viewer.layers["Region"].add_rectangles([[0, 0], [63, 63]])
    assert mark(panel, "shapes") == "Saved 4 objects in “b_a_b”."
    assert np.array_equal(folder.marks("b_a_b").complete[0], X < 64)

    viewer.layers.selection.active = own
    result, workspace = press_run(panel), panel.inputs.workspace
    first = workspace.model
    assert first.pixel_size == 0.5
    assert first.digest == gestalt.load_model(folder.model_path).digest
    assert np.array_equal(result.data, gestalt.dbscan(IMAGE, model=first))
    assert np.array_equal(own.data, TRUTH * (X < 64))
    assert viewer.layers.selection.active is panel.marking.labels.value is own
    assert panel.about.text()

    own.data[TRUTH == 1] = 9
    assert press_run(panel) is result
    assert workspace.model.digest != first.digest
    assert folder.marks("b_a_b").labels.max() == 9

    panel.buttons["Least sure"].click()
    settle(panel)
    assert viewer.scene.camera.center[-1] >= 64 * 500

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "mine"), ""))
    panel.buttons["Save model…"].click()
    panel.buttons["Use in Objects"].click()
    objects = viewer.window.add_plugin_dock_widget("napari-gestalt", "Objects (DBSCAN)")[1]
    assert gestalt.load_model(objects.form.values()["model"]).digest == workspace.model.digest
    assert np.array_equal(press_run(objects).data, result.data)


def test_scribbles_teach_classes(viewer, panel, folder, press_run):
    viewer.add_image(IMAGE)
    strokes = viewer.add_labels(np.zeros_like(TRUTH))
    panel.marking.task.value = "classes"
    assert "no scribbles" in mark(panel)
    strokes.data[16] = np.where(TRUTH[16], 7, 3)
    set_classes(strokes, {7: {"name": "cell", "colour": "#ff0000"}})
    mark(panel)
    assert not panel.marking.task.enabled
    assert set(np.unique(press_run(panel).data)) <= {3, 7}
    assert classes_of(panel.result) == folder.marks(folder.names()[0]).classes != {}
    assert folder.files()[0][2] is None


def test_the_view_of_one_plane_of_one_frame_is_marked(viewer, panel, folder):
    viewer.add_image(np.tile(IMAGE, (2, 5, 1, 1)), name="m", axis_labels=list("tzyx"))
    viewer.add_labels(np.tile(TRUTH, (2, 5, 1, 1)))
    viewer.dims.set_point((0, 1), (1, 3))
    camera = viewer.scene.camera
    camera.center, camera.zoom = (0, 0), viewer.canvas.size[0] / 41
    mark(panel, "view")
    done = np.zeros((5, 64, 96), bool)
    done[3] = (Y <= 20) & (viewer.canvas.size[1] / camera.zoom / 2 >= X)
    assert np.array_equal(folder.marks("m_t1").complete, done)
    viewer.dims.set_point(1, 0)
    mark(panel)
    done[0] = True
    assert np.array_equal(folder.marks("m_t1").complete, done)
    viewer.dims.set_point(0, 0)
    mask = viewer.add_image(X < 30)
    panel.inputs.workspace.choose_image(viewer.layers["m"])
    panel.inputs.workspace.choose(mask=mask)
    mark(panel)
    assert np.array_equal(folder.marks("m_t0").complete[0], X < 30)
    assert folder.names() == ["m_t0", "m_t1"]


def test_work_is_picked_up_another_day(viewer, panel, folder, model, tmp_path):
    viewer.add_image(np.stack([IMAGE, IMAGE // 2]), name="a", axis_labels=list("cyx"))
    own = viewer.add_labels(TRUTH.copy())
    mark(panel)
    panel.inputs.workspace.calibrate({"Y": 0.5, "X": 0.5}, "µm")
    own.data[0, 0] = 8
    viewer.layers.clear()
    model.save(folder.model_path)

    later = ExampleFolder(shutil.copytree(folder.path, tmp_path / "later"))
    marking = panel.marking
    marking.folder.setText(str(later.path))
    marking.folder.editingFinished.emit()
    assert panel.inputs.workspace.model.digest == model.digest
    marking.names.setCurrentRow(0)
    marking.open.click()
    assert panel.inputs.workspace.spacing == ((0.5, 0.5), "µm")
    assert np.array_equal(panel.inputs.source().pixels().compute(), [IMAGE, IMAGE // 2])
    assert np.array_equal(marking.labels.value.data, own.data)
    assert mark(panel) == "Saved 7 objects in “a”."
    marking.remove.click()
    assert (later.names(), marking.names.count()) == ([], 0)


def test_copying_the_result_is_one_undo_and_keeps_own_labels(viewer, panel, model):
    viewer.add_image(IMAGE)
    before = np.where((TRUTH == 1) | ((TRUTH == 2) & (Y < 12)), 5, 0)
    own = viewer.add_labels(before.copy())
    panel.finding = Finding(model, panel.inputs.source(), TRUTH)
    panel.marking.region.value = "plane"
    panel.marking.copy.click()
    assert np.array_equal(own.data, np.where(before, 5, (TRUTH + 4) * (TRUTH > 1)))
    own.undo()
    assert np.array_equal(own.data, before)
    viewer.add_image(IMAGE[::-1])
    panel.marking.copy.click()
    assert "another image" in panel.marking.message.text()


def test_objects_that_reach_into_the_region_are_copied_whole():
    assert np.array_equal(new_objects(TRUTH, 0 * TRUTH, (X < 12) & (Y < 32)), TRUTH == 1)


@pytest.mark.parametrize("how", ["Cancel", "close the panel", "remove all layers"])
def test_learning_is_stopped(viewer, panel, folder, qtbot, join_jobs, how):
    viewer.add_image(IMAGE)
    own = viewer.add_labels(TRUTH.copy())
    mark(panel)
    panel.steps, workspace = 100_000, panel.inputs.workspace
    panel.status.run.native.click()
    qtbot.waitUntil(lambda: panel.status.message.text() == "Learning…", timeout=120_000)
    if how == "Cancel":
        panel.status.cancel.native.click()
    else:
        own.data[0, 0] = 8
        viewer.layers.clear() if "layers" in how else viewer.window.remove_dock_widget(panel)
    qtbot.wait(50)
    join_jobs()
    assert workspace.model is None
    assert not folder.model_path.exists()
    assert np.array_equal(folder.marks(folder.names()[0]).labels[0], own.data)


def test_it_says_what_is_missing(viewer, panel, monkeypatch, tmp_path):
    def learn():
        panel.status.run.native.click()
        return panel.status.message.text()

    assert "no example yet" in learn()
    monkeypatch.setattr(hub.Weights, "is_downloaded", False)
    viewer.add_image(IMAGE)
    assert "downloads ResNet-18" in panel.notice.text()
    assert "Make some labels" in mark(panel)
    viewer.add_labels(TRUTH.copy())
    mark(panel)
    panel.weights.setText(str(tmp_path))
    assert not panel.notice.text()
    assert "There is no model.safetensors" in learn()
    (path := tmp_path / "bad.safetensors").write_text("no")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
    panel.buttons["Open model…"].click()
    assert path.name in panel.status.message.text()
    monkeypatch.setattr(hub, "has_extra", lambda: False)
    panel.inputs.refresh()
    assert "learn extra" in learn() == panel.notice.text()


def test_the_panel_opens_without_pytorch():
    script = """
import sys
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from napari_gestalt.widgets import LearnPanel
app = QApplication([])
panel = LearnPanel(ViewerModel())
print("torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.strip() == "False", done.stderr


def test_no_piece_of_the_brush_crosses_a_learned_border(monkeypatch, model):
    frame, zones = Stack(IMAGE, "YX", None, None).frame(0), ((X + Y) // 23)[None]
    assert brush._learned_zones(frame, replace(model, channel_count=2)) is None
    assert brush._learned_zones(frame, model).shape == frame.shape
    monkeypatch.setattr(brush, "_learned_zones", lambda *_: zones)
    levels = brush.BrushLevels(frame, model)
    for level in (0, 4, brush.LEVELS - 1):
        numbers = levels.under(np.nonzero(frame.mask), level)
        pieces = [zones[levels.piece(it, level).pixels] for it in numbers]
        assert not any(map(np.ptp, pieces))
        assert sum(map(len, pieces)) == IMAGE.size


def test_the_brush_takes_up_a_new_model(viewer, open_panel, settle, model, monkeypatch):
    monkeypatch.setattr(brush, "_learned_zones", lambda *_: (X > 16)[None])
    viewer.add_image(IMAGE)
    annotate = open_panel("Annotate")
    annotate.do("New")
    target = Target(viewer, annotate.layer, annotate.inputs.source())
    for given, count in ((None, 1), (model, 2)):
        annotate.inputs.workspace.use_model(given, None)
        annotate.tools._levels.get(target)
        settle(annotate)
        pieces = annotate.tools._levels.held(target).under((0, 16, [16, 17]), brush.LEVELS - 1)
        assert len(pieces) == count
