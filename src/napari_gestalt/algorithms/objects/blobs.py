"""Bright objects: which pieces of the foreground belong together, and which are objects at all.

Small networks answer both questions, from terms that do not depend on the scale of length or of
brightness. Their weights are in `merging/weights`.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Array, Doubles, Floats, Ints
from ...core.frame import Frame
from ...core.progress import checkpoint
from ..merging.network import predict
from ..merging.rounds import Merging
from ..merging.weights import weights
from ..pixels.derivatives import gradients, hessian_eigenvalues
from ..pixels.distance import distance_transform
from ..pixels.filters import smooth
from ..pixels.statistics import FrameStatistics
from ..regions.basins import basins
from ..regions.region_graph import RegionGraph, region_graph
from ..regions.shapes import moments, shapes
from ..regions.tiling import affordable, gather
from .foreground import Foreground, find_foreground, grids, outline_blur

_REACH = 7.0  # In object diameters: the overlap that tiles need to agree on the background.
_LEAST_REACH = 1.5  # Where memory is short: enough to see an object whole.
_EVEN_ODDS = 1.0
_UNSTAINED = {"size": 1.0, "apart": 0.0, "real": 0.0}
_ROOT = 10  # Distances are this root of the odds, which keeps the rounds few.
_HEIGHT_BLUR, _HEIGHT_PER_LEVEL = 0.05, 0.4
# Columns of the graph's sums; the first four are also the columns of its `edge_sums`.
_LEVEL, _VALLEY, _DEPTH, _SLOPE, _RIM, _RIM_LEVEL, _RIM_SLOPE, _EDGE = range(8)
_MOMENTS = slice(8, None)

_OWN_TERMS = (
    "diameter",
    "non-ellipticity",
    "elongation",
    "surface",
    "depth",
    "level",
    "level over noise",
    "slope at the rim",
    "level at the rim",
    "valleys inside",
    "slope inside",
    "share on the image's edge",
    "share that touches others",
)
_IMAGE_TERMS = "size in pixels", "blur", "texture", "axes"
REGION_TERMS = *_OWN_TERMS, *_IMAGE_TERMS
EDGE_TERMS = (
    *(f"{what} along the border" for what in ("level", "valley", "slope", "depth")),
    "share of the smaller one's surface",
    *(f"{what} of the union" for what in ("contact", "diameter", "non-ellipticity", "elongation")),
    *(f"{which}: {what}" for which in ("smaller", "larger") for what in _OWN_TERMS),
    *_IMAGE_TERMS,
)
_PLAIN, _PLAIN_ODDS = {"diameter": 0.7, "level": 0.6, "level over noise": 10}, 0.5
_WIDEST_PLAIN = 2.5
_PLAIN_COLUMNS = [REGION_TERMS.index(name) for name in _PLAIN]


def prepare_objects(frame: Frame, size: float, known: FrameStatistics) -> Merging:
    """Cut the foreground of a one-channel frame at every neck and dip, ready to merge."""
    shifts = _UNSTAINED if known.has_eosin is None else weights("stain")
    asked, size = size, size * shifts["size"]
    grid, wide = grids(frame, size)
    leaves, graph, known = gather(
        frame,
        partial(_pieces, size=size),
        affordable(frame, _REACH * size, _LEAST_REACH * size),
        grid.factors * wide.factors,
        known,
    )
    assert known.contrast
    odds = ObjectOdds(frame, graph, size, known.contrast, shifts)
    return Merging(leaves, graph, odds, _EVEN_ODDS, asked, odds.are_objects)


def _pieces(
    frame: Frame, known: FrameStatistics, size: float
) -> tuple[Ints, RegionGraph, FrameStatistics]:
    checkpoint("Finding the foreground")
    assert known.contrast
    found = find_foreground(frame, size, known.contrast)
    checkpoint("Parting objects")
    height = np.log(np.maximum(found.level / found.outline, 0.5))
    height *= _HEIGHT_PER_LEVEL * size / 2
    depths = distance_transform(found.mask, frame.spacing, 2 * size)
    height += depths
    leaves = basins(smooth(height, max(_HEIGHT_BLUR * size, 0.5), frame.spacing), found.mask)
    del height
    return leaves, _describe(frame, size, found, depths, leaves), known


def _describe(
    frame: Frame, size: float, found: Foreground, depths: Floats, leaves: Ints
) -> RegionGraph:
    maps = np.empty((4, *frame.shape), np.float32)
    maps[_DEPTH] = depths
    np.maximum(found.level, found.outline / 2, out=maps[_LEVEL])
    # A finer spacing scales the derivatives for free.
    eigenvalues = hessian_eigenvalues(found.level, frame.spacing / (found.sigma * size / 10) ** 0.5)
    np.maximum(eigenvalues[1], 0, out=maps[_VALLEY])
    del eigenvalues
    gradients(found.level[None], np.ones(1, np.float32), frame.spacing * 10 / size, maps[_SLOPE:])

    # With the background as one more region, its borders are the objects' rims.
    count = int(leaves.max())
    is_background = ~found.mask if frame.inside is None else frame.inside & ~found.mask
    labels = leaves + is_background * np.int32(count + 1)
    graph = region_graph(replace(frame, values=maps), labels, maps)
    is_rim = graph.edges[:, 1] == count
    rims = np.zeros((count, 4))
    rims[graph.edges[is_rim, 0], :3] = np.column_stack(
        [graph.contact_areas, graph.edge_sums[:, [_LEVEL, _SLOPE]]]
    )[is_rim]
    for axis in np.flatnonzero(np.array(frame.shape) > 1):
        faces = np.bincount(leaves.take([0, -1], axis).ravel(), minlength=count + 1)
        rims[:, 3] += faces[1:] * frame.pixel_volume / frame.spacing[axis]
    graph = graph.subset(np.arange(len(graph)) < count)
    return replace(
        graph,
        sums=np.hstack([graph.sums, rims, moments(leaves, count, frame.spacing, frame.origin)]),
    )


class ObjectOdds:
    """Judges the regions of a graph from `_describe`, or of any merging of it."""

    def __init__(
        self,
        frame: Frame,
        graph: RegionGraph,
        size: float,
        contrast: float,
        shifts: dict[str, float],
    ) -> None:
        # Only the frame's geometry is kept, so that a result does not hold on to its pixels.
        blank = np.broadcast_to(np.float32(0), (1, *frame.shape))
        self._frame, self._size, self._contrast = Frame(blank, None, frame.spacing), size, contrast
        self._shifts = shifts
        sigma, noise = outline_blur(frame, size, contrast)
        self._noise = max(noise, contrast / 1000)
        # How speckled the objects are, from those of typical brightness.
        levels = graph.sums[:, _LEVEL] / graph.sizes
        shares = graph.sizes * (np.abs(np.log(levels / contrast)) < 1) + 1e-9
        texture = (
            np.average(graph.sums[:, _VALLEY] / graph.sums[:, _LEVEL], weights=shares)
            if len(graph)
            else 0
        )
        self._image_terms = [size, sigma / size, texture + 0.02, max(frame.ndim, 2)]

    def __call__(self, graph: RegionGraph) -> Floats:
        """The distance across each edge: above 1 if it likely parts two objects."""
        odds = predict("apart", EDGE_TERMS, self.edge_terms(graph))[:, 0] + self._shifts["apart"]
        return np.asarray(np.exp(odds / _ROOT))

    def are_objects(self, graph: RegionGraph) -> Doubles:
        """The log odds that each region is an object."""
        terms = self.region_terms(graph)
        odds = predict("real", REGION_TERMS, terms)[:, 0]
        # What is as large and bright as the others counts, however blurred or oddly shaped.
        is_plain = (terms[:, _PLAIN_COLUMNS] > np.log(list(_PLAIN.values()))).all(axis=1)
        is_plain &= terms[:, REGION_TERMS.index("diameter")] < np.log(_WIDEST_PLAIN)
        return np.where(is_plain, np.maximum(odds, _PLAIN_ODDS), odds) + self._shifts["real"]

    def edge_terms(self, graph: RegionGraph) -> Floats:
        """The logs of the `EDGE_TERMS`, for each edge."""
        sizes, sums, edges, contact = graph.sizes, graph.sums, graph.edges, graph.contact_areas
        is_swapped = sizes[edges[:, 0]] > sizes[edges[:, 1]]
        u, v = np.where(is_swapped[:, None], edges[:, ::-1], edges).T
        own = self._own_terms(sizes, sums, _contacts(graph))
        union = shapes(self._frame, sizes[u] + sizes[v], sums[u, _MOMENTS] + sums[v, _MOMENTS])
        means, border = sums[:, :4] / sizes[:, None], graph.edge_means
        least = np.minimum(means[u], means[v])
        columns = [
            border[:, _LEVEL] / least[:, _LEVEL],
            border[:, _VALLEY] / least[:, _LEVEL] + 0.02,
            border[:, _SLOPE] / least[:, _LEVEL] + 0.02,
            border[:, _DEPTH] / least[:, _DEPTH],
            contact / (contact + sums[u, _RIM]),
            contact / union.diameter ** (max(self._frame.ndim, 2) - 1),
            union.diameter / self._size,
            union.non_ellipticity + 0.005,
            union.elongation - 0.95,
        ]
        return self._logs([*columns, own[u], own[v]])

    def region_terms(self, graph: RegionGraph) -> Floats:
        """The logs of the `REGION_TERMS`, for each region."""
        return self._logs([self._own_terms(graph.sizes, graph.sums, _contacts(graph))])

    def _own_terms(self, sizes: Doubles, sums: Doubles, contacts: Doubles) -> Doubles:
        shape = shapes(self._frame, sizes, sums[:, _MOMENTS])
        level, rim = sums[:, _LEVEL] / sizes, sums[:, _RIM] + 1e-9
        surface = rim + contacts + sums[:, _EDGE]
        columns = [
            shape.diameter / self._size,
            shape.non_ellipticity + 0.005,
            shape.elongation - 0.95,
            surface / shape.diameter ** (max(self._frame.ndim, 2) - 1),
            sums[:, _DEPTH] / sizes / shape.diameter,
            level / self._contrast,
            level / self._noise,
            sums[:, _RIM_SLOPE] / rim / level + 0.02,
            sums[:, _RIM_LEVEL] / rim / level + 0.05,
            sums[:, _VALLEY] / sums[:, _LEVEL] + 0.02,
            sums[:, _SLOPE] / sums[:, _LEVEL] + 0.02,
            sums[:, _EDGE] / surface + 0.05,
            contacts / surface + 0.05,
        ]
        return np.array(columns).T

    def _logs(self, columns: list[Doubles]) -> Floats:
        image = np.broadcast_to(self._image_terms, (len(columns[0]), len(self._image_terms)))
        return np.asarray(np.log(np.column_stack([*columns, image]).clip(1e-6), dtype=np.float32))


def _contacts(graph: RegionGraph) -> Array:
    """How much of each region's surface touches other regions."""
    return np.bincount(graph.edges.ravel(), graph.contact_areas.repeat(2), len(graph))
