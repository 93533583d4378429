import numpy as np
import pytest

import napari_gestalt as gestalt


@pytest.mark.parametrize("name", ["kmeans", "mean_shift", "nystrom", "watershed"])
def test_each_method_gives_what_its_function_does(viewer, open_panel, press_run, discs, name):
    viewer.add_image(discs)
    panel = open_panel("Cluster")
    panel.method.value = name
    np.testing.assert_array_equal(press_run(panel).data, getattr(gestalt, name)(discs))
    assert panel.inputs.superpixels_row.isHidden()


@pytest.mark.parametrize("widget", ["Normalized cut", "Objects (DBSCAN)"])
def test_given_superpixels_stay_whole(viewer, open_panel, press_run, discs, widget):
    viewer.add_image(discs)
    tiles = np.arange(48).reshape(6, 8)
    layer = viewer.add_labels(tiles, scale=(10, 10), translate=(4.5, 4.5))
    panel = open_panel(widget)
    panel.form.set_values({"count": 3, "superpixel_count": 500})
    panel.inputs.superpixels.value = layer
    assert not {"superpixel_count", "refine"} & set(panel.form.values())
    labels = press_run(panel).data
    np.testing.assert_array_equal(labels, np.kron(labels[::10, ::10], np.ones((10, 10))))
    np.testing.assert_array_equal(labels[::10, ::10] == 0, tiles == 0)
    assert labels.max() == 3
    panel.inspector.open("Region graph")
    viewer.layers.remove(layer)
    assert panel.form.values()["superpixel_count"] == 500
