"""k-means and mean shift beside scikit-learn, and the time of each method on large images."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab
from sklearn.cluster import KMeans, MeanShift
from sklearn.metrics import adjusted_rand_score

import napari_gestalt as gestalt
from napari_gestalt.algorithms.clustering.mean_shift import find_modes, sample_size
from napari_gestalt.pipeline.cluster import Points
from napari_gestalt.pipeline.stack import Stack

from . import datasets, harness, scenes

CLASSES = 8
SIDE = 2048


def lab_pixels(image):
    return rgb2lab(image).reshape(-1, 3).astype(np.float32)


def inertia(pixels, labels):
    labels = labels.ravel()
    classes = (pixels[labels == each].astype(float) for each in np.unique(labels))
    return sum(len(each) * each.var(axis=0).sum() for each in classes)


def kmeans_case(image):
    peer = KMeans(CLASSES, n_init=1, random_state=0)
    ours, theirs = harness.side_by_side(
        {
            "gestalt": partial(gestalt.kmeans, image, count=CLASSES),
            "scikit-learn": lambda: peer.fit(lab_pixels(image)).labels_,
        },
        repeats=2,
    ).values()
    pixels = lab_pixels(image)
    ratio = inertia(pixels, ours.result) / inertia(pixels, theirs.result)
    return ours.seconds, theirs.seconds, ratio


def mean_shift_case(image):
    report = gestalt.Report()
    gestalt.mean_shift(image, report=report)
    bandwidth = report.frames[0].bandwidth
    peer = MeanShift(bandwidth=bandwidth, bin_seeding=True)
    ours, theirs = harness.side_by_side(
        {
            "gestalt": partial(gestalt.mean_shift, image, bandwidth=bandwidth),
            "scikit-learn": lambda: peer.fit(lab_pixels(image)).labels_,
        },
        repeats=1,
    ).values()
    frame = Stack(image, None, None, None).frame(0)
    cloud = Points(frame, frame.values, "pixels", None).cloud(count=sample_size(3))
    modes = find_modes(cloud, bandwidth)
    is_matched = cdist(peer.cluster_centers_, modes).min(axis=1) < bandwidth / 2
    agreement = adjusted_rand_score(ours.result.ravel(), theirs.result)
    matched = is_matched.mean(), is_matched[theirs.result].mean()
    return ours.seconds, theirs.seconds, *matched, agreement


def compare(title, case, sets, scores):
    """Print each set's mean times, and the mean and range of each of the `scores`."""
    rows = []
    for name, images in sets.items():
        ours, theirs, *columns = np.transpose([case(image) for image in images])
        times = 1e3 * ours.mean(), 1e3 * theirs.mean(), theirs.sum() / ours.sum()
        spans = (f"{each.mean():.3f} ({each.min():.3f} to {each.max():.3f})" for each in columns)
        rows.append([f"{name}, n = {len(images)}", *times, *spans])
    harness.print_table([title, "ms", "scikit-learn, ms", "times ours", *scores], rows, digits=1)


def photo_mosaic(photos):
    across = -(-SIDE // 320)
    tiles = [photos[i % len(photos)][:320, :320] for i in range(across**2)]
    rows = [np.hstack(tiles[i : i + across]) for i in range(0, len(tiles), across)]
    return np.ascontiguousarray(np.vstack(rows)[:SIDE, :SIDE])


def large_times(data, mosaic):
    nuclei = scenes.nuclei_mosaic(data, SIDE)[0]
    markers = np.stack([np.roll(nuclei, 50 * i, axis=1)[:1024, :1024] for i in range(40)])
    images = {
        "2048², RGB": (mosaic, "YXS"),
        "2048², uint16": (nuclei, "YX"),
        "40 x 1024², uint16": (markers, "CYX"),
    }
    rows = []
    for method in (gestalt.kmeans, gestalt.mean_shift, gestalt.watershed):
        calls = {name: partial(method, image, axes=axes) for name, (image, axes) in images.items()}
        rows.append(
            [method.__name__, *(each.seconds for each in harness.side_by_side(calls, 2).values())]
        )
    harness.print_table(["Seconds, with defaults", *images], rows, digits=2)


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--only", choices=["kmeans", "mean_shift", "large"])
    parser.add_argument(
        "--slow", action="store_true", help="add scikit-learn's mean shift at 2048²: many minutes"
    )
    arguments = parser.parse_args()
    harness.print_machine("scikit-learn", "scikit-image")
    photos = [each.image for each in datasets.bsds500(arguments.data, limit=arguments.limit)]
    mosaic = photo_mosaic(photos)
    small, large = {"BSDS500 val": photos}, {"2048² mosaic": [mosaic]}
    if arguments.only in (None, "kmeans"):
        compare(f"k-means, {CLASSES}", kmeans_case, small | large, ["inertia over theirs"])
    if arguments.only in (None, "mean_shift"):
        scores = ["their modes within half a bandwidth of ours", "by pixels", "adjusted Rand"]
        compare("Mean shift", mean_shift_case, small | (large if arguments.slow else {}), scores)
    if arguments.only in (None, "large"):
        large_times(arguments.data, mosaic)


if __name__ == "__main__":
    main()
