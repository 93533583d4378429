"""The data of File > Open Sample. It ships with scikit-image or is generated here."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data

from . import clouds
from .core.arrays import Array, Doubles

Sample = list[tuple[Array, dict[str, Any], str]]


def photo() -> Sample:
    """A cup of coffee, in RGB."""
    return [(data.coffee(), {"name": "coffee"}, "image")]


def tissue() -> Sample:
    """Colonic glands stained with DAB and haematoxylin, in RGB."""
    return [(data.immunohistochemistry(), {"name": "tissue"}, "image")]


def nuclei() -> Sample:
    """A synthetic 16-bit fluorescence field of nuclei."""
    random, spacing = np.random.default_rng(1), (0.325, 0.325)
    distance, brightness = _scatter(random, (512, 512), spacing, count=45, radius=5.5)
    image = _photograph(random, brightness * (distance < 1), spacing)
    return [(image, {"name": "nuclei (synthetic)", **_calibration(spacing)}, "image")]


def cells_3d() -> Sample:
    """A synthetic stack of nuclei and membranes, with planes farther apart than its pixels."""
    random, spacing = np.random.default_rng(2), (1.0, 0.4, 0.4)
    distance, brightness = _scatter(random, (24, 160, 160), spacing, count=16, radius=7.5)
    channels = [
        ("membranes", "magenta", np.exp(-(((distance - 1) / 0.07) ** 2))),
        ("nuclei", "green", brightness * (distance < 0.65)),
    ]
    shared = {"blending": "additive", **_calibration(spacing)}
    return [
        (
            _photograph(random, signal, spacing),
            {"name": f"{name} 3D (synthetic)", "colormap": colour, **shared},
            "image",
        )
        for name, colour, signal in channels
    ]


def grid() -> Sample:
    """Sixteen points: part of a grid, and two outlying pairs."""
    return [(clouds.grid(), {"name": "small grid", "size": 0.5}, "points")]


def blocks() -> Sample:
    """Points spread over two rectangles."""
    return [(clouds.blocks(), {"name": "two blocks", "size": 0.7}, "points")]


def ring_and_blobs() -> Sample:
    """A ring of points, with one blob within it and one beside it."""
    return [(clouds.ring_and_blobs(), {"name": "ring and blobs", "size": 1.3}, "points")]


def _calibration(spacing: Sequence[float]) -> dict[str, Any]:
    ndim = len(spacing)
    return {"scale": spacing, "units": ("µm",) * ndim, "axis_labels": tuple("zyx"[-ndim:])}


def _scatter(
    random: np.random.Generator,
    shape: tuple[int, ...],
    spacing: Sequence[float],
    count: int,
    radius: float,
) -> tuple[Doubles, Doubles]:
    """Each pixel's distance to the nearest of some ellipsoids (1 on it), and its brightness."""
    ndim = len(shape)
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    distance, brightness = np.full(shape, np.inf), np.zeros(shape)
    centres: list[Doubles] = []
    while len(centres) < count:
        centre = random.uniform(0.06, 0.94, ndim) * shape * spacing
        if any(np.linalg.norm(centre - other) < 2.1 * radius for other in centres):
            continue
        centres.append(centre)
        turn = np.linalg.qr(random.normal(size=(ndim, ndim))).Q
        offsets = (places - centre) @ (turn / (radius * random.uniform(0.8, 1.2, ndim)))
        own = np.sqrt(np.einsum("...i,...i", offsets, offsets))
        brightness[own < distance] = random.uniform(0.55, 1)
        distance = np.minimum(distance, own)
    return distance, brightness


def _photograph(random: np.random.Generator, signal: Doubles, spacing: Sequence[float]) -> Array:
    """`signal` as a camera would record it: grainy, blurred, with shot noise and an offset."""
    grain = gaussian_filter(random.normal(size=signal.shape), np.divide(0.6, spacing))
    light = gaussian_filter(signal * np.exp(0.12 * grain / grain.std()), np.divide(0.35, spacing))
    return np.asarray(100 + 12 * random.poisson(12 + 250 * light), np.uint16)
