"""The minimum cut, differential evolution, and the spectral solver on large graphs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from synthetic import painted, patches, same_partition

import napari_gestalt as gestalt
from napari_gestalt.algorithms.graphs.evolution import class_affinities


def every_side(size):
    return (np.arange(1, 2 ** (size - 1))[:, None] >> np.arange(size) & 1).astype(float)


def cut_weights(weights, sides):
    return np.sum(sides @ weights * (1 - sides), axis=-1)


@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.integers(2, 12), st.sampled_from([1, 3, 1e30]), st.floats(0.2, 1), st.integers(0, 9999))
def test_the_minimum_cut_is_exact(size, top, density, seed):
    random = np.random.default_rng(seed)
    weights = np.rint(top ** random.random((size, size))) * (random.random((size, size)) < density)
    groups = random.integers(2, size=size)
    weights[groups[:, None] != groups] *= random.random() < 0.5 or random.random() / top
    weights = np.triu(weights) + np.triu(weights).T
    side = gestalt.cut_graph(weights, criterion="minimum")
    assert side.any()
    assert not side[0]
    lightest = cut_weights(weights, every_side(size)).min()
    assert cut_weights(weights, side) == pytest.approx(lightest, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "links", [[1e308, 1e-200, 1e-201, 1e308], [2**40, 2**40, 2**40 - 1, 2**41]]
)
def test_the_minimum_cut_keeps_range_and_precision(links):
    path = np.diag(links, 1)
    assert gestalt.cut_graph(path + path.T, criterion="minimum").tolist() == [0, 0, 0, 1, 1]


def test_minimum_cuts_of_an_image_take_off_small_pieces():
    image = painted(patches(), noise=25)
    for method, options in (
        (gestalt.bipartition, {"by": "space"}),
        (gestalt.bipartition, {}),
        (gestalt.normalized_cut, {"count": 2}),
    ):
        usual, least = (
            np.bincount(method(image, criterion=each, **options).ravel())[1:]
            for each in ("normalized", "minimum")
        )
        assert len(least) == 2
        assert least.min() < usual.min()
    regions = gestalt.normalized_cut(image, criterion="minimum")
    assert regions.max() == gestalt.normalized_cut(image).max()


@pytest.mark.parametrize("size", range(2, 17))
def test_evolution_finds_the_optimum(size):
    weights = class_affinities(np.random.default_rng(size).random((size, 3)), None)
    sides, volumes = every_side(size), weights.sum(axis=1)
    lowest = min(
        cut_weights(weights, sides) * (1 / (sides @ volumes) + 1 / ((1 - sides) @ volumes))
    )
    side = gestalt.cut_graph(weights, solver="evolution")
    assert gestalt.ncut_value(weights, side) == pytest.approx(lowest)


@pytest.mark.parametrize("options", [{}, {"sigma": 5, "population": 12, "seed": 3, "bins": 12}])
def test_evolution_parts_reds_from_blues(options):
    truth = patches(count=4) - 1
    colours = np.array([(220, 30, 30), (160, 20, 20), (30, 30, 220), (20, 20, 150)], np.uint8)
    labels = gestalt.bipartition(colours[truth], solver="evolution", **options)
    assert same_partition(labels, truth // 2)


def test_the_spectral_solver_parts_a_graph_too_wide_to_factorise():
    ends = np.random.default_rng(0).integers(10_000, size=(2, 200_000))
    ends[:, :100_000] += 10_000
    ends[1, :50] -= 10_000
    weights = sparse.csr_array((np.ones(200_000), tuple(ends)))
    side = gestalt.cut_graph(weights + weights.T, solver="spectral")
    assert np.array_equal(side, np.arange(20_000) >= 10_000)


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (257, {"solver": "evolution"}, "up to 256"),
        (250_001, {"solver": "spectral"}, "up to 250,000"),
        (2, {"solver": "spectral", "criterion": "minimum"}, "needs criterion"),
    ],
)
def test_limits_and_conflicts_are_named(size, options, message):
    with pytest.raises(ValueError, match=message):
        gestalt.cut_graph(sparse.eye_array(size), **options)
