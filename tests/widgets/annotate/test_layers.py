"""Where gestures land, and which layers can be edited."""

import dask.array as da
import numpy as np
import pytest
import xarray
from qtpy.QtCore import QPointF
from widgets.annotate.user import A, C, scene


@pytest.mark.parametrize(
    ("geometry", "order"),
    [
        ({"scale": (2, 0.5, 0.3), "translate": (4, -30, 7)}, (0, 1, 2)),
        ({"rotate": 30, "scale": (1, 2, 2)}, (0, 2, 1)),
        ({"scale": (3, 1, 1)}, (2, 0, 1)),
        ({"scale": (500, 200, 200), "units": ("nm",) * 3}, (0, 1, 2)),
    ],
)
def test_clicks_land_on_the_pixel_that_is_drawn_there(viewer, user, geometry, order):
    if "units" in geometry:
        viewer.add_image(np.zeros((7, 3, 3)), units=("µm",) * 3, rgb=False, visible=False)
    labels = np.arange(1, 7 * 9 * 11 + 1, dtype=np.uint16).reshape(7, 9, 11)
    layer = user.open(np.zeros(labels.shape), labels, **geometry)
    user.panel.inputs.image.value = viewer.layers["image"]
    viewer.dims.order = order
    viewer.reset_view()
    user.press("Delete")
    shown = layer._slice.image.raw
    label = shown[2, 3]
    layer.colormap, layer.opacity = {None: "blue", 0: "transparent", label: "red"}, 1

    def red():
        picture = viewer.screenshot(flash=False)
        return np.argwhere((picture[..., 0] > 200) & (picture[..., 2] < 50))

    places = red()
    # Near a corner of the pixel, where half a pixel's error would show.
    row, column = 0.7 * places[0] + 0.3 * places.mean(axis=0)
    user.click(QPointF(column, row))
    assert np.flatnonzero(layer.data == 0).tolist() == [label - 1]
    assert len(red()) == 0


def test_only_the_frame_in_view_is_edited_in_3d(viewer, user):
    image, labels = (np.tile(each, (2, 6, 1, 1)) for each in scene())
    labels[0, 0, 0, 0] = 40
    layer = user.open(image, labels.copy(), axis_labels=tuple("tzyx"))
    user.press("Brush")
    viewer.dims.set_current_step(0, 1)
    user.wait()
    layer.selected_label = 7
    user.click((60, 20))
    assert np.count_nonzero((layer.data[1] == 7).any(axis=(1, 2))) > 1
    user.press("Split")
    user.click(A)
    assert (layer.data[1] == 41).any(axis=(1, 2)).all()
    viewer.dims.ndisplay = 3
    user.press("Delete")
    user.click((3, *C))
    assert 2 not in layer.data[1]
    np.testing.assert_array_equal(layer.data[0], labels[0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: [labels, labels[::2, ::2]], "multiscale"),
        (da.from_array, "dask"),
        (xarray.DataArray, "xarray"),
        (lambda labels: labels.astype(">u2"), "big-endian"),
        (lambda labels: labels[:40], "has shape (40, 120)"),
        (lambda labels: np.broadcast_to(labels, labels.shape), "read-only"),
    ],
)
def test_a_layer_that_cannot_be_edited_says_why(user, change, cause):
    image, labels = scene()
    user.open(image, change(labels))
    assert cause in user.panel.controls.reading.text()
    assert not user.panel.controls.buttons["Brush"].isEnabled()


def test_labels_without_a_scale_can_be_aligned(viewer, user):
    image, labels = scene()
    viewer.add_image(image, scale=(0.5, 0.5))
    layer = viewer.add_labels(labels)
    user.dock()
    assert "do not lie on" in user.panel.controls.reading.text()
    user.press("Align")
    assert tuple(layer.scale) == (0.5, 0.5)
