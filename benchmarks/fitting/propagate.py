"""Tune `propagate.toml` to Dice, from generated dots on the even-numbered images of GlaS.

This is a local search that starts from the shipped numbers.
"""

import numpy as np

import napari_gestalt as gestalt

from .. import datasets
from ..annotation import dots
from .numbers import current
from .search import arguments, halves, local_search, report


def scores(scribbled):
    dices = [
        gestalt.metrics.dice(gestalt.propagate(each.image, scribbles) == 2, each.truths)
        for each, scribbles in scribbled
    ]
    return {"Dice": np.mean(dices)}


def main(argv=None):
    options = arguments(__doc__, 20, argv)
    glands = enumerate(datasets.glas_he_glands(options.data, options.limit), 100)
    parts = halves((each, dots(each.truths[0], seed)) for seed, each in glands)
    start = current("propagate")
    numbers = local_search(start, lambda: scores(parts["fitting"])["Dice"], options.trials)
    return report(numbers, scores, parts, options.write)


if __name__ == "__main__":
    main()
