"""A method on an image that is larger than memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from ..algorithms.pixels.normalize import Scaling, make_frame
from ..algorithms.regions.tiling import Whole
from ..core.arrays import Array, Doubles
from ..core.axes import rearrange
from ..core.frame import Frame
from ..pipeline.report import Findings, Report
from ..pipeline.schedule import each_frame
from ..pipeline.stack import Lazy, Recipe, Spacing, Stack, finite
from ..workflow.steps import METHODS, TILED_METHODS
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
    per_plane: bool = False,
    report: Report | None = None,
    window: int = WINDOW,
) -> Any:
    """Segment `image`, reading about `window` pixels at a time, on dask's current scheduler.

    The labels are a dask array, which can be read for as long as the folder `scratch` is kept.
    Workers on other machines must see that folder under the same name.
    """
    if method not in TILED_METHODS:
        raise ValueError(f"{method} cannot work in tiles; these can: {', '.join(TILED_METHODS)}.")
    lazy = _InTiles(image, Path(scratch).resolve(), window)
    return METHODS[method].function(
        lazy, **options, axes=axes, spacing=spacing, per_plane=per_plane, report=report
    )


@dataclass(frozen=True)
class _InTiles(Lazy):
    image: Any
    scratch: Path
    window: int

    def segment(
        self,
        recipe: Recipe,
        axes: str | None,
        spacing: Spacing,
        report: Report | None,
        per_plane: bool,
        classes: bool,
    ) -> Any:
        stack = _TiledStack(self, axes, spacing, per_plane)
        layout, used = stack.layout, 0

        def paint(frame: Frame, findings: Findings) -> Any:
            nonlocal used
            findings.details = None
            table = recipe(frame, findings)
            findings.count = int(table.max(initial=0))
            frame.turn.wait()
            if classes or frame.index % layout.slabs == 0:  # Else a plane numbers on.
                used = 0
            table = np.where(table > 0, table + used, 0).astype(np.int32)
            used += findings.count
            assert isinstance(frame.whole.tiles, DaskTiles)
            return frame.whole.tiles.painted(table)

        empty = da.zeros(stack.frame_shape, dtype=np.int32)
        frames = [empty if each is None else each for each in each_frame(paint, stack, report)]
        times = [
            da.concatenate(frames[i : i + layout.slabs])
            for i in range(0, len(frames), layout.slabs)
        ]
        return rearrange(da.stack(times), "TZYX", layout.label_axes)


class _TiledStack(Stack):
    """Its frames have a survey and tiles, in place of pixels."""

    most_pixels = 2**40

    def __init__(self, job: _InTiles, axes: str | None, spacing: Spacing, per_plane: bool) -> None:
        super().__init__(job.image, axes, spacing, None, per_plane)
        self._job = job
        chunks = getattr(job.image, "chunks", None) or "auto"
        self._lazy = (
            job.image
            if isinstance(job.image, da.Array)
            else da.from_array(job.image, chunks, name=False)
        )

    def frame(self, index: int) -> Frame:
        survey = self.surveyed(index)
        time, planes = self.layout.locate(index)
        whole = Whole(self.frame_shape, constants=survey.whole.constants, is_settled=True)
        read = partial(_window, self.scaling, self.spacing, self.unit, whole)
        channels = self.layout.channels(self._lazy, time)[:, planes]
        tiles = DaskTiles(channels, self.spacing, read, self._job.scratch, self._job.window)
        return replace(
            survey,
            features=np.broadcast_to(np.float32(0), (len(survey.features), *self.frame_shape)),
            inside=None if survey.pixel_count else np.zeros((1, 1, 1), bool),
            index=index,
            whole=replace(whole, survey=survey, tiles=tiles),
        )


def _window(
    scaling: Scaling, spacing: Doubles, unit: float, whole: Whole, channels: Array, origin: Any
) -> Frame:
    frame = make_frame(channels, finite(channels, None), scaling, spacing, unit)
    return replace(frame, whole=replace(whole, origin=origin))
