"""From a dropped file to a table, and panels that stay on the right image."""

import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image as Picture

import napari_gestalt as gestalt
from napari_gestalt.cli import main
from napari_gestalt.files.labels import read_labels
from napari_gestalt.layers.reader import read_stack

OBJECTS = "Objects (DBSCAN)"


@pytest.fixture
def drop(viewer):
    return lambda path: viewer.open(path, plugin="napari-gestalt")


@pytest.fixture
def calibrated(tmp_path, discs):
    def write(name="cells.ome.tif", data=None, axes="CYX", **more):
        data = np.stack([discs, discs // 2]) if data is None else data
        metadata = {"axes": axes, "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, **more}
        if "C" in axes:
            metadata["Channel"] = {"Name": ["DAPI", "=GFP"], "Color": [65535, 16711935]}
        tifffile.imwrite(tmp_path / name, data, metadata=metadata, photometric="minisblack")
        return tmp_path / name

    return write


@pytest.fixture
def table_of(settle):
    def read(panel):
        if hasattr(panel, "inspector"):
            panel.inspector.open("Table")
        else:
            settle(panel)
            panel.do("Table")
        table = getattr(panel, "inspector", panel).table
        settle(table)
        return table.rows.table

    return read


def test_a_dropped_file_ends_in_areas_under_its_channels_names(
    drop, calibrated, open_panel, press_run, table_of, discs
):
    panel = open_panel(OBJECTS)
    layers = drop(calibrated())
    assert [layer.name for layer in layers] == ["DAPI", "=GFP"]
    assert [layer.colormap.map([1.0])[0].tolist() for layer in layers] == [
        [0, 0, 1, 1],
        [0, 1, 0, 1],
    ]
    labels, table = press_run(panel), table_of(panel)
    assert labels.name == "cells objects"
    np.testing.assert_allclose(table["area (µm²)"], np.bincount(labels.data.ravel())[1:] / 4)
    assert table["mean_DAPI"][0] == pytest.approx(discs[labels.data == 1].mean())
    assert table["mean_=GFP"][0] == pytest.approx((discs // 2)[labels.data == 1].mean())


def test_a_second_file_is_the_one_that_runs_unless_the_first_is_pinned(
    viewer, drop, calibrated, open_panel, press_run, table_of, settle, discs
):
    first = drop(calibrated("a.ome.tif"))
    panel, annotate = open_panel(OBJECTS), open_panel("Annotate")
    press_run(panel)
    panel.inputs.mask_layer.value = panel.result
    drop(calibrated("b.ome.tif", np.stack([discs[::-1]] * 2)))
    assert (press_run(panel).name, panel.inputs.mask_layer.value) == ("b objects", None)
    assert {"mean_DAPI", "mean_=GFP"} <= table_of(panel).keys()
    annotate.do("New")
    assert annotate.layer.name == "b annotation"

    viewer.layers.selection.active = viewer.layers["a objects"]
    assert panel.inputs.source().images == first
    panel.inputs.pin.value = True
    viewer.layers.selection.active = viewer.layers["DAPI [1]"]
    assert annotate.inputs.source().images == first


def test_one_channel_can_be_left_out(drop, calibrated, open_panel, press_run, table_of):
    layers = drop(calibrated())
    panel = open_panel(OBJECTS)
    panel.inputs.channels.boxes[layers[0]].click()
    press_run(panel)
    assert [name for name in table_of(panel) if "mean" in name] == ["mean_=GFP"]


def test_labels_are_not_measured_on_the_next_image(viewer, open_panel, press_run, table_of, discs):
    image = viewer.add_image(discs)
    press_run(open_panel(OBJECTS))
    annotate = open_panel("Annotate")
    assert "mean" in table_of(annotate)
    viewer.layers.remove(image)
    viewer.add_image(discs * 0 + 7)
    assert "mean" not in table_of(annotate)
    annotate.do("Align")
    assert set(table_of(annotate)["mean"]) == {7}


def test_a_renamed_result_is_the_users(viewer, open_panel, press_run, discs):
    viewer.add_image(discs)
    panel = open_panel(OBJECTS)
    nuclei = press_run(panel)
    nuclei.name, before = "nuclei", nuclei.data.copy()
    panel.form.set_values({"look_for": "regions"})
    assert press_run(panel) is not nuclei
    np.testing.assert_array_equal(nuclei.data, before)


@pytest.mark.parametrize(("text", "unit", "size"), [("0.65", "µm", 0.65), ("650 nm", "nm", 650)])
def test_a_typed_pixel_size_reaches_the_table_and_the_file(
    viewer, open_panel, press_run, table_of, discs, tmp_path, text, unit, size
):
    image = viewer.add_image(discs)
    panel = open_panel(OBJECTS)
    labels = press_run(panel)
    panel.inputs.spacing.value = text
    panel.inputs.spacing.native.editingFinished.emit()
    table = table_of(panel)
    np.testing.assert_allclose(table[f"area ({unit}²)"], table["pixels"] * size**2)
    assert press_run(panel) is labels
    labels.save(str(tmp_path / "l.ome.tif"))
    saved = read_labels(tmp_path / "l.ome.tif")
    assert (saved.spacing, saved.ome_unit("X")[1]) == ((size, size), unit)
    assert open_panel("Superpixels").inputs.spacing.value == f"{size}, {size} {unit}"

    panel.inputs.spacing.value = ""
    panel.inputs.spacing.native.editingFinished.emit()
    assert [tuple(layer.scale) for layer in (image, labels)] == [(1, 1)] * 2


def test_a_missing_step_between_planes_is_asked_for(
    drop, calibrated, open_panel, press_run, table_of, discs
):
    drop(calibrated(data=np.stack([discs] * 6), axes="ZYX"))
    panel = open_panel("Superpixels")
    assert panel.inputs.spacing.value == "?, 0.5, 0.5 µm"
    press_run(panel)
    assert not [name for name in table_of(panel) if "volume" in name]
    panel.inputs.spacing.value = "2, 0.5, 0.5 µm"
    press_run(panel)
    table = table_of(panel)
    np.testing.assert_allclose(table["volume (µm³)"], table["pixels"] / 2)


def test_an_unnamed_axis_is_asked_for(drop, open_panel, press_run, discs, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([discs] * 2), photometric="minisblack")
    drop(tmp_path / "a.tif")
    panel = open_panel(OBJECTS)
    assert press_run(panel) is None
    assert "axis of length 2" in panel.status.message.text()
    panel.inputs.axes.value = "TYX"
    assert press_run(panel).data.shape == (2, *discs.shape)
    assert open_panel("Annotate").inputs.axes.value == "TYX"


@pytest.mark.parametrize("reader", ["napari-gestalt", "napari"])
def test_the_commands_labels_lie_on_their_image(
    viewer, drop, calibrated, open_panel, table_of, discs, tmp_path, reader
):
    path = calibrated(data=np.stack([discs] * 5), axes="TYX", TimeIncrement=30)
    assert (
        CliRunner().invoke(main, ["dbscan", str(path), "-o", str(tmp_path / "out")]).exit_code == 0
    )
    (image,) = viewer.open(path, plugin=reader)
    (labels,) = drop(tmp_path / "out" / "cells.labels.ome.tif")
    annotate = open_panel("Annotate")
    if reader == "napari":
        annotate.inputs.axes.value = "TYX"
        annotate.do("Align")
    table = table_of(annotate)
    np.testing.assert_allclose(labels.data_to_world((4, 9, 9)), image.data_to_world((4, 9, 9)))
    np.testing.assert_allclose(table["area (µm²)"], table["pixels"] / 4)
    np.testing.assert_allclose(table["time (s)"], 30 * table["frame"])
    assert "mean" in table


@pytest.mark.parametrize("name", ["float.tif", "plain.png"])
def test_other_tools_labels_open_as_labels_and_are_measured(
    drop, open_panel, table_of, discs, tmp_path, name
):
    labels = gestalt.dbscan(discs)
    if name.endswith("tif"):
        tifffile.imwrite(tmp_path / name, labels.astype(np.float32))
    else:
        Picture.fromarray(labels.astype(np.uint16)).save(tmp_path / name)
    (layer,) = drop(tmp_path / name)
    np.testing.assert_array_equal(layer.data, labels)
    pixels = table_of(open_panel("Annotate"))["pixels"]
    np.testing.assert_array_equal(pixels, np.bincount(labels.ravel())[1:])


def test_positions_are_offered_by_name(viewer, drop, open_panel, press_run, discs, tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        for number, name in enumerate(["left", "<b>mid", "right"]):
            tiff.write(discs + number, metadata={"Name": name})
    drop(tmp_path / "a.ome.tif")
    names = viewer.window.dock_widgets["a.ome.tif"].names
    assert "<b>mid" in names.item(1).text()
    names.setCurrentRow(1)
    (image,) = viewer.layers
    np.testing.assert_array_equal(image.data, discs + 1)
    labels = press_run(open_panel(OBJECTS))
    names.setCurrentRow(2)
    assert [layer.visible for layer in viewer.layers] == [False, False, True]
    names.setCurrentRow(1)
    assert [layer for layer in viewer.layers if layer.visible] == [image, labels]


def test_a_folder_offers_its_images(viewer, drop, calibrated, tmp_path):
    calibrated("a.ome.tif"), calibrated("b.ome.tif")
    assert len(drop(tmp_path)) == 2
    assert viewer.window.dock_widgets[tmp_path.name].names.count() == 2


def test_a_folders_labels_are_hidden_with_the_next_click_and_opened_once(
    viewer, drop, calibrated, discs, tmp_path
):
    tifffile.imwrite(tmp_path / "a.tif", gestalt.dbscan(discs))
    calibrated("b.ome.tif")
    (labels,) = drop(tmp_path)
    names = viewer.window.dock_widgets[tmp_path.name].names
    names.setCurrentRow(1)
    assert not labels.visible
    names.setCurrentRow(0)
    assert list(viewer.layers) == [labels]


@pytest.mark.parametrize("maker", ["command", "New"])
def test_saved_labels_are_measured_only_on_their_own_image(
    viewer, drop, calibrated, open_panel, table_of, discs, tmp_path, maker
):
    own, saved = calibrated("a.ome.tif", discs, "YX"), tmp_path / "a.labels.ome.tif"
    annotate = open_panel("Annotate")
    if maker == "command":
        CliRunner().invoke(main, ["dbscan", str(own), "-o", str(tmp_path)])
    else:
        drop(own)
        annotate.do("New")
        annotate.layer.data[:3] = 1
        annotate.layer.save(str(saved))
        viewer.layers.clear()
    drop(calibrated("b.ome.tif", discs[::-1], "YX"))
    (labels,) = drop(saved)
    assert "mean" not in table_of(annotate)
    drop(own)
    assert table_of(annotate)["mean"][0] == pytest.approx(discs[labels.data == 1].mean())


def test_the_commands_labels_tell_their_image_from_a_namesake(
    drop, calibrated, open_panel, tmp_path
):
    (tmp_path / "other").mkdir()
    own = calibrated()
    CliRunner().invoke(main, ["dbscan", str(own), "-o", str(tmp_path / "out")])
    panel, layers = open_panel(OBJECTS), drop(own)
    drop(calibrated("other/cells.ome.tif"))
    drop(tmp_path / "out" / "cells.labels.ome.tif")
    assert panel.inputs.source().images == layers


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:20]], ids=["duplicate", "crop"])
def test_a_copy_of_a_channel_does_not_take_the_result(
    viewer, drop, calibrated, open_panel, press_run, part
):
    panel, layers = open_panel(OBJECTS), drop(calibrated())
    viewer.add_image(layers[0].data[part], metadata=layers[0].metadata)
    viewer.layers.selection.active = layers[0]
    press_run(panel)
    assert panel.inputs.source().images == layers


def test_files_of_other_pixel_sizes_are_no_stack(calibrated):
    paths = [calibrated("a.ome.tif"), calibrated("b.ome.tif", PhysicalSizeX=2)]
    with pytest.raises(ValueError, match="differ in pixel size"):
        read_stack(paths)


def test_a_large_file_stays_on_disk(drop, calibrated, monkeypatch, discs):
    monkeypatch.setattr("napari_gestalt.layers.reader._MOST_HELD_BYTES", discs.nbytes)
    layer = drop(calibrated())[0]
    assert not isinstance(layer.data, np.ndarray)
    np.testing.assert_array_equal(layer.data, discs)


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_an_image_that_napari_saves_over_its_own_file_is_whole(drop, discs, tmp_path, name):
    pixels, path = discs.astype(np.uint16), tmp_path / name
    Picture.fromarray(pixels).save(path)
    (layer,) = drop(path)
    assert layer.save(str(path), plugin="napari")
    np.testing.assert_array_equal(gestalt.read_image(path).data, pixels)
