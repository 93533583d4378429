"""A count of the blobs in a channel, which tells their typical size and brightness.

A small network judges each blob by its shape and surroundings. So the typical object is one that
looks like an object, and not the brightest thing in the field.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Doubles, Floats
from ...core.frame import Frame
from ..merging.network import predict
from ..pixels.intensity import quantiles, sample_pixels
from ..pixels.keypoints import TERMS, Keypoints, find_keypoints
from ..pixels.normalize import FULL_SCALE, GLARE
from ..pixels.scale_space import Scale, scale_space
from ..regions.components import label_pieces, region_sizes
from ..regions.shapes import typical_diameter

DIAMETER_PER_SIGMA = 3.2
_RESPONSE_PER_HEIGHT = 0.3
_LOG_SIZES = np.arange(0.8, 6.2, 0.1, dtype=np.float32)[:, None]
_SIZE_SPREAD = 0.3  # Objects of one kind differ by this much in the log of their diameter.
_LEAST_SIZE = 2.5
_RIDGE_SCALES = 5
_SHARES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class Blobs(NamedTuple):
    """The blobs of one sign: their typical diameter and height, and about how many are typical.

    `purity` is the share of all the contrast in the image that they account for. `support` is
    the evidence for a size that was given, over that for their own.
    """

    size: float
    height: float
    number: float
    purity: float
    support: float = 1.0


class Census(NamedTuple):
    """A channel's `bright` and `dark` blobs, and the `terms` by which its kind is told."""

    bright: Blobs
    dark: Blobs
    terms: dict[str, float]


def keypoints_of(frame: Frame) -> tuple[Keypoints, list[Scale], list[float]]:
    """The keypoints of a one-channel frame, its scale space, and its values at `_SHARES`."""
    space = scale_space(frame, frame.values[0].clip(FULL_SCALE - GLARE, GLARE))
    levels = quantiles(
        space[0].values.take(sample_pixels(frame.shape, frame.inside, 2048)), *_SHARES
    )
    return find_keypoints(frame, space, (levels[1], levels[-2])), space, levels


def take_census(frame: Frame, size: float | None = None) -> Census:
    """Count the blobs of a one-channel frame. Their height is that of those of `size`, if given."""
    points, space, levels = keypoints_of(frame)
    odds, growth = predict("keypoints", TERMS, points.terms).T
    diameters = DIAMETER_PER_SIGMA * points.sigmas * np.exp(growth)
    contrasts = points.counts * (points.responses * points.sigmas) ** 2
    contrasts /= contrasts.sum() + 1e-9
    terms = _level_terms(frame, levels) | _ridge_terms(space)
    # However its grain is shaped, noise has no blob far above its own usual response.
    is_inner = points.terms[:, TERMS.index("share outside the image")] < 0.2
    for name in TERMS[1:3]:
        terms[f"most {name}"] = points.terms[is_inner, TERMS.index(name)].max(initial=0)
    found = []
    for name, own in (("bright", points.responses > 0), ("dark", points.responses < 0)):
        heights = np.abs(points.responses[own]) / _RESPONSE_PER_HEIGHT
        facts = odds[own], diameters[own], heights, points.counts[own], contrasts[own]
        found.append(_typical(*facts, size, max(frame.ndim, 2)))
        own_terms = _blob_terms(frame, space, found[-1], odds[own], contrasts[own], name == "dark")
        terms |= {f"{name}: {what}": value for what, value in own_terms.items()}
    return Census(found[0], found[1], terms)


def census_of_mask(frame: Frame, census: Census) -> Census | None:
    """`census` with the pieces of the rarer value for blobs, if `frame` has only two values."""
    values = frame.values[0] if frame.inside is None else frame.values[0][frame.inside]
    low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
    lows, highs = np.count_nonzero(values == low), np.count_nonzero(values == high)
    if not low < high or lows + highs < values.size:
        return None
    is_object = (frame.values[0] == (high if highs <= lows else low)) & frame.mask
    sizes = region_sizes(label_pieces(is_object))
    size = float(f"{typical_diameter(frame, sizes.astype(float)):.3g}")
    if size < _LEAST_SIZE:
        return None
    pieces, none = (Blobs(size, float(high - low), n, float(n > 0)) for n in (len(sizes), 0))
    return (
        Census(pieces, none, census.terms) if highs <= lows else Census(none, pieces, census.terms)
    )


def _typical(
    odds: Floats,
    diameters: Floats,
    heights: Array,
    counts: Floats,
    contrasts: Floats,
    size: float | None,
    ndim: int,
) -> Blobs:
    """The mode of the diameters, where each blob votes by how likely, large and plain it is."""
    if not len(odds):
        return Blobs(4.0, FULL_SCALE, 0.0, 0.0)
    chances, logs = 1 / (1 + np.exp(-odds.clip(-12, 12))), np.log(diameters)
    votes = counts * chances**5 * diameters ** (0.7 * ndim) * heights**0.4

    def nearness(centres: Floats | float) -> Floats:
        return np.asarray(np.exp(-0.5 * np.minimum(((logs - centres) / _SIZE_SPREAD) ** 2, 40)))

    near = nearness(_LOG_SIZES[(nearness(_LOG_SIZES) @ votes).argmax(), 0])
    mean = np.exp(np.average(logs, weights=votes * near.astype(float)))
    own = float(f"{max(mean, _LEAST_SIZE):.3g}")
    order, given = np.argsort(heights, kind="stable"), nearness(np.log(size or own))
    shares = np.cumsum((counts * chances**3 * given.astype(float))[order])
    height = heights[order[np.searchsorted(shares, shares[-1] / 2)]]
    sure = counts * chances**3 / 1.3  # An object is found at one or two scales.
    count = sure @ near
    support = max((each @ given + 1e-30) / (each @ near + 1e-30) for each in (votes, sure))
    return Blobs(own, float(height), float(count), float(contrasts @ chances), float(support))


def _blob_terms(
    frame: Frame, space: list[Scale], blobs: Blobs, odds: Floats, contrasts: Floats, is_dark: bool
) -> dict[str, float]:
    best = np.sort(np.append(odds, [-12.0] * 10))[::-1]
    upto = [it.energies for it in space if it.sigma * DIAMETER_PER_SIGMA < 1.2 * blobs.size]
    energies = np.sum(upto or [space[0].energies], axis=0)[:2] + 1e-3
    share = blobs.number * blobs.size**frame.ndim / (frame.pixel_count * frame.pixel_volume)
    return {
        "best odds": best[0],
        "third odds": best[2],
        "tenth odds": best[9],
        "odds of the strongest": contrasts @ odds.clip(-8, 8) / (contrasts.sum() + 1e-9),
        "purity": blobs.purity,
        "size": np.log(blobs.size),
        "count": np.log(blobs.number + 0.01),
        "cover": np.log(share + 1e-5),
        "height": np.log(blobs.height),
        "height over noise": np.log(blobs.height * blobs.size / (frame.noise + 0.1)),
        "energy over the other sign": np.log(energies[int(is_dark)] / energies[1 - is_dark]),
    }


def _level_terms(frame: Frame, levels: list[float]) -> dict[str, float]:
    span = levels[-1] - levels[0] + 1e-3
    gaps = {
        f"levels up to {at}": np.log(gap / span + 0.005)
        for at, gap in zip(_SHARES[1:], np.diff(levels), strict=True)
    }
    return gaps | {
        "span": np.log(span + 0.1),
        "span over noise": np.log(span / (frame.noise + 0.1) + 0.1),
        "width": np.log(min(max(frame.shape * frame.spacing), 400)),
    }


def _ridge_terms(space: list[Scale]) -> dict[str, float]:
    energies: Doubles = (
        np.array([space[min(at, len(space) - 1)].energies for at in range(8)]) + 1e-6
    )
    terms: dict[str, float] = {}
    for name, own in (("ridges", 2), ("valleys", 3)):
        at = int((energies[:_RIDGE_SCALES, own] / 2 ** (np.arange(_RIDGE_SCALES) / 2)).argmax())
        energy, squares = energies[at, [own, own + 2]]
        terms |= {
            f"{name}: scale": at,
            f"{name}: energy": np.log(energy + 1e-3),
            f"{name}: over the other sign": np.log(energy / energies[at, 5 - own]),
            f"{name}: over blobs": np.log(energy / energies[at, own - 2] ** (2 / 3)),
            f"{name}: cover": np.log(energy**2 / squares + 1e-4),
        }
    # How busy the image is at each scale: a photo is alike at all, and a micrograph is not.
    usual = np.log(energies[:, -2:].sum(axis=1) + 0.01)
    strong = np.log(energies[:, :2].sum(axis=1) + 1e-3) / 6
    for at in (1, 3, 5, 7):
        terms[f"usual response at scale {at}"] = usual[at] - usual[at - 1 - (at > 1)]
        terms[f"sparseness at scale {at}"] = strong[at] - usual[at]
    return terms
