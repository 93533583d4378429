import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, sparse

from napari_gestalt.methods.cut_graph import cut_graph, ncut_value

SOLVERS = pytest.mark.parametrize("solver", ["multilevel", "spectral"])


def plain_ncut(weights, side):
    cut = weights[side][:, ~side].sum()
    return cut / weights[side].sum() + cut / weights[~side].sum()


def random_graph(size, seed, power=6):
    weights = np.random.default_rng(seed).random((size, size)) ** power
    return np.triu(weights) + np.triu(weights, 1).T


def grid_graph(image):
    index = np.arange(image.size).reshape(image.shape)
    first = np.r_[index[:, :-1].ravel(), index[:-1].ravel()]
    second = np.r_[index[:, 1:].ravel(), index[1:].ravel()]
    weights = np.exp(-((image.flat[first] - image.flat[second]) ** 2))
    upper = sparse.csr_array((weights, (first, second)), (image.size, image.size))
    return upper + upper.T


def test_value_follows_the_definition():
    weights, side = random_graph(9, 0), np.arange(9) % 3 == 0
    assert ncut_value(weights, side) == pytest.approx(plain_ncut(weights, side))


def test_small_graphs_come_close_to_exhaustive_search():
    sides = [np.array([False, *rest]) for rest in itertools.product([False, True], repeat=8)][1:]
    ratios = []
    for seed in range(30):
        weights = random_graph(9, seed)
        best = min(plain_ncut(weights, side) for side in sides)
        ratios.append(plain_ncut(weights, cut_graph(weights)) / best)
    assert np.mean(np.isclose(ratios, 1)) >= 0.9
    assert max(ratios) < 1.1


@pytest.mark.parametrize("split", ["zero", "median", "best"])
def test_spectral_splits_the_generalised_eigenvector(split):
    weights = random_graph(20, 3)
    degrees = np.diag(weights.sum(axis=1))
    vector = linalg.eigh(degrees - weights, degrees)[1][:, 1]
    best = min(np.sort(vector)[:-1], key=lambda level: plain_ncut(weights, vector > level))
    side = vector > {"zero": 0, "median": np.median(vector), "best": best}[split]
    assert np.array_equal(cut_graph(weights, solver="spectral", split=split), side ^ side[0])


@SOLVERS
def test_finds_a_disc_in_a_pixel_graph(solver):
    disc = np.hypot(*(np.indices((60, 70)) - 30)) < 18
    image = 3 * disc + np.random.default_rng(0).normal(0, 0.2, disc.shape)
    assert np.array_equal(cut_graph(grid_graph(image), solver=solver), disc.ravel())


def test_a_uniform_grid_is_cut_across_at_any_scale():
    weights = grid_graph(np.zeros((30, 90)))
    side = cut_graph(weights)
    assert ncut_value(weights, side) < 1.25 * ncut_value(weights, np.arange(2700) % 90 < 45)
    for scale in (1e-200, 0.3, 1e300):
        assert np.array_equal(cut_graph(weights * scale), side)


@SOLVERS
@pytest.mark.parametrize("sizes", [(2, 2), (300, 2), (90, 70, 5), (200, 1)])
def test_a_disconnected_graph_is_cut_between_its_pieces(solver, sizes):
    weights = linalg.block_diag(*(random_graph(size, size) for size in sizes))
    np.fill_diagonal(weights, 0)
    side = cut_graph(weights, solver=solver)
    assert side.any()
    assert weights[side][:, ~side].sum() == ncut_value(weights, side) == 0


@SOLVERS
@pytest.mark.parametrize("size", [2, 5000])
def test_a_graph_without_edges_has_two_sides(solver, size):
    assert 0 < cut_graph(sparse.csr_array((size, size)), solver=solver).sum() < size


@SOLVERS
def test_a_star_is_cut(solver):
    weights = np.zeros((700, 700))
    weights[0, 1:] = weights[1:, 0] = 1
    assert ncut_value(weights, cut_graph(weights, solver=solver)) < 1.01


@SOLVERS
@settings(max_examples=40, deadline=None, derandomize=True)
@given(size=st.integers(2, 120), seed=st.integers(0, 999), power=st.sampled_from([0, 1, 50, 3000]))
def test_any_graph_gets_two_sides_whatever_its_scale(solver, size, seed, power):
    weights = random_graph(size, seed, power) + np.eye(size) * 1e-30
    side = cut_graph(weights, solver=solver)
    assert side.any()
    assert not side[0]
    assert np.array_equal(cut_graph(weights * 7e9, solver=solver), side)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.coo_matrix, sparse.lil_array, np.array])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_formats_agree_and_are_left_unchanged(form, dtype):
    dense = (200 * random_graph(60, 1)).astype(np.uint8)
    weights = form(dense.astype(dtype))
    assert np.array_equal(cut_graph(weights), cut_graph(dense))
    assert np.array_equal(sparse.csr_array(weights).toarray(), dense)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, np.nan], [np.nan, 0]], "NaN"),
        ([[0, np.inf], [np.inf, 0]], "infinite"),
        ([[0, 1e-20], [2e-20, 0]], "symmetric"),
        (np.ones((2, 3)), "square"),
        (np.ones(4), "square"),
        ([[1]], "two nodes"),
        ([[0, 1j], [1j, 0]], "real"),
    ],
)
def test_bad_weights_are_named(weights, cause):
    with pytest.raises(ValueError, match=cause):
        cut_graph(weights)


def test_bad_options_and_sides_are_named():
    weights = np.ones((3, 3))
    with pytest.raises(ValueError, match="needs solver='spectral'"):
        cut_graph(weights, split="zero")
    with pytest.raises(ValueError, match="each of the 3 nodes"):
        ncut_value(weights, [0, 1, 2])
    with pytest.raises(ValueError, match="on each side"):
        ncut_value(weights, [True] * 3)
