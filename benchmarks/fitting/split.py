"""Tune `split.toml` on the pairs of touching nuclei in the even-numbered DSB 2018 images.

This is a local search that starts from the shipped numbers. A pair scores its worse part's IoU.
"""

import numpy as np

import napari_gestalt as gestalt

from .. import datasets
from ..annotation import least_iou, pairs
from .numbers import current
from .search import arguments, halves, local_search, report


def scores(clumps):
    ious = [least_iou(gestalt.split(image, two[0] | two[1], 1), two) for image, two in clumps]
    return {"IoU": np.mean(ious)}


def main(argv=None):
    options = arguments(__doc__, 24, argv)
    images = halves(datasets.dsb2018_nuclei(options.data, options.limit))
    parts = {name: [two for each in half for two in pairs(each)] for name, half in images.items()}
    start = current("split")
    numbers = local_search(start, lambda: scores(parts["fitting"])["IoU"], options.trials)
    return report(numbers, scores, parts, options.write)


if __name__ == "__main__":
    main()
