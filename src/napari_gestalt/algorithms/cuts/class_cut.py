"""Foreground from background: a normalized cut of the complete graph over appearance classes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Doubles, Floats, Ints, Longs
from ...core.frame import Frame
from ...core.kernels import in_chunks
from ..clustering.kmeans import fit_centres, nearest_centre
from ..graphs.ncut import graph_of_matrix, ncut
from ..graphs.recursive_cuts import Solver
from ..merging.weights import weights
from ..pixels.filters import extend_past_mask, residual_noise, smooth
from ..pixels.illumination import level_lighting
from ..pixels.intensity import quantiles, sample_pixels, spread_indices
from ..pixels.normalize import FULL_SCALE
from .sides import Lean

Classifier = Callable[[Floats], Bools]

_SAMPLE = 16_384
_FITTED = 4096  # Of the sample, for the classes' centres.
_ISLANDS = 0.05  # Of a mask of small islands, more than this share is rim.
_BRIGHTER, _BRIGHTER_ON_ISLANDS = 0.3, 0.9  # As evidence, beside 1 for a whole rim.
_CROWDED = 0.3  # A rim with more foreground than this misplaces the background.
_LEAST_NOISES = 3.5  # Sides nearer than this many deviations are the halves of noise.
_LEVELS = 4097
_CLASSES, _GREY_CLASSES = 48, 24
_LEAST_SHARE = 0.03  # Of the sample, for pixels that stand out.
_LEAST_CONTRAST = 10.0
_REPORTED_WIDTH = 0.5
_TISSUE_SOFTNESS = 0.1
# Haematoxylin and eosin in Lab: light, and between pink and violet.
_STAIN_LIGHTNESS, _STAIN_REDNESS = 30.0, 5.0


class ClassCut(NamedTuple):
    """The foreground, and the sample of pixels that decided it, with their classes."""

    side: Bools
    pixels: Longs
    classes: Ints
    centres: Floats
    classify: Classifier  # Of (C, N) features, less the lighting.
    lighting: Floats | None
    lean: Lean

    def ncut(self, side: Bools) -> float:
        """The Ncut of any `side` when only like pixels are tied: 0 to about 1 for a blind cut."""
        sizes = np.bincount(2 * self.classes + side.take(self.pixels))
        kinds = np.flatnonzero(sizes)
        sizes = sizes[kinds]
        ties = _affinities(self.centres[kinds // 2], sizes / sizes.sum(), _REPORTED_WIDTH, 0)
        return ncut(graph_of_matrix(ties), kinds % 2)


def class_cut(frame: Frame, border: Longs, solver: Solver, usual: Doubles | None) -> ClassCut:
    """Cut by appearance. The flat indices `border` are pixels that are likely to be background.

    `usual` is as for `Lean.is_foreground`.
    """
    features = denoised(frame)
    levelled = level_lighting(frame, features)
    points = levelled.reshape(len(features), -1)
    rim = points[:, border[spread_indices(len(border), _SAMPLE)]]
    likely = rim
    has_islands = frame.inside is not None and len(border) > _ISLANDS * frame.pixel_count
    if len(points) == 1 and has_islands:
        likely = rim[:, rim[0] <= quantiles(rim, 0.3)[0]]  # Small islands' rims cross the objects.
    pixels, classes, centres, classify = _cut_classes(frame, points, likely, solver)
    sample = points[:, pixels]
    side = classify(sample)
    brighter = _BRIGHTER_ON_ISLANDS if has_islands else _BRIGHTER
    lean = Lean.of(sample, side, classify(rim), 0 if frame.is_colour else brighter)
    if not lean.is_foreground(usual):
        side, classify = ~side, _opposite(classify)
    if side.any() and classify(likely).mean() > (0.5 if frame.is_colour else _CROWDED):
        pixels, classes, centres, classify = _cut_classes(frame, points, sample[:, ~side], solver)
        if np.mean(classify(sample) == side) < 0.5:
            classify = _opposite(classify)
    noise = residual_noise(frame.noise, _blur(frame), frame.shape, frame.spacing)
    if usual is not None and np.linalg.norm(lean.difference) < _LEAST_NOISES * noise:
        classify = _nothing  # An empty frame, on the scale of the others.
    side = classify(points).reshape(frame.shape)
    lighting = None if levelled is features else features - levelled
    return ClassCut(side, pixels, classes, centres, classify, lighting, lean)


def _opposite(classify: Classifier) -> Classifier:
    return lambda points: ~classify(points)


def _nothing(points: Floats) -> Bools:
    return np.zeros(points.shape[1], np.bool_)


def _cut_classes(
    frame: Frame, points: Floats, rim: Floats, solver: Solver
) -> tuple[Longs, Ints, Floats, Classifier]:
    """Sort a sample of the (C, N) `points` into classes and cut them. `rim` is background."""
    fitted, background = weights("bipartition"), np.median(rim, axis=1, keepdims=True)
    pixels = sample_with_rare(frame, points, background)
    offsets = points[:, pixels] - background
    distances = _lengths(offsets)
    # Only debris lies past the full scale, and it must not make all else look like background.
    reach = min(quantiles(distances, fitted["clip"])[0] or float(distances.max()) or 1, FULL_SCALE)
    # The more the rim varies, as in dense tissue, the less `_compress` bends distances.
    spread = fitted["unevenness"] * quantiles(_lengths(rim - background), 0.5)[0] / reach
    softness = fitted["softness"] + spread**2
    is_tissue = frame.is_colour and softness > _TISSUE_SOFTNESS and _is_stained(background[:, 0])

    def looks(offsets: Floats) -> Floats:
        if is_tissue:  # Stain only darkens, so a lumen is as much background as the stroma is.
            offsets = np.minimum(offsets[:1], 0)
        return _compress(offsets, reach, softness)

    sample = looks(offsets)
    some = sample[:, spread_indices(len(pixels), _FITTED * len(points))]
    centres = fit_centres(some, _CLASSES if len(points) > 1 else _GREY_CLASSES, 4)
    classes = nearest_centre(sample, centres)
    sizes = np.bincount(classes, minlength=len(centres))
    classes = (np.cumsum(sizes > 0, dtype=np.int32) - 1).take(classes)
    centres, sizes = centres[sizes > 0], sizes[sizes > 0]
    sides = np.zeros(1, np.bool_)
    if len(centres) > 1:
        ties = _affinities(centres, sizes / sizes.sum(), fitted["width"], fitted["regulariser"])
        sides = solver(graph_of_matrix(ties)).side

    def by_class(points: Floats) -> Bools:
        def part(start: int, stop: int) -> Bools:
            return sides[nearest_centre(looks(points[:, start:stop] - background), centres)]

        return np.concatenate(in_chunks(part, points.shape[1], 2 * points.size))

    classify = by_class if len(points) > 1 else _by_level(by_class, background[0, 0], reach)
    return pixels, classes, centres, classify


def _by_level(classify: Classifier, middle: float, reach: float) -> Classifier:
    """A faster `classify` for one channel: the few thresholds at which the side changes."""
    levels = np.linspace(middle - reach, middle + reach, _LEVELS, dtype=np.float32)
    sides = classify(levels[None])
    changes = levels[1:][sides[1:] != sides[:-1]]

    def by_level(points: Floats) -> Bools:
        side = np.full(points.shape[1], sides[0])
        for level in changes:
            side ^= points[0] >= level
        return side

    return by_level


def _is_stained(lab: Floats) -> bool:
    lightness, redness, yellowness = lab
    return bool(lightness > _STAIN_LIGHTNESS and redness > max(_STAIN_REDNESS, 2 * yellowness))


def denoised(frame: Frame) -> Floats:
    """The features, smoothed as far as their noise asks."""
    features = extend_past_mask(frame.values, frame.inside, frame.spacing)
    return smooth(features, _blur(frame), frame.spacing)


def _blur(frame: Frame) -> float:
    fitted = weights("bipartition")
    return float(min(fitted["smoothing"] * frame.noise**0.5, fitted["most_sigma"]))


def sample_with_rare(frame: Frame, points: Floats, background: Floats | None = None) -> Longs:
    """Evenly spread pixels, and more of those that stand out if they are too few to count."""
    pixels = sample_pixels(frame.shape, frame.inside, _SAMPLE)
    if background is None:
        background = np.median(points[:, pixels], axis=1, keepdims=True)
    distances = _lengths(points[:, pixels] - background)
    # Nine times the median distance is six deviations of a Gaussian background.
    level = max(9 * quantiles(distances, 0.5)[0], _LEAST_CONTRAST)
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


def _affinities(centres: Floats, shares: Doubles, width: float, regulariser: float) -> Doubles:
    """The summed affinity between the pixels of each two classes."""
    squares = np.square(centres[:, None] - centres, dtype=np.float64).sum(axis=2)
    pairs = np.outer(shares, shares)
    likeness = np.exp(-squares / (width**2 * np.sum(pairs * squares) + 1e-30))
    # A little affinity between all pairs makes it dear to cut off a few outliers.
    return np.asarray(pairs * (likeness + regulariser * np.sum(pairs * likeness)))
