"""The regions that each tile finds, joined into those of the whole frame.

Two tiles that see the same region agree on its first pixel, which is therefore its key. Where a
short halo makes their outlines differ a little, they know it by its overlap along their seam.
"""

import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..algorithms.cuts.pixel_cut import outer_border
from ..algorithms.regions.components import components
from ..algorithms.regions.region_graph import RegionGraph
from ..algorithms.regions.tiling import places
from ..core.arrays import Bools, Ints, Longs
from ..core.frame import Frame
from .windows import Tile


class Found(NamedTuple):
    """The regions in or beside a core. `rim` counts their pixels on the border of frame or mask.

    `seams` has the compressed labels on both sides of each face that the core shares.
    """

    labels: Longs
    keys: Longs
    is_in_core: Bools
    rim: Longs
    graph: RegionGraph | None
    seams: dict[tuple[int, ...], bytes]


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
    is_rim = np.zeros(frame.shape, bool)
    is_rim.put(outer_border(frame), True)
    rim = np.bincount(core[is_rim[tile.inner()]], minlength=len(is_near))
    seams = {}
    for axis, (span, window) in enumerate(zip(*tile, strict=True)):
        for at in {span.start, span.stop} - {0, store.shape[axis]}:
            box, corner = list(tile.inner()), [each.start for each in tile.core]
            box[axis], corner[axis] = slice(at - window.start - 1, at - window.start + 1), at
            seams[axis, *corner] = zlib.compress(leaves[*box].astype(np.int32).tobytes(), 1)
    keys = places(frame, np.searchsorted(highest, labels.astype(np.int32)))
    near = None if graph is None else graph.subset(is_near[1:])
    return Found(labels, keys, is_in_core[labels], rim[labels], near, seams)


def join(parts: list[Found]) -> Joined:
    """Number the regions that lie in some core, in the order of their first pixels."""
    keys = np.concatenate([part.keys for part in parts])
    distinct, nodes = np.unique(keys, return_inverse=True)
    ends = np.cumsum([len(part.keys) for part in parts])
    same = components(len(distinct), _matches(parts, np.split(nodes, ends[:-1])))
    _, firsts, nodes = np.unique(same[nodes], return_index=True, return_inverse=True)
    is_real = np.bincount(nodes, np.concatenate([part.is_in_core for part in parts])) > 0
    rim = np.bincount(nodes, np.concatenate([part.rim for part in parts]))[is_real]
    numbers = np.cumsum(is_real, dtype=np.int32)
    regions, graphs = [], []
    for part, own in zip(parts, np.split(nodes, ends[:-1]), strict=True):
        regions.append(np.zeros(part.labels.max(initial=0), np.int32))
        regions[-1][part.labels - 1] = numbers[own]
        if part.graph is not None:
            graphs.append((part.graph, own))
    return Joined(regions, rim, _one_graph(graphs, firsts).subset(is_real) if graphs else None)


def _matches(parts: list[Found], nodes: list[Longs]) -> Ints:
    """Pairs of the parts' `nodes` that overlap each other most on a seam."""
    waiting: dict[tuple[int, ...], Longs] = {}
    matches = [np.zeros((0, 2), np.int64)]
    for part, own in zip(parts, nodes, strict=True):
        for place, packed in part.seams.items():
            labels = np.frombuffer(zlib.decompress(packed), np.int32)
            here = np.append(-1, own)[np.searchsorted(part.labels, labels, "right")]
            if (there := waiting.pop(place, None)) is None:
                waiting[place] = here
                continue
            codes, areas = np.unique(
                (here << 32 | there)[(here >= 0) & (there >= 0)], return_counts=True
            )
            pairs = np.column_stack(np.divmod(codes[np.argsort(-areas, kind="stable")], 2**32))
            ours, theirs = (np.unique(each, return_index=True)[1] for each in pairs.T)
            matches.append(pairs[np.intersect1d(ours, theirs)])
    return np.concatenate(matches).astype(np.int32)


def _one_graph(graphs: list[tuple[RegionGraph, Longs]], firsts: Longs) -> RegionGraph:
    """Join the tiles' graphs, each renumbered to the frame's regions, into one."""
    edges = np.concatenate([nodes[graph.edges] for graph, nodes in graphs])
    edges.sort(axis=1)
    _, distinct = np.unique(edges[:, 0] * len(firsts) + edges[:, 1], return_index=True)
    distinct = distinct[edges[distinct, 0] < edges[distinct, 1]]

    def rows(name: str, kept: Longs) -> Any:
        table = np.concatenate([getattr(graph, name) for graph, _ in graphs])
        return table[kept] if len(table) else table

    return RegionGraph(
        edges=edges[distinct].astype(np.int32),
        **{name: rows(name, firsts) for name in ("sizes", "sums", "histograms")},
        **{name: rows(name, distinct) for name in ("contact_areas", "edge_sums")},
    )
