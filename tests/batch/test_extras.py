import numpy as np
import pytest
from PIL import Image
from synthetic import patches

import napari_gestalt as gestalt
from napari_gestalt.analysis.blocks import measure_in_blocks
from napari_gestalt.analysis.columns import COLUMNS
from napari_gestalt.batch.overlay import write_overlay
from napari_gestalt.core.axes import Layout
from napari_gestalt.core.image import ImageRecord


@pytest.mark.parametrize("block", [500, 10**6])
@pytest.mark.parametrize(("axes", "spacing"), [("CTYX", (0.5, 2)), ("CZYX", (3, 0.5, 2))])
def test_blocks_measure_as_the_whole(axes, spacing, block):
    labels = patches((3, 40, 50), 12) - 1
    image = np.random.default_rng(0).random((2, *labels.shape))
    whole = gestalt.measure(labels, image, axes=axes, spacing=spacing, unit="µm")
    steps = dict(zip(Layout(axes, image.shape).spatial_axes, spacing or (), strict=False))
    pooled = measure_in_blocks(
        labels, ImageRecord(image, axes, steps=steps, unit="µm"), block=block
    )
    assert list(pooled) == list(whole)
    for name, column in whole.items():
        np.testing.assert_allclose(pooled[name], column, strict=True, err_msg=name)


def test_an_overlay_outlines_the_middle_plane(tmp_path):
    labels = np.zeros((3, 8, 10), np.int32)
    labels[1, :, 6:] = 1
    image = np.where(labels, 7.0, np.nan)
    write_overlay(tmp_path / "a.png", labels, image, Layout("ZYX", image.shape))
    with Image.open(tmp_path / "a.png") as picture:
        is_yellow = (np.asarray(picture) == (255, 255, 0)).all(axis=-1)
    assert np.array_equal(is_yellow, np.indices((8, 10))[1] == 6)


def test_a_mean_over_blocks_skips_missing_values():
    image = np.array([[1, 1, 7, np.nan, np.nan, np.nan, np.nan]])
    table = measure_in_blocks(np.array([[1] * 6 + [2]]), ImageRecord(image, "YX"), block=4)
    np.testing.assert_array_equal(table["mean"], [3, np.nan])


def test_a_column_that_is_not_declared_is_not_summed(monkeypatch):
    monkeypatch.delitem(COLUMNS, "mean")
    with pytest.raises(ValueError, match="“mean” does not declare"):
        measure_in_blocks(np.ones((4, 4), int), ImageRecord(np.ones((4, 4)), "YX"), block=4)
