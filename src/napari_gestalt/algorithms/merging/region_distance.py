"""How unlike two touching regions of a photo or of tissue are.

The distance is a product of powers of simple terms, each of which can be read from sums.
"""

from dataclasses import replace

import numpy as np

from ...core.arrays import Doubles, Floats, Ints
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel
from ..pixels.colour import light_axis
from ..regions.diffusion import diffuse
from ..regions.region_graph import RegionGraph
from .log_linear import log_product
from .weights import weights

# The rows that `_terms` writes. The last six are the means of the graph's `edge_sums`.
_TERMS = (
    "colour histogram",
    "texture histogram",
    "mean lightness",
    "area",
    "contact",
    "fine lightness gradient",
    "fine chroma gradient",
    "coarse lightness gradient",
    "texture at the border",
    "colour near the border",
    "diffusion",
)
_DIFFUSION_STEPS = 64
_PROBES = 32
_COLOURFUL = 0.12  # Chroma's share of the gradient; every BSDS500 training photo has more.


class RegionDistance:
    """The distances across the borders of a `describe`d graph, and of any merging of it.

    Regions count as large or small beside `area`, in pixels.
    """

    def __init__(self, frame: Frame, graph: RegionGraph, area: float) -> None:
        self._light = light_axis(frame)
        self._pixel_volume, self._ndim = frame.pixel_volume, frame.ndim
        self._area = area
        lightness, chroma, _ = graph.edge_sums.sum(axis=0)
        self._chroma_share = chroma / max(lightness, 1e-9)
        self.graph = graph
        if len(graph.edges):
            edge_sums = self._surroundings(graph) * graph.contact_areas[:, None]
            self.graph = replace(graph, edge_sums=np.hstack([graph.edge_sums, edge_sums]))

    @property
    def eps(self) -> float:
        """Beyond this, people tend to see two regions. It is lower in grey, where less differs."""
        ends = weights("regions")["grey_eps"], weights("regions")["colour_eps"]
        return round(float(np.interp(self._chroma_share, (0, _COLOURFUL), ends)), 3)

    def __call__(self, graph: RegionGraph) -> Floats:
        """The distance across each edge of `graph`."""
        return np.exp(log_product(weights("regions")["border"], _TERMS, self.terms(graph)))

    def terms(self, graph: RegionGraph) -> Floats:
        """A row for each of `_TERMS` that `graph` has the sums for, and a column for each edge."""
        out = np.empty((5 + graph.edge_sums.shape[1], len(graph.edges)), np.float32)
        regions = graph.edges, graph.sizes, graph.sums, graph.histograms
        borders = graph.contact_areas, graph.edge_sums
        image = self._light, self._area, self._pixel_volume, self._ndim
        in_chunks(_terms, len(graph.edges), 16 * len(graph.edges), *regions, *borders, *image, out)
        return out

    def _surroundings(self, graph: RegionGraph) -> Floats:
        """The last three terms, which are taken once, between the superpixels themselves."""
        colour, texture, *_, lightness, chroma, _ = self.terms(graph)
        strength = np.sqrt((colour + 0.03) * (lightness + 2 * chroma + 0.15))
        ease = np.exp(-2 * strength / strength.mean())
        contact_areas = graph.contact_areas.astype(np.float32)

        shares = (graph.histograms / graph.sizes[:, None, None]).astype(np.float32)
        diffuse(graph.edges, contact_areas * ease, 2, shares.reshape(len(graph), -1))
        nearby = self.terms(replace(graph, histograms=shares, sizes=np.ones(len(graph))))[0]

        # Random signals even out within a region that is well enclosed, and not across its
        # outline, even where that has a gap: a cheap stand-in for leading eigenvectors.
        signals = np.random.default_rng(0).random((len(graph), _PROBES), np.float32) - 0.5
        diffuse(graph.edges, contact_areas * (ease**2 + 1e-4), _DIFFUSION_STEPS, signals)
        gaps = np.linalg.norm(signals[graph.edges[:, 0]] - signals[graph.edges[:, 1]], axis=1)
        return np.column_stack([texture, nearby, gaps / max(gaps.mean(), 1e-6)])


@kernel
def _terms(
    start: int,
    stop: int,
    edges: Ints,
    sizes: Doubles,
    sums: Doubles,
    histograms: Floats,
    contact_areas: Doubles,
    edge_sums: Doubles,
    light: Floats,
    area: float,
    pixel_volume: float,
    ndim: int,
    out: Floats,
) -> None:
    for edge in range(start, stop):
        u, v = edges[edge, 0], edges[edge, 1]
        per_u, per_v = np.float32(1 / sizes[u]), np.float32(1 / sizes[v])
        for kind in range(2):
            chi_square = np.float32(0)
            for k in range(histograms.shape[2]):
                p, q = histograms[u, kind, k] * per_u, histograms[v, kind, k] * per_v
                chi_square += (p - q) ** 2 / (p + q + np.float32(1e-9))
            out[kind, edge] = chi_square / 2
        lightness = 0.0
        for c in range(sums.shape[1]):
            lightness += light[c] * (sums[u, c] / sizes[u] - sums[v, c] / sizes[v])
        out[2, edge] = abs(lightness)
        out[3, edge] = sizes[u] * sizes[v] / (sizes[u] + sizes[v]) / area
        smaller = min(sizes[u], sizes[v]) * pixel_volume
        out[4, edge] = contact_areas[edge] / (
            smaller ** (2 / 3) * 1.5 if ndim == 3 else np.sqrt(smaller)
        )
        for k in range(edge_sums.shape[1]):
            out[5 + k, edge] = edge_sums[edge, k] / contact_areas[edge]
