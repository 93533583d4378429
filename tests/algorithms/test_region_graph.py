from collections import defaultdict

import numpy as np
import pytest
from synthetic import frame_of, painted, patches

from napari_gestalt.algorithms.regions.appearance import describe
from napari_gestalt.algorithms.regions.components import relabel
from napari_gestalt.algorithms.regions.region_graph import region_graph


def by_edge(graph):
    return {
        tuple(e): [b, *c]
        for e, b, c in zip(graph.edges.tolist(), graph.contact_areas, graph.edge_sums, strict=True)
    }


def scene(shape):
    labels = patches(shape, 7).astype(np.int32)
    labels[:, 2, 3:6] = 0
    frame = frame_of(painted(labels + 1, 2), "ZYXC", (3, 1, 2))
    return frame, labels, np.random.default_rng(0).random((2, *shape), np.float32)


def test_the_graph_matches_a_count_of_faces():
    frame, labels, maps = scene((5, 9, 11))
    expected = defaultdict(lambda: np.zeros(3))
    for here in np.ndindex(labels.shape):
        for axis, area in enumerate((2, 6, 3)):
            there = tuple(np.add(here, np.eye(3, dtype=int)[axis]))
            if there[axis] < labels.shape[axis] and 0 < labels[here] != labels[there] > 0:
                edge = tuple(sorted((labels[here] - 1, labels[there] - 1)))
                expected[edge] += area * np.r_[1, (maps[:, *here] + maps[:, *there]) / 2]
    graph = region_graph(frame, labels, maps)
    assert by_edge(graph) == {edge: pytest.approx(sums) for edge, sums in expected.items()}
    assert np.array_equal(graph.sizes, np.bincount(labels.ravel())[1:])
    assert np.allclose(graph.means[3], frame.values[:, labels == 4].mean(axis=1), atol=1e-3)


def test_merging_the_graph_equals_describing_the_merged_labels():
    frame, labels, maps = scene((6, 110, 130))
    groups = np.array([0, 1, 0, 2, 2, 1, 3], np.int32)
    merged = region_graph(frame, labels, maps).merged(groups)
    direct = region_graph(frame, relabel(labels, groups + 1), maps)
    assert by_edge(merged) == {edge: pytest.approx(sums) for edge, sums in by_edge(direct).items()}
    assert np.allclose(merged.sums, direct.sums)


def test_histograms_hold_each_region_s_pixels_however_small_it_is():
    labels = np.ones((1, 80, 80), np.int32)
    labels[0, 33, 41] = 2
    graph, _ = describe(frame_of(painted(patches((80, 80)))), labels)
    assert np.allclose(graph.histograms.sum(axis=2), [[6399, 6399], [1, 1]])


def test_a_ramp_of_lightness_has_no_chroma_gradient():
    ramp = np.tile(np.arange(101.0), (40, 1))
    labels = (ramp > 50).astype(np.int32)[None] + 1
    graph, _ = describe(frame_of(np.stack([ramp, ramp]), "CYX"), labels)
    assert graph.edge_means[0, :2] == pytest.approx([1, 0], abs=0.03)
