import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Points
from npe2 import PluginManager

from napari_gestalt.layers.source import Source


@pytest.fixture(autouse=True)
def discover_plugins():
    PluginManager.instance().discover()


@pytest.mark.parametrize(
    ("key", "axes", "dtype", "spacing"),
    [
        ("photo", "YXS", np.uint8, (1, 1)),
        ("tissue", "YXS", np.uint8, (1, 1)),
        ("nuclei", "YX", np.uint16, (0.325, 0.325)),
        ("cells_3d", "CZYX", np.uint16, (1, 0.4, 0.4)),
    ],
)
def test_a_sample_opens_and_is_read_rightly(key, axes, dtype, spacing):
    image, *channels = ViewerModel().open_sample("napari-gestalt", key)
    source = Source(image, channels)
    assert (source.axes, image.dtype) == (axes, dtype)
    assert source.spacing == pytest.approx(spacing)
    (again, *_) = ViewerModel().open_sample("napari-gestalt", key)
    np.testing.assert_array_equal(image.data, again.data)


@pytest.mark.parametrize(("key", "count"), [("grid", 16), ("blocks", 90), ("ring_and_blobs", 120)])
def test_a_cloud_opens_as_points(key, count):
    (layer,) = ViewerModel().open_sample("napari-gestalt", key)
    assert isinstance(layer, Points)
    assert layer.data.shape == (count, 2)
