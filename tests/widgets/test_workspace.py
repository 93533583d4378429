"""The model behind the panels, which needs no Qt."""

import subprocess
import sys

import numpy as np
import pytest
from napari.components import ViewerModel

from napari_gestalt.layers.classes import set_classes
from napari_gestalt.state.diagnostics import View, show_view
from napari_gestalt.state.workspace import workspace_of

WITHOUT_QT = """
import sys
sys.modules.update(dict.fromkeys(["PySide6", "PyQt5", "PyQt6"]))
import numpy as np
from napari.components import ViewerModel
from napari_gestalt.state.workspace import workspace_of

viewer = ViewerModel()
viewer.add_image(np.zeros((6, 8, 9)))
workspace_of(viewer).choose(axes="TYX")
source, results = workspace_of(viewer).source(), workspace_of(viewer).results
layer, _ = results.show_labels(source, np.ones((6, 8, 9), np.int32), kind="test", settings={})
assert source.axes == "TYX" and not results.is_edited(layer)
layer.data[0, 0, 0] = 2
assert results.is_edited(layer)
"""
OPENING = """
import sys
import napari_gestalt.widgets.opening
assert not [name for name in sys.modules if "gestalt" in name and name.endswith("panel")]
from napari_gestalt.widgets import AnnotatePanel, ObjectsPanel, layer_arguments
"""
EDITS = {
    "brush": lambda layer: layer.paint((1, 1), 5),
    "direct write": lambda layer: layer.data.fill(3),
    "name": lambda layer: setattr(layer, "name", "mine"),
    "features": lambda layer: setattr(layer, "features", {"note": ["a", "b"]}),
    "classes": lambda layer: set_classes(layer, {1: {"name": "Gland", "colour": "#e69f00"}}),
}


@pytest.mark.parametrize("script", [WITHOUT_QT, OPENING], ids=["without Qt", "opening"])
def test_only_what_is_needed_is_imported(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("edit", EDITS)
def test_a_view_is_replaced_until_it_is_edited(edit):
    viewer = ViewerModel()
    viewer.add_image(np.zeros((8, 9)))
    grid = workspace_of(viewer).source().grid()

    def show():
        options = {"features": {"note": ["agreed", "missed"]}}
        return show_view(
            viewer, "view", View("view", "labels", np.ones((8, 9), int), grid, options)
        )

    first, second = show(), show()
    EDITS[edit](second)
    third = show()
    assert [layer in viewer.layers for layer in (first, second, third)] == [False, True, True]
