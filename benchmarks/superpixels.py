"""Superpixels beside scikit-image and fast-slic: time, and achievable segmentation accuracy."""

import os
from functools import partial

import numpy as np
from fast_slic.avx2 import SlicAvx2
from skimage.segmentation import slic

import napari_gestalt as gestalt

from . import datasets, harness, scenes


def fast_slic(image, threads):
    return SlicAvx2(num_components=400, num_threads=threads).iterate(image)


def compare(title, cases):
    """Print the mean over `cases`, each of which is named calls and their truths."""
    rows = {}
    for calls, truths in cases:
        for name, call in calls.items():
            # One at a time: OpenMP's threads spin on for a while, and would slow the next in turn.
            seconds, labels = harness.side_by_side({name: call})[name]
            scores = 1e3 * seconds, gestalt.metrics.asa(labels, truths), len(np.unique(labels))
            rows.setdefault(name, []).append(scores)
    means = {name: np.mean(scores, axis=0) for name, scores in rows.items()}
    harness.print_table(
        [title, "ms", "times ours", "ASA", "superpixels"],
        [
            [name, f"{ms:.1f}", f"{ms / means['gestalt'][0]:.1f}", asa, round(count)]
            for name, (ms, asa, count) in means.items()
        ],
        digits=4,
    )


def photo_case(sample):
    calls = {
        "gestalt": partial(gestalt.superpixels, sample.image, count=400),
        **{
            f"fast-slic, {threads} threads": partial(fast_slic, sample.image, threads)
            for threads in sorted({1, 2, os.cpu_count()})
        },
        "scikit-image": partial(slic, sample.image, n_segments=400),
    }
    return calls, sample.truths


def grey_case(image, truth, count):
    # scikit-image scales grey to 0..1, where its default compactness gives a plain grid.
    calls = {"gestalt": partial(gestalt.superpixels, image, count=count)} | {
        f"scikit-image, compactness {compactness}": partial(
            slic, image, n_segments=count, compactness=compactness, channel_axis=None
        )
        for compactness in (0.1, 0.3)
    }
    return calls, [truth]


def main():
    arguments = harness.parser(__doc__).parse_args()
    data, limit = arguments.data, arguments.limit
    harness.print_machine("scikit-image", "fast-slic")
    compare("BSDS500 val, 400", map(photo_case, datasets.bsds500(data, limit=limit)))
    nuclei = datasets.dsb2018_nuclei(data, limit)
    compare("DSB 2018, 400", (grey_case(each.image, each.truths[0], 400) for each in nuclei))
    compare("2048², uint16, 5,000", [grey_case(*scenes.nuclei_mosaic(data, 2048), 5000)])
    compare("64x256x256, uint16, 5,000", [grey_case(*scenes.nuclei_volume(data), 5000)])


if __name__ == "__main__":
    main()
