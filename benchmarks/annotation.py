"""`propagate` beside a random forest, and `split` beside a two-marker watershed."""

from functools import partial

import numpy as np
from scipy import ndimage
from skimage import feature, future, segmentation
from sklearn.ensemble import RandomForestClassifier

import napari_gestalt as gestalt

from . import datasets, harness


def dots(truth, seed):
    """Ten dots of radius 5 outside the glands (1) and ten inside (2), each kept to its class."""
    random, (y, x) = np.random.default_rng(seed), np.indices(truth.shape)
    scribbles = np.zeros(truth.shape, np.int32)
    for value, where in ((1, truth == 0), (2, truth > 0)):
        for at in random.choice(np.flatnonzero(where), 10):
            scribbles[where & (np.hypot(y - y.flat[at], x - x.flat[at]) <= 5)] = value
    return scribbles


def forest(image, scribbles):
    features = feature.multiscale_basic_features(image, sigma_min=1, sigma_max=16, channel_axis=-1)
    trees = RandomForestClassifier(50, n_jobs=-1, random_state=0)
    return future.predict_segmenter(features, future.fit_segmenter(scribbles, features, trees))


def glands(data, limit):
    methods = {
        "propagate": gestalt.propagate,
        'propagate, solver="min_cut"': partial(gestalt.propagate, solver="min_cut"),
        "random forest": forest,
    }
    scores = []
    for number, each in enumerate(datasets.glas_he_glands(data, limit and max(limit, 2))):
        scribbles = dots(each.truths[0], 100 + number)
        calls = {name: partial(run, each.image, scribbles) for name, run in methods.items()}
        timed = harness.side_by_side(calls, 1 if number else 2).values()
        scores.append(
            [
                (gestalt.metrics.dice(one.result == 2, each.truths), 1e3 * one.seconds)
                for one in timed
            ]
        )
    (dice, ms), held_out = np.mean(scores, axis=0).T, np.mean(scores[1::2], axis=0)[:, 0]
    harness.print_table(
        ["GlaS", "Dice", "Dice, held-out half", "ms"],
        zip(methods, dice, held_out, ms.round().astype(int), strict=True),
    )


def two_marker_watershed(_, clump):
    depth = ndimage.distance_transform_edt(np.pad(clump, 1))[1:-1, 1:-1]
    apart = max(int(depth.max() * 0.7), 1)
    peaks = feature.peak_local_max(
        ndimage.gaussian_filter(depth, 1), apart, num_peaks=2, exclude_border=False
    )
    markers = np.zeros(clump.shape, np.int32)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return segmentation.watershed(-depth, markers, mask=clump)


def pairs(sample):
    """Each clump of exactly two touching nuclei: the image around it, and the two masks."""
    truth = sample.truths[0]
    clumps, _ = ndimage.label(truth)
    for number, box in enumerate(ndimage.find_objects(clumps), 1):
        box = tuple(slice(max(each.start - 8, 0), each.stop + 8) for each in box)
        if len(values := np.unique(truth[box][clumps[box] == number])) == 2:
            yield (
                sample.image[box],
                [(truth[box] == value) & (clumps[box] == number) for value in values],
            )


def nuclei(data, limit):
    methods = {
        "split": lambda image, clump: gestalt.split(image, clump, 1),
        "watershed": two_marker_watershed,
    }
    scores, is_held_out = [], []
    for number, sample in enumerate(datasets.dsb2018_nuclei(data, limit and max(limit, 2))):
        for image, both in pairs(sample):
            calls = {name: partial(run, image, both[0] | both[1]) for name, run in methods.items()}
            timed = harness.side_by_side(calls, 2).values()
            scores.append(
                [(least_iou(one.result, both) >= 0.7, 1e3 * one.seconds) for one in timed]
            )
            is_held_out.append(number % 2 == 1)
    (right, ms), held_out = np.mean(scores, axis=0).T, np.array(scores)[is_held_out, :, 0].mean(0)
    harness.print_table(
        [f"DSB 2018, {len(scores)} pairs", "both at IoU 0.7", "held-out half", "ms"],
        zip(methods, right, held_out, ms, strict=True),
    )


def least_iou(labels, truths):
    parts = labels == 1, labels == 2
    return min(max((part & each).sum() / (part | each).sum() for part in parts) for each in truths)


def main():
    arguments = harness.parser(__doc__).parse_args()
    harness.print_machine("scikit-image", "scikit-learn")
    nuclei(arguments.data, arguments.limit)
    glands(arguments.data, arguments.limit)


if __name__ == "__main__":
    main()
