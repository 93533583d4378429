"""What "auto" chooses on images that its classifiers were not fitted on, and on empty crops."""

from collections import Counter

import numpy as np

import napari_gestalt as gestalt

from . import datasets, harness
from .fitting.fields import empty_crops

SETS = (
    "dsb2018-nuclei",
    "monuseg-he-nuclei",
    "glas-he-glands",
    "isbi2012-em",
    "usiigaci-phase",
    "bbbc010-worms",
    "yeast-phase-movie",
)


def chosen(image):
    calibration = gestalt.calibrate([image])
    if calibration.look_for == "auto":  # Left open where there is nothing to look at.
        return "empty"
    return calibration.look_for if calibration.is_known else "nothing fits"


def choices(data, limit=None):
    photos = [each.image for each in datasets.bsds500(data, limit=limit)]
    sets = {name: datasets.images(data, name)[1::2][:limit] for name in SETS}
    sets |= {
        "bsds500": photos,
        "bsds500 in grey": [it @ np.array([0.3, 0.59, 0.11]) for it in photos],
    }
    rows = [
        [name, ", ".join(f"{n} {kind}" for kind, n in Counter(map(chosen, images)).most_common())]
        for name, images in sets.items()
    ]
    harness.print_table(["held out", 'What "auto" chose'], rows)


def empty_fields(data, limit=None):
    """Each image gives up to eight crops, so that the largest do not decide."""
    rows = []
    for side in (64, 128, 256):
        counts = []
        for each in list(datasets.dsb2018_nuclei(data, limit))[1::2]:
            crops = list(empty_crops(each.image, each.truths[0], side))
            counts += [gestalt.dbscan(it).max() for it in crops[:: 1 + len(crops) // 8]]
        rows.append([f"{side}²", len(counts), f"{np.mean(np.less_equal(counts, 1)):.0%}"])
    harness.print_table(["empty crops", "number", "with at most one object"], rows)


def main():
    arguments = harness.parser(__doc__).parse_args()
    choices(arguments.data, arguments.limit)
    empty_fields(arguments.data, arguments.limit)


if __name__ == "__main__":
    main()
