import doctest
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.metrics import adapted_rand_error, variation_of_information
from sklearn.metrics import f1_score, rand_score

from napari_gestalt import metrics

SCORES = [getattr(metrics, name) for name in metrics.__all__]
REGION_SCORES = [score for score in SCORES if score is not metrics.boundary_recall]
quick = settings(max_examples=40, derandomize=True, deadline=None)
pairs = array_shapes(max_dims=4, max_side=4).flatmap(
    lambda shape: st.tuples(*[arrays(np.int32, shape, elements=st.integers(0, 3))] * 2)
)


def blocks(seed):
    return np.random.default_rng(seed).integers(0, 5, (4, 5)).repeat(4, 0).repeat(3, 1)


def regions(labels):
    return [labels == value for value in np.unique(labels)]


def objects(labels):
    return [labels == value for value in np.unique(labels) if value]


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def boundary(labels):
    steps = np.eye(labels.ndim, dtype=int)
    return {
        at
        for at, step in itertools.product(np.ndindex(labels.shape), steps)
        if all(at + step < labels.shape) and labels[at] != labels[tuple(at + step)]
    }


@quick
@given(pairs)
def test_scores_match_the_libraries(pair):
    labels, truth = pair
    a, b = labels.ravel(), truth.ravel()
    assert metrics.pri(*pair) == pytest.approx(rand_score(b, a))
    assert metrics.dice(*pair) == pytest.approx(f1_score(b > 0, a > 0, zero_division=1))
    expected = variation_of_information(truth, labels).sum()
    assert metrics.variation_of_information(*pair) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_adapted_rand_matches_scikit_image(seed):
    labels, truth = blocks(seed), np.roll(blocks(seed), 1, 0)
    error, _, _ = adapted_rand_error(truth, labels)
    assert metrics.adapted_rand_f(labels, truth) == pytest.approx(1 - error)


@quick
@given(pairs)
def test_scores_match_plain_references(pair):
    labels, truth = pair
    covered = sum(t.sum() * max(iou(t, f) for f in regions(labels)) for t in regions(truth))
    assert metrics.covering(*pair) == pytest.approx(covered / truth.size)

    right = sum(max((t & f).sum() for t in regions(truth)) for f in regions(labels))
    assert metrics.asa(*pair) == pytest.approx(right / truth.size)

    matches = sum(iou(t, f) > 0.5 for t in objects(truth) for f in objects(labels))
    count = len(objects(truth)) + len(objects(labels))
    assert metrics.object_f1(*pair) == pytest.approx(2 * matches / count if count else 1)


@quick
@given(pairs, st.integers(0, 2))
def test_boundary_recall_matches_a_search(pair, tolerance):
    found, true = map(boundary, pair)
    hits = [any(np.abs(np.subtract(t, f)).max() <= tolerance for f in found) for t in true]
    expected = np.mean(hits) if hits else 1
    assert metrics.boundary_recall(*pair, tolerance=tolerance) == pytest.approx(expected)


def test_the_rim_of_a_mask_is_no_boundary():
    truth = np.array([1, 1, 2, 2, 2, 3, 3])
    labels = np.array([1, 1, 2, 2, 2, 2, 2])
    assert metrics.boundary_recall(labels, truth) == 0.5
    assert metrics.boundary_recall(labels, truth, mask=truth < 3) == 1


def test_half_an_object_is_no_match():
    assert metrics.object_f1([7, 7, 0, 0], [1, 1, 1, 1]) == 0
    assert metrics.object_f1([7, 7, 7, 0], [1, 1, 1, 1]) == 1


@pytest.mark.parametrize("score", SCORES)
def test_agreement_is_perfect(score):
    best = 0 if score is metrics.variation_of_information else 1
    assert score(blocks(0), blocks(0)) == best
    assert score([3], [4]) == best


@pytest.mark.parametrize("score", SCORES)
def test_annotators_are_averaged(score):
    labels, truths = blocks(0), [blocks(1), blocks(2), blocks(0)]
    assert score(labels, truths) == pytest.approx(np.mean([score(labels, t) for t in truths]))


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a * -(2**60),
        lambda a: np.where(a, a.astype(np.uint64) + np.uint64(2**63), np.uint64(0)),
        lambda a: np.asfortranarray(a, ">u2"),
        lambda a: a.astype(np.float32),
        lambda a: a.tolist(),
    ],
)
def test_values_and_layout_do_not_matter(score, convert):
    labels, truth = blocks(0), np.roll(blocks(0), 1, 1)
    assert score(convert(labels), convert(truth)) == pytest.approx(score(labels, truth))


@pytest.mark.parametrize("score", REGION_SCORES)
def test_masked_pixels_are_left_out(score):
    labels, truth, mask = blocks(0), np.roll(blocks(0), 1, 1), blocks(2) > 1
    holed = np.where(mask, truth, np.nan)
    assert score(labels, holed, mask=mask) == pytest.approx(score(labels[mask], truth[mask]))


def test_many_labels_need_no_dense_table():
    labels = np.arange(400_000)
    assert metrics.variation_of_information(labels, labels // 2) == pytest.approx(1)


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize(
    ("labels", "truth", "mask", "message"),
    [
        ([1, 2], [1, 2, 3], None, r"truth has shape \(3,\)"),
        ([1, 2], [[1, 2], [1]], None, r"truth has shape \(1,\)"),
        ([1, 2], [1, 2], [True], "mask has shape"),
        ([1, 2], [1, 2], [0, 0], "mask leaves them all out"),
        ([1, 2], [], None, "list of truths is empty"),
        ([], [], None, "no pixels"),
        ([0.5, 1], [1, 2], None, "labels must hold whole numbers"),
        ([1, 2], [np.nan, 2], None, "truth must hold whole numbers"),
        (["a", "b"], [1, 2], None, "labels must hold whole numbers"),
    ],
)
def test_bad_input_is_named(score, labels, truth, mask, message):
    with pytest.raises((ValueError, TypeError), match=message):
        score(labels, truth, mask=mask)


@pytest.mark.parametrize("tolerance", [-1, 0.5, np.nan, np.inf])
def test_a_bad_tolerance_is_refused(tolerance):
    with pytest.raises(ValueError, match="tolerance"):
        metrics.boundary_recall([1, 2], [1, 2], tolerance=tolerance)


def test_adapted_rand_needs_some_truth():
    with pytest.raises(ValueError, match="0 everywhere"):
        metrics.adapted_rand_f([1, 2], [0, 0])


def test_the_example_holds():
    assert doctest.testmod(metrics, optionflags=doctest.ELLIPSIS) == (0, 1)
