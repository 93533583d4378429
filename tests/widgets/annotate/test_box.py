import numpy as np
import pytest
from qtpy.QtTest import QTest
from widgets.annotate.user import LEFT, scene

from napari_gestalt.learning import hub

AROUND_C = (18, 73), (42, 97)


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setattr(hub, "find_spec", lambda _: None)


def assert_is_c(found):
    true = scene()[1] == 2
    assert (found & true).sum() / (found | true).sum() > 0.8


@pytest.mark.usefixtures("no_extra")
def test_a_box_is_one_undo_in_its_plane_and_overwrites_nothing(user):
    image = scene()[0]
    before = np.zeros((12, *image.shape), np.int32)
    before[7, 28:32, 74:80] = 5
    layer = user.open(np.stack([image] * 12), before.copy(), scale=(3, 0.5, 0.5))
    user.viewer.dims.set_point(0, 21)
    user.press("Box")
    assert "learn extra" in user.panel.controls.outliner.text()
    user.drag((7, 42, 97), (7, 30, 80), (7, 18, 73))
    assert user.message == "Outlined object 6."
    assert_is_c(layer.data[7] == 6)
    assert not np.delete(layer.data, 7, axis=0).any()
    assert (layer.data[before == 5] == 5).all()

    user.drag((7, 18, 73), (7, 42, 97))
    assert "has a label already" in user.message
    user.click((7, 30, 25))
    assert "Drag a box" in user.message
    user.undo()
    np.testing.assert_array_equal(layer.data, before)

    user.drag((7, 83, 113), (7, 53, 87))  # From outside the image.
    assert layer.data[7, 65, 100]
    user.viewer.dims.ndisplay = 3
    user.click((7, 30, 25))
    assert "2D view" in user.message


def test_sam_is_fetched_only_when_asked_and_then_prepares_the_view(user, monkeypatch):
    from napari_gestalt.learning import boxes

    folder, fetches, looks, real = hub.SAM.folder(), [], [], boxes.Embedding
    monkeypatch.setattr(hub.Weights, "_cached", lambda _: None)
    monkeypatch.setattr(hub.Weights, "_download", lambda _: fetches.append(1) or folder)
    monkeypatch.setattr(boxes, "Embedding", lambda *given: looks.append(1) or real(*given))
    image, labels = scene()
    layer, controls = user.open(image, 0 * labels), user.panel.controls
    user.press("Box")
    user.drag(*AROUND_C)
    assert_is_c(layer.data == 1)
    assert "156 MB" in controls.outliner.text()
    assert fetches == looks == []
    user.undo()

    QTest.mouseClick(controls.download, LEFT)
    user.wait()
    assert fetches == looks == [1]
    user.drag(*AROUND_C)
    assert_is_c(layer.data > 0)
    assert looks == [1]
    assert not controls.download.isVisible()
