"""A method on an image that is larger than memory."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from ..algorithms.pixels.normalize import Scaling, make_frame
from ..algorithms.pixels.specimen import Faults, with_specimen
from ..core.arrays import Array, Doubles, Ints
from ..core.axes import Layout, load, rearrange
from ..core.frame import Frame, all_specimen
from ..pipeline.report import Findings, Report
from ..pipeline.schedule import each_frame
from ..pipeline.stack import Recipe, Spacing, Stack, covers, finite
from ..workflow.steps import STEPS, tiled_steps
from .dask_tiles import DaskTiles
from .windows import WINDOW


def segment_in_tiles(
    method: str,
    image: Any,
    options: Mapping[str, Any],
    scratch: Path,
    *,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: Any = None,
    per_plane: bool = False,
    report: Report | None = None,
    window: int = WINDOW,
) -> Any:
    """Segment `image`, reading about `window` pixels at a time, on dask's current scheduler.

    The labels are a dask array, which can be read for as long as the folder `scratch` is kept.
    Workers on other machines must see that folder under the same name. The `mask` may be lazy.
    """
    if method not in tiled_steps():
        raise ValueError(f"{method} cannot work in tiles; these can: {', '.join(tiled_steps())}.")
    if mask is not None:
        image = _masked(image, Layout.of(image.shape, axes), mask)
    stack = _TiledStack(image, axes, spacing, per_plane, Path(scratch).resolve(), window)
    return STEPS[method].function(stack, **options, report=report)


def _lazy(array: Any) -> Any:
    if isinstance(array, da.Array):
        return array
    return da.from_array(array, getattr(array, "chunks", None) or "auto", name=False)


def _masked(image: Any, layout: Layout, mask: Any) -> Any:
    """The image with NaN outside the mask, so that each window brings its own part of it."""
    mask = _lazy(mask if hasattr(mask, "shape") else np.asarray(mask))
    mask = rearrange(mask, layout.mask_axes(mask.shape), layout.axes)
    return da.where(mask.map_blocks(covers, dtype=bool), _lazy(image), np.float32("nan"))


class _TiledStack(Stack):
    """Its frames have a survey and tiles in place of pixels, and its labels are lazy."""

    most_pixels = 2**40

    def __init__(
        self,
        image: Any,
        axes: str | None,
        spacing: Spacing,
        per_plane: bool,
        scratch: Path,
        window: int,
    ) -> None:
        super().__init__(image, axes, spacing, None, per_plane)
        self._scratch, self._window = scratch, window
        self._lazy = _lazy(image)

    def segment(self, recipe: Recipe, report: Report | None, classes: bool = False) -> Any:
        def label(frame: Frame, findings: Findings) -> tuple[Any, Ints]:
            findings.details = None  # In tiles they hold one value for each region, and no image.
            table = recipe(frame, findings)
            findings.count = int(table.max(initial=0))
            return frame.tiles, table

        slabs, frames, used = self.layout.slabs, [], 0
        for index, found in enumerate(each_frame(label, self, report)):
            used = 0 if classes or index % slabs == 0 else used  # Planes get unique labels.
            if found is None:
                frames.append(da.zeros(self.frame_shape, dtype=np.int32))
                continue
            tiles, table = found
            frames.append(tiles.painted(np.where(table > 0, table + used, 0).astype(np.int32)))
            used += int(table.max(initial=0))
        times = [da.concatenate(frames[i : i + slabs]) for i in range(0, len(frames), slabs)]
        return rearrange(da.stack(times), "TZYX", self.layout.label_axes)

    def frame(self, index: int) -> Frame:
        survey = self.surveyed(index)
        time, planes = self.layout.locate(index)
        faults = self.faults(time)()
        read = partial(_window, self.scaling, faults, self.spacing, self.unit, self.frame_shape)
        channels = self.layout.channels(self._lazy, time)[:, planes]
        tiles = DaskTiles(channels, self.spacing, read, self._scratch, self._window)
        count = None
        if channels.dtype.kind == "f":
            count = int(load(da.isfinite(channels).all(axis=0).sum()))
            if count < prod(self.frame_shape):  # All windows then take the path of a masked frame.
                tiles = tiles.through(lambda window: replace(window, inside=window.mask))
        return replace(
            survey,
            values=np.broadcast_to(np.float32(0), (len(survey.values), *self.frame_shape)),
            inside=None,
            find_specimen=all_specimen,
            tiled_count=count,
            index=index,
            survey=survey,
            tiles=tiles,
        )


def _window(
    scaling: Scaling,
    faults: Faults,
    spacing: Doubles,
    unit: float,
    full_shape: Any,
    channels: Array,
    origin: Any,
) -> Frame:
    frame = make_frame(channels, finite(channels, None), scaling, spacing, unit)
    return with_specimen(
        replace(frame, origin=origin, full_shape=full_shape), channels, lambda: faults
    )
