from dataclasses import replace

import numpy as np
from synthetic import same_partition, spots

from napari_gestalt import dbscan
from napari_gestalt.pipeline import agglomerate
from napari_gestalt.pipeline.remarks import NO_KIND

MOVIE = np.stack([spots(8, seed, [1000, 1000, 1000, 200, 60, 30, 15]) for seed in range(2)])


def test_the_slider_is_live_keeps_colours_and_spares_edits(viewer, open_panel, press_run):
    viewer.add_image(MOVIE)
    panel = open_panel("Objects (DBSCAN)")
    panel.inputs.axes.value = "TYX"
    layer = press_run(panel)
    usual, slider = layer.data.copy(), panel.sensitivity
    assert slider.isVisible()
    assert not panel.status.warning.isVisible()

    slider.bar.setSliderDown(True)
    for value in (-8, 8):
        slider.move_to(value)
    slider.bar.setSliderDown(False)
    assert panel.result is layer
    assert all(map(same_partition, layer.data, dbscan(MOVIE, axes="TYX", sensitivity=8)))
    assert np.array_equal(layer.data * (usual > 0), usual)
    assert panel.form.values()["sensitivity"] == 8

    layer.paint((0, 2, 2), 999)
    slider.reset.native.click()
    assert layer.data[0, 2, 2] == 999
    assert np.array_equal(panel.result.data, usual)
    assert panel.form.values()["sensitivity"] == 0


def test_the_panel_says_when_no_kind_fits(viewer, open_panel, press_run, monkeypatch):
    def unknown(*arguments, calibrate=agglomerate.calibrate):
        found, choice = calibrate(*arguments)
        return replace(found, is_known=False), choice

    monkeypatch.setattr(agglomerate, "calibrate", unknown)
    viewer.add_image(MOVIE[0])
    panel = open_panel("Objects (DBSCAN)")
    record = press_run(panel).metadata["gestalt"]
    assert panel.status.warning.isVisible()
    assert NO_KIND in panel.status.warning.text()
    assert record["calibration"]["is_known"] is False
    assert panel.teach.isVisible()
    panel.teach.click()
    assert any(name.startswith("Learn") for name in viewer.window.dock_widgets)
