import numpy as np
import pytest
from napari.components import ViewerModel

from napari_gestalt.layers.source import Source
from napari_gestalt.state.workspace import workspace_of

GEOMETRY = {
    "scale": (-2, 3),
    "translate": (5, -7),
    "rotate": 25,
    "shear": (0.3,),
    "affine": [[1, 0.2, 4], [0.1, 2, 6], [0, 0, 1]],
    "units": ("um", "nm"),
    "axis_labels": ("y", "x"),
}


@pytest.fixture
def model():
    return ViewerModel()


def show(viewer, image, value=1, **arguments):
    source = Source(image, **arguments)
    labels = np.full(source.layout.shape_of(source.layout.label_axes), value, np.int32)
    return workspace_of(viewer).results.show_labels(
        source, labels, kind="test", settings={"value": value}
    )[0]


def test_a_result_has_a_copy_of_the_geometry(model):
    image = model.add_image(np.zeros((8, 12)), **GEOMETRY)
    layer = show(model, image)
    for point in [(0, 0), (7, 0), (3, 11)]:
        np.testing.assert_allclose(layer.data_to_world(point), image.data_to_world(point))
    assert (layer.units, layer.axis_labels) == (image.units, image.axis_labels)
    assert not np.shares_memory(layer.affine.affine_matrix, image.affine.affine_matrix)


def test_a_coarser_level_has_the_same_corners(model):
    image = model.add_image([np.zeros((9, 12)), np.zeros((4, 3))], rgb=False, **GEOMETRY)
    layer = show(model, image, level=1)
    for own, theirs in [((-0.5, -0.5), (-0.5, -0.5)), ((3.5, 2.5), (8.5, 11.5))]:
        np.testing.assert_allclose(layer.data_to_world(own), image.data_to_world(theirs))


def test_a_leading_channel_axis_is_dropped(model):
    image = model.add_image(np.zeros((2, 8, 9)), scale=(1, 2, 3), rotate=40, translate=(0, 4, 5))
    layer = show(model, image)
    np.testing.assert_allclose(layer.data_to_world((3, 4)), image.data_to_world((1, 3, 4))[1:])


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_planes_follow_their_slider_on_every_channel(model, channels):
    image = model.add_image(np.zeros((6, channels, 8, 9)), scale=(2, 1, 1, 1))
    planes = np.ones((6, 8, 9), np.int32) * np.arange(1, 7, dtype=np.int32)[:, None, None]
    layer, _ = workspace_of(model).results.show_labels(
        Source(image), planes, kind="test", settings={}
    )
    assert model.dims.nsteps == image.data.shape
    for channel in range(channels):
        model.dims.current_step = (4, channel, 0, 0)
        assert layer.get_value(model.dims.point, world=True) == 5


@pytest.mark.parametrize(
    "edit",
    [
        lambda layer: layer.paint((2, 2), 7),
        lambda layer: layer.fill((2, 2), 7),
        lambda layer: layer.data_setitem((np.array([2]), np.array([2])), 7),
        lambda layer: layer.data.__setitem__((2, 2), 7),
        lambda layer: setattr(layer, "data", layer.data + 1),
        lambda layer: setattr(layer, "features", {"index": [1], "kind": ["cell"]}),
        lambda layer: setattr(layer, "translate", (3, 3)),
    ],
    ids=["brush", "fill", "data_setitem", "direct write", "new array", "features", "moved"],
)
def test_an_edited_result_is_kept(model, edit):
    image = model.add_image(np.zeros((8, 9)))
    first = show(model, image)
    edit(first)
    edited = first.data.copy()
    second = show(model, image, 3)
    assert second is not first
    assert show(model, image, 4) is second
    np.testing.assert_array_equal(first.data, edited)
    assert first.metadata["gestalt"] == {"value": 1}


def test_an_update_leaves_no_history(model):
    image = model.add_image(np.zeros((8, 9)))
    layer = show(model, image)
    layer.paint((2, 2), 7)
    layer.paint((2, 2), 1)
    layer.mode = "paint"
    assert show(model, image, 3) is layer
    layer.undo()
    assert (layer.data == 3).all()
    assert (layer.mode, layer.editable) == ("paint", True)


def test_only_the_images_own_result_is_updated(model):
    image, other = model.add_image(np.zeros((8, 9)), name="a"), model.add_image(np.zeros((8, 9)))
    namesake = model.add_labels(np.zeros((8, 9), int), name="a test")
    first = show(model, image)
    assert len({namesake, first, show(model, other)}) == 3
    assert show(model, image, mask=first) is not first
    removed = model.layers.pop()
    assert show(model, image) not in (removed, first)


def test_other_axes_replace_a_result_of_other_dimensions(model):
    image = model.add_image(np.zeros((3, 8, 9)))
    assert show(model, image).ndim == 2
    layer = show(model, image, axes="ZYX")
    assert list(model.layers) == [image, layer]
    assert layer.data.shape == (3, 8, 9)


def test_a_result_for_replaced_data_is_refused(model):
    image = model.add_image(np.zeros((8, 9)))
    source = Source(image)
    image.data = np.zeros((5, 6))
    with pytest.raises(ValueError, match="changed shape"):
        workspace_of(model).results.show_labels(
            source, np.ones((8, 9), np.int32), kind="test", settings={}
        )
