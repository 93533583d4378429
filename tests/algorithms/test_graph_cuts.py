import numpy as np
import pytest
from scipy import linalg
from scipy.sparse import csgraph

from napari_gestalt.algorithms.cuts.affinity import affinity_graph
from napari_gestalt.algorithms.graphs import ncut
from napari_gestalt.algorithms.graphs.multilevel import refine
from napari_gestalt.algorithms.graphs.recursive_cuts import (
    evenness,
    regions_after,
    splits,
    within_limit,
)
from napari_gestalt.algorithms.graphs.refinement import move_nodes
from napari_gestalt.algorithms.graphs.spectral import eigenvectors
from napari_gestalt.algorithms.regions.appearance import describe
from napari_gestalt.core.frame import Frame


def random_weights(size, seed=0):
    weights = np.random.default_rng(seed).random((size, size)) ** 8
    return weights + weights.T


def dense(graph):
    weights = np.diag(graph.volumes - graph.degrees)
    np.add.at(weights, (graph.sources, graph.neighbours), graph.weights)
    return weights


def path(weights):
    nodes = np.arange(len(weights))
    return ncut.graph_of_edges(len(nodes) + 1, np.c_[nodes, nodes + 1], np.array(weights, float))


def test_contracting_adds_up_blocks():
    weights, groups = random_weights(12), np.arange(12, dtype=np.int32) % 5
    members = np.eye(5)[groups]
    coarse = ncut.contract(ncut.graph_of_matrix(weights), groups)
    np.testing.assert_allclose(dense(coarse), members.T @ weights @ members)


def test_a_subgraph_keeps_its_edges_and_volumes():
    weights, keep = random_weights(12), np.arange(12) % 3 > 0
    part = ncut.subgraph(ncut.graph_of_matrix(weights), keep)
    np.testing.assert_allclose(np.triu(dense(part), 1), np.triu(weights[keep][:, keep], 1))
    np.testing.assert_allclose(part.volumes, weights.sum(axis=1)[keep])


def test_the_sweep_is_not_misled_by_a_very_light_end():
    side = ncut.sweep(path([0.1, 0.7, 0.01, 0.3, 0.6, 1e-40]), np.arange(7.0))
    assert side.tolist() == [False] * 3 + [True] * 4


@pytest.mark.parametrize("size", [30, 620], ids=["dense", "shift-invert"])
def test_eigenvectors_solve_the_generalised_problem(size):
    graph = path(np.random.default_rng(0).uniform(0.1, 1, size - 1))
    degrees = np.diag(graph.volumes)
    values, columns = linalg.eigh(degrees - dense(graph), degrees, subset_by_index=(1, 3))
    found, vectors = eigenvectors(graph, 3)
    np.testing.assert_allclose(found, values, rtol=1e-5)
    np.testing.assert_allclose(np.abs(vectors @ degrees @ columns), np.eye(3), atol=1e-4)


@pytest.mark.parametrize("depth", [0, 2])
@pytest.mark.parametrize("seed", range(5))
def test_refining_lowers_the_ncut_that_it_reports(seed, depth):
    graph, side = ncut.graph_of_matrix(random_weights(40, seed)), np.arange(40) % 2 == 0
    cut = refine(graph, side, depth)
    assert cut.value == pytest.approx(ncut.ncut(graph, cut.side))
    assert cut.value < ncut.ncut(graph, side)


def test_moves_climb_out_of_a_local_minimum():
    graph = path([9, 9, 9, 9, 2, 9, 9, 0.1, 9, 9, 9, 9])
    assert np.array_equal(move_nodes(graph, np.arange(13) > 4).side, np.arange(13) > 7)


def test_splits_come_best_first_and_stop_at_the_limit():
    graph = path([9, 9, 0.3, 9, 9, 0.01, 9, 9, 0.1, 9, 9])
    steps = within_limit(splits(graph), 0.1, 0.1)
    cuts = [np.flatnonzero(np.diff(regions_after(12, steps[:k]))).tolist() for k in (1, 2, 3)]
    assert cuts == [[5], [5, 8], [2, 5, 8]]
    assert len(steps) == 3
    assert steps[0].level == pytest.approx(ncut.ncut(graph, np.arange(12) > 5))
    assert sorted(regions_after(12, splits(graph))) == list(range(12))


def test_evenness_tells_a_ramp_from_a_step():
    graph, ramp = path(np.ones(199)), np.linspace(0, 1, 200)
    assert evenness(graph, ramp) > 0.8
    assert evenness(graph, np.round(ramp)) < 0.02


def test_affinities_reach_three_hops_of_any_over_segmentation_and_fall_across_an_edge():
    rows, columns = np.indices((48, 48))
    labels = (1 + rows // 8 * 6 + columns // 8).astype(np.int32)[None]
    frame = Frame((100 * (columns >= 24)).astype(np.float32)[None, None], None, np.ones(3))
    weights = np.triu(dense(affinity_graph(frame, describe(frame, labels)[0])), 1)
    y, x = np.divmod(np.arange(36), 6)
    hops = csgraph.shortest_path(np.hypot(y[:, None] - y, x[:, None] - x) == 1)
    assert np.array_equal(weights > 0, np.triu(hops <= 3, 1))
    assert weights[2, 3] < 0.01 * weights[1, 2]
