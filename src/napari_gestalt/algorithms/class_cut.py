"""Foreground from background: a normalized cut of the complete graph over appearance classes."""

import numpy as np

from .arrays import Bools, Doubles, Floats, Longs
from .filters import extend_past_mask, smooth
from .frame import Frame
from .intensity import sample_pixels, spread_indices
from .kernels import in_chunks
from .kmeans import fit_centres, nearest_centre
from .multilevel import multilevel_cut
from .ncut import graph_of_matrix

_SAMPLE = 16_384
_CLASSES = 48
_LEAST_SHARE = 0.03  # Of the sample, for pixels that stand out.
_LEAST_CONTRAST = 10.0
# Fitted on half of dsb2018-nuclei.
_SMOOTHING, _MOST_SIGMA = 0.7, 2.0
_CLIP = 0.99
_SOFTNESS = 0.03
_UNEVENNESS = 5.0
_WIDTH = 4.0
_REGULARISER = 0.1


def class_cut(frame: Frame, border: Longs) -> tuple[Bools, float | None]:
    """A side for each pixel, and the cut's Ncut; None if all pixels are of one class.

    The flat indices `border` are pixels that are likely to be background.
    """
    sigma = min(_SMOOTHING * frame.noise**0.5, _MOST_SIGMA)
    features = extend_past_mask(frame.features, frame.inside, frame.spacing)
    points = smooth(features, sigma, frame.spacing).reshape(len(features), -1)
    rim = points[:, border[spread_indices(len(border), _SAMPLE)]]
    background = np.median(rim, axis=1, keepdims=True)

    offsets = points[:, _sample(frame, points, background)] - background
    distances = _lengths(offsets)
    reach = float(np.quantile(distances, _CLIP) or distances.max() or 1)
    # Where the rim is no tight background, as in dense tissue, the root would only distort.
    softness = _SOFTNESS + (_UNEVENNESS * float(np.median(_lengths(rim - background))) / reach) ** 2
    sample = _compress(offsets, reach, softness)
    centres = fit_centres(sample, _CLASSES, 4)
    sizes = np.bincount(nearest_centre(sample, centres), minlength=len(centres))
    centres, sizes = centres[sizes > 0], sizes[sizes > 0]
    if len(centres) < 2:
        return np.zeros(frame.shape, np.bool_), None
    cut = multilevel_cut(graph_of_matrix(_affinities(centres, sizes / sizes.sum())))

    def sides(start: int, stop: int) -> Bools:
        return cut.side[
            nearest_centre(_compress(points[:, start:stop] - background, reach, softness), centres)
        ]

    side = np.concatenate(in_chunks(sides, points.shape[1], 2 * points.size))
    return side.reshape(frame.shape), cut.value


def _sample(frame: Frame, points: Floats, background: Floats) -> Longs:
    """Evenly spread pixels, and more of those that stand out if they are too few to count."""
    pixels = sample_pixels(frame.shape, frame.inside, _SAMPLE)
    distances = _lengths(points[:, pixels] - background)
    # Nine times the median distance is six deviations of a Gaussian background.
    level = max(9 * float(np.median(distances)), _LEAST_CONTRAST)
    lacking = int(_LEAST_SHARE * len(pixels)) - np.count_nonzero(distances > level)
    if lacking <= 0:
        return pixels

    def stands_out(start: int, stop: int) -> Bools:
        return _lengths(points[:, start:stop] - background) > level

    far = np.concatenate(in_chunks(stands_out, points.shape[1], points.size))
    rare = np.flatnonzero(far if frame.inside is None else far & frame.inside.ravel())
    if not len(rare):
        return pixels
    return np.append(pixels, np.resize(rare[spread_indices(len(rare), lacking)], lacking))


def _lengths(offsets: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("cn,cn->n", offsets, offsets)))


def _compress(offsets: Floats, reach: float, softness: float) -> Floats:
    """Clip distances from the background and take their root, to bring dim and bright together."""
    lengths = _lengths(offsets)
    roots = np.sqrt(np.minimum(lengths / reach, 1) + softness) - softness**0.5
    return np.asarray(offsets * (roots / np.maximum(lengths, 1e-6)), np.float32)


def _affinities(centres: Floats, shares: Doubles) -> Doubles:
    """The summed affinity between the pixels of each two classes."""
    squares = np.square(centres[:, None] - centres, dtype=np.float64).sum(axis=2)
    pairs = np.outer(shares, shares)
    likeness = np.exp(-squares / (_WIDTH**2 * np.sum(pairs * squares)))
    # A little affinity between all pairs makes it dear to cut off a few outliers.
    return np.asarray(pairs * (likeness + _REGULARISER * np.sum(pairs * likeness)))
