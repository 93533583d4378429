import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from skimage.measure import label
from synthetic import assert_connected, assert_numbered, same_partition

from napari_gestalt.algorithms.regions.components import absorb_fragments, components, label_pieces

quick = settings(derandomize=True, deadline=None, max_examples=60)
shapes = st.tuples(st.integers(1, 5), st.integers(1, 14), st.integers(1, 14))


@quick
@given(st.integers(1, 40), st.integers(0, 50), st.integers(0, 99))
def test_components_match_scipy(count, edges, seed):
    pairs = np.random.default_rng(seed).integers(count, size=(edges, 2))
    graph = coo_array((np.ones(edges), pairs.T), shape=(count, count))
    assert np.array_equal(components(count, pairs), connected_components(graph, False)[1])


@quick
@given(shapes, st.integers(1, 4), st.integers(0, 99))
def test_pieces_match_scikit_image(shape, values, seed):
    labels = np.random.default_rng(seed).integers(values + 1, size=shape, dtype=np.int32)
    pieces = label_pieces(labels)
    assert_numbered(pieces)
    assert np.array_equal(pieces > 0, labels > 0)
    assert same_partition(pieces, label(labels, connectivity=1))


def test_pieces_match_scikit_image_across_chunks():
    labels = np.random.default_rng(0).integers(3, size=(7, 200, 300), dtype=np.int32)
    assert np.array_equal(label_pieces(labels), label(labels, connectivity=1))


@quick
@given(shapes, st.integers(0, 99))
def test_absorbing_leaves_connected_labels_and_the_mask(shape, seed):
    random = np.random.default_rng(seed)
    labels = random.integers(5, size=shape, dtype=np.int32)
    features, colours = random.random((2, *shape), np.float32), random.random((4, 2), np.float32)
    result = absorb_fragments(labels.copy(), features, colours, 1e9)
    assert_numbered(result)
    assert_connected(result)
    assert np.array_equal(result > 0, labels > 0)


def test_a_fragment_joins_the_neighbour_nearest_in_colour():
    labels = np.array([[[1, 1, 1, 2, 2, 2, 1, 3, 3]]], np.int32)
    features = np.array([[[[0, 0, 0, 9, 9, 9, 2, 4, 4]]]], np.float32)
    colours = np.array([[0], [9], [4]], np.float32)
    assert absorb_fragments(labels, features, colours, 9.0).tolist() == [
        [[1, 1, 1, 2, 2, 2, 3, 3, 3]]
    ]
