import json
import subprocess
import threading
import time

import dask.array as da
import numba
import numpy as np
import pytest
from npe2 import PluginManifest
from qtpy.QtCore import Qt

import napari_gestalt as gestalt
from napari_gestalt.state import warming
from napari_gestalt.state.background import COMPILING

WIDGETS = ["Superpixels", "Normalized cut", "Objects (DBSCAN)", "Cluster", "Cut points"]


def message(panel):
    return panel.status.message.text()


def test_every_widget_is_under_layers_segment():
    contributions = PluginManifest.from_distribution("napari-gestalt").contributions
    listed = [item.command for item in contributions.menus["napari/layers/segment"]]
    assert [w.display_name for w in contributions.widgets if w.command in listed] == WIDGETS


@pytest.mark.parametrize(
    ("widget", "method"),
    [
        ("Superpixels", "superpixels"),
        ("Normalized cut", "normalized_cut"),
        ("Normalized cut", "bipartition"),
        ("Objects (DBSCAN)", "dbscan"),
        ("Cluster", "kmeans"),
        ("Cluster", "mean_shift"),
        ("Cluster", "nystrom"),
        ("Cluster", "watershed"),
    ],
)
def test_defaults_give_what_the_function_gives(
    viewer, open_panel, press_run, discs, widget, method
):
    viewer.add_image(discs, name="discs")
    panel = open_panel(widget)
    panel.method.value = method
    layer = press_run(panel)

    function = getattr(gestalt, method)
    np.testing.assert_array_equal(layer.data, function(discs))
    assert layer.contour == (method == "superpixels")
    assert layer.colormap.map(np.unique(layer.data[layer.data > 0]))[:, 3].all()
    assert message(panel).startswith(f"{layer.data.max():,} label")
    assert ("Ncut" in message(panel)) or method != "bipartition"
    assert ("Eps" in message(panel)) == (method == "dbscan")
    assert ("bandwidth" in message(panel).lower()) == (method == "mean_shift")
    saved = json.loads(json.dumps(layer.metadata["gestalt"]))
    assert (saved["method"], saved["layers"]) == (method, ["discs"])
    again = function(discs, axes=saved["axes"], spacing=saved["spacing"], **saved["options"])
    np.testing.assert_array_equal(layer.data, again)

    assert all(len(row.toolTip()) > 20 for row in panel.form.rows.values())
    shown = {name for name, row in panel.form.rows.items() if row.isVisibleTo(panel.native)}
    assert shown == set(panel.form.method.basic) & set(panel.form.values())
    panel.form.more.button.click()
    smallest = panel.native.minimumSizeHint()
    assert smallest.width() <= 340
    assert smallest.height() <= 400


def test_options_follow_the_choices_that_they_depend_on(viewer, open_panel):
    form = open_panel("Objects (DBSCAN)").form
    seen = set()
    for name, control in form.controls.items():
        for choice in getattr(control, "choices", ()):
            form.set_values({name: choice})
            assert set(form.values()) == {n for n, row in form.rows.items() if not row.isHidden()}
            seen.add(frozenset(form.values()))
    assert len(seen) > 1


def test_running_again_updates_the_layer_until_it_is_painted(viewer, open_panel, press_run, discs):
    viewer.add_image(discs, name="<b>discs</b>")
    panel = open_panel("Superpixels")
    first = press_run(panel)
    panel.form.controls["count"].value = "12"
    assert press_run(panel) is first
    np.testing.assert_array_equal(first.data, gestalt.superpixels(discs, count=12))

    first.paint((5, 5), 999)
    assert press_run(panel) is not first
    assert first.data[5, 5] == 999
    assert first.name in message(panel)
    assert panel.status.message.textFormat() == Qt.TextFormat.PlainText


def test_ticked_layers_are_channels_and_a_mask_applies(viewer, open_panel, press_run, discs):
    mask = np.zeros(discs.shape, np.uint8)
    mask[10:50, 5:70] = 3
    viewer.add_image(discs[:9], name="other shape")
    second = viewer.add_image(discs[::-1], name="second")
    viewer.add_image(discs, name="first")
    panel = open_panel("Superpixels")
    assert list(panel.inputs.channels.boxes) == [second]
    panel.inputs.channels.boxes[second].click()
    panel.inputs.mask_layer.value = viewer.add_labels(mask)
    second.name = "renamed"
    assert panel.inputs.channels.boxes[second].text() == "renamed"

    expected = gestalt.superpixels(np.stack([discs, discs[::-1]]), axes="CYX", mask=mask)
    np.testing.assert_array_equal(press_run(panel).data, expected)


def test_axes_and_pixel_size_are_shown_and_can_be_corrected(viewer, open_panel, press_run, discs):
    stack = np.stack([discs] * 6)
    image = viewer.add_image(stack, scale=(2, 500, 500), units=("um", "nm", "nm"))
    panel = open_panel("Superpixels")
    inputs = panel.inputs
    assert (inputs.axes.value, inputs.spacing.value) == ("ZYX", "2000, 500, 500 nm")
    assert panel.form.rows["size"].label.text() == "Size (nm)"
    image.scale = (3, 500, 500)
    assert inputs.spacing.value == "3000, 500, 500 nm"

    inputs.axes.value = "tyx"
    assert inputs.spacing.value == "500, 500 nm"
    assert "6 frames" in inputs.reading.text()
    inputs.spacing.value = "1, 3"
    viewer.add_points(ndim=3).name = "corrections outlast other layers"
    expected = gestalt.superpixels(stack, axes="TYX", spacing=(1, 3))
    np.testing.assert_array_equal(press_run(panel).data, expected)
    np.testing.assert_array_equal(panel.result.scale, image.scale)


def test_a_lazy_pyramid_is_read_off_the_gui_thread(viewer, open_panel, press_run, discs):
    readers = []

    def read(block):
        readers.append(threading.current_thread())
        return block

    lazy = da.from_array(discs).map_blocks(read, meta=discs[:0, :0])
    huge = da.zeros((60 * 512, 80 * 512), dtype=discs.dtype, chunks=1024)
    viewer.add_image([huge, lazy, discs[::2, ::2]], contrast_limits=(0, 3000), visible=False)
    panel = open_panel("Superpixels")
    assert (panel.inputs.level.value, panel.inputs.spacing.value) == (1, "512, 512 px")
    readers.clear()
    with da.core.config.set(scheduler="synchronous"):
        layer = press_run(panel)
    assert readers
    assert threading.main_thread() not in readers
    np.testing.assert_array_equal(layer.data, gestalt.superpixels(discs))

    panel.inputs.spacing.value = "3"
    panel.inputs.spacing.native.editingFinished.emit()
    panel.inputs.level.value = 2
    assert panel.inputs.spacing.value == "6, 6 µm"
    assert press_run(panel) is layer
    np.testing.assert_array_equal(layer.scale, (6, 6))
    panel.inputs.level.value = 0
    press_run(panel)
    assert "coarser level" in message(panel)


def test_mistakes_are_one_sentence_in_the_panel(viewer, open_panel, press_run, discs):
    panel = open_panel("Superpixels")
    press_run(panel)
    assert "Open an image" in message(panel)
    viewer.add_image(discs)
    for control, text, cause in [
        (panel.inputs.axes, "ZYX", "3 dimensions"),
        (panel.inputs.spacing, "1, wide", "pixel size"),
        (panel.inputs.spacing, "0", "positive"),
        (panel.inputs.spacing, "2,5", "point for decimals"),
        (panel.form.controls["count"], "many", "whole number"),
        (panel.form.controls["count"], "0", "from 1"),
    ]:
        control.value = text
        assert press_run(panel) is None
        assert cause in message(panel)
        control.value = ""
    assert press_run(panel) is not None


@pytest.mark.parametrize(
    ("error", "text"),
    [(OSError("disk gone\ntrace"), "OSError: disk gone"), (MemoryError(), "coarser level.")],
)
def test_a_failure_frees_the_panel(viewer, intercept, open_panel, press_run, discs, error, text):
    def fail(progress):
        raise error

    intercept(fail)
    viewer.add_image(discs)
    panel = open_panel("Superpixels")
    assert press_run(panel) is None
    assert message(panel).endswith(text)
    assert panel.status.run.enabled


def test_cancel_frees_the_panel_and_drops_the_result(
    viewer, join_jobs, gate, open_panel, press_run, discs
):
    viewer.add_image(discs)
    panel = open_panel("Superpixels")
    panel.run()
    assert (panel.busy, panel.status.run.enabled) == (True, False)
    panel.status.cancel.native.click()
    assert (panel.busy, panel.status.run.enabled, message(panel)) == (False, True, "Cancelled.")

    gate.set()
    panel.form.set_values({"count": 6})
    press_run(panel)
    join_jobs()
    assert len(viewer.layers) == 2
    np.testing.assert_array_equal(panel.result.data, gestalt.superpixels(discs, count=6))


@pytest.mark.parametrize("how", ["cancel", "remove image", "close viewer"])
def test_progress_shows_and_the_work_stops(
    viewer, join_jobs, intercept, open_panel, qtbot, discs, how
):
    stopped = threading.Event()

    def spin(progress):
        try:
            for _ in range(6000):
                progress("Spinning", 0.4)
                stopped.wait(0.01)
        finally:
            stopped.set()

    intercept(spin)
    viewer.add_image(discs)
    panel = open_panel("Superpixels")
    join_jobs()
    panel.run()
    qtbot.waitUntil(lambda: message(panel) == "Spinning…")
    assert panel.status.bar.value() == 40
    {"cancel": panel.cancel, "remove image": viewer.layers.pop, "close viewer": viewer.close}[how]()
    assert stopped.wait(10)
    assert not panel.busy
    assert len(viewer.layers) == (how == "cancel")


def test_a_result_goes_to_the_image_of_its_run(viewer, gate, open_panel, finish, discs):
    other = viewer.add_image(discs[:30], scale=(5, 5))
    image = viewer.add_image(discs, name="first")
    panel = open_panel("Superpixels")
    panel.run()
    panel.inputs.image.value = other
    image.translate = (7, 9)
    gate.set()
    layer = finish(panel)
    assert (layer.name, layer.data.shape) == ("first superpixels", discs.shape)
    np.testing.assert_allclose(layer.data_to_world((3, 4)), image.data_to_world((3, 4)))


def test_the_panel_says_when_it_waits_for_the_compiler(viewer, gate, open_panel, qtbot, discs):
    viewer.add_image(discs)
    panel = open_panel("Superpixels")
    panel.run()
    with numba.core.event.trigger_event("numba:compile"):
        qtbot.waitUntil(lambda: COMPILING in message(panel))
    panel.cancel()


def test_a_run_does_not_share_the_compiler_with_the_warm_up(viewer, open_panel, discs, monkeypatch):
    def spin(method, progress):
        for _ in range(3000):
            progress("Compiling", 0.0)
            time.sleep(0.01)

    monkeypatch.setattr(warming, "run_on_tiny_images", spin)
    monkeypatch.setattr(warming, "_warming", jobs := {})
    viewer.add_image(discs)
    open_panel("Superpixels").run()
    jobs["superpixels"].thread.join()
    assert "cancelled" in jobs["superpixels"].error


@pytest.mark.parametrize("widget", ["Normalized cut", "Objects (DBSCAN)"])
def test_another_process_compiles_while_a_run_waits(
    viewer, open_panel, qtbot, discs, monkeypatch, widget
):
    ended, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda *given, **how: ended.append(run(*given, **how)))
    monkeypatch.setattr(warming, "thread_count", lambda: 2)
    warming.compile_ahead.cache_clear()
    viewer.add_image(discs)
    panel = open_panel(widget)
    panel.run()
    for _ in range(2):
        panel._runner.progressed.emit(COMPILING, 0.0)
    qtbot.waitUntil(lambda: bool(ended) and not panel.busy, timeout=180_000)
    assert [process.returncode for process in ended] == [0]


def test_a_reopened_panel_updates_its_layer(viewer, open_panel, press_run, qtbot, discs):
    viewer.add_image(discs)
    panel = open_panel("Superpixels")
    layer = press_run(panel)
    viewer.window.remove_dock_widget(panel.native)
    with qtbot.waitSignal(panel.native.destroyed):
        panel.native.deleteLater()
    viewer.layers.remove(viewer.add_image(discs))
    assert press_run(open_panel("Superpixels")) is layer


@pytest.mark.parametrize("method", ["normalized_cut", "bipartition", "dbscan"])
def test_a_labels_layer_stands_in_for_superpixels(viewer, open_panel, press_run, discs, method):
    viewer.add_image(discs)
    pieces = viewer.add_labels(gestalt.watershed(discs, count=30))
    panel = open_panel("Objects (DBSCAN)" if method == "dbscan" else "Normalized cut")
    panel.method.value = method
    panel.inputs.superpixels.value = pieces
    assert "superpixel_count" not in panel.form.values()
    expected = getattr(gestalt, method)(discs, superpixels=pieces.data)
    first = press_run(panel)
    np.testing.assert_array_equal(first.data, expected)
    panel.inputs.superpixels.value = first
    assert press_run(panel) is not first
