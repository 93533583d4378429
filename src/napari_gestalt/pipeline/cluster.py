"""What the methods that cluster share: from a frame to points, and from centres to labels."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Literal

import numpy as np

from ..algorithms.clustering.kmeans import nearest_centre
from ..algorithms.clustering.weighted_points import SAMPLE, Cloud, stratified_sample
from ..algorithms.pixels.colour import light_axis
from ..algorithms.regions.components import absorb_fragments, relabel
from ..algorithms.regions.region_graph import region_sums
from ..algorithms.regions.tiling import one_region
from ..core.arrays import Floats, Ints, Longs
from ..core.frame import Frame
from ..core.progress import checkpoint
from .fitting import counted, fit_on_frames
from .oversegment import is_constant, oversegment
from .report import Findings, Report
from .stack import Stack

On = Literal["pixels", "superpixels"]

_FRAMES = 32
_BLOCK = 2**18
_LEAST_PIECE = 12  # A piece of fewer pixels joins a neighbour.


Labeller = Callable[["Points", Findings], Ints]


def segment_clusters(
    stack: Stack,
    report: Report | None,
    prepare: Callable[[Frame], "Points"],
    fit: Callable[[Iterable["Points"]], Labeller],
    position: bool = False,
) -> Ints:
    """Label each frame's points as `fit` decides, from a sample of the frames.

    A class thus has one number in all frames. With `position` labels are pieces, and each frame
    is fitted alone.
    """

    def fit_together(frames: Iterator[Frame]) -> Labeller | None:
        first = next(frames, None)
        return None if first is None else fit(map(prepare, chain([first], frames)))

    is_alone = position or len(stack) == 1
    shared = None if is_alone else fit_on_frames(stack, report, _FRAMES, fit_together)

    def recipe(frame: Frame, findings: Findings) -> Ints:
        if shared is not None:
            return shared(prepare(frame), findings)
        if is_constant(frame):
            return one_region(frame)
        points = prepare(frame)
        checkpoint("Clustering")
        labels = fit([points])(points, findings)
        return labels if position else _without_gaps(labels)

    return stack.segment(recipe, report, classes=not position)


def _without_gaps(labels: Ints) -> Ints:
    is_used = np.zeros(labels.max() + 1, bool)
    is_used[labels] = True
    return labels if is_used[1:].all() else relabel(labels, np.cumsum(is_used[1:]))


class Points:
    """A frame's pixels or superpixels, as points to cluster.

    Their coordinates are `values`, (V, Z, Y, X), whose first rows stand for the frame's
    features; then, if a unit of length has a `place_weight`, their position.
    """

    def __init__(self, frame: Frame, values: Floats, on: On, superpixel_count: int | None) -> None:
        self.frame, self.values = frame, values.reshape(len(values), -1)
        self.image, self.counted = values, counted(frame)
        self._counts = self.counted.inside
        self._pieces = oversegment(frame, superpixel_count) if on == "superpixels" else None
        if self._pieces is not None:
            self._sizes, sums = region_sums(self._pieces, values)
            self.values = np.ascontiguousarray(sums.T / self._sizes, np.float32)
            self._counts = None
            if self.counted is not frame:
                shares = region_sums(self._pieces, self.counted.mask[None].astype(np.float32))[1]
                shares = shares[:, 0] / self._sizes
                self._counts = shares >= shares.max() / 2

    def cloud(self, place_weight: float = 0, count: int = SAMPLE) -> Cloud:
        """A weighted sample of about `count` points."""
        chosen, weights = stratified_sample(self.values, self._counts, count)
        points = self._at(chosen, place_weight)
        if self._pieces is None:
            return Cloud.of(self.frame, points, weights)
        return Cloud.of(self.frame, points, weights * self._sizes[chosen], self._sizes.mean())

    def label(self, centres: Floats, place_weight: float = 0) -> Ints:
        """Label by the nearest centre: classes from dark to bright, or with position, pieces."""
        checkpoint("Labelling")
        frame = self.frame
        colours = centres[:, : len(frame.values)]
        order = np.argsort(colours @ light_axis(frame), kind="stable")
        labels = self._nearest(centres[order], place_weight)
        labels += 1
        if self._pieces is not None:
            labels = relabel(self._pieces, labels)
        labels = labels.reshape(frame.shape)
        if frame.inside is not None:
            labels *= frame.inside
        if place_weight:
            return absorb_fragments(labels, frame.values, colours[order], float(_LEAST_PIECE))
        return labels

    def _nearest(self, centres: Floats, place_weight: float) -> Ints:
        if not place_weight:
            return nearest_centre(self.values, centres)
        total = self.values.shape[1]
        step = _BLOCK if self._pieces is None else total
        blocks = (np.arange(low, min(low + step, total)) for low in range(0, total, step))
        return np.concatenate(
            [nearest_centre(self._at(at, place_weight), centres) for at in blocks]
        )

    def _at(self, chosen: Longs, place_weight: float) -> Floats:
        values = self.values.take(chosen, axis=1)
        if not place_weight:
            return values
        shape = self.frame.shape
        if self._pieces is None:
            places = np.array(np.unravel_index(chosen, shape), np.float32)
        else:
            sums = region_sums(self._pieces, np.indices(shape, np.float32))[1]
            places = (sums.T / self._sizes)[:, chosen].astype(np.float32)
        places *= (place_weight * self.frame.spacing)[:, None]
        return np.vstack([values, places[np.array(shape) > 1]], dtype=np.float32)
