"""What the methods that cluster share: from a frame to points, and from centres to labels."""

from typing import Literal

import numpy as np

from ..algorithms.clustering.kmeans import nearest_centre
from ..algorithms.clustering.weighted_points import SAMPLE, Cloud, stratified_sample
from ..algorithms.pixels.colour import light_axis
from ..algorithms.regions.components import absorb_fragments, relabel
from ..algorithms.regions.region_graph import region_sums
from ..core.arrays import Floats, Ints, Longs
from ..core.frame import Frame
from ..core.progress import checkpoint
from .oversegment import oversegment

On = Literal["pixels", "superpixels"]

_BLOCK = 2**18
_LEAST_PIECE = 12  # A piece of fewer pixels joins a neighbour.


class Points:
    """A frame's pixels or superpixels, as points to cluster.

    Their coordinates are `values`, (V, Z, Y, X), whose first rows stand for the frame's
    features; then, if a unit of length has a `place_weight`, their position.
    """

    def __init__(self, frame: Frame, values: Floats, on: On, superpixel_count: int | None) -> None:
        self._frame, self._values = frame, values.reshape(len(values), -1)
        self._pieces = oversegment(frame, superpixel_count) if on == "superpixels" else None
        if self._pieces is not None:
            self._sizes, sums = region_sums(self._pieces, values)
            self._values = np.ascontiguousarray(sums.T / self._sizes, np.float32)

    def cloud(self, place_weight: float = 0, count: int = SAMPLE) -> Cloud:
        """A weighted sample of about `count` points."""
        if self._pieces is None:
            chosen, weights = stratified_sample(self._values, self._frame.inside, count)
            return Cloud.of(self._frame, self._at(chosen, place_weight), weights)
        chosen, weights = stratified_sample(self._values, None, count)
        points = self._at(chosen, place_weight)
        return Cloud.of(self._frame, points, weights * self._sizes[chosen], self._sizes.mean())

    def label(self, centres: Floats, place_weight: float = 0) -> Ints:
        """Label by the nearest centre: classes from dark to bright, or with position, pieces."""
        checkpoint("Labelling")
        frame = self._frame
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
        is_used = np.zeros(len(centres) + 1, bool)
        is_used[labels] = True
        return labels if is_used[1:].all() else relabel(labels, np.cumsum(is_used[1:]))

    def _nearest(self, centres: Floats, place_weight: float) -> Ints:
        if not place_weight:
            return nearest_centre(self._values, centres)
        total = self._values.shape[1]
        step = _BLOCK if self._pieces is None else total
        blocks = (np.arange(low, min(low + step, total)) for low in range(0, total, step))
        return np.concatenate(
            [nearest_centre(self._at(at, place_weight), centres) for at in blocks]
        )

    def _at(self, chosen: Longs, place_weight: float) -> Floats:
        values = self._values.take(chosen, axis=1)
        if not place_weight:
            return values
        shape = self._frame.shape
        if self._pieces is None:
            places = np.array(np.unravel_index(chosen, shape), np.float32)
        else:
            sums = region_sums(self._pieces, np.indices(shape, np.float32))[1]
            places = (sums.T / self._sizes)[:, chosen].astype(np.float32)
        places *= (place_weight * self._frame.spacing)[:, None]
        return np.vstack([values, places[np.array(shape) > 1]], dtype=np.float32)
