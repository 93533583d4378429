"""The fields of nuclei that the networks are fitted on, and those that are held out.

Only generated fields and data under CC0 are fitted on: the even-numbered images of DSB 2018, and
the first Go-Nuclear crop.
"""

from functools import cache

import numpy as np

from napari_gestalt.algorithms.pixels.channels import STAIN, signal
from napari_gestalt.pipeline.stack import Stack

from .. import datasets
from ..datasets import Sample
from . import fields


@cache
def sources(data, half, limit=None):
    """Samples by source: those to fit on if `half` is 0, and else those that are held out."""
    random, share = np.random.default_rng(half), 1 / 4 if half else 1
    real = list(datasets.dsb2018_nuclei(data, limit))[half::2]

    volumes = list(datasets.gonuclear_3d_nuclei(data))[half::2]

    def made(count, make):
        return [_sample(*make()) for _ in range(limit or round(count * share))]

    def volume():
        spacing = random.choice([1, 2, 3]), 1, 1
        image, labels = fields.nuclei(random, fields.log_uniform(random, 8, 24), (42, 64, 64))
        return image[:: spacing[0]], labels[:: spacing[0]], spacing

    def varied_volume():
        each, (dz, dy) = volumes[0], random.choice([(1, 1), (2, 1), (1, 2), (2, 2)])
        starts = random.integers(np.add(each.image.shape, 4) // 5)
        box = tuple(map(slice, starts, [None] * 3, (dz, dy, dy)))
        image = each.image[box] + random.normal(0, random.uniform(0, 20), each.image[box].shape)
        return image, each.truths[0][box], tuple(np.multiply(each.spacing, (dz, dy, dy)))

    def varied():
        each = real[random.integers(len(real))]
        return fields.varied(random, each.image, each.truths[0])

    crops = [
        list(fields.empty_crops(each.image, each.truths[0], side))
        for each in real
        for side in (64, 96, 128)
    ]
    return {
        "DSB 2018": real,
        "DSB 2018, varied": made(240, varied),
        "Go-Nuclear": volumes,
        "generated": made(600, lambda: fields.nuclei(random)),
        "generated spots": made(40, lambda: fields.spots(random)),
        "generated, 3D": made(90, volume),
        "Go-Nuclear, varied": made(16, varied_volume),
        "empty, real": [_sample(it) for own in crops for it in own[:: 1 + len(own) // 6]],
        "empty, generated": made(240, lambda: fields.empty(random)),
    }


def signal_of(sample):
    """The one-channel frame in which the nuclei of `sample` are bright."""
    frame = frame_of(sample.image, sample.spacing)
    is_stained = frame.rgb is not None
    return signal(frame, is_stained, STAIN if is_stained else (0,))[0]


def frame_of(image, spacing=None):
    axes = "YXS" if image.shape[-1] == 3 else "ZYX"[-image.ndim :]
    return Stack(image, axes, spacing, None).frame(0)


def _sample(image, labels=None, spacing=None):
    return Sample(
        "", image, [np.zeros(image.shape, np.int32) if labels is None else labels], spacing
    )
