"""The Objects panel with a model's file."""

import shutil
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from qtpy.QtWidgets import QApplication
from synthetic import same_partition, spots

import napari_gestalt as gestalt
from napari_gestalt.files.labels import read_settings_of
from napari_gestalt.layers import source

SPOTS = spots(seed=1, side=96)


@pytest.fixture
def panel(open_panel, spots_model, tmp_path):
    panel = open_panel("Objects (DBSCAN)")
    path = shutil.copy(spots_model, tmp_path / "it's mine.safetensors")
    panel.form.set_values({"look_for": "regions", "model": path})
    return panel


def test_a_run_its_slider_its_script_and_its_settings(
    viewer, panel, press_run, spots_model, tmp_path
):
    viewer.add_image(SPOTS)
    values, model = panel.form.values(), gestalt.load_model(spots_model)
    assert values.keys() & {"look_for", "channel", "sensitivity"} == {"sensitivity"}
    layer = press_run(panel)
    assert np.array_equal(layer.data, gestalt.dbscan(SPOTS, model=model))
    assert layer.metadata["gestalt"]["options"]["model"] == model.digest

    panel.slider.bar.setValue(panel.slider.bar.minimum())
    assert panel.form.values() != values
    panel.settings.copy()
    exec(QApplication.clipboard().text(), names := {"viewer": viewer})
    assert same_partition(names["labels"], panel.result.data)

    panel.settings.save(str(tmp_path / "s.toml"))
    (tmp_path / "old.toml").write_text('format = 1\nmethod = "dbscan"')
    panel.settings.load(str(tmp_path / "old.toml"))
    assert panel.form.values()["model"] is None
    panel.settings.load(str(tmp_path / "s.toml"))
    assert panel.form.values()["model"] == values["model"]


def test_a_layer_and_its_script_may_be_in_another_unit(viewer, panel, press_run, spots_model):
    model = gestalt.load_model(spots_model)
    replace(model, pixel_size=0.5, unit="µm").save(panel.form.values()["model"])
    viewer.add_image(SPOTS, scale=(500, 500), units="nm")
    panel.settings.copy()
    exec(QApplication.clipboard().text(), names := {"viewer": viewer})
    for labels in (press_run(panel).data, names["labels"]):
        assert np.array_equal(labels, gestalt.dbscan(SPOTS, model=model))


def test_a_drawn_region_is_previewed(viewer, panel, finish, spots_model):
    viewer.add_image(SPOTS)
    viewer.add_shapes([[[0, 0], [63, 63]]])
    panel.preview("region")
    assert finish(panel).data.max() > 0


def test_tiles_record_the_digest(
    viewer, panel, press_run, finish, spots_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(source, "_MOST_LAZY_BYTES", 1000)
    viewer.add_image(da.from_array(SPOTS))
    press_run(panel)
    panel.tiles.start(str(tmp_path / "big.ome.zarr"))
    finish(panel)
    options = read_settings_of(tmp_path / "big.ome.zarr")["options"]
    assert options["model"] == gestalt.load_model(spots_model).digest


def test_a_missing_model_is_named(viewer, panel, press_run):
    viewer.add_image(SPOTS)
    panel.form.set_values({"model": "gone.safetensors"})
    assert press_run(panel) is None
    assert panel.status.message.text().startswith("gone.safetensors")
