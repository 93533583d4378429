"""Blobs as extrema in scale space, each described in terms that ignore its size and brightness."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Array, Doubles, Floats, Ints
from ...core.frame import Frame
from ...core.kernels import kernel
from .scale_space import Scale

_RADII = (0.8, 1.3, 1.8, 2.5, 3.5)  # Of the rings round a blob, in sigmas. A disc's rim is at 1.4.
TERMS = (
    "sigma",
    "over the noise",
    "over the usual response of the other sign",
    "over the strongest of the other sign",
    "over the strongest of its sign",
    "finer response",
    "coarser response",
    "share outside the image",
    "height over the floor",
    *(
        "centre" if (what, radius) == ("mean", _RADII[0]) else f"{what} at {radius}"
        for radius in _RADII
        for what in ("mean", "spread", "greatest", "least")
    ),
    "axes",
)
_RINGS = TERMS.index("centre")
_ANGLES = np.arange(10) * np.pi / 5
_OFFSETS = np.multiply.outer(_RADII, np.c_[np.sin(_ANGLES), np.cos(_ANGLES)]).astype(np.float32)
_LEAST_NOISES = 2.0
_MOST_AT_A_SCALE = 200
_SHARPER = 3  # Rings are read this many scales finer than the blob.


class Keypoints(NamedTuple):
    """Each blob's (N, 3) place, sigma, response (negative for a dark one) and (N, K) `TERMS`.

    Where a scale has very many, a sample stands for them: each for `counts` blobs.
    """

    places: Floats
    sigmas: Floats
    responses: Floats
    counts: Floats
    terms: Floats


def find_keypoints(frame: Frame, space: list[Scale], floors: tuple[float, float]) -> Keypoints:
    """The bright and the dark blobs of `frame`. `floors` are its darkest and brightest levels."""
    found, parts = np.empty(space[0].values.size // 4 + 1, np.int32), []
    for at, scale in enumerate(space):
        count = _extrema(scale.responses, _LEAST_NOISES * scale.noise, found)
        places = np.column_stack(np.unravel_index(found[:count], scale.values.shape)) * scale.steps
        responses, counts = scale.responses.take(found[:count]), np.ones(count, np.float32)
        if frame.inside is not None:
            is_inside = frame.inside[*np.rint(places / frame.spacing).astype(int).T]
            places, responses, counts = places[is_inside], responses[is_inside], counts[is_inside]
        strongest = responses.max(initial=1e-6), -responses.min(initial=-1e-6)
        if len(responses) > _MOST_AT_A_SCALE:
            # The strongest all count, since a sample could miss the few objects among them.
            order, half = np.argsort(-np.abs(responses), kind="stable"), _MOST_AT_A_SCALE // 2
            every = -(-(len(order) - half) // half)
            kept = np.append(order[:half], order[half::every])
            places, responses, counts = places[kept], responses[kept], counts[kept]
            counts[half:] = every
        finer, coarser = space[max(at - 1, 0)], space[min(at + 1, len(space) - 1)]
        sharp = space[max(at - _SHARPER, 0)]
        facts = np.array([scale.sigma, scale.noise, *scale.energies[-2:] ** 2, *strongest, *floors])
        terms = np.zeros((len(places), len(TERMS)), np.float32)
        steps = np.array([finer.steps, coarser.steps, sharp.steps])
        volumes = finer.responses, coarser.responses, sharp.values
        _describe(places, responses, *volumes, steps, facts, _OFFSETS, terms)
        parts.append((places, responses, counts, terms))
    places, responses, counts, terms = map(np.concatenate, zip(*parts, strict=True))
    # A blob that is much stronger at the next scale belongs there.
    kept = terms[:, 5:7].max(axis=1) < 1.15
    terms, sigmas = terms[kept], terms[kept, 0]
    terms[:, :5], terms[:, 8:] = np.log(terms[:, :5]), np.arcsinh(terms[:, 8:])
    terms[:, -1] = max(frame.ndim, 2)
    return Keypoints(places[kept], sigmas, responses[kept], counts[kept], terms)


@kernel
def _extrema(responses: Floats, least: float, found: Ints) -> int:
    """List the flat indices of the maxima over `least`, and of the minima under -`least`."""
    planes, height, width = responses.shape
    count, limit = 0, np.float32(least)
    for row in range(planes * height):
        z, y = row // height, row % height
        line = responses[z, y]
        for x in range(width):
            size = abs(line[x])
            if size <= limit or count == len(found):
                continue
            sign = line[x] / size
            # Of equal neighbours, the first is the extremum.
            is_top = x == 0 or sign * line[x - 1] < size
            if not is_top or sign * line[min(x + 1, width - 1)] > size:
                continue
            for k in range(max(z - 1, 0), min(z + 2, planes)):
                for j in range(max(y - 1, 0), min(y + 2, height)):
                    for i in range(max(x - 1, 0), min(x + 2, width)):
                        is_top &= sign * responses[k, j, i] <= size
            found[count] = row * width + x
            count += is_top
    return count


@kernel
def _sample(volume: Floats, steps: Doubles, z: float, y: float, x: float) -> float:
    """The value at a place, bilinear within the nearest plane. The edges are repeated."""
    planes, height, width = volume.shape
    k = min(int(z / steps[0] + 0.5), planes - 1)
    v, u = min(max(y / steps[1], 0.0), height - 1.0), min(max(x / steps[2], 0.0), width - 1.0)
    j, i = int(v), int(u)
    below, right = min(j + 1, height - 1), min(i + 1, width - 1)
    top = volume[k, j, i] + (u - i) * (volume[k, j, right] - volume[k, j, i])
    low = volume[k, below, i] + (u - i) * (volume[k, below, right] - volume[k, below, i])
    return float(top + (v - j) * (low - top))


@kernel
def _describe(
    places: Doubles,
    responses: Floats,
    finer: Floats,
    coarser: Floats,
    sharp: Floats,
    steps: Doubles,
    facts: Doubles,
    offsets: Array,
    terms: Floats,
) -> None:
    """Fill the `TERMS`, before their logs are taken. Levels are in units of the response."""
    sigma, turns = facts[0], offsets.shape[1]
    last_y, last_x = (sharp.shape[1] - 1) * steps[2, 1], (sharp.shape[2] - 1) * steps[2, 2]
    for point in range(len(places)):
        z, y, x, response = places[point, 0], places[point, 1], places[point, 2], responses[point]
        row, size, dark = terms[point], abs(response), int(response < 0)
        row[0], row[1], row[2] = sigma, size / facts[1], size / (facts[3 - dark] + 1e-6)
        row[3], row[4] = size / facts[5 - dark], size / facts[4 + dark]
        row[5] = _sample(finer, steps[0], z, y, x) / response
        row[6] = _sample(coarser, steps[1], z, y, x) / response
        centre, outside = _sample(sharp, steps[2], z, y, x), 0
        for ring in range(len(offsets)):
            total, squares, greatest, least = 0.0, 0.0, -1e30, 1e30
            for turn in range(turns):
                v, u = y + sigma * offsets[ring, turn, 0], x + sigma * offsets[ring, turn, 1]
                outside += not (0 <= v <= last_y and 0 <= u <= last_x)
                value = (_sample(sharp, steps[2], z, v, u) - centre) / response
                total, squares = total + value, squares + value * value
                greatest, least = max(greatest, value), min(least, value)
            mean, at = total / turns, _RINGS + 4 * ring
            # Levels count from the innermost ring, which is steadier than the centre.
            inner = -row[_RINGS] if ring else mean
            row[at] = mean - inner if ring else -mean
            row[at + 1] = np.sqrt(max(squares / turns - mean * mean, 0.0))
            row[at + 2], row[at + 3] = greatest - inner, least - inner
        row[7] = outside / (len(offsets) * turns)
        row[8] = (centre - facts[6 + dark]) / response - row[_RINGS]
