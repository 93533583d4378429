"""Tune `membranes.toml` to VI, on the first eight EM slices and on generated tissue.

This is a local search that starts from the shipped numbers, over basins that are found once.
"""

from dataclasses import replace

import numpy as np

import napari_gestalt as gestalt
from napari_gestalt.algorithms.merging.weights import weights

from .. import datasets
from ..membranes import FITTED_SLICES
from ..membranes import scores as rand_and_vi
from ..tissue import tissue
from .numbers import current
from .search import Thinned, arguments, local_search, report

_TISSUES = [
    {"shape": (200, 200), "spacing": (1, 1)},
    {"shape": (200, 200), "spacing": (1, 1), "lone": True},
    {"shape": (200, 200), "spacing": (1, 1), "photons": 12, "diameter": 24},
    {"shape": (24, 72, 72), "spacing": (3, 1, 1)},
]


def _tissues(first_seed, limit):
    for seed, options in enumerate((2 * _TISSUES)[:limit], first_seed):
        image, truth = tissue(seed, **options)
        yield datasets.Sample("tissue", image, [truth], options["spacing"]), "bright_membranes"


def fit(cases, trials):
    def vi(case):
        # A distance keeps the weights of the whole image's terms, so each trial needs a new one.
        labels = case.labels(replace(case.merging.distance), weights("membranes")["eps"])
        return rand_and_vi(labels, case)[1]

    return local_search(current("membranes"), lambda: -np.array([*map(vi, cases)]), trials)


def scores(pairs):
    rows = [
        rand_and_vi(gestalt.dbscan(each.image, look_for=look_for, spacing=each.spacing), each)
        for each, look_for in pairs
    ]
    return dict(zip(("adapted Rand F", "VI"), np.mean(rows, axis=0), strict=True))


def main(argv=None):
    options = arguments(__doc__, 70, argv)
    slices = [(e, "dark_membranes") for e in datasets.isbi2012_em(options.data, options.limit)]
    parts = {
        "EM, fitting": slices[:FITTED_SLICES],
        "EM, held out": slices[FITTED_SLICES:],
        "tissue, fitting": list(_tissues(0, options.limit)),
        "tissue, held out": list(_tissues(100, options.limit)),
    }
    cases = [Thinned.of(*pair, 2) for pair in parts["EM, fitting"] + parts["tissue, fitting"]]
    return report(fit(cases, options.trials), scores, parts, options.write)


if __name__ == "__main__":
    main()
