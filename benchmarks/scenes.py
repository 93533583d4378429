"""Large 16-bit images with known labels, tiled from the small labelled ones."""

from itertools import cycle
from pathlib import Path

import numpy as np

from . import datasets

_TILE = 256


def nuclei_mosaic(data: Path, width: int) -> tuple[np.ndarray, np.ndarray]:
    """A square of DSB 2018 crops, as a 12-bit camera with an offset would record them."""
    samples = cycle(datasets.dsb2018_nuclei(data))
    tiles = -(-width // _TILE)
    image, truth = (np.zeros((tiles * _TILE,) * 2, np.int32) for _ in range(2))
    for number, (row, column) in enumerate(np.ndindex(tiles, tiles)):
        sample = next(samples)
        part = np.s_[row * _TILE : (row + 1) * _TILE, column * _TILE : (column + 1) * _TILE]
        labels = sample.truths[0][:_TILE, :_TILE].astype(np.int32)
        image[part] = sample.image[:_TILE, :_TILE]
        truth[part] = np.where(labels, labels + 1000 * number, 0)
    return _as_camera(image[:width, :width]), truth[:width, :width]


def nuclei_volume(data: Path, shape=(64, 256, 256)) -> tuple[np.ndarray, np.ndarray]:
    """A Go-Nuclear crop, mirrored until it fills `shape`."""
    sample = next(datasets.gonuclear_3d_nuclei(data))
    padding = [
        (0, max(want - have, 0)) for want, have in zip(shape, sample.image.shape, strict=True)
    ]
    image, truth = (
        np.pad(each, padding, "symmetric")[tuple(map(slice, shape))]
        for each in (sample.image, sample.truths[0])
    )
    return _as_camera(image), truth


def _as_camera(image: np.ndarray) -> np.ndarray:
    low_bits = np.random.default_rng(0).integers(16, size=image.shape, dtype=np.uint16)
    return image.astype(np.uint16) * 16 + low_bits + 100
