import numpy as np
import pandas as pd
import pytest
import tifffile
from napari._qt.dialogs.qt_reader_dialog import QtReaderDialog
from napari.components import ViewerModel
from napari.layers import Labels
from npe2 import PluginManager
from qtpy.QtCore import QMimeData, QPointF, Qt, QUrl
from qtpy.QtGui import QDropEvent
from qtpy.QtWidgets import QFileDialog

from napari_gestalt.files.labels import LabelsFile, read_labels, write_labels
from napari_gestalt.layers.classes import classes_of, set_classes
from napari_gestalt.layers.placement import Grid
from napari_gestalt.layers.saving import write_tiff

DATA = np.arange(5 * 6 * 7, dtype=np.int32).reshape(5, 6, 7)


@pytest.fixture(params=[".ome.tif", ".ome.zarr"])
def path(request, tmp_path):
    return str(tmp_path / f"cells{request.param}")


@pytest.fixture(autouse=True)
def _find_plugins():
    PluginManager.instance().discover()


def opened(path):
    (layer,) = ViewerModel().open(path, plugin="napari-gestalt")
    return layer


def test_a_layer_comes_back_whole(path):
    features = pd.DataFrame(
        {
            "index": [0, 1, 2],
            "area": [np.nan, 0.1 + 0.2, np.inf],
            "note": ["", "<µ>", None],
            "kind": pd.Categorical(["b", None, "a"], ["b", "a", "c"], ordered=True),
            "seen": [True, False, True],
            "when": pd.to_datetime(["2020-01-02", None, "2021-03-04"]),
        }
    )
    affine = np.eye(4)
    affine[1, 2:] = 0.3, 5
    layer = Labels(
        DATA,
        name="nuclei <b>",
        scale=(3, -0.5, 0.25),
        translate=(1, 2, 3),
        rotate=30,
        shear=(0, 0, 0.2),
        affine=affine,
        units=("min", "nm", "yard"),
        axis_labels=("time", "row", "col"),
        features=features,
        metadata={"gestalt": {"method": "dbscan", "options": {"size": 3.5}}},
    )
    set_classes(
        layer, {2: {"name": "a", "colour": "#ff0000"}, 90: {"name": "b", "colour": "#0000ff"}}
    )
    layer.save(path)
    back = opened(path)
    np.testing.assert_array_equal(back.data, DATA, strict=True)
    for name in ("scale", "translate", "rotate", "shear", "affine"):
        np.testing.assert_allclose(*(getattr(Grid.of(it), name) for it in (back, layer)), atol=1e-9)
    for name in ("name", "units", "axis_labels", "metadata"):
        assert getattr(back, name) == getattr(layer, name)
    pd.testing.assert_frame_equal(back.features, layer.features)
    np.testing.assert_array_equal(
        [back.get_color(2), back.get_color(90)], np.eye(4)[[0, 2]] + [0, 0, 0, 1]
    )
    assert read_labels(path).axes == "TYX"


@pytest.mark.parametrize(
    ("made_from", "shape", "axes"),
    [
        ("TYX", (5, 6, 7), "TYX"),
        ("CTYX", (5, 6, 7), "TYX"),
        ("TYXS", (5, 6, 7), "TYX"),
        ("ZCYX", (5, 1, 6, 7), "ZCYX"),
        (None, (5, 6, 7), "ZYX"),
        (None, (1, 5, 1, 6, 7), "CTZYX"),
    ],
)
def test_axes_are_those_of_the_run(path, made_from, shape, axes):
    Labels(DATA.reshape(shape), metadata={"gestalt": {"axes": made_from}}).save(path)
    assert read_labels(path).axes == axes
    np.testing.assert_array_equal(opened(path).data, DATA.reshape(shape), strict=True)


def test_edits_reach_the_file_only_by_saving(path):
    Labels(DATA).save(path)
    layer = opened(path)
    layer.paint((2, 3, 3), 999)
    np.testing.assert_array_equal(opened(path).data, DATA)
    layer.save(path)
    assert opened(path).data[2, 3, 3] == 999


def test_a_multiscale_layer_can_be_saved_over_its_own_file(path):
    Labels([DATA, DATA[:, ::2, ::2]], multiscale=True).save(path)
    layer = opened(path)
    layer.save(path)
    for each in (layer, opened(path)):
        assert each.multiscale
        np.testing.assert_array_equal(np.asarray(each.data[0]), DATA)


def test_a_batch_result_opens_with_its_pixel_size(path):
    write_labels(path, LabelsFile(DATA, "TYX", (None, 0.5, 0.5), ("frames", "um", "µm")))
    layer = opened(path)
    assert list(layer.scale) == [1, 0.5, 0.5]
    assert list(map(str, layer.units)) == ["pixel", "micrometer", "micrometer"]
    layer.save(path)
    assert read_labels(path).axes == "TYX"


def test_saving_onto_an_image_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "image.ome.tif", DATA)
    with pytest.raises(OSError, match="not labels"):
        Labels(DATA * 0).save(str(tmp_path / "image.ome.tif"))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "image.ome.tif"), DATA)


def test_a_completed_name_replaces_nothing(tmp_path):
    data, state, _ = Labels(DATA).as_layer_data_tuple()
    assert write_tiff(str(tmp_path / "a.tif"), data, state) == [str(tmp_path / "a.ome.tif")]
    with pytest.raises(FileExistsError, match="full name"):
        write_tiff(str(tmp_path / "a"), data, state)


def test_the_reason_for_a_refusal_reaches_the_user(path):
    with pytest.raises(OSError, match="5 axes at most"):
        Labels(np.ones((2,) * 6, int)).save(path)


def test_saving_from_the_menu_and_dropping_on_the_window(viewer, path, monkeypatch):
    def choose_file(*_, filter, **__):
        ending = path[path.rindex(".ome") :]
        return path, next(each for each in filter.split(";;") if f"*{ending}" in each)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", choose_file)
    monkeypatch.setattr(QtReaderDialog, "get_user_choices", lambda _: ("Gestalt", False))
    layer = viewer.add_labels(DATA, scale=(2, 1, 1))
    set_classes(layer, {1: {"name": "cell", "colour": "#00ff00"}})
    canvas = viewer.window._qt_viewer
    canvas._save_layers_dialog(selected=True)

    files = QMimeData()
    files.setUrls([QUrl.fromLocalFile(path)])
    keys = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    canvas.dropEvent(QDropEvent(QPointF(5, 5), Qt.DropAction.CopyAction, files, *keys))
    _, back = viewer.layers
    assert (classes_of(back), list(back.scale)) == (classes_of(layer), [2, 1, 1])
    np.testing.assert_array_equal(back.data, DATA)
