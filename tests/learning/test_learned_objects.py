"""From ideal maps to objects, with no network."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.segmentation import find_boundaries

from napari_gestalt.algorithms.merging.rounds import agglomerate
from napari_gestalt.algorithms.objects.learned import EPS, Typical, fragments, merging_of
from napari_gestalt.core.frame import Frame
from napari_gestalt.metrics import object_f1

Y, X = np.indices((40, 70))
LEFT, RIGHT = np.hypot(Y - 20, X - 20) < 10, np.hypot(Y - 20, X - 36) < 10
PAIR = np.where(X < 28, LEFT, 2 * RIGHT)


def found_in(labels, size):
    """The number of fragments in the ideal maps of `labels`, and the objects that they make."""
    depths = [ndimage.distance_transform_edt(labels == it) for it in range(1, labels.max() + 1)]
    maps = [labels > 0, find_boundaries(labels), sum(it / it.max() for it in depths)]
    frame = Frame(np.array(maps, np.float32)[:, None], None, np.ones(3))
    leaves, graph = fragments(frame, frame.values)
    sizes = Typical(size, 0.3, size**2 / 2, 3.0)
    tree = agglomerate(merging_of(frame, leaves, graph, sizes, EPS)).tree
    return leaves.max(), tree.labels(tree.steps())[0]


@pytest.mark.parametrize("size", [20, 28])
@pytest.mark.parametrize(
    "labels", [PAIR, np.sign(PAIR)], ids=["two that touch", "one with a waist"]
)
def test_the_boundary_decides_between_one_object_and_two(labels, size):
    fragment_count, found = found_in(labels, size)
    assert fragment_count >= 2
    assert object_f1(found, labels) == 1


def test_a_speck_is_dropped():
    labels = PAIR.copy()
    labels[5:7, 60:62] = 3
    _, found = found_in(labels, 20)
    assert not found[labels == 3].any()
    assert object_f1(found, PAIR) == 1
