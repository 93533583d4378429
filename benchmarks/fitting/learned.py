"""Tune `learned.toml` to object F1, on the even-numbered images that the models did not learn.

This is a local search from the shipped numbers. A model is learned for each set, and its
fragments are found once.
"""

import numpy as np

import napari_gestalt as gestalt
from napari_gestalt.algorithms.merging.rounds import agglomerate
from napari_gestalt.metrics import object_f1

from ..learning import EXAMPLES, SETS, learned
from .numbers import current
from .search import arguments, local_search, report


def case(sample, model, axes):
    details = gestalt.Report(keep_details=True)
    gestalt.dbscan(sample.image, model=model, axes=axes, report=details)
    merging = details.frames[0].details.candidates.merging
    return merging._replace(leaves=merging.leaves[:, ::3, ::3].copy()), sample.truths[0][::3, ::3]


def f1(cases):
    trees = [agglomerate(merging).tree for merging, _ in cases]
    labels = [tree.labels(tree.steps())[0] for tree in trees]
    return np.array([object_f1(it, truth) for it, (_, truth) in zip(labels, cases, strict=True)])


def fit(parts, trials):
    cases = [it for name, part in parts.items() if name.endswith("fitting") for it in part]
    numbers = current("learned")
    # A model's own typical odds hold only while the other terms of "real" stay as they are.
    steps = {key: 0.5 for key in numbers if key[1] == "apart" or key[2] == "bias"}
    return local_search(numbers, lambda: f1(cases).mean(), trials, steps)


def main(argv=None):
    options, parts = arguments(__doc__, 100, argv), {}
    # With --limit it is a quick trial, on short training and on the examples themselves.
    steps, first = (10, 0) if options.limit else (None, EXAMPLES)
    for load, axes in SETS.items():
        samples = list(load(options.data, options.limit))
        model, _ = learned(samples[:EXAMPLES], axes, steps=steps)
        cases = [case(it, model, axes) for it in samples[first:]]
        parts |= {
            f"{load.__name__}, fitting": cases[::2],
            f"{load.__name__}, held out": cases[1::2],
        }
    return report(
        fit(parts, options.trials), lambda it: {"F1": f1(it).mean()}, parts, options.write
    )


if __name__ == "__main__":
    main()
