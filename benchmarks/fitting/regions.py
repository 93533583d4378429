"""Tune `regions.toml` to covering, PRI and VI on the train split of BSDS500.

This is a local search that starts from the shipped numbers, over superpixels that are found once.
Only grey photos bear on `grey_eps`, so every tenth is fitted on in grey.
"""

from functools import partial

import numpy as np
from skimage.color import rgb2gray

import napari_gestalt as gestalt

from .. import datasets, harness
from .numbers import current
from .search import Thinned, arguments, local_search, report


def merit(scores):
    """The three scores as one, each scaled to move about as far as the others."""
    return (scores["covering"] + scores["pri"] - scores["vi"] / 4) / 3


def photo_scores(method, samples):
    return harness.region_scores((method(each.image), each.truths) for each in samples)._asdict()


def photos(options):
    train, val = (list(datasets.bsds500(options.data, s, options.limit)) for s in ("train", "val"))
    return {"fitting": train, "held out": val}


def fit(cases, trials):
    def score():
        results = ((c.labels(c.merging.distance, c.merging.distance.eps), c.truths) for c in cases)
        return np.array([merit(harness.region_scores([each])._asdict()) for each in results])

    return local_search(current("regions"), score, trials)


def main(argv=None):
    options = arguments(__doc__, 28, argv)
    parts = photos(options)
    train = parts["fitting"].copy()
    train[9::10] = [each._replace(image=rgb2gray(each.image)) for each in train[9::10]]
    numbers = fit([Thinned.of(each, "regions", 6) for each in train], options.trials)
    scores = partial(photo_scores, partial(gestalt.dbscan, look_for="regions"))
    return report(numbers, scores, parts, options.write)


if __name__ == "__main__":
    main()
