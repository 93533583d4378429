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
