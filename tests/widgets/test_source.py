import numpy as np
import pytest
from napari.layers import Image, Labels, Shapes

from napari_gestalt.layers.layer_axes import guess_layer_axes
from napari_gestalt.layers.source import Source


def blank(*shape, dtype=np.uint8, **arguments):
    return Image(np.zeros(shape, dtype), **arguments)


def mask_of(image, mask, **arguments):
    return Source(image, mask=mask, **arguments).arguments()["mask"]


@pytest.mark.parametrize(
    ("shape", "arguments", "axes"),
    [
        ((40, 50), {}, "YX"),
        ((40, 50, 3), {}, "YXS"),
        ((40, 50, 4), {"dtype": np.uint16}, "YXS"),
        ((40, 50, 2), {}, "YXC"),
        ((9, 40, 50, 3), {}, "ZYXS"),
        ((3, 40, 50), {}, "CYX"),
        ((9, 40, 50), {}, "ZYX"),
        ((3, 40, 50), {"units": ("um",) * 3}, "ZYX"),
        ((9, 40, 50), {"units": ("s", "um", "um")}, "TYX"),
        ((3, 40, 50), {"axis_labels": ("Time (s)", "y", "x")}, "TYX"),
        ((40, 50, 9), {"axis_labels": ("x", "y", "z")}, "XYZ"),
        ((9, 2, 40, 50), {}, "ZCYX"),
        ((2, 9, 40, 50), {"units": ("um",) * 4}, "CZYX"),
        ((7, 9, 40, 50), {}, "TZYX"),
        ((3, 1, 2, 40, 50), {}, "TCZYX"),
        ((3, 9, 2, 40, 50), {}, "TZCYX"),
    ],
)
def test_axes_are_guessed(shape, arguments, axes):
    assert guess_layer_axes(blank(*shape, **arguments)) == axes


def test_spacing_is_the_distance_between_pixels_in_the_world():
    image = blank(8, 9, scale=(-2, 3), rotate=30, affine=np.diag([10, 10, 1]))
    assert Source(image).spacing == pytest.approx((20, 30))


@pytest.mark.parametrize("channel", [blank(8, 9, translate=(1, 0)), blank(9, 9)])
def test_channels_must_lie_on_the_image(channel):
    with pytest.raises(ValueError, match="same pixels"):
        Source(blank(8, 9), [channel])


def test_a_mask_with_other_pixels_and_units_lands_where_it_is_drawn():
    image = blank(20, 30, scale=(1, 1), units=("um", "um"))
    mask = Labels(
        np.ones((2, 3), np.uint8), scale=(2000, 2000), translate=(4500, 10500), units=("nm", "nm")
    )
    expected = np.zeros((20, 30), bool)
    expected[4:8, 10:16] = True
    np.testing.assert_array_equal(mask_of(image, mask), expected)


def test_a_full_size_mask_fits_a_coarser_level():
    coarse = np.random.default_rng(0).integers(2, size=(10, 12), dtype=np.uint8)
    fine = np.kron(coarse, np.ones((4, 4), np.uint8))
    image = Image([fine, coarse], rotate=20, scale=(2, 3))
    for data in (fine, [fine, coarse]):
        mask = Labels(data, rotate=20, scale=(2, 3))
        np.testing.assert_array_equal(mask_of(image, mask, level=1), coarse)


def test_shapes_are_filled_on_the_pixels_of_the_image():
    image = blank(6, 40, 50, scale=(1, 2, 2))
    shapes = Shapes(ndim=2)
    shapes.add_rectangles([[-9, 9], [9, 21]])
    shapes.add_ellipses([[50, 60], [13, 13]])
    y, x = np.indices((40, 50))
    plane = ((y < 5) & (x >= 5) & (x <= 10)) | (np.hypot(y - 25, x - 30) < 6.5)
    np.testing.assert_array_equal(mask_of(image, shapes), [plane] * 6)

    on_one_plane = Shapes([[[2, 0, 0], [2, 0, 9], [2, 9, 9], [2, 9, 0]]])
    assert mask_of(image, on_one_plane).sum(axis=(1, 2)).tolist() == [0, 0, 25, 0, 0, 0]


def test_a_mask_painted_on_one_channel_holds_for_all():
    painted = np.zeros((6, 2, 8, 9), np.uint8)
    painted[3, 1, :4] = 1
    np.testing.assert_array_equal(mask_of(blank(6, 2, 8, 9), Labels(painted)), painted[:, 1])


def test_nan_is_outside_a_mask():
    values = np.tile([np.nan, 0, -1, 2, 0], (5, 1))
    assert mask_of(blank(5, 5), Image(values))[0].tolist() == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("image", "mask", "cause"),
    [
        (blank(8, 9), Labels(np.ones((5, 8, 9), int)), "3 dimensions"),
        (blank(6, 2, 8, 9), Labels(np.ones((6, 8, 9), int)), "4 dimensions"),
        (blank(8, 9, scale=(2, 2)), Labels(np.ones((8, 9), int)), "does not lie on it"),
        (blank(8, 9), Labels(np.ones((8, 9), int), translate=(50, 0)), "no pixel"),
        (blank(8, 9), Shapes(), "draw one"),
    ],
)
def test_a_mask_that_cannot_land_is_refused(image, mask, cause):
    with pytest.raises(ValueError, match=cause):
        mask_of(image, mask)
