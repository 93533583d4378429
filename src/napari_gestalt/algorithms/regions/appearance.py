"""What regions of a photo or of tissue look like: colour, texture and the edges around them."""

from dataclasses import replace
from math import gcd

import numpy as np

from ...core.arrays import Floats, Ints, Longs
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel
from ...core.progress import checkpoint
from ..clustering.kmeans import fit_centres, nearest_centre
from ..pixels.colour import light_axis
from ..pixels.derivatives import gradients
from ..pixels.filters import extend_past_mask, smooth
from ..pixels.intensity import spread_indices
from ..pixels.statistics import UNMEASURED, FrameStatistics
from .region_graph import RegionGraph, region_graph
from .tiling import places

_BINS = 32
_SAMPLES_PER_REGION = 48
_SAMPLES_FOR_BINS = 2048
_FINE, _COARSE, _WINDOW = 1.0, 2.0, 3.0  # Gaussian sigmas, in pixels.
_TEXTURE_WEIGHT = 5.0  # Rough and smooth areas then differ by a third of the full scale.


def describe(
    frame: Frame, labels: Ints, known: FrameStatistics = UNMEASURED
) -> tuple[RegionGraph, FrameStatistics]:
    """The region graph with colour and texture histograms, in that order, and its statistics.

    Its `edge_sums` are the gradients of lightness, of chroma, and of lightness at a coarser scale.
    """
    features = extend_past_mask(frame.values, frame.inside, frame.spacing)
    fine, fine_light, coarse_light = _scales(frame, features)
    maps = np.empty((3, *frame.shape), np.float32)
    gradients(fine, light_axis(frame), frame.spacing, maps[:2])
    gradients(coarse_light[None], np.ones(1, np.float32), frame.spacing, maps[2:])
    graph = region_graph(frame, labels, maps)
    del maps

    stride = known.stride or max(int(graph.sizes.mean() / _SAMPLES_PER_REGION), 1)
    pixels = _sample(frame, labels, len(graph), stride)
    nodes = labels.take(pixels) - 1
    colours = features.reshape(len(features), -1).take(pixels, axis=1)
    if frame.is_colour:
        colours[1:] *= 2
    textures = _responses(fine_light, coarse_light, pixels)
    few = spread_indices(len(nodes), _SAMPLES_FOR_BINS)
    bins = known.bins or tuple(fit_centres(it[:, few], _BINS, 4) for it in (colours, textures))
    counts = np.stack(
        [
            _histograms(*each, nodes, len(graph))
            for each in zip((colours, textures), bins, strict=True)
        ],
        1,
    )
    counts *= (graph.sizes / counts[:, 0].sum(axis=1))[:, None, None]
    return replace(graph, histograms=counts), replace(known, bins=bins, stride=stride)


def with_texture(frame: Frame) -> Floats:
    """The features and then ten texture responses, each as its mean around every pixel."""
    features = extend_past_mask(frame.values, frame.inside, frame.spacing)
    _, fine_light, coarse_light = _scales(frame, features)
    responses = _responses(fine_light, coarse_light, np.arange(fine_light.size))
    responses *= _TEXTURE_WEIGHT
    values = np.concatenate([features, responses.reshape(-1, *frame.shape)])
    return smooth(values, _WINDOW, frame.spacing)


def _scales(frame: Frame, features: Floats) -> tuple[Floats, Floats, Floats]:
    """The features at the fine scale, and lightness at the fine and the coarse."""
    fine = smooth(features, _FINE, frame.spacing)
    light = _lightness(frame, fine)
    return fine, light, smooth(light, (_COARSE**2 - _FINE**2) ** 0.5, frame.spacing)


def _responses(fine_light: Floats, coarse_light: Floats, pixels: Longs) -> Floats:
    """The (10, N) texture responses at `pixels`, on a log scale."""
    textures = np.empty((10, len(pixels)), np.float32)
    for scale, sigma, out in (
        (fine_light, _FINE, textures[:5]),
        (coarse_light, _COARSE, textures[5:]),
    ):
        in_chunks(_texture, len(pixels), 8 * len(pixels), scale, sigma, pixels, out)
    textures *= 2
    return np.log1p(textures, out=textures)


def _lightness(frame: Frame, features: Floats) -> Floats:
    if frame.is_colour or len(features) == 1:
        return np.asarray(features[0])
    return np.asarray(features.sum(axis=0) * light_axis(frame)[0])


def _sample(frame: Frame, labels: Ints, count: int, stride: int) -> Longs:
    """Flat indices of evenly spread pixels, among which every region has at least one."""
    _, height, width = frame.full_shape or frame.shape
    while gcd(stride, height * width) > 1:  # A shared factor would sample only some columns.
        stride += 1
    if frame.full_shape is None:
        pixels = np.arange(0, labels.size, stride)
    else:
        rows = np.arange(0, labels.size, frame.shape[2])
        columns = (-places(frame, rows) % stride)[:, None] + np.arange(0, frame.shape[2], stride)
        pixels = (rows[:, None] + columns)[columns < frame.shape[2]]
    sampled = labels.take(pixels)
    is_missed = np.bincount(sampled, minlength=count + 1) == 0
    is_missed[0] = False
    pixels = pixels[sampled > 0]
    return np.append(pixels, np.flatnonzero(is_missed.take(labels))) if is_missed.any() else pixels


def _histograms(points: Floats, centres: Floats, nodes: Ints, count: int) -> Floats:
    checkpoint()
    counts = np.bincount(
        nodes.astype(np.int64) * _BINS + nearest_centre(points, centres), minlength=count * _BINS
    )
    return counts.reshape(count, _BINS).astype(np.float32)


@kernel
def _texture(
    start: int, stop: int, image: Floats, sigma: float, pixels: Longs, out: Floats
) -> None:
    """The size of the slope in four directions in the plane, and of the Laplacian."""
    _, height, width = image.shape
    straight, slanted = np.float32(sigma / 2), np.float32(sigma / 8**0.5)
    for i in range(start, stop):
        row, x = np.uint32(pixels[i]) // np.uint32(width), np.uint32(pixels[i]) % np.uint32(width)
        z, y = np.uint32(row) // np.uint32(height), np.uint32(row) % np.uint32(height)
        up, down = np.uint32(max(int(y) - 1, 0)), np.uint32(min(int(y) + 1, height - 1))
        left, right = np.uint32(max(int(x) - 1, 0)), np.uint32(min(int(x) + 1, width - 1))
        north, south, west, east = (
            image[z, up, x],
            image[z, down, x],
            image[z, y, left],
            image[z, y, right],
        )
        out[0, i] = straight * abs(east - west)
        out[1, i] = straight * abs(south - north)
        out[2, i] = slanted * abs(image[z, down, right] - image[z, up, left])
        out[3, i] = slanted * abs(image[z, down, left] - image[z, up, right])
        out[4, i] = sigma**2 * abs(north + south + west + east - np.float32(4) * image[z, y, x])
