from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import blobs, painted, patches

import napari_gestalt as gestalt
from napari_gestalt.algorithms.graphs.ncut import graph_of_matrix
from napari_gestalt.algorithms.graphs.random_walker import random_walk, seeded_min_cut
from napari_gestalt.metrics import covering

solvers = pytest.mark.parametrize("solver", ["random_walker", "min_cut"])
quick = settings(derandomize=True, deadline=None, max_examples=30)


def random_weights(random, size):
    upper = np.triu(random.random((size, size)) * (random.random((size, size)) < 0.5), 1)
    return upper + upper.T


def test_the_walk_matches_a_dense_solve():
    random = np.random.default_rng(0)
    weights, pulls, wishes = (
        random_weights(random, 30),
        10 ** random.uniform(-4, 3, 30),
        random.random((30, 2)),
    )
    expected = np.linalg.solve(np.diag(weights.sum(1) + pulls) - weights, pulls[:, None] * wishes)
    assert np.allclose(random_walk(graph_of_matrix(weights), pulls, wishes), expected, atol=1e-3)


@quick
@given(st.integers(0, 999), st.sampled_from([1e-3, 1, 1e12]))
def test_the_cut_matches_exhaustive_search(seed, scale):
    random = np.random.default_rng(seed)
    weights, leanings = scale * random_weights(random, 8), scale * random.normal(0, 1.5, 8)

    def cost(side):
        return weights[side][:, ~side].sum() + np.abs(leanings)[side != (leanings > 0)].sum()

    least = min(cost(np.array(side)) for side in product([False, True], repeat=8))
    assert cost(seeded_min_cut(graph_of_matrix(weights), leanings)) == pytest.approx(least)


@solvers
def test_strokes_reach_separate_places_that_look_alike(solver):
    y, x = np.mgrid[:160, :160]
    truth = 1 + (np.hypot(y % 40 - 20, x % 40 - 20) < 12)
    scribbles = np.zeros_like(truth)
    scribbles[20, 15:25], scribbles[40, 10:70] = 70_000, 3
    labels = gestalt.propagate(painted(truth, noise=10), scribbles, solver=solver)
    assert np.mean(labels == np.where(truth == 2, 70_000, 3)) > 0.97


@solvers
def test_classes_that_look_alike_part_at_the_edge_between_them(solver):
    image = np.random.default_rng(0).normal(100, 3, (120, 160))
    image[:, 58:62] = 30
    scribbles = np.zeros(image.shape, int)
    scribbles[40:80, 10], scribbles[40:80, 150] = 1, 2
    labels = gestalt.propagate(image, scribbles, solver=solver)
    assert np.mean(labels[:, :57] == 1) > 0.98
    assert np.mean(labels[:, 63:] == 2) > 0.98


def test_many_classes_in_a_volume():
    truth = patches((20, 50, 60), 5)
    scribbles = truth * (np.random.default_rng(0).random(truth.shape) < 0.001)
    assert np.mean(gestalt.propagate(painted(truth, 2), scribbles, axes="ZYXC") == truth) > 0.98


@quick
@given(st.tuples(st.integers(1, 30), st.integers(1, 30)), st.integers(0, 99))
def test_strokes_always_win_and_the_mask_holds(shape, seed):
    random = np.random.default_rng(seed)
    scribbles, mask = (
        random.choice([0, 2, 5, 9], shape, p=[0.85] + [0.05] * 3),
        random.random(shape) < 0.8,
    )
    scribbles[0, 0], mask[0, 0] = 2, True
    labels = gestalt.propagate(blobs(shape), scribbles, mask=mask)
    assert np.array_equal(labels > 0, mask)
    assert np.array_equal(labels[mask & (scribbles > 0)], scribbles[mask & (scribbles > 0)])
    assert np.isin(labels, [0, 2, 5, 9]).all()


@pytest.mark.parametrize(
    ("scribbles", "options", "message"),
    [
        (np.zeros((9, 9)), {}, "no scribbles"),
        (np.eye(9) / 2, {}, "whole numbers"),
        (np.eye(8), {}, "has shape"),
        (np.diag(np.arange(9)), {"solver": "min_cut"}, "parts 2 classes"),
    ],
)
def test_bad_scribbles_are_named(scribbles, options, message):
    with pytest.raises(ValueError, match=message):
        gestalt.propagate(blobs((9, 9)), scribbles, **options)


def pair(zoom=1, planes=1):
    z, y, x = np.mgrid[:planes, : 40 * zoom, : 60 * zoom] / zoom
    z = 3 * (z - z.mean())
    large, small = (
        np.sqrt(z**2 + (y - 20) ** 2 + (x - 20) ** 2) - 14,
        np.sqrt(z**2 + (y - 24) ** 2 + (x - 40) ** 2) - 10,
    )
    return np.squeeze((np.minimum(large, small) < 0) * (1 + (small < large)))


@pytest.mark.parametrize(("zoom", "planes"), [(1, 1), (8, 1), (1, 13)])
@pytest.mark.parametrize("sign", [1, -1, 0])
def test_split_finds_the_neck_and_the_smaller_part_leaves(zoom, planes, sign):
    truth = pair(zoom, planes)
    labels = (truth > 0) * 5
    result = gestalt.split(sign * labels, labels, 5, spacing=(3, 1, 1)[-truth.ndim :])
    assert np.mean((result == truth + 4)[truth > 0]) > 0.97
    assert np.array_equal(result > 0, truth > 0)
    assert labels.max() == 5


@pytest.mark.parametrize("sign", [1, -1])
def test_split_follows_a_seam_where_there_is_no_neck(sign):
    labels = np.pad(np.ones((40, 44), int), 6)
    image = labels * 100.0
    image[20:22] *= 0.5
    result = gestalt.split(sign * image, labels, 1)
    assert (result[6:19, 6:-6] == 2).all()
    assert (result[23:-6, 6:-6] == 1).all()


def test_guides_overrule_the_neck():
    labels = (pair() > 0).astype(int)
    guides = np.zeros_like(labels)
    guides[17, 8:48], guides[23, 8:48] = 3, 8
    result = gestalt.split(labels, labels, 1, guides=guides)
    assert set(result[:17].ravel()) == {0, 1}
    assert set(result[24:].ravel()) == {0, 2}


def test_a_new_label_never_wraps():
    labels = (pair() > 0).astype(np.uint8) * 255
    result = gestalt.split(labels, labels, 255)
    assert covering(result, pair()) > 0.97
    assert result.max() == 256


@quick
@given(st.tuples(st.integers(1, 20), st.integers(2, 20)), st.integers(0, 99))
def test_split_changes_only_its_label_and_always_parts_it(shape, seed):
    labels = np.random.default_rng(seed).integers(3, size=shape)
    labels[0, :2] = 1
    result = gestalt.split(blobs(shape, seed), labels, 1)
    assert np.array_equal(result[labels != 1], labels[labels != 1])
    assert set(result[labels == 1]) == {1, labels.max() + 1}


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (np.zeros((9, 9), int), {}, "no object"),
        (np.ones((9, 9)), {}, "must be integers"),
        (np.diag(np.arange(9)), {}, "too small"),
        (np.ones((9, 9), int), {"guides": np.eye(9)}, "two strokes"),
    ],
)
def test_what_cannot_be_split_is_named(labels, options, message):
    with pytest.raises(ValueError, match=message):
        gestalt.split(blobs((9, 9)), labels, 1, **options)


def two_cells(wall):
    """A round clump, with a straight wall off its middle and a bright nucleus on each side."""
    y, x = np.indices((80, 90))
    radius = np.hypot(y - 40, (x - 45) / 1.1)
    gap = np.minimum(np.abs(radius - 30), np.where(radius < 30, np.abs(x - 39), 99))
    nuclei = (np.hypot(y - 40, x - 26) < 8) | (np.hypot(y - 40, x - 58) < 12)
    signal = np.stack([1000 + wall * np.exp(-((gap / 2) ** 2)), 100 + 2000 * nuclei])
    return np.random.default_rng(0).poisson(signal), radius < 30, x < 39


@pytest.mark.parametrize("wall", [800, -800])
def test_two_cells_are_parted_at_their_membrane(wall):
    image, clump, is_left = two_cells(wall)
    parted = gestalt.split(image, clump.astype(int), 1, axes="CYX")
    assert np.mean((parted == 2)[clump] == is_left[clump]) > 0.97


def test_a_split_does_not_cut_a_nucleus_out_of_its_cell():
    y, x = np.indices((80, 80))
    radius = np.hypot(y - 40, x - 40)
    image = np.random.default_rng(0).poisson(100 + 2000 * (radius < 18))
    parted = gestalt.split(image, (radius < 30).astype(int), 1)
    assert 0.3 < np.mean(parted[(radius > 25) & (radius < 30)] == 2) < 0.7
