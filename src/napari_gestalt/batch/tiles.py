"""Pixel stages on overlapping windows, as dask tasks, joined into one region graph."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, cast
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
import zarr

from ..algorithms.arrays import Array, Bools, Doubles, Floats, Ints, Longs
from ..algorithms.components import relabel
from ..algorithms.frame import Frame
from ..algorithms.kernels import thread_count
from ..algorithms.progress import checkpoint
from ..algorithms.region_graph import RegionGraph
from ..algorithms.whole import Described, places
from ..methods.survey import Box

WINDOW = 5_000_000
"""The pixels in a window, where a stage's reach allows."""
_MOST_WINDOW = 2**26
_OVERVIEW = 4_000_000

Reader = Callable[[Array, tuple[int, ...]], Frame]


class _Tile(NamedTuple):
    """A `core`, which the tile answers for, and the `window` that it looks at."""

    core: Box
    window: Box

    def inner(self, margin: int = 0) -> Box:
        """The core and a `margin`, within the window."""
        return tuple(
            slice(max(core.start - window.start - margin, 0), core.stop - window.start + margin)
            for core, window in zip(*self, strict=True)
        )


class _Found(NamedTuple):
    """The regions in or beside a core: their labels in the window, and their first pixels."""

    labels: Longs
    keys: Longs
    is_in_core: Bools
    rim: Longs
    graph: RegionGraph | None


@dataclass
class _Stored:
    """The cores' labels on disk, and for each tile the region that each of its labels is."""

    labels: Any = None
    tiles: list[_Tile] = field(default_factory=list)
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
    window: int = WINDOW
    _stored: _Stored = field(default_factory=_Stored)

    def through(self, view: Callable[[Frame], Frame]) -> "DaskTiles":
        read = self.read
        return replace(self, read=lambda block, origin: view(read(block, origin)))

    def gather(
        self,
        stage: Callable[[Frame], tuple[Ints, Described]],
        reach: float,
        lattice: Longs | int = 1,
    ) -> tuple[Ints, Described]:
        stored = self._store(reach, lattice)
        parts: list[_Found] = self._run(stored.tiles, _find_regions, stage, stored.labels)
        # Two tiles that see the same region agree on its first pixel.
        keys, firsts, nodes = np.unique(
            np.concatenate([each.keys for each in parts]), return_index=True, return_inverse=True
        )
        is_real = (
            np.bincount(nodes, np.concatenate([each.is_in_core for each in parts]), len(keys)) > 0
        )
        numbers = np.cumsum(is_real, dtype=np.int32)
        stored.rim = np.bincount(nodes, np.concatenate([each.rim for each in parts]), len(keys))[
            is_real
        ]
        by_tile = np.split(nodes, np.cumsum([len(each.keys) for each in parts])[:-1])
        for part, own in zip(parts, by_tile, strict=True):
            stored.regions.append(np.zeros(part.labels.max(initial=0), np.int32))
            stored.regions[-1][part.labels - 1] = numbers[own]
        graphs = [
            (each.graph, own)
            for each, own in zip(parts, by_tile, strict=True)
            if each.graph is not None
        ]
        del parts
        graph = _joined(graphs, firsts).subset(is_real) if graphs else None
        return _row(int(is_real.sum())), cast(Described, graph)

    def classify(self, stage: Callable[[Frame], Ints], reach: float, count: int) -> Ints:
        stored = self._store(reach, 1)
        self._run(stored.tiles, _find_classes, stage, stored.labels)
        stored.regions = [_row(count).ravel()] * len(stored.tiles)
        return _row(count)

    def overview(self, stage: Callable[[Frame], Floats], reach: float) -> tuple[Frame, Longs]:
        shape = np.array(self.channels.shape[1:])
        strides = np.ones(3, np.int64)
        while prod((-(-shape // strides)).tolist()) > _OVERVIEW:
            strides[np.argmin(np.where(strides < shape, strides * self.spacing, np.inf))] += 1
        tiles = list(self._tiles(reach, strides))
        parts: list[Frame] = self._run(tiles, _thin_out, stage, strides)
        features = np.empty((len(parts[0].features), *-(-shape // strides)), np.float32)
        inside = np.ones(features.shape[1:], bool)
        for tile, part in zip(tiles, parts, strict=True):
            box = tuple(
                slice(each.start // k, -(-each.stop // k))
                for each, k in zip(tile.core, strides, strict=True)
            )
            features[:, *box], inside[box] = (
                part.features,
                True if part.inside is None else part.inside,
            )
        spacing = self.spacing * strides.astype(float)
        spacing /= spacing[shape > 1].min(initial=np.inf)
        return Frame(
            features, None if inside.all() else inside, spacing, is_colour=parts[0].is_colour
        ), strides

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

    def _store(self, reach: float, lattice: Longs | int) -> _Stored:
        stored = self._stored
        stored.tiles, stored.regions = list(self._tiles(reach, lattice)), []
        chunks = tuple(each.stop for each in stored.tiles[0].core)
        stored.labels = zarr.create_array(
            self.scratch / uuid4().hex, shape=self.channels.shape[1:], chunks=chunks, dtype=np.int32
        )
        return stored

    def _tiles(self, reach: float, lattice: Longs | int) -> Iterator[_Tile]:
        shape, lattice = np.array(self.channels.shape[1:]), np.broadcast_to(lattice, 3)
        halo = np.ceil((reach / self.spacing + 1) / lattice).astype(int) * lattice
        pieces, channels = np.ones(3, int), -(-len(self.channels) // 3)
        while True:
            core = np.minimum(-(-shape // (pieces * lattice)) * lattice, shape)
            window = np.minimum(core + 2 * halo, shape)
            # Cores narrower than their halo would cost more than they save.
            can_part = np.where(core > np.maximum(1.5 * halo, lattice), core * self.spacing, 0)
            if prod(window.tolist()) * channels <= self.window or not can_part.any():
                break
            pieces[can_part.argmax()] += 1
        if prod(window.tolist()) * channels > _MOST_WINDOW:
            raise ValueError(
                "Regions this large cannot be found tile by tile: ask for smaller ones, "
                "or use a coarser level."
            )
        for corner in product(
            *(range(0, length, step) for length, step in zip(shape, core, strict=True))
        ):
            bounds = np.clip(
                [corner, corner + core, corner - halo, corner + core + halo], 0, shape
            ).tolist()
            yield _Tile(tuple(map(slice, *bounds[:2])), tuple(map(slice, *bounds[2:])))

    def _run(self, tiles: list[_Tile], work: Callable[..., Any], *arguments: Any) -> list[Any]:
        read = self.read

        def task(block: Array, number: int) -> Any:
            tile = tiles[number]
            return work(read(block, tuple(each.start for each in tile.window)), tile, *arguments)

        delayed = dask.delayed(task, name=f"tile-{uuid4().hex}")
        tasks = [
            delayed(self.channels[:, *tile.window], number) for number, tile in enumerate(tiles)
        ]
        callbacks = [(None, None, lambda *_: checkpoint(), None, None)]
        return list(dask.compute(*tasks, callbacks=callbacks, num_workers=thread_count()))


def _find_regions(
    frame: Frame, tile: _Tile, stage: Callable[[Frame], tuple[Ints, RegionGraph | None]], store: Any
) -> _Found:
    leaves, graph = stage(frame) if frame.pixel_count else (np.zeros(frame.shape, np.int32), None)
    store[tile.core] = core = leaves[tile.inner()]
    highest = np.maximum.accumulate(leaves.ravel())
    is_near, is_in_core = np.zeros((2, highest[-1] + 1), bool)
    is_near[leaves[tile.inner(1)]] = is_in_core[core] = True
    labels = np.flatnonzero(is_near[1:]) + 1
    rim = np.zeros(len(is_near), np.int64)
    for axis, (span, length) in enumerate(zip(tile.core, store.shape, strict=True)):
        for end, is_rim in ((0, span.start == 0), (-1, span.stop == length)):
            if is_rim and length > 1:
                rim += np.bincount(core.take(end, axis).ravel(), minlength=len(rim))
    keys = places(frame, np.searchsorted(highest, labels.astype(np.int32)))
    return _Found(
        labels,
        keys,
        is_in_core[labels],
        rim[labels],
        None if graph is None else graph.subset(is_near[1:]),
    )


def _find_classes(frame: Frame, tile: _Tile, stage: Callable[[Frame], Ints], store: Any) -> None:
    store[tile.core] = stage(frame)[tile.inner()]


def _thin_out(frame: Frame, tile: _Tile, stage: Callable[[Frame], Floats], strides: Longs) -> Frame:
    box = tuple(
        slice(each.start, each.stop, k) for each, k in zip(tile.inner(), strides, strict=True)
    )
    inside = None if frame.inside is None else frame.inside[box].copy()
    return Frame(stage(frame)[:, *box].copy(), inside, frame.spacing, is_colour=frame.is_colour)


def _paint(store: Any, core: Box, values: Ints) -> Ints:
    return relabel(store[core], values)


def _row(count: int) -> Ints:
    return np.arange(1, count + 1, dtype=np.int32)[None, None]


def _joined(graphs: list[tuple[RegionGraph, Longs]], firsts: Longs) -> RegionGraph:
    """One graph of those whose nodes are numbered as given, with the `firsts` of their rows."""
    edges = np.concatenate([nodes[graph.edges] for graph, nodes in graphs])
    _, distinct = np.unique(edges[:, 0] * len(firsts) + edges[:, 1], return_index=True)
    rows = {
        "sizes": firsts,
        "sums": firsts,
        "histograms": firsts,
        "borders": distinct,
        "cues": distinct,
    }
    tables = {name: np.concatenate([getattr(graph, name) for graph, _ in graphs]) for name in rows}
    for name, table in tables.items():
        tables[name] = table[rows[name]] if len(table) else table
    return RegionGraph(edges=edges[distinct].astype(np.int32), **tables)
