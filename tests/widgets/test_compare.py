import csv

import numpy as np
import pytest
from napari.layers import Labels

import napari_gestalt as gestalt
from napari_gestalt.state.scores import (
    AGREED,
    CONFUSED,
    EXTRA,
    MISSED,
    SCORES,
    Comparison,
    differences,
)
from napari_gestalt.workflow.steps import image_steps


@pytest.fixture
def truth():
    labels = np.zeros((60, 80), np.int32)
    labels[10:30, 10:30], labels[30:50, 45:70] = 1, 2
    return labels


@pytest.fixture
def score(viewer, open_panel, qtbot):
    def press(layers, truths):
        panel = open_panel("Compare")
        panel.candidates.tick(layers)
        panel.truths.tick(truths)
        panel.scoring.run.native.click()
        qtbot.waitUntil(lambda: not panel.busy, timeout=60_000)
        return panel

    return press


def test_differences_ignore_the_numbers_of_labels():
    truth = np.array([0, 0, 1, 1, 1, 2, 2])
    found = np.array([0, 7, 7, 7, 0, 7, 5])
    expected = [AGREED, EXTRA, AGREED, AGREED, MISSED, CONFUSED, AGREED]
    assert differences(found, truth).tolist() == expected


def test_scores_differences_and_export(viewer, score, qtbot, truth, tmp_path):
    shifted = np.roll(truth, 4, axis=1)
    arrays = {"truth": truth, "renumbered": truth * 3, "shifted": shifted}
    first, *layers = [viewer.add_labels(a, name=n, scale=(2, 2)) for n, a in arrays.items()]
    panel = score(layers, [first])
    table = panel.sheet.rows.table
    assert list(table["layer"]) == ["shifted", "renumbered"]
    for name, function in SCORES.items():
        assert table[name] == pytest.approx([function(shifted, truth), function(truth, truth)])
    np.testing.assert_array_equal(panel.differences.data > 0, shifted != truth)
    np.testing.assert_array_equal(panel.differences.scale, (2, 2))

    panel.sheet.view.selectRow(1)
    qtbot.waitUntil(lambda: not panel.busy)
    assert not panel.differences.data.any()
    assert len(viewer.layers) == 4
    panel.sheet.export(str(tmp_path / "scores.csv"))
    qtbot.waitUntil(lambda: not panel.sheet.busy)
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["PRI"]) for row in rows] == pytest.approx(table["PRI"])


def test_several_truths_give_a_mean_and_any_may_agree(viewer, score, truth):
    other = np.roll(truth, 9, axis=0)
    layer, *truths = [viewer.add_labels(array) for array in (truth, truth.copy(), other)]
    panel = score([layer], truths)
    assert panel.sheet.rows.table["PRI"] == pytest.approx((1 + SCORES["PRI"](truth, other)) / 2)
    assert not panel.differences.data.any()


def test_a_part_is_scored_where_it_lies(viewer, score, truth):
    part = viewer.add_labels(truth[30:, 40:], translate=(30, 40))
    table = score([part], [viewer.add_labels(truth)]).sheet.rows.table
    assert (table["covering"][0], table["compared (%)"][0]) == pytest.approx((1, 25))


def test_mistakes_are_named(viewer, score, truth):
    layer = viewer.add_labels(truth)
    stack = viewer.add_labels(np.stack([truth] * 5))
    away = viewer.add_labels(truth[:9], translate=(500, 0))
    for truths, cause in [([], "Tick"), ([stack], "dimensions"), ([away], "overlap")]:
        assert cause in score([layer], truths).scoring.message.text()


def test_every_method_runs_into_a_grid_with_its_time(viewer, open_panel, qtbot, discs, truth):
    viewer.add_image(discs)
    reference = viewer.add_labels(truth)
    panel = open_panel("Compare")
    panel.truths.tick([reference])
    for count in (2, 3):
        panel.count.value = str(count)
        panel.trying.run.native.click()
        qtbot.waitUntil(lambda: not panel.busy, timeout=300_000)
        assert len(viewer.layers) == 2 + len(image_steps())
        results = dict(zip(image_steps(), panel.gallery.layers, strict=True))
        np.testing.assert_array_equal(results["kmeans"].data, gestalt.kmeans(discs, count=count))
    assert all(layer.visible and layer.name.startswith(name) for name, layer in results.items())
    assert (viewer.canvas.grid.enabled, reference.visible) == (True, False)
    assert set(SCORES) < set(panel.sheet.rows.table)
    assert (panel.sheet.rows.table["time (s)"] > 0).all()
    panel.in_grid.value = False
    assert (viewer.canvas.grid.enabled, reference.visible) == (False, True)


def test_frames_are_scored_alone(truth):
    movie = Labels(np.stack([truth, truth]), axis_labels=("t", "y", "x"))
    comparison = Comparison(Labels(np.stack([truth, 7 * truth])), [movie])
    assert comparison.scores()["VI"] == 0
    assert not comparison.differences().data.any()


def test_cancel_leaves_the_layers_alone(viewer, open_panel, gate, discs, join_jobs, qtbot):
    viewer.add_image(discs)
    panel = open_panel("Compare")
    panel.trying.run.native.click()
    assert panel.busy
    panel.trying.cancel.native.click()
    assert not panel.busy
    gate.set()
    join_jobs()
    qtbot.wait(50)
    assert len(viewer.layers) == 1
