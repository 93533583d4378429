"""Cells within membranes, beside a seeded watershed that is tuned on the same images."""

from functools import partial
from itertools import product

import numpy as np
from scipy.ndimage import gaussian_filter, label
from skimage.segmentation import watershed

import napari_gestalt as gestalt
from napari_gestalt import metrics

from . import datasets, harness
from .tissue import tissue

FITTED_SLICES = 8


def seeded_watershed(image, spacing, is_dark, sigma, share):
    """Flood the smoothed image from the `share` of its pixels that are least like membrane."""
    height = gaussian_filter(image.astype(np.float32), sigma * min(spacing) / np.array(spacing))
    height *= -1 if is_dark else 1
    return watershed(height, label(height <= np.quantile(height, share))[0])


def scores(labels, sample):
    truth = sample.truths[0]
    return (
        metrics.adapted_rand_f(labels, truth),
        metrics.variation_of_information(labels, truth, mask=truth > 0),
    )


def tuned_watershed(samples, is_dark):
    def mean_vi(run):
        return np.mean([scores(run(each.image, each.spacing), each)[1] for each in samples])

    settings = product((1, 2, 3), (0.4, 0.5, 0.6, 0.7))
    runs = [partial(seeded_watershed, is_dark=is_dark, sigma=s, share=q) for s, q in settings]
    return min(runs, key=mean_vi)


def compare(name, samples, look_for):
    """Rows for all the samples, and for those that nothing was fitted on."""
    baseline = tuned_watershed(samples[:FITTED_SLICES], look_for == "dark_membranes")
    results = {"dbscan": [], "watershed": []}
    for each in samples:
        calls = {
            "dbscan": partial(gestalt.dbscan, each.image, look_for=look_for, spacing=each.spacing),
            "watershed": partial(baseline, each.image, each.spacing),
        }
        for method, timed in harness.side_by_side(calls).items():
            results[method].append((*scores(timed.result, each), 1e3 * timed.seconds))
    for part, first in (("all", 0), ("held out", FITTED_SLICES)):
        for method, rows in results.items():
            if rows[first:]:
                rand, vi, milliseconds = np.mean(rows[first:], axis=0)
                yield [f"{name}, {part}", method, rand, vi, f"{milliseconds:.0f}"]


def main():
    arguments = harness.parser(__doc__).parse_args()
    harness.print_machine("scikit-image")
    rows = []
    for name, look_for in (
        ("isbi2012-em", "dark_membranes"),
        ("plantseg-3d-membranes", "bright_membranes"),
    ):
        samples = list(datasets.DATASETS[name](arguments.data, arguments.limit))
        rows += compare(name, samples, look_for)
    for name, shape, spacing in (("2D", (300, 300), (1, 1)), ("3D", (24, 100, 100), (3, 1, 1))):
        scenes = [tissue(seed, shape, spacing) for seed in range(100, 104)[: arguments.limit]]
        samples = [datasets.Sample(name, image, [truth], spacing) for image, truth in scenes]
        rows += compare(f"synthetic {name}", samples, "bright_membranes")
    harness.print_table(["data", "method", "adapted Rand F", "VI", "ms"], rows)


if __name__ == "__main__":
    main()
