"""Tune `bipartition.toml` to foreground Dice, on the even-numbered images of dsb2018-nuclei.

This is a local search that starts from the shipped numbers.
"""

import numpy as np

import napari_gestalt as gestalt

from .. import datasets
from .numbers import current
from .search import arguments, halves, local_search, report


def scores(samples):
    dices = [gestalt.metrics.dice(gestalt.bipartition(e.image) == 2, e.truths) for e in samples]
    return {"Dice": np.mean(dices)}


def main(argv=None):
    options = arguments(__doc__, 40, argv)
    parts = halves(datasets.dsb2018_nuclei(options.data, options.limit))
    start = current("bipartition")
    steps = {key: 0.15 * value for key, value in start.items()}
    clip = "bipartition", "", "clip"
    steps[clip] = (1 - start[clip]) / 3

    def score():
        # A quantile cannot pass 1.
        return scores(parts["fitting"])["Dice"] if current("bipartition")[clip] <= 1 else 0

    return report(local_search(start, score, options.trials, steps), scores, parts, options.write)


if __name__ == "__main__":
    main()
