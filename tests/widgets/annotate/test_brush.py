"""The brush and the eraser."""

import numpy as np
from widgets.annotate.user import A, C, scene

from napari_gestalt.widgets.annotate.buttons import COARSER, FINER


def test_the_brush_fills_what_it_lights_and_skips_nothing(user):
    user.open(scene()[0])
    user.press("New")
    layer, sizes = user.panel.layer, []
    for key in (COARSER, COARSER, COARSER, COARSER):
        user.hover(C)
        sizes.append(user.panel.tools.highlight.layer.data.sum())
        user.key(key)
    lit = user.panel.tools.highlight.layer.data.copy()
    assert 1 < sizes[0] < lit.sum()
    user.click(C)
    np.testing.assert_array_equal(layer.data, lit)
    for _ in sizes:
        user.key(FINER)
    user.drag((50, 3), (50, 116))
    assert layer.data[50, 3:117].all()
    assert not layer.data[65:].any()
    user.undo()
    np.testing.assert_array_equal(layer.data, lit)
    user.redo()
    user.key("w")
    user.drag((50, 3), (50, 116))
    assert not layer.data[50].any()


def test_the_brush_preserves_labels(user, layer):
    before, layer.preserve_labels = layer.data.copy(), True
    user.press("Brush")
    user.key("n")
    user.drag(A, C)
    assert layer.data[30, 65] == 3
    np.testing.assert_array_equal(layer.data[before > 0], before[before > 0])
    user.press("Eraser")
    user.drag(A, C)
    assert layer.data[30, 65] == 0
    np.testing.assert_array_equal(layer.data[before > 0], before[before > 0])
