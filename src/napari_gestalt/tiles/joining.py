"""The regions that each tile finds, joined into those of the whole frame.

Two tiles that see the same region agree on its first pixel, which is therefore its key.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..algorithms.regions.region_graph import RegionGraph
from ..algorithms.regions.tiling import places
from ..core.arrays import Bools, Ints, Longs
from ..core.frame import Frame
from .windows import Tile


class Found(NamedTuple):
    """The regions in or beside a core. `rim` counts their pixels on the frame's border."""

    labels: Longs
    keys: Longs
    is_in_core: Bools
    rim: Longs
    graph: RegionGraph | None


class Joined(NamedTuple):
    """The frame's regions. `regions` gives, for each tile, the region of each of its labels."""

    regions: list[Ints]
    rim: Longs
    graph: RegionGraph | None


def find_regions(
    frame: Frame, tile: Tile, stage: Callable[[Frame], tuple[Ints, RegionGraph | None]], store: Any
) -> Found:
    """Run `stage` on the window `frame`, and keep the labels of the core in `store`."""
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
    near = None if graph is None else graph.subset(is_near[1:])
    return Found(labels, keys, is_in_core[labels], rim[labels], near)


def join(parts: list[Found]) -> Joined:
    """Number the regions that lie in some core, in the order of their first pixels."""
    keys = np.concatenate([part.keys for part in parts])
    _, firsts, nodes = np.unique(keys, return_index=True, return_inverse=True)
    is_real = np.bincount(nodes, np.concatenate([part.is_in_core for part in parts])) > 0
    rim = np.bincount(nodes, np.concatenate([part.rim for part in parts]))[is_real]
    numbers = np.cumsum(is_real, dtype=np.int32)
    ends = np.cumsum([len(part.keys) for part in parts])
    regions, graphs = [], []
    for part, own in zip(parts, np.split(nodes, ends[:-1]), strict=True):
        regions.append(np.zeros(part.labels.max(initial=0), np.int32))
        regions[-1][part.labels - 1] = numbers[own]
        if part.graph is not None:
            graphs.append((part.graph, own))
    return Joined(regions, rim, _one_graph(graphs, firsts).subset(is_real) if graphs else None)


def _one_graph(graphs: list[tuple[RegionGraph, Longs]], firsts: Longs) -> RegionGraph:
    """Join the tiles' graphs, each renumbered to the frame's regions, into one."""
    edges = np.concatenate([nodes[graph.edges] for graph, nodes in graphs])
    _, distinct = np.unique(edges[:, 0] * len(firsts) + edges[:, 1], return_index=True)

    def rows(name: str, kept: Longs) -> Any:
        table = np.concatenate([getattr(graph, name) for graph, _ in graphs])
        return table[kept] if len(table) else table

    return RegionGraph(
        edges=edges[distinct].astype(np.int32),
        **{name: rows(name, firsts) for name in ("sizes", "sums", "histograms")},
        **{name: rows(name, distinct) for name in ("contact_areas", "edge_sums")},
    )
