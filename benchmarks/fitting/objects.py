"""Fit `objects.toml` to object F1, on the even-numbered nuclei images and generated scenes.

The three tables are logistic regressions, from scratch. A local search then starts from their
result and tunes it to F1. The shipped numbers serve only to settle each image's object size.

To add a term, yield it from `ObjectOdds` and give it a power of 0.0 in the file. To add data,
add to `samples`, or hand `fit` your own cases.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

import napari_gestalt as gestalt
from napari_gestalt.algorithms.merging.rounds import merge_in_rounds
from napari_gestalt.algorithms.objects.blobs import ObjectOdds
from napari_gestalt.algorithms.regions.region_graph import RegionGraph

from .. import datasets
from .blob_scenes import blob_scene
from .numbers import using
from .search import arguments, halves, local_search, oversegmented, report, rounded

SETS = {
    "dsb2018-nuclei": "bright_objects",
    "monuseg-he-nuclei": "dark_objects",
    "gonuclear-3d-nuclei": "bright_objects",
}
_SCENES = 16
_INVERSE_PENALTY = 10.0


class Case(NamedTuple):
    """An image's fragments, which are found once.

    The graph's histograms count each fragment's pixels in each true object, with the background
    first. They add up under merging, so that neither training nor scoring needs the pixels.
    """

    graph: RegionGraph
    odds: ObjectOdds
    true_sizes: np.ndarray
    is_even: bool
    weight: float

    @classmethod
    def of(cls, sample, look_for="bright_objects", weight=1.0):
        """The case of `sample`, or None if it has no foreground."""
        merging = oversegmented(sample, look_for)
        if not len(merging.graph):
            return None
        values = np.union1d(sample.truths[0], [0])
        truth = np.searchsorted(values, sample.truths[0].ravel())
        shape = len(merging.graph) + 1, 1, len(values)
        cells = merging.leaves.ravel().astype(np.int64) * len(values) + truth
        overlaps = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
        graph = replace(merging.graph, histograms=overlaps[1:].astype(np.float32))
        is_even = sample.name.startswith("even")
        return cls(graph, merging.distance, overlaps.sum(axis=0)[0], is_even, weight)

    def matches(self, regions):
        """Which regions have an intersection over union above 0.5 with a true object."""
        shared = regions.histograms[:, 0, 1:]
        return (3 * shared > regions.sizes[:, None] + self.true_sizes[1:]).any(axis=1)

    def f1(self):
        regions = merge_in_rounds(self.graph, self.odds, 1.0)[3]
        is_kept = self.odds.are_objects(regions) > 0
        count = is_kept.sum() + len(self.true_sizes) - 1
        return 2 * self.matches(regions)[is_kept].sum() / count if count else 1.0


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


def _examples(case, distance):
    """(table, terms, answers, weights) for the edges met while merging, and the regions left."""
    met = {}

    def recording(graph):
        met[len(graph)] = graph
        return distance(graph)

    regions = merge_in_rounds(case.graph, recording, 1.0)[3]
    # Crowded images must not drown the rest.
    per_object = case.weight / np.sqrt(len(case.true_sizes))
    for graph in met.values():
        answers, is_known = _are_apart(graph)
        apart, necked = case.odds.edge_terms(graph)
        # A wrong decision about a sliver costs little.
        shares = graph.sizes[graph.edges].min(axis=1) / np.median(case.true_sizes)
        weights = is_known * np.minimum(4 * shares, 1) * per_object / len(met)
        yield (
            ("necked", necked, answers, weights)
            if case.is_even
            else ("apart", apart, answers, weights)
        )
    weights = np.full(len(regions), per_object)
    yield "real", case.odds.region_terms(regions), case.matches(regions), weights


def _regressions(examples):
    numbers = {}
    for table in ("apart", "necked", "real"):
        _, terms, answers, weights = zip(*(e for e in examples if e[0] == table), strict=True)
        logs = np.log(np.hstack([list(each.values()) for each in terms])).T
        model = LogisticRegression(C=_INVERSE_PENALTY, solver="newton-cholesky")
        model.fit(logs, np.concatenate(answers), np.concatenate(weights))
        numbers["objects", "intercepts", table] = rounded(model.intercept_[0])
        for name, power in zip(terms[0], model.coef_[0], strict=True):
            numbers["objects", table, name] = rounded(power)
    return numbers


def fit(cases, trials):
    """The numbers of `objects.toml` for `cases`, of which some must be evenly bright."""
    examples = [each for case in cases for each in _examples(case, _by_truth)]
    # A model meets regions that the truth never makes, so it then learns from its own merges too.
    with using(_regressions(examples)):
        examples += [each for case in cases for each in _examples(case, case.odds)]
    numbers = _regressions(examples)

    def score():
        return np.average([case.f1() for case in cases], weights=[case.weight for case in cases])

    intercepts = {key: 1.0 for key in numbers if key[1] == "intercepts"}
    numbers = local_search(numbers, score, trials // 4, intercepts)
    steps = {key: 0.1 + 0.1 * abs(value) for key, value in numbers.items()}
    return local_search(numbers, score, trials - trials // 4, steps)


def samples(data, limit):
    """Each source's samples, with what to look for, in a fitting and a held-out part."""
    sources = {name: datasets.DATASETS[name](data, limit=limit) for name in SETS}
    seeds = range(max(limit or _SCENES, 4))
    sources["scenes"] = map(blob_scene, seeds)
    sources["even scenes"] = map(partial(blob_scene, is_even=True), seeds)
    return {
        f"{name}, {part}": [(each, SETS.get(name, "bright_objects")) for each in half]
        for name, source in sources.items()
        for part, half in halves(source).items()
    }


def fitting_part(parts):
    return [pair for name, pairs in parts.items() if name.endswith("fitting") for pair in pairs]


def scores(pairs):
    results = (
        (gestalt.dbscan(each.image, look_for=look_for, spacing=each.spacing), each.truths)
        for each, look_for in pairs
    )
    return {"F1": np.mean([gestalt.metrics.object_f1(*each) for each in results])}


def main(argv=None):
    options = arguments(__doc__, 120, argv)
    parts = samples(options.data, options.limit)
    cases = [
        case
        for name, pairs in parts.items()
        for pair in pairs
        # A source counts by the root of its images, so that a small one is not ignored.
        if name.endswith("fitting") and (case := Case.of(*pair, weight=4 / len(pairs) ** 0.5))
    ]
    return report(fit(cases, options.trials), scores, parts, options.write)


if __name__ == "__main__":
    main()
