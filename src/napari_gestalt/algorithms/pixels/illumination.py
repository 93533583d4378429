"""Uneven lighting, found as the smooth surface on which most of an image lies."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Doubles, Floats
from ...core.frame import Frame
from .resample import CoarseGrid

_BLOCKS = 1000
_LEAST_BLOCKS = 200
_DEGREES = (2, 2, 4, 4, 6, 6, 6)  # One round each; stiff at first, so as not to follow objects.
_LEAST_RANGE = 15.0
_LEAST_FLAT_MISS = 2.0
_FIT = 12.0  # How much nearer the background must lie to the surface than to a constant.
_KEPT = 4.0
_LEAST_OBJECT = 0.1  # An object's least contrast, as a share of the lighting's range.


class _Fit(NamedTuple):
    miss: float
    surface: Doubles
    kept: Bools


def level_lighting(frame: Frame, features: Floats) -> Floats:
    """The `features` less their background, if that is smooth and far from flat.

    A polynomial suits bright and dark objects of any size, which an opening does not.
    """
    extents = (frame.spacing * frame.shape)[np.array(frame.shape) > 1]
    step = (extents.prod() / _BLOCKS) ** (1 / frame.ndim)
    grid = CoarseGrid(frame.shape, frame.spacing, max(step, 4))
    blocks = np.stack([grid.shrink(each) for each in features])
    shape, values = blocks.shape[1:], blocks.reshape(len(blocks), -1).T
    usable = np.ones(len(values), np.bool_)
    if frame.inside is not None:
        usable = grid.shrink(frame.inside.astype(np.float32)).ravel() > 0.5
    if np.count_nonzero(usable) < _LEAST_BLOCKS:
        return features
    flat_miss = _flat_miss(values[usable])
    if flat_miss < _LEAST_FLAT_MISS:
        return features

    terms = {degree: _monomials(shape, degree) for degree in set(_DEGREES)}
    fit = min((_fit(terms, values, usable, sign) for sign in (1, -1)), key=lambda fit: fit.miss)
    unevenness = _range(fit.surface[fit.kept])
    if unevenness < _LEAST_RANGE or flat_miss < _FIT * fit.miss:
        return features
    surface = (fit.surface - fit.surface[fit.kept].mean(axis=0)).T.astype(np.float32, order="C")
    levelled = features - np.stack([grid.enlarge(each.reshape(shape)) for each in surface])
    # If no object is left once the gradient is removed, the gradient was the picture: keep it.
    left = max(np.ptp(each if frame.inside is None else each[frame.inside]) for each in levelled)
    return levelled if left > _LEAST_OBJECT * unevenness + 4 * frame.noise else features


def _fit(terms: dict[int, Doubles], values: Floats, usable: Bools, sign: int) -> _Fit:
    """Least squares on ever better guesses at the background, for objects of this `sign`."""
    kept = usable
    for degree in _DEGREES:
        known = terms[degree][kept]
        normal = known.T @ known + 1e-9 * np.eye(known.shape[1])
        surface = terms[degree] @ np.linalg.solve(normal, known.T @ values[kept])
        misses = np.linalg.norm(values - surface, axis=1)
        usual = float(np.median(misses[usable]))
        kept = usable & ((misses <= 2 * usual) | (sign * (values - surface).sum(axis=1) < 0))
    return _Fit(usual, surface, usable & (misses <= _KEPT * usual))


def _flat_miss(values: Floats) -> float:
    """Half of the narrowest range that holds 40% of the values: small if a large part is flat."""
    ordered, count = np.sort(values, axis=0), int(0.4 * len(values))
    return float(np.linalg.norm((ordered[count:] - ordered[:-count]).min(axis=0))) / 2


def _range(values: Floats | Doubles) -> float:
    low, high = np.quantile(values, [0.05, 0.95], axis=0)
    return float(np.linalg.norm(high - low))


def _monomials(shape: tuple[int, ...], degree: int) -> Doubles:
    """A column for each product of up to `degree` coordinates, and a row for each block."""
    z, y, x = (np.vander(np.linspace(-1, 1, length), degree + 1, True) for length in shape)
    powers = product(*(range(min(degree + 1, length)) for length in shape))
    k, j, i = np.array([each for each in powers if sum(each) <= degree]).T
    return (z[:, None, None, k] * y[:, None, j] * x[:, i]).reshape(-1, len(k))
