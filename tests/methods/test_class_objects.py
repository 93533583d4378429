import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from napari_gestalt import class_objects

Y, X = np.mgrid[:60, :120]
PAIR = (np.hypot(Y - 30, X - 35) < 11) | (np.hypot(Y - 30, X - 55) < 11)
SPECK = np.hypot(Y - 30, X - 100) < 3
CLASSES = np.where(PAIR | SPECK, 7, 2).astype(np.uint8)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(arrays(bool, (3, 7, 8)))
def test_objects_cover_the_class_and_lie_within_its_pieces(inside):
    pieces, count = ndimage.label(inside)
    for neck in (0, 0.75):
        found = class_objects(inside, value=1, neck=neck)
        assert np.array_equal(found > 0, inside)
        assert len(set(zip(found[inside], pieces[inside], strict=True))) == found.max()
        assert found.max() == count or neck


def test_touching_discs_are_parted_but_no_ellipse_or_line():
    assert class_objects(CLASSES, value=7).max() == 3
    assert class_objects(CLASSES, value=7, neck=0).max() == 2
    assert class_objects(np.hypot((Y - 30) * 4, X - 60) < 50, value=1).max() == 1
    assert class_objects(abs(Y - 30 - 12 * np.sin(X / 15)) < 2.5, value=1).max() == 1
    assert class_objects(CLASSES, value=3).max() == 0


def test_balls_are_parted_in_a_stack_with_far_planes():
    z, y, x = np.mgrid[-14:15:2, -14:15, :50]
    balls = (z**2 + y**2 + (x - 15) ** 2 < 121) | (z**2 + y**2 + (x - 35) ** 2 < 121)
    found = class_objects(balls, value=1, spacing=(2, 1, 1))
    assert found[7, 14, [15, 35]].tolist() == [1, 2]
    assert found.max() == 2


@pytest.mark.parametrize(("least_size", "count"), [(2, 3), (4, 2), (12, 0)])
def test_the_least_size_is_in_the_unit_of_the_spacing(least_size, count):
    assert class_objects(CLASSES, value=7, least_size=least_size, spacing=(0.5, 0.5)).max() == count


def test_frames_planes_and_masks():
    stack, flat = np.stack([CLASSES, CLASSES]), class_objects(CLASSES, value=7)
    assert np.array_equal(class_objects(da.from_array(stack), value=7, axes="TYX"), [flat, flat])
    assert class_objects(stack, value=7, per_plane=True).max() == 6
    assert np.array_equal(class_objects(CLASSES, value=7, mask=X > 80), SPECK)


@pytest.mark.parametrize(("labels", "axes"), [(CLASSES / 2, None), (np.stack([PAIR] * 2), "CYX")])
def test_what_is_not_labels_is_refused(labels, axes):
    with pytest.raises(ValueError, match="one whole number for each pixel"):
        class_objects(labels, value=1, axes=axes)
