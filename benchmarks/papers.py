"""The papers' comparisons on BSDS500: their methods side by side, and the superpixel count."""

from functools import partial

import numpy as np

import napari_gestalt as gestalt

from . import datasets, harness


def over_mean_shift(image):
    return gestalt.normalized_cut(image, superpixels=gestalt.mean_shift(image, position=True))


METHODS = {
    "SLIC, 400": partial(gestalt.superpixels, count=400),
    "k-means": gestalt.kmeans,
    "watershed": gestalt.watershed,
    "mean shift": gestalt.mean_shift,
    "mean shift, with position": partial(gestalt.mean_shift, position=True),
    "SLIC-Kmeans": partial(gestalt.kmeans, on="superpixels"),
    "SLIC-Meanshift": partial(gestalt.mean_shift, on="superpixels"),
    "Nyström, cosine": gestalt.nystrom,
    "Ncut over mean shift (Tao, Jin and Zhang)": over_mean_shift,
    "Ncut": gestalt.normalized_cut,
    "DBSCAN, published": partial(gestalt.dbscan, variant="published"),
    "DBSCAN, plain": partial(gestalt.dbscan, variant="plain"),
    "DBSCAN in rounds, the default": gestalt.dbscan,
}


def superpixel_counts(samples):
    rows = []
    for count in (100, 200, 400, 1000, 3000):
        methods = {
            "SLIC": partial(gestalt.superpixels, count=count),
            "DBSCAN": partial(gestalt.dbscan, look_for="regions", superpixel_count=count),
        }
        scores = []
        for each in samples:
            calls = {name: partial(run, each.image) for name, run in methods.items()}
            pieces, regions = harness.side_by_side(calls, 2).values()
            recall = gestalt.metrics.boundary_recall(pieces.result, each.truths)
            covering = gestalt.metrics.covering(regions.result, each.truths)
            scores.append([recall, 1e3 * pieces.seconds, covering, 1e3 * regions.seconds])
        recall, ms, covering, dbscan_ms = np.mean(scores, axis=0)
        rows.append([count, recall, f"{ms:.1f}", covering, f"{dbscan_ms:.1f}"])
    harness.print_table(
        ["Superpixels", "boundary recall", "ms", "dbscan's covering", "dbscan's ms"], rows
    )


def main():
    arguments = harness.parser(__doc__).parse_args()
    harness.print_machine()
    samples = list(datasets.bsds500(arguments.data, "val", arguments.limit))
    harness.compare_regions(METHODS, samples, "BSDS500 val")
    superpixel_counts(samples)


if __name__ == "__main__":
    main()
