"""Nuclei by `dbscan`, beside Otsu's threshold with a distance-transform watershed."""

from functools import partial

import numpy as np
from scipy import ndimage
from skimage import color, feature, filters, morphology, segmentation

import napari_gestalt as gestalt

from . import datasets, harness


def otsu(image, spacing, sigma, distance):
    """The usual recipe. `sigma` and the markers' least `distance` are in the finest pixels."""
    if image.shape[-1] == 3:
        image = color.rgb2hed(image)[..., 0]
    steps = np.ones(image.ndim) if spacing is None else np.divide(spacing, min(spacing))
    image = filters.gaussian(image, sigma / steps)
    mask = ndimage.binary_fill_holes(image > filters.threshold_otsu(image))
    mask = morphology.remove_small_objects(mask, max_size=distance**image.ndim // 3)
    depth = ndimage.distance_transform_edt(mask, steps)
    footprint = np.ones(2 * np.round(distance / steps).astype(int) + 1, bool)
    peaks = feature.peak_local_max(
        ndimage.gaussian_filter(depth, 1), footprint=footprint, exclude_border=False
    )
    markers = np.zeros(mask.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=mask)


# The loader, our options, and the baseline's sigma and distance.
SETS = {
    "dsb2018-nuclei": ({}, 1, 6),
    "monuseg-he-nuclei": ({}, 2, 7),
    "gonuclear-3d-nuclei": ({}, 2.5, 9),
    "nessys-3d-blastocyst": ({}, 1, 5),
}


def nuclei(data, limit):
    rows = []
    for name, (options, *settings) in SETS.items():
        scores = []
        for each in datasets.DATASETS[name](data, limit=limit):
            calls = {
                "ours": partial(gestalt.dbscan, each.image, spacing=each.spacing, **options),
                "Otsu": partial(otsu, each.image, each.spacing, *settings),
            }
            timed = harness.side_by_side(calls, 2).values()
            scores.append(
                [gestalt.metrics.object_f1(one.result, each.truths) for one in timed]
                + [1e3 * one.seconds for one in timed]
            )
        ours, theirs, *times = np.mean(scores, axis=0)
        halves = [np.mean(scores[at::2], axis=0)[0] if len(scores) > 1 else "" for at in (0, 1)]
        rows.append([name, ours, *halves, theirs, *(f"{ms:.0f}" for ms in times)])
    titles = ["", "F1", "fitting half", "held-out half", "Otsu's F1", "ms", "Otsu's ms"]
    harness.print_table(titles, rows)


def main():
    arguments = harness.parser(__doc__).parse_args()
    harness.print_machine("scikit-image")
    nuclei(arguments.data, arguments.limit)


if __name__ == "__main__":
    main()
