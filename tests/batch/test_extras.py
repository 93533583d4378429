import numpy as np
import pytest
from PIL import Image
from synthetic import patches

import napari_gestalt as gestalt
from napari_gestalt.batch.overlay import measure_in_blocks, write_overlay
from napari_gestalt.core.axes import Layout


@pytest.mark.parametrize("block", [500, 10**6])
@pytest.mark.parametrize(("axes", "spacing"), [("CTYX", (0.5, 2)), ("CZYX", (3, 0.5, 2))])
def test_blocks_measure_as_the_whole(axes, spacing, block):
    labels = patches((3, 40, 50), 12) - 1
    image = np.random.default_rng(0).random((2, *labels.shape))
    whole = gestalt.measure(labels, image, axes=axes, spacing=spacing, unit="µm")
    pooled = measure_in_blocks(labels, image, Layout(axes, image.shape), spacing, "µm", block)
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
