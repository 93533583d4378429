"""Fit `apart.json` and `real.json` from scratch: which fragments merge, and which are objects.

Each is a perceptron. The first learns from the merges that the truth would make, and then from
its own too, since it meets regions that the truth never makes. Fit `keypoints` first.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

import napari_gestalt as gestalt
from napari_gestalt.algorithms.merging.rounds import merge_in_rounds
from napari_gestalt.algorithms.objects.blobs import (
    EDGE_TERMS,
    REGION_TERMS,
    ObjectOdds,
    prepare_objects,
)
from napari_gestalt.algorithms.objects.census import take_census
from napari_gestalt.algorithms.pixels.statistics import FrameStatistics
from napari_gestalt.algorithms.regions.region_graph import RegionGraph

from .. import datasets, harness
from . import networks, nuclei
from .fields import true_size
from .keypoints import NOTE
from .search import arguments

# How many times each real image is used, each time at a slightly different size.
_REPEATS = {"DSB 2018": 8, "Go-Nuclear": 4}
_EDGES_EACH = 120
_EVEN_F1 = 0.3  # Keeping a region raises F1 from these log odds below even.


class Case(NamedTuple):
    """An image's fragments, which are found once.

    The graph's histograms count each fragment's pixels in each true object, with the background
    first. They add up under merging, so that training needs no pixels.
    """

    graph: RegionGraph
    odds: ObjectOdds
    true_sizes: np.ndarray

    @classmethod
    def of(cls, random, sample):
        frame, truth = nuclei.signal_of(sample), sample.truths[0]
        size = take_census(frame).bright.size
        if not 0.6 < size / (true := true_size(truth, frame.pixel_volume)) < 1.6:
            size = true
        size = max(size * float(np.exp(random.normal(0, 0.12))), 2.5)
        known = FrameStatistics(contrast=take_census(frame, size).bright.height)
        merging = prepare_objects(frame, size, known)
        values = np.union1d(truth, [0])
        shape = len(merging.graph) + 1, 1, len(values)
        cells = merging.leaves.ravel().astype(np.int64) * len(values)
        cells += np.searchsorted(values, truth.ravel())
        overlaps = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        graph = replace(merging.graph, histograms=overlaps[1:].astype(np.float32))
        return cls(graph, merging.distance, overlaps.sum(axis=0)[0])


def _are_apart(graph):
    """For each edge, whether its ends lie mostly in different objects, and whether that is known.

    It is not known where both lie mostly on the background.
    """
    counts = graph.histograms[:, 0]
    owners = (counts * np.r_[0.25, np.ones(counts.shape[1] - 1)]).argmax(axis=1)[graph.edges]
    return owners[:, 0] != owners[:, 1], owners.any(axis=1)


def _by_truth(graph):
    """A distance that merges what belongs together, the smallest fragments first."""
    smaller = graph.sizes[graph.edges].min(axis=1)
    return np.where(_are_apart(graph)[0], 2, (smaller / graph.sizes.sum()) ** 0.1)


def _edges(random, case, distance):
    """Terms, answers and weights of some of the edges that are met while merging."""
    met = {}

    def recording(graph):
        met[len(graph)] = graph
        return distance(graph)

    merge_in_rounds(case.graph, recording, 1.0)
    total = sum(_are_apart(graph)[1].sum() for graph in met.values())
    for graph in met.values():
        answers, is_known = _are_apart(graph)
        # A wrong decision about a sliver costs little.
        shares = graph.sizes[graph.edges].min(axis=1) / np.median(case.true_sizes[1:])
        chances = np.minimum(5 * shares + 0.1, 1) * min(2 * _EDGES_EACH / max(total, 1), 0.6)
        kept = is_known & (random.random(len(answers)) < chances)
        yield case.odds.edge_terms(graph)[kept], answers[kept], np.ones(kept.sum())


def _regions(random, case):
    """Terms, answers and weights of some of the regions that merging leaves."""
    regions = merge_in_rounds(case.graph, case.odds, 1.0)[3]
    shared, sizes = regions.histograms[:, 0, 1:], regions.sizes
    is_match = (3 * shared > sizes[:, None] + case.true_sizes[1:]).any(axis=1)
    # A clump or a half of an object is a fault of the merging, and a user would not have it gone.
    is_near = (shared.sum(axis=1) > 0.6 * sizes) & (sizes > 0.35 * np.median(case.true_sizes[1:]))
    chances = np.ones(len(sizes))
    for own in (is_match, ~is_match):
        chances[own] = min(100 / max(own.sum(), 1), 1)
    kept = random.random(len(sizes)) < chances
    weights = np.where(is_near & ~is_match, 0.3, 1) * np.minimum(chances**-0.5, 3)
    return case.odds.region_terms(regions)[kept], (is_match | is_near)[kept], weights[kept]


def _fitted(names, rows, hidden, epochs, shift=0.0):
    terms, answers, weights = map(np.concatenate, zip(*rows, strict=True))
    layers = networks.perceptron(terms, answers, weights, hidden, epochs, 0.03)
    layers[-1][-1] += shift
    return networks.plain(NOTE, names, terms, layers)


def fit(sources, epochs):
    """Both models by name, which this process then uses."""
    random = np.random.default_rng(0)
    cases = [
        case
        for name, samples in sources.items()
        for each in samples * _REPEATS.get(name, 1)
        if each.truths[0].any() and len((case := Case.of(random, each)).graph)
    ]
    rows = [row for case in cases for row in _edges(random, case, _by_truth)]
    networks.use("apart", _fitted(EDGE_TERMS, rows, (32, 16), epochs // 3))
    rows += [row for case in cases for row in _edges(random, case, case.odds)]
    networks.use("apart", apart := _fitted(EDGE_TERMS, rows, (32, 16), epochs))
    rows = [_regions(random, case) for case in cases]
    networks.use("real", real := _fitted(REGION_TERMS, rows, (24, 16), epochs, _EVEN_F1))
    return {"apart": apart, "real": real}


def scores(samples):
    results = (
        (
            gestalt.dbscan(
                each.image,
                look_for="dark_objects"
                if each.image.ndim > each.truths[0].ndim
                else "bright_objects",
                spacing=each.spacing,
            ),
            each.truths,
        )
        for each in samples
    )
    return {"F1": np.mean([gestalt.metrics.object_f1(*each) for each in results])}


def parts(data, limit):
    """The samples to score, by the name of their source and part."""
    held_out = {f"{name}, held out": it for name, it in nuclei.sources(data, 1, limit).items()}
    return {
        **{f"{name}, fitting": nuclei.sources(data, 0, limit)[name] for name in _REPEATS},
        **{name: samples for name, samples in held_out.items() if not name.startswith("empty")},
        "MoNuSeg, held out": list(datasets.monuseg_he_nuclei(data, limit)),
    }


def main(argv=None):
    options = arguments(__doc__, 24, argv)
    fitted = fit(nuclei.sources(options.data, 0, options.limit), options.trials)
    rows = [[name, scores(it)["F1"]] for name, it in parts(options.data, options.limit).items()]
    harness.print_table(["part", "F1, refitted"], rows)
    for model in fitted if options.write else ():
        networks.write(model, fitted[model])


if __name__ == "__main__":
    main()
