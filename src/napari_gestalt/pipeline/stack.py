"""The entry and exit that all methods share: from a user's array to frames, and back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.pixels.normalize import Scaling, fit_scaling, make_frame
from ..algorithms.pixels.specimen import Faults, find_faults, with_specimen
from ..algorithms.regions.components import label_pieces
from ..core.arrays import Array, Bools, Ints
from ..core.axes import Layout, load
from ..core.frame import Frame
from ..core.progress import checkpoint
from .report import Findings, Report
from .schedule import each_frame
from .survey import Box, Pixels, is_large, survey

Spacing = Sequence[float | None] | None
Recipe = Callable[[Frame, Findings], Ints]

MOST_PIXELS = 2**30
"""In one frame. It keeps every index and label within int32."""


def covers(mask: Array) -> Bools:
    """Where a mask is neither 0 nor NaN."""
    return np.asarray((mask > 0) | (mask < 0))


class Stack:
    """A user's image, read one frame at a time with one intensity scale for all."""

    most_pixels = MOST_PIXELS

    def __init__(
        self,
        image: ArrayLike,
        axes: str | None,
        spacing: Spacing,
        mask: ArrayLike | None,
        per_plane: bool = False,
        superpixels: ArrayLike | None = None,
    ) -> None:
        # Lazy arrays stay lazy, so that a time-lapse is loaded frame by frame.
        array: Any = image if hasattr(image, "shape") else np.asarray(image)
        self._image = array
        if np.dtype(self._image.dtype).kind not in "biuf":
            raise ValueError(f"An image must hold real numbers, not {self._image.dtype}.")
        self.layout = Layout.of(self._image.shape, axes, per_plane)
        planes, rows, columns = self.layout.shape_of("ZYX")
        self.frame_shape = planes // self.layout.slabs, rows, columns
        (self._times,) = self.layout.shape_of("T")
        self.frame_count = self._times * self.layout.slabs
        self._loaded: dict[int, Pixels] = {}
        self._last_survey: tuple[object, Pixels] | None = None
        self._last_faults: tuple[int, Callable[[], Faults]] | None = None
        if (pixels := prod(self.layout.shape_of("ZYX"))) > self.most_pixels:
            raise ValueError(
                f"One frame has {pixels:,} pixels, over the limit of {self.most_pixels:,}: "
                "crop it, or use a coarser level. superpixels, dbscan, bipartition and "
                "normalized_cut can also work in tiles, through the gestalt command."
            )
        self.spacing, self.unit = self.layout.standard_spacing(spacing)
        step = dict(zip(self.layout.spatial_axes, () if spacing is None else spacing, strict=False))
        self._pixel_size = float(step.get("X") or 0) or None
        self._mask = None if mask is None else self.layout.standard_mask(mask)
        self._superpixels = (
            None if superpixels is None else self.layout.standard_mask(superpixels, "superpixels")
        )

    def __len__(self) -> int:
        return self.frame_count

    def __iter__(self) -> Iterator[Frame]:
        checkpoint("Reading")
        yield from map(self.frame, range(self.frame_count))

    @staticmethod
    def of(
        image: ArrayLike,
        axes: str | None,
        spacing: Spacing,
        mask: ArrayLike | None,
        per_plane: bool = False,
        superpixels: ArrayLike | None = None,
    ) -> "Stack":
        """The stack of a method's arguments. Its image may be a stack already, such as of tiles."""
        if isinstance(image, Stack):
            return image
        return Stack(image, axes, spacing, mask, per_plane, superpixels)

    def segment(self, recipe: Recipe, report: Report | None, classes: bool = False) -> Ints:
        """Label each frame with `recipe`, which gets at least one pixel to label.

        Labels that are `classes`, such as foreground, keep their numbers from plane to plane.
        """

        def label(frame: Frame, findings: Findings) -> Ints:
            labels = recipe(frame, findings)
            findings.count = int(labels.max())
            return labels

        return self.layout.join_frames(each_frame(label, self, report), number_on=not classes)

    def frame(self, index: int) -> Frame:
        """The time point at `index`, or the plane if each is segmented alone."""
        time, planes = self.layout.locate(index)
        scaling = self.scaling
        channels, inside = self._read(time)
        inside = None if inside is None or inside[planes].all() else inside[planes]
        frame = make_frame(channels[:, planes], inside, scaling, self.spacing, self.unit)
        frame = with_specimen(frame, channels[:, planes], self.faults(time))
        if self._superpixels is not None:
            frame = replace(frame, superpixels=_pieces(self._superpixels[time, planes], inside))
        if self._is_surveyed(self.frame_shape):
            frame = replace(frame, survey=self.surveyed(index))
        return replace(frame, index=index, pixel_size=self._pixel_size)

    def surveyed(self, index: int) -> Frame:
        """The frame at `index` if it is small, and else its survey."""
        time, planes = self.layout.locate(index)
        pixels = self._survey(time, planes.start or 0, self.frame_shape)
        frame = make_frame(*pixels, self.scaling, self.spacing, self.unit)
        frame = with_specimen(frame, pixels[0], self.faults(time))
        return replace(frame, pixel_size=self._pixel_size)

    def faults(self, time: int) -> Callable[[], Faults]:
        """The search, done at most once, for what is not specimen at this time point."""
        if self._last_faults is None or self._last_faults[0] != time:
            is_whole = not self._is_surveyed(self.layout.shape_of("ZYX"))
            facts = *self._measured(time), "S" in self.layout.axes, is_whole
            self._last_faults = time, cache(lambda: find_faults(*facts))
        return self._last_faults[1]

    @cached_property
    def scaling(self) -> Scaling:
        """The intensity scale of all frames."""
        return fit_scaling(
            map(self._measured, range(self._times)),
            "S" in self.layout.axes,
            lambda time: self.faults(time)().specimen(*self._measured(time))[0],
        )

    def _measured(self, time: int) -> Pixels:
        """All planes of a time point, or their survey."""
        shape = self.layout.shape_of("ZYX")
        return self._survey(time, 0, shape) if self._is_surveyed(shape) else self._read(time)

    def _is_surveyed(self, shape: tuple[int, ...]) -> bool:
        return is_large(shape) and self._mask is None and self._superpixels is None

    def _survey(self, time: int, plane: int, shape: tuple[int, ...]) -> Pixels:
        def read(box: Box) -> Pixels:
            checkpoint()
            box = slice(plane + box[0].start, plane + box[0].stop), *box[1:]
            channels = load(self.layout.channels(self._image, time, box))
            return channels, finite(channels, None)

        if self._last_survey is None or self._last_survey[0] != (time, plane, shape):
            pixels = (
                survey(read, shape) if is_large(shape) else read(tuple(slice(0, n) for n in shape))
            )
            self._last_survey = (time, plane, shape), pixels
        return self._last_survey[1]

    def _read(self, time: int) -> Pixels:
        if time not in self._loaded:
            self._loaded = {time: self._load(time)}
        return self._loaded[time]

    def _load(self, time: int) -> Pixels:
        checkpoint()
        channels = self.layout.frame(self._image, time)
        inside = None if self._mask is None else covers(self._mask[time])
        if self._superpixels is not None:
            labelled = covers(self._superpixels[time])
            inside = labelled if inside is None else inside & labelled
        return channels, finite(channels, inside)


def finite(channels: Array, inside: Bools | None) -> Bools | None:
    """The pixels of `inside` that are finite in every channel; None for all pixels."""
    if channels.dtype.kind == "f":
        is_finite = np.asarray(np.isfinite(channels).all(axis=0))
        inside = is_finite if inside is None else inside & is_finite
    return None if inside is None or inside.all() else np.ascontiguousarray(inside)


def _pieces(labels: Array, inside: Bools | None) -> Ints:
    """The connected pieces of a user's labels, whatever their values."""
    if inside is not None:
        labels = np.where(inside, labels, 0)
    if labels.dtype.kind == "f" and np.any(labels % 1):
        raise ValueError("superpixels must be labels, but has values that are not whole.")
    if labels.min() < 0 or labels.max() >= 2**31:
        labels = (np.unique(labels, return_inverse=True)[1] + 1) * (labels != 0)
    return label_pieces(labels)
