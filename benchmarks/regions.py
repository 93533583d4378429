"""DBSCAN's regions on BSDS500, beside scikit-image's Felzenszwalb segmentation."""

from functools import partial

import numpy as np
from skimage.segmentation import felzenszwalb

import napari_gestalt as gestalt

from . import datasets, harness

METHODS = {
    "dbscan": gestalt.dbscan,
    'dbscan, variant="published"': partial(gestalt.dbscan, variant="published"),
    'dbscan, variant="plain"': partial(gestalt.dbscan, variant="plain"),
    "felzenszwalb": partial(felzenszwalb, scale=400, sigma=0.8, min_size=1000),
}


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--split", choices=["train", "val"], default="val")
    arguments = parser.parse_args()
    harness.print_machine("scikit-image")
    samples = list(datasets.bsds500(arguments.data, arguments.split, arguments.limit))
    runs = [
        harness.side_by_side({name: partial(run, each.image) for name, run in METHODS.items()}, 2)
        for each in samples
    ]
    rows = []
    for name in METHODS:
        pairs = [(run[name].result, each.truths) for run, each in zip(runs, samples, strict=True)]
        seconds = np.mean([run[name].seconds for run in runs])
        rows.append([name, *harness.region_scores(pairs), f"{1e3 * seconds:.1f}"])
    harness.print_table([f"BSDS500 {arguments.split}", "covering", "PRI", "VI", "ms"], rows)


if __name__ == "__main__":
    main()
