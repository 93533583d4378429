"""Pixel stages on overlapping windows, as dask tasks."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
import zarr

from ..algorithms.regions.components import relabel
from ..core.arrays import Array, Doubles, Floats, Ints, Longs
from ..core.axes import DASK_CHECKPOINTS
from ..core.frame import Frame, Graph
from ..core.kernels import thread_count
from ..pipeline.survey import Box
from .joining import find_regions, join
from .windows import Tile, divide

_OVERVIEW = 4_000_000

Reader = Callable[[Array, tuple[int, ...]], Frame]


@dataclass
class _Stored:
    """The cores' labels on disk, and for each tile the region that each of its labels is."""

    labels: Any = None
    tiles: list[Tile] = field(default_factory=list)
    regions: list[Ints] = field(default_factory=list)
    rim: Longs = field(default_factory=lambda: np.zeros(0, np.int64))


@dataclass(frozen=True)
class DaskTiles:
    """The `Tiles` of a (C, Z, Y, X) dask array, whose windows `read` turns into frames.

    Labels wait in the folder `scratch`. A task can be run twice, so a worker may be lost.
    """

    channels: Any
    spacing: Doubles
    read: Reader
    scratch: Path
    window: int
    _stored: _Stored = field(default_factory=_Stored)

    def through(self, view: Callable[[Frame], Frame]) -> "DaskTiles":
        read = self.read
        return replace(self, read=lambda block, origin: view(read(block, origin)))

    def gather(
        self, stage: Callable[[Frame], tuple[Ints, Graph]], halo: float, lattice: Longs | int = 1
    ) -> tuple[Ints, Graph]:
        stored = self._store(halo, lattice)
        found = self._run(stored.tiles, find_regions, stage, stored.labels)
        stored.regions, stored.rim, graph = join(found)
        return _row(len(stored.rim)), cast(Graph, graph)

    def classify(self, stage: Callable[[Frame], Ints], halo: float, count: int) -> Ints:
        stored = self._store(halo, 1)
        self._run(stored.tiles, _find_classes, stage, stored.labels)
        stored.regions = [_row(count).ravel()] * len(stored.tiles)
        return _row(count)

    def overview(self, stage: Callable[[Frame], Floats], halo: float) -> tuple[Frame, Longs]:
        shape = np.array(self.channels.shape[1:])
        strides = np.ones(3, np.int64)
        while prod((-(-shape // strides)).tolist()) > _OVERVIEW:
            strides[np.argmin(np.where(strides < shape, strides * self.spacing, np.inf))] += 1
        tiles = self._tiles(halo, strides)
        parts: list[Frame] = self._run(tiles, _thin_out, stage, strides)
        features = np.empty((len(parts[0].values), *-(-shape // strides)), np.float32)
        inside = np.ones(features.shape[1:], bool)
        for tile, part in zip(tiles, parts, strict=True):
            box = tuple(
                slice(each.start // k, -(-each.stop // k))
                for each, k in zip(tile.core, strides, strict=True)
            )
            features[:, *box] = part.values
            if part.inside is not None:
                inside[box] = part.inside
        spacing = self.spacing * strides.astype(float)
        spacing /= spacing[shape > 1].min(initial=np.inf)
        mask = None if inside.all() else inside
        return Frame(features, mask, spacing, is_colour=parts[0].is_colour), strides

    def rim(self) -> Longs:
        return self._stored.rim

    def painted(self, table: Ints) -> Any:
        """A lazy (Z, Y, X) image in which each region has its value in `table`."""
        stored, table = self._stored, np.append(np.int32(0), table.ravel())
        blocks = np.empty(stored.labels.cdata_shape, object)
        for index, tile, regions in zip(
            np.ndindex(blocks.shape), stored.tiles, stored.regions, strict=True
        ):
            block = dask.delayed(_paint)(stored.labels, tile.core, table[regions])
            blocks[index] = da.from_delayed(
                block, [each.stop - each.start for each in tile.core], np.int32
            )
        return da.block(blocks.tolist())

    def _store(self, halo: float, lattice: Longs | int) -> _Stored:
        stored = self._stored
        stored.tiles, stored.regions = self._tiles(halo, lattice), []
        chunks = tuple(each.stop for each in stored.tiles[0].core)
        stored.labels = zarr.create_array(
            self.scratch / uuid4().hex, shape=self.channels.shape[1:], chunks=chunks, dtype=np.int32
        )
        return stored

    def _tiles(self, halo: float, lattice: Longs | int) -> list[Tile]:
        return divide(self.channels.shape, self.spacing, halo, lattice, self.window)

    def _run(self, tiles: list[Tile], work: Callable[..., Any], *arguments: Any) -> list[Any]:
        read = self.read

        def task(block: Array, number: int) -> Any:
            tile = tiles[number]
            return work(read(block, tuple(each.start for each in tile.window)), tile, *arguments)

        delayed = dask.delayed(task, name=f"tile-{uuid4().hex}")
        tasks = [
            delayed(self.channels[:, *tile.window], number) for number, tile in enumerate(tiles)
        ]
        return list(dask.compute(*tasks, callbacks=DASK_CHECKPOINTS, num_workers=thread_count()))


def _find_classes(frame: Frame, tile: Tile, stage: Callable[[Frame], Ints], store: Any) -> None:
    store[tile.core] = stage(frame)[tile.inner()]


def _thin_out(frame: Frame, tile: Tile, stage: Callable[[Frame], Floats], strides: Longs) -> Frame:
    box = tuple(
        slice(each.start, each.stop, k) for each, k in zip(tile.inner(), strides, strict=True)
    )
    inside = None if frame.inside is None else frame.inside[box].copy()
    return Frame(stage(frame)[:, *box].copy(), inside, frame.spacing, is_colour=frame.is_colour)


def _paint(store: Any, core: Box, values: Ints) -> Ints:
    return relabel(store[core], values)


def _row(count: int) -> Ints:
    return np.arange(1, count + 1, dtype=np.int32)[None, None]
