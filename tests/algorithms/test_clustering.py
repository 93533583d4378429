import numpy as np
import pytest
from scipy import stats
from sklearn.cluster import DBSCAN
from synthetic import same_partition

from napari_gestalt.algorithms.clustering.kmeans import fit_centres, nearest_centre
from napari_gestalt.algorithms.merging import single_pass
from napari_gestalt.algorithms.merging.rounds import inverse_gaussian_mode, merge_in_rounds
from napari_gestalt.algorithms.regions.region_graph import RegionGraph


def graph_of(means, edges=None):
    means = np.array(means, float).reshape(len(means), -1)
    edges = [(i, i + 1) for i in range(len(means) - 1)] if edges is None else edges
    edges = np.array(edges, np.int32)
    return RegionGraph(
        np.ones(len(means)), means, edges, np.ones(len(edges)), np.zeros((len(edges), 0))
    )


def test_nearest_centre_matches_a_search():
    random = np.random.default_rng(0)
    points, centres = random.random((4, 1500), np.float32), random.random((9, 4), np.float32)
    expected = ((points[None] - centres[:, :, None]) ** 2).sum(axis=1).argmin(axis=0)
    assert np.array_equal(nearest_centre(points, centres), expected)


def test_there_are_no_more_centres_than_distinct_points():
    centres = fit_centres(np.array([[5, 1, 1, 9, 5, 1]], np.float32), 8)
    assert sorted(centres.ravel()) == [1, 5, 9]


def test_the_mode_matches_scipy_s_fit():
    values = stats.invgauss.rvs(0.7, scale=3, size=2000, random_state=0)
    grid = np.linspace(0.01, 5, 5000)
    expected = grid[stats.invgauss.pdf(grid, *stats.invgauss.fit(values, floc=0)).argmax()]
    assert inverse_gaussian_mode(values.mean(), (1 / values).mean()) == pytest.approx(
        expected, 0.01
    )


def test_each_eps_is_fitted_to_the_distances_to_all_others():
    distances = np.array([1.0, 4, 9])
    expected = inverse_gaussian_mode(distances.mean(), (1 / distances).mean())
    assert single_pass.adaptive_eps(graph_of([0, 1, 4, 9]))[0] == pytest.approx(expected)


@pytest.mark.parametrize("min_points", [1, 2, 4])
def test_one_pass_on_a_complete_graph_matches_scikit_learn(min_points):
    points = np.random.default_rng(1).random((70, 2))
    graph = graph_of(points, np.transpose(np.triu_indices(70, 1)))
    clusters, is_noise = single_pass.cluster(graph, np.full(70, 0.11), min_points)
    expected = DBSCAN(eps=0.11, min_samples=min_points).fit(points)
    assert np.array_equal(is_noise, expected.labels_ < 0)
    core = expected.core_sample_indices_
    assert same_partition(clusters[core], expected.labels_[core])


@pytest.mark.parametrize(
    ("most_lof", "expected"), [(np.inf, [0, 0, 1, 1, 1]), (1, [0, 0, 1, 2, 2])]
)
def test_noise_joins_the_cluster_of_lowest_outlier_factor(most_lof, expected):
    # 20 is nearer to the tight cluster on its left, but disturbs the loose one less.
    graph = graph_of([10, 10.2, 20, 34, 38])
    clusters, is_noise = single_pass.cluster(graph, np.full(5, 5.0), 2)
    assert single_pass.absorb_noise(graph, clusters, is_noise, most_lof).tolist() == expected


def test_rounds_measure_clusters_afresh():
    merges, heights, _, _ = merge_in_rounds(graph_of([0, 1, 10, 12]), single_pass.colour_distances)
    assert merges[:2].tolist() == [[0, 1], [2, 3]]
    assert heights.tolist() == [1, 2, 10.5]


def test_rounds_are_few_when_all_distances_tie():
    calls = []

    def distance(graph):
        calls.append(len(graph))
        return np.ones(len(graph.edges))

    star = [(0, i) for i in range(1, 2000)]
    for edges in (None, star):
        merges, *_ = merge_in_rounds(graph_of(np.zeros(2000), edges), distance)
        assert len(merges) == 1999
    assert len(calls) < 50
