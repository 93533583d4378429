import numpy as np
import pytest
from qtpy.QtWidgets import QApplication

from napari_gestalt import clouds
from napari_gestalt.workflow.settings import read_settings

NAME = "a'\"<b>=1+1\\ \n"


def run_script(panel, viewer):
    panel.settings.copy()
    names = {"viewer": viewer}
    exec(QApplication.clipboard().text(), names)
    return names["labels"]


@pytest.mark.parametrize(
    ("widget", "method", "options"),
    [
        ("Superpixels", "superpixels", {"size": 4.0, "compactness": 7.12345}),
        ("Normalized cut", "bipartition", {"by": "space"}),
        ("Objects (DBSCAN)", "dbscan", {"look_for": "regions", "count": 5}),
        ("Cluster", "watershed", {"count": 9}),
    ],
)
def test_loaded_settings_and_the_script_repeat_a_run(
    viewer, open_panel, press_run, discs, tmp_path, widget, method, options
):
    viewer.add_image(discs, name=NAME)
    panel = open_panel(widget)
    defaults = panel.forms[method].values()
    panel.method.value = method
    panel.inputs.spacing.value = "1, 0.5"
    panel.inputs.spacing.native.editingFinished.emit()
    panel.form.set_values(options)
    expected = press_run(panel).data.copy()
    assert np.array_equal(run_script(panel, viewer), expected)
    panel.settings.save(str(tmp_path / "s.toml"))

    panel.form.set_values(defaults)
    panel.method.value, panel.inputs.spacing.value = next(iter(panel.forms)), ""
    panel.settings.load(str(tmp_path / "s.toml"))
    assert options.items() <= panel.form.values().items()
    assert np.array_equal(press_run(panel).data, expected)


def test_the_script_reads_channels_and_a_drawn_mask(viewer, open_panel, press_run, discs):
    viewer.add_image(discs[::-1], name=NAME, scale=(2, 2))
    viewer.add_image(discs, scale=(2, 2))
    panel = open_panel("Superpixels")
    panel.inputs.channels.tick(list(panel.inputs.channels.boxes))
    panel.inputs.mask_layer.value = viewer.add_shapes([[[10, 10], [90, 120]]])
    expected = press_run(panel).data
    assert 0 < np.mean(expected > 0) < 1
    assert np.array_equal(run_script(panel, viewer), expected)


def test_the_script_cuts_points_where_they_are_drawn(viewer, open_panel, press_run):
    viewer.add_points(clouds.blocks() / (1, 50), scale=(1, 50), name=NAME)
    panel = open_panel("Cut points")
    assert np.array_equal(press_run(panel).features["part"], run_script(panel, viewer))


@pytest.mark.parametrize(("units", "size"), [("um", 3000), ("nm", 3), (None, 5)])
def test_a_size_keeps_its_meaning_in_a_file(viewer, open_panel, discs, tmp_path, units, size):
    viewer.add_image(discs, scale=(300, 300), units=units)
    panel = open_panel("Superpixels")
    panel.form.set_values({"size": 3000.0})
    panel.settings.save(str(tmp_path / "s.toml"))
    settings = read_settings(tmp_path / "s.toml").on("YX", (0.5, 0.5), "µm")
    assert (settings.spacing, settings.options["size"]) == ((0.5, 0.5), size)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('method = "dbscan"', "is for dbscan"),
        ('method = "superpixels"\ncount = 7\ncuont = 3', "cuont"),
        ('method = "superpixels"\ncount = 7\naxes = "ZYX"', "names 3 dimensions"),
    ],
)
def test_a_bad_file_changes_nothing(viewer, open_panel, discs, tmp_path, text, message):
    viewer.add_image(discs)
    panel = open_panel("Superpixels")
    (tmp_path / "s.toml").write_text(text)
    panel.settings.load(str(tmp_path / "s.toml"))
    assert message in panel.status.message.text()
    assert panel.form.values()["count"] is None
