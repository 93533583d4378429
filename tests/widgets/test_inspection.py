import csv

import numpy as np
import pytest

from napari_gestalt.metrics import variation_of_information


@pytest.fixture
def panel(viewer, open_panel, press_run, discs):
    viewer.add_image(np.stack([discs, discs[::-1]]), axis_labels=("t", "y", "x"), scale=(1, 2, 2))
    panel = open_panel("Objects (DBSCAN)")
    panel.form.set_values({"look_for": "regions"})
    press_run(panel)
    return panel


def test_the_slider_keeps_labels_settings_and_edits(panel, press_run):
    layer, first = panel.result, panel.result.data.copy()
    panel.slider.move_to(0)
    for label in np.unique(first):
        assert (first[layer.data == label] == label).all()
    panel.slider.bar.setSliderDown(True)
    panel.slider.move_to(5)
    panel.slider.move_to(20)
    panel.slider.bar.setSliderDown(False)
    moved = layer.data.copy()
    counts = [frame["count"] for frame in layer.metadata["gestalt"]["findings"]]
    assert counts == [len(np.unique(frame)) for frame in moved]
    assert press_run(panel) is layer
    assert variation_of_information(layer.data[1], [moved[1]]) == pytest.approx(0, abs=1e-9)
    layer.paint((0, 5, 5), 9999)
    panel.slider.move_to(3)
    assert panel.result is not layer
    assert layer.data[0, 5, 5] == 9999


def test_previews_have_their_own_layer(viewer, panel, finish):
    full = panel.result
    viewer.dims.set_point(0, 1)
    viewer.add_shapes([[20, 20], [80, 100]], shape_type="rectangle")
    panel.preview("region")
    assert finish(panel).data.shape == (1, 31, 41)
    np.testing.assert_allclose(panel.result.translate, (1, 20, 20))
    assert full.data.shape == (2, 60, 80)


def test_every_view_opens_and_the_table_follows_undo(viewer, panel, qtbot):
    inspector, layer = panel.inspector, panel.result
    for name in inspector.buttons:
        inspector.open(name)
        qtbot.waitUntil(lambda: not inspector.busy, timeout=60_000)
        assert inspector.message.text() == ""
    assert len(viewer.layers) == 7
    table = inspector.table
    for change, present in [(lambda: layer.paint((1, 30, 9), 9999), True), (layer.undo, False)]:
        change()
        qtbot.waitUntil(lambda: not table.busy)
        assert (9999 in layer.features["label"].to_numpy()) == present
    table.view.selectRow(table.rows.rowCount() - 1)
    assert viewer.dims.point[-3] == 1
    panel.slider.move_to(0)
    assert panel.result is layer


@pytest.fixture
def open_table(finish, qtbot):
    def show(panel):
        panel.inspector.open("Table")
        qtbot.waitUntil(lambda: not panel.inspector.table.busy, timeout=60_000)
        return panel.inspector.table

    return show


def test_hovering_never_shows_another_frame_and_own_columns_last(panel, open_table, qtbot):
    layer, table = panel.result, open_table(panel)
    assert "frame: 1" not in str(layer.get_status((0, 40, 44), world=True))
    notes = [f"{row.frame}/{row.label}" for row in layer.features.itertuples()]
    layer.features = layer.features.assign(note=notes)
    layer.paint((0, 30, 9), 9999)
    qtbot.waitUntil(lambda: not table.busy)
    rows = layer.features.query("label != 9999")
    assert list(rows["note"]) == [f"{row.frame}/{row.label}" for row in rows.itertuples()]
    assert 9999 in table.rows.table["label"]


def test_a_closed_table_rests_and_opens_again(viewer, panel, open_table, qtbot):
    for wait in (0, 50):
        viewer.window.remove_dock_widget(open_table(panel))
        qtbot.wait(wait)
        panel.slider.move_to(wait // 10)
        assert panel.inspector.table.layer is None
        table = open_table(panel)
        assert table.isVisible()
        assert table.rows.rowCount() == sum(len(np.unique(each)) for each in panel.result.data)


def test_the_csv_has_the_sorted_rows_in_physical_units(panel, open_table, qtbot, tmp_path):
    table = open_table(panel)
    table.rows.sort(list(table.rows.table).index("pixels"))
    table.export(str(tmp_path / "objects.csv"))
    qtbot.waitUntil(lambda: not table.busy)
    rows = list(csv.DictReader((tmp_path / "objects.csv").read_text("utf-8-sig").splitlines()))
    sizes = [(panel.result.data[int(row["frame"])] == int(row["label"])).sum() for row in rows]
    assert len(sizes) > 2
    assert [float(row["area (px²)"]) for row in rows] == [4 * size for size in sorted(sizes)]


def test_a_region_is_previewed_with_the_choices_of_the_whole(viewer, open_panel, press_run, finish):
    viewer.open_sample("napari-gestalt", "tissue")
    panel = open_panel("Objects (DBSCAN)")
    (whole,) = press_run(panel).metadata["gestalt"]["findings"]
    viewer.add_shapes([[100, 100], [180, 200]], shape_type="rectangle")
    panel.preview("region")
    (part,) = finish(panel).metadata["gestalt"]["findings"]
    assert panel.result.data.shape == (81, 101)
    assert (part["look_for"], part["size"]) == (whole["look_for"], whole["size"])


def test_planes_are_previewed_and_slid_one_by_one(viewer, open_panel, press_run, finish, discs):
    viewer.add_image(np.stack([discs] * 5), scale=(9, 1, 1))
    panel = open_panel("Objects (DBSCAN)")
    panel.form.set_values({"look_for": "regions"})
    panel.inputs.per_plane.value = True
    whole = press_run(panel).data.copy()
    assert not set(whole[0].flat) & set(whole[1].flat)
    panel.slider.move_to(0)
    assert panel.slider.reading.text().endswith(
        f"{len(np.unique(panel.result.data))} regions in all"
    )
    panel.slider.reset.native.click()
    np.testing.assert_array_equal(panel.result.data, whole)
    viewer.dims.set_point(0, 27)
    panel.preview("plane")
    assert finish(panel).translate[0] == 27
    np.testing.assert_array_equal(panel.result.data, whole[:1])
