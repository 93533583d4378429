"""Split, Merge and Delete."""

import numpy as np
from widgets.annotate.user import FAR, SHIFT, A, B, C, scene


def test_split_merge_and_delete_leave_far_pixels_alone(user, layer):
    def labels():
        return [layer.data[at] for at in (A, B, C, FAR)]

    user.press("Split")
    user.click(A)
    assert labels() in ([1, 3, 2, 1], [3, 1, 2, 1])
    user.press("Merge")
    user.drag(C, A)
    assert labels() == [2, 2, 2, 1]
    user.undo()
    user.undo()
    user.press("Delete")
    user.click(A)
    assert np.count_nonzero(layer.data[:50, :60]) == 0
    assert labels() == [0, 0, 2, 1]
    user.undo()
    user.click(A, modifiers=SHIFT)
    assert labels() == [0, 0, 2, 0]


def test_two_strokes_guide_a_split(user, layer):
    before = layer.data.copy()
    user.press("Split")
    user.drag((24, 22), (24, 28))
    user.drag((30, 80), (30, 90))
    assert "one object" in user.message
    user.drag((25, 22), (25, 28), (27, 35), (25, 48))
    user.drag((35, 22), (35, 28), (33, 35), (35, 48))
    assert [layer.data[row, column] for row in (23, 37) for column in (25, 45)] == [1, 1, 3, 3]
    user.undo()
    np.testing.assert_array_equal(layer.data, before)


def test_new_labels_fill_gaps_and_never_wrap(user):
    image, labels = scene()
    labels = labels.astype(np.uint8)
    labels[-3:].flat[:252] = np.arange(4, 256)
    layer = user.open(image, labels)
    user.press("Split")
    user.click(A)
    assert {layer.data[A], layer.data[B]} == {1, 3}
    before = layer.data.copy()
    user.click(C)
    assert "cannot hold the label 256" in user.message
    np.testing.assert_array_equal(layer.data, before)
