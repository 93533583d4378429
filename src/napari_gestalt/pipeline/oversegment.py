"""From a frame to superpixels and their graph, for the methods that cut, merge or spread on it."""

import numpy as np

from ..algorithms.merging.region_distance import RegionDistance
from ..algorithms.merging.rounds import Merging
from ..algorithms.objects.blobs import prepare_objects
from ..algorithms.objects.membranes import prepare_membranes
from ..algorithms.pixels.statistics import FrameStatistics
from ..algorithms.regions.appearance import describe
from ..algorithms.regions.region_graph import RegionGraph
from ..algorithms.regions.slic import REACH, lattice, slic, step_for
from ..algorithms.regions.tiling import gather
from ..core.arrays import Ints, Longs
from ..core.frame import Frame
from ..core.progress import checkpoint

_COUNT_2D, _COUNT_3D = 1000, 3000
_LEAST_STEP = 5.0  # Smaller superpixels have too few pixels for a histogram.
_PER_PART = 8
_COMPACTNESS = 10.0
_HALVED_FROM = 20  # Superpixels at least this wide are found at half resolution.
_IMAGE_IN_REGIONS = 3.0  # An image's area over the square of its typical region's diameter.
_SUPERPIXELS_ACROSS = 6
# The usual and the least pixels in a superpixel, and the least and the most superpixels.
_FINE = {
    "brush": (100, 16, 2000, 100_000),
    "brush in 3D": (400, 16, 2000, 100_000),
    "scribbles": (160, 9, 2500, 16_000),  # More would slow the preview of a stroke.
}
MOST_STEP = 64.0
"""The widest that superpixels are by default, however large the image."""


def is_constant(frame: Frame) -> bool:
    """Whether there is nothing to cut by. A channel of noise alone has constant features."""
    frame = frame.survey or frame
    inside = True if frame.inside is None else frame.inside
    return not any(
        each.min(where=inside, initial=np.inf) < each.max(where=inside, initial=-np.inf)
        for each in frame.values
    )


def oversegment(
    frame: Frame, count: int | None, parts: int = 2, compactness: float = _COMPACTNESS
) -> Ints:
    """About `count` superpixels; by default, plenty for a cut into this many `parts`.

    If the user gave their own, they are those.
    """
    step = _step(frame, count, parts)
    return _pieces(frame, step, compactness, lattice(frame, step, _HALVED_FROM))


def described(frame: Frame, count: int | None, parts: int = 2) -> tuple[Ints, RegionGraph]:
    """The superpixels of `oversegment`, and their graph with colour, texture and edges."""
    step = _step(frame, count, parts)
    strides = lattice(frame, step, _HALVED_FROM)

    def stage(part: Frame, known: FrameStatistics) -> tuple[Ints, RegionGraph, FrameStatistics]:
        pieces = _pieces(part, step, _COMPACTNESS, strides)
        checkpoint("Describing regions")
        return pieces, *describe(part, pieces, known)

    return gather(frame, stage, REACH * step, strides)[:2]


def fine_count(frame: Frame, use: str) -> int | None:
    """How many superpixels to paint or spread over; None where the user gave their own."""
    if frame.superpixels is not None:
        return None
    pixels_each, least_pixels_each, least, most = _FINE[use]
    usual = min(max(frame.pixel_count // pixels_each, least), most)
    return max(min(usual, frame.pixel_count // least_pixels_each), 1)


def usual_region_size(frame: Frame) -> float:
    """The diameter of the regions that people see in a photo, which grows with the photo."""
    volume = frame.pixel_count * frame.pixel_volume
    return float(f"{(volume / _IMAGE_IN_REGIONS) ** (1 / frame.ndim):.3g}")


def oversegment_regions(
    frame: Frame, size: float | None, superpixel_count: int | None, least_count: int | None = None
) -> Merging:
    """Superpixels to merge into regions about `size` across, or into `least_count` or more."""
    pixels, volume = frame.pixel_count, frame.pixel_count * frame.pixel_volume
    size = size or usual_region_size(frame)
    # 1,000 for a small photo, and more for a larger one or for smaller regions.
    step = min(size / _SUPERPIXELS_ACROSS, MOST_STEP)
    wanted = max(2.55 * pixels**0.5, volume / step**frame.ndim)
    count = max(round(min(wanted, pixels / 9)), 2 * (least_count or 0), 1)
    labels, graph = described(
        frame, superpixel_count or (count if frame.superpixels is None else None)
    )
    distance = RegionDistance(
        frame, graph, _IMAGE_IN_REGIONS * size**frame.ndim / frame.pixel_volume
    )
    return Merging(labels, distance.graph, distance, distance.eps, size)


def oversegment_signal(
    frame: Frame, kind: str, size: float | None, known: FrameStatistics
) -> Merging:
    """Fragments of a one-channel `frame`, to merge into objects or into cells within membranes."""
    if kind.endswith("membranes"):
        return prepare_membranes(frame, size)
    assert size is not None
    return prepare_objects(frame, size, known)


def _step(frame: Frame, count: int | None, parts: int) -> float:
    if count is None:
        usual = min(step_for(frame, _COUNT_3D if frame.ndim == 3 else _COUNT_2D), MOST_STEP)
        return max(min(max(usual, _LEAST_STEP), step_for(frame, _PER_PART * parts)), 1.0)
    if frame.superpixels is not None:
        raise ValueError("Give superpixels or superpixel_count, not both.")
    return max(step_for(frame, count), 1.0)


def _pieces(frame: Frame, step: float, compactness: float, strides: Longs) -> Ints:
    checkpoint("Superpixels")
    if frame.superpixels is not None:
        return frame.superpixels
    return slic(frame, step, compactness, strides)
