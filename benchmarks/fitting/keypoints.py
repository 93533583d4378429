"""Fit `keypoints.json` from scratch: whether a blob in scale space is an object, and how wide.

The odds come from a perceptron, and the width from a ridge regression on its last layer.
"""

import numpy as np
from sklearn.linear_model import Ridge

from napari_gestalt.algorithms.objects.census import DIAMETER_PER_SIGMA, keypoints_of, take_census
from napari_gestalt.algorithms.pixels.keypoints import TERMS
from napari_gestalt.algorithms.regions.shapes import diameters

from .. import datasets, harness
from . import networks, nuclei
from .fields import true_size
from .search import arguments

NOTE = "On even-numbered DSB 2018 images, one Go-Nuclear crop and generated fields."
_EACH = 150  # About this many keypoints of an image are used.


def examples(random, sample):
    """Terms, whether each is an object at its own scale, and the log of its width over that."""
    frame = nuclei.signal_of(sample)
    points = keypoints_of(frame)[0]
    truth = sample.truths[0].reshape(frame.shape)
    owners = truth[*np.rint(points.places / frame.spacing).astype(int).T]
    widths = diameters(frame, np.bincount(truth.ravel()))[owners]
    growth = np.log(widths / points.sigmas / DIAMETER_PER_SIGMA)
    is_object = (owners > 0) & (np.abs(growth) < 0.5)
    # Large blobs are few, and matter the most.
    shares = points.counts * points.sigmas * (1 + is_object) * (points.responses > 0)
    chances = _EACH * shares / (shares.sum() + 1e-9)
    chances += is_object * (points.responses > 0) * 10 / max(is_object.sum(), 1)
    kept = random.random(len(chances)) < chances
    return points.terms[kept], is_object[kept], growth[kept]


def fit(sources, epochs):
    random = np.random.default_rng(0)
    rows = [
        examples(random, each)
        for name, samples in sources.items()
        for each in samples * (3 if name in ("DSB 2018", "Go-Nuclear") else 1)
    ]
    terms, is_object, growth = map(np.concatenate, zip(*rows, strict=True))
    layers = networks.perceptron(terms, is_object, np.ones(len(terms)), (32, 24), epochs)
    values = np.clip(terms[is_object], *networks.limits(terms))
    for layer in layers[:-1]:
        values = np.maximum(values @ layer[:-1] + layer[-1], 0)
    width = Ridge().fit(values, growth[is_object])
    layers[-1] = np.column_stack([layers[-1], np.append(width.coef_, width.intercept_)])
    return networks.plain(NOTE, TERMS, terms, layers)


def sizes_right(samples):
    """The share of images whose size is found within 40%, and the median of found over true."""
    ratios = []
    for each in samples:
        frame = nuclei.signal_of(each)
        ratios.append(
            take_census(frame).bright.size / true_size(each.truths[0], frame.pixel_volume)
        )
    return float(np.mean(np.abs(np.log(ratios)) < np.log(1.4))), float(np.median(ratios))


def main(argv=None):
    options = arguments(__doc__, 30, argv)
    fitted = fit(nuclei.sources(options.data, 0, options.limit), options.trials)
    networks.use("keypoints", fitted)
    held_out = nuclei.sources(options.data, 1, options.limit) | {
        "MoNuSeg": list(datasets.monuseg_he_nuclei(options.data, options.limit))
    }
    rows = [
        [name, *sizes_right([it for it in samples if it.truths[0].any()])]
        for name, samples in held_out.items()
        if not name.startswith("empty")
    ]
    harness.print_table(["held out", "size within 40%", "found over true"], rows)
    if options.write:
        networks.write("keypoints", fitted)


if __name__ == "__main__":
    main()
