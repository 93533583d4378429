import dask.array as da
import numpy as np
import pytest

import napari_gestalt as gestalt
from napari_gestalt.layers import source


def test_a_huge_lazy_layer_is_not_loaded(viewer, open_panel, press_run):
    reads = []
    huge = da.zeros((60_000, 60_000), np.uint16, chunks=2000).map_blocks(
        lambda block: reads.append(1) or block, dtype=np.uint16
    )
    viewer.add_image([huge, np.zeros((600, 600), np.uint16)], contrast_limits=(0, 1))
    for widget, is_offered in (("Objects (DBSCAN)", True), ("Cluster", False)):
        panel = open_panel(widget)
        panel.inputs.level.value = 0
        reads.clear()
        assert press_run(panel) is None
        assert "too large for memory" in panel.status.message.text()
        assert panel.tiles.isHidden() != is_offered
        assert not reads


def test_tiles_give_a_layer_and_a_file_that_lie_on_the_image(
    viewer, open_panel, press_run, finish, discs, tmp_path, monkeypatch
):
    monkeypatch.setattr(source, "_MOST_LAZY_BYTES", 1000)
    image = viewer.add_image(
        da.from_array(discs), scale=(2, 2), translate=(5, 9), rotate=20, units="nm"
    )
    panel = open_panel("Objects (DBSCAN)")
    press_run(panel)
    panel.tiles.start(str(tmp_path / "big.ome.zarr"))
    finish(panel)
    assert "2 labels" in panel.status.message.text()
    (opened,) = viewer.open(tmp_path / "big.ome.zarr", plugin="napari-gestalt")
    for layer in (panel.tiles.result, opened):
        assert np.array_equal(
            np.asarray(layer.data[0] if layer.multiscale else layer.data), gestalt.dbscan(discs)
        )
        assert np.allclose(layer.data_to_world((30, 40)), image.data_to_world((30, 40)))
        assert layer.units == image.units


@pytest.mark.parametrize("axes", ["TYX", "ZYX", "YXS", "CYX", "TCYX"])
def test_tiles_keep_every_kind_of_axis(
    viewer, open_panel, press_run, finish, discs, tmp_path, monkeypatch, axes
):
    monkeypatch.setattr(source, "_MOST_LAZY_BYTES", 1000)
    image = np.stack([np.roll(discs, step, 1) for step in range(3)], -1 if "S" in axes else 0)
    image = np.stack([image, image[:, ::-1]]) if len(axes) == 4 else image
    names = list(axes.replace("S", ""))
    layer = viewer.add_image(da.from_array(image), axis_labels=names, translate=[4] * len(names))
    panel = open_panel("Objects (DBSCAN)")
    press_run(panel)
    panel.tiles.start(str(tmp_path / "big.ome.zarr"))
    finish(panel)
    (opened,) = viewer.open(tmp_path / "big.ome.zarr", plugin="napari-gestalt")
    for result in (panel.tiles.result, opened):
        labels = np.asarray(result.data[0] if result.multiscale else result.data)
        assert np.array_equal(labels.squeeze(), gestalt.dbscan(image, axes=axes))
        assert np.allclose(result.translate[-2:], layer.translate[-2:])
        assert result.ndim == panel.tiles.result.ndim


def test_tiles_keep_to_the_mask(
    viewer, open_panel, press_run, finish, discs, tmp_path, monkeypatch
):
    monkeypatch.setattr(source, "_MOST_LAZY_BYTES", 1000)
    viewer.add_image(da.from_array(discs))
    mask = np.indices(discs.shape)[1] < discs.shape[1] // 2
    layer = viewer.add_labels(mask.astype(np.uint8))
    panel = open_panel("Objects (DBSCAN)")
    panel.inputs.mask_layer.value = layer
    press_run(panel)
    panel.tiles.start(str(tmp_path / "big.ome.zarr"))
    finish(panel)
    result = panel.tiles.result
    labels = np.asarray(result.data[0] if result.multiscale else result.data)
    assert labels.any()
    assert np.array_equal(labels, gestalt.dbscan(discs, mask=mask))
