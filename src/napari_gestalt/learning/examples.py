"""Labelled planes, brought to the network's scale and split into training and held-out parts."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, spatial
from skimage.segmentation import expand_labels
from torch import Tensor

from ..core.arrays import Array, Bools, Floats, Ints
from ..core.progress import checkpoint
from .predict import REACH, resized

UNKNOWN = -1

_RADIUS = 8.0  # Of the largest disc in a typical object, in the network's pixels.
_STROKE_GAP = 16.0  # The same for the way from a stroke to the nearest of another class.
_OBJECT_ZOOMS, _CLASS_ZOOMS = (1 / 32, 3.0), (0.25, 0.5, 1.0)
_SPREAD, _ALIKE = 8, 1.0  # In the network's pixels, and as a share of the variance.
_HELD_SHARE = 0.2
_MOST_POINTS, _MOST_PLANES = 2000, 16


@dataclass(frozen=True)
class Example:
    """One plane.

    Attributes
    ----------
    values : (C, Y, X) tensor
    labels : (Y, X) int32
        Objects from 1 on a background of 0, or classes from 0; `UNKNOWN` where nothing was said.
    steps : (float, float)
        The height and width of a pixel, in the model's pixels.
    key : tuple of int
        A checksum of the plane, and the box of what is known in it.
    is_new : (Y, X) bool
        Where no earlier model has trained.
    """

    values: Tensor
    labels: Ints
    steps: tuple[float, float]
    key: tuple[int, ...]
    is_new: Bools

    @classmethod
    def of(
        cls, values: Tensor, labels: Ints, steps: tuple[float, float], seen: Sequence[Sequence[int]]
    ) -> "Example":
        """The example of a plane, which earlier models may have `seen`."""
        checksum = zlib.crc32(values[:, ::8, ::8].numpy().tobytes())
        ((rows, columns),) = ndimage.find_objects((labels != UNKNOWN).view(np.uint8))
        is_new = np.ones(labels.shape, bool)
        for other, top, left, bottom, right in seen:
            is_new[top:bottom, left:right] &= other != checksum
        key = checksum, rows.start, columns.start, rows.stop, columns.stop
        return cls(values, labels, steps, key, is_new)

    def zoomed(self, zoom: float, has_strokes: bool) -> "Example":
        """The known part and its surroundings, in the network's pixels."""
        checkpoint()
        zooms = zoom * np.array(self.steps)
        margins = (REACH / zooms).astype(int)
        starts, stops = np.maximum(self.key[1:3] - margins, 0), self.key[3:] + margins
        rows, columns = map(slice, starts, stops)
        labels = self.labels[rows, columns]
        if has_strokes:  # A thin stroke would fall between the new pixels.
            labels = expand_labels(labels - UNKNOWN, max(1.0 / zooms.min() - 1, 0)) + UNKNOWN
        shape = np.maximum(np.rint(labels.shape * zooms), 1).astype(int).tolist()
        axes = zip(shape, labels.shape, strict=True)
        nearest = np.ix_(*[((np.arange(new) + 0.5) * old / new).astype(int) for new, old in axes])
        values = resized(self.values[None, :, rows, columns], tuple(shape))[0]
        is_new = self.is_new[rows, columns][nearest]
        labels = _spread(labels[nearest], values.numpy()) if has_strokes else labels[nearest]
        return replace(self, values=values, labels=labels, is_new=is_new)


def _spread(strokes: Ints, values: Floats) -> Ints:
    """The strokes, and the pixels near them that look the same. A dot alone is soon memorised."""
    gaps, (y, x) = ndimage.distance_transform_edt(strokes == UNKNOWN, return_indices=True)
    smooth = ndimage.gaussian_filter(values, (0, 1, 1))
    is_alike = np.square(smooth - smooth[:, y, x]).sum(0) <= _ALIKE * smooth.var((1, 2)).sum()
    return np.where((gaps <= _SPREAD) & is_alike, strokes[y, x], UNKNOWN)


def objects(labels: Ints) -> Iterator[tuple[tuple[slice, ...], Floats]]:
    """Each object's box, and its distance transform there. Unknown pixels do not bound it."""
    padded = np.pad(labels, 1, "edge")
    for label, box in enumerate(ndimage.find_objects(np.maximum(labels, 0)), 1):
        if box is not None:
            around = padded[tuple(slice(it.start, it.stop + 2) for it in box)]
            within = np.pad((around == label) | (around == UNKNOWN), 1)
            yield box, ndimage.distance_transform_edt(within)[2:-2, 2:-2] * (labels[box] == label)


def object_scale(examples: Sequence[Example]) -> dict[str, float]:
    """The fields of a `Model` that describe its objects' sizes."""
    radii, areas = np.transpose(
        [
            (depth.max() * it.steps[1], np.count_nonzero(depth) * np.prod(it.steps))
            for it in examples
            for _, depth in objects(it.labels)
        ]
    )
    least, low, middle, high = np.percentile(areas, [5, 25, 50, 75]).tolist()
    return {
        "zoom": float(np.clip(_RADIUS / np.median(radii), *_OBJECT_ZOOMS)),
        "size": float(2 * np.sqrt(middle / np.pi)),
        # A few objects say little about how unlike they can be.
        "size_spread": float(np.hypot(np.log(high / low) / 1.35, 1 / np.sqrt(len(areas)))),
        "least_area": least,
    }


def class_scale(examples: Sequence[Example]) -> dict[str, float]:
    """The zoom at which the classes look most unlike, and strokes of two stay well apart."""
    gaps = []
    for example in examples:
        points = np.argwhere(example.labels != UNKNOWN)
        points = points[:: len(points) // _MOST_POINTS + 1]
        classes, places = example.labels[tuple(points.T)], points * example.steps
        for own in np.unique(classes) if np.ptp(classes) else ():
            gaps.append(spatial.KDTree(places[classes != own]).query(places[classes == own])[0])
    gap = np.median(np.concatenate(gaps)) if gaps else _STROKE_GAP
    zooms = [it for it in _CLASS_ZOOMS if it >= min(_STROKE_GAP / gap / 2, 1)]
    return {"zoom": max(zooms, key=lambda zoom: _separation(examples, zoom))}


def _separation(examples: Sequence[Example], zoom: float) -> float:
    """Fisher's criterion, on the local mean and contrast under the strokes."""
    rows, classes = [], []
    for example in examples[:: len(examples) // _MOST_PLANES + 1]:
        checkpoint()
        points = np.argwhere(example.labels != UNKNOWN)
        points = points[:: len(points) // _MOST_POINTS + 1]
        offsets = np.arange(-3, 4)[:, None] / zoom / example.steps
        y, x = (
            (points[:, None] + offsets).astype(int).clip(0, np.subtract(example.labels.shape, 1)).T
        )
        around = example.values.numpy()[:, y[:, None], x[None]]
        rows.append(np.vstack([around.mean((1, 2)), around.std((1, 2))]).T)
        classes.append(example.labels[tuple(points.T)])
    features, own = np.vstack(rows), np.concatenate(classes)
    means = np.array([features[own == it].mean(0) for it in np.unique(own)])
    within = np.cov(features - means[np.searchsorted(np.unique(own), own)], rowvar=False, ddof=0)
    return float(np.trace(np.linalg.pinv(within) @ np.cov(means, rowvar=False, ddof=0)))


def held_out(example: Example, has_strokes: bool) -> Bools:
    """A strip on the right with a fifth of the new labels. It cuts no object."""
    labels, is_new = example.labels, example.is_new & (example.labels != UNKNOWN)
    columns = np.nonzero(is_new & (has_strokes | (labels > 0)))[1]
    if not len(columns):
        return np.zeros(labels.shape, bool)
    strip = is_new & (np.arange(labels.shape[1]) > np.quantile(columns, 1 - _HELD_SHARE))
    return strip if has_strokes else np.where(labels > 0, mostly_in(labels, strip), strip)


def mostly_in(labels: Array, region: Bools) -> Bools:
    """The pixels of the objects that lie more in `region` than out of it."""
    labels = np.maximum(labels, 0)
    votes = np.bincount(labels.ravel(), np.where(region, 1, -1).ravel())
    return np.asarray((votes > 0)[labels] & (labels > 0))
