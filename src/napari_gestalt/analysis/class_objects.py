"""One class of pixels as objects."""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.pixels.distance import distance_transform
from ..algorithms.pixels.filters import smooth
from ..algorithms.regions.components import label_pieces, region_sizes, relabel
from ..algorithms.regions.flooding import Landscape
from ..core.arrays import Bools, Doubles, Ints
from ..core.axes import Layout, load
from ..core.options import Size, checked
from ..core.progress import checkpoint
from ..pipeline.stack import Spacing, covers

_BLUR = 1.0  # In pixels: it evens out the steps of an outline.
_WAVER = 2.0  # Pixels added to each half-width, so that a thin, uneven line stays whole.


@checked
def class_objects(
    labels: ArrayLike,
    *,
    value: Annotated[int, {"min": 1, "max": 2**31 - 1}],
    neck: Annotated[float, {"min": 0.0, "max": 1.0}] = 0.75,
    least_size: Size = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
) -> Ints:
    """Give each piece of one class a label of its own, and part those that only touch.

    Parameters
    ----------
    labels : integer array
        Classes, such as those of `classify_pixels`, `propagate` or `kmeans`.
    value : int
        The class.
    neck : float
        Part a piece where it is narrower than this share of the thinner of its two sides.
        0 keeps every piece whole.
    least_size : float, optional
        Drop objects smaller than a disc or ball of this diameter, in the unit of the spacing.
    axes, spacing, mask, per_plane
        As for the other functions. By default, three axes are ZYX.

    Returns
    -------
    labels : int32 array
        Numbered from 1 in each frame, with 0 outside the class.

    Examples
    --------
    >>> import numpy as np
    >>> y, x = np.mgrid[:60, :90]
    >>> classes = 1 + ((np.hypot(y - 30, x - 35) < 11) | (np.hypot(y - 30, x - 55) < 11))
    >>> class_objects(classes, value=2)[30, ::10]
    array([0, 0, 0, 1, 1, 2, 2, 0, 0], dtype=int32)
    """
    array = labels if hasattr(labels, "shape") else np.asarray(labels)
    shape, dtype = np.shape(array), np.dtype(getattr(array, "dtype", None))
    layout = Layout.of(shape, axes or "TZYX"[-len(shape) :], per_plane)
    if dtype.kind not in "biu" or layout.shape_of("CS") != (1, 1):
        raise ValueError(
            f"labels must be one whole number for each pixel, not {dtype} with axes {layout.axes}."
        )
    steps, unit = layout.standard_spacing(spacing)
    region = None if mask is None else layout.standard_mask(mask)

    def objects(index: int) -> Ints:
        checkpoint("Finding objects")
        time, planes = layout.locate(index)
        inside = load(layout.channels(array, time)[0, planes]) == value
        if region is not None:
            inside &= covers(region[time, planes])
        found = _parted(np.ascontiguousarray(inside), steps, neck)
        return _without_small(found, steps, least_size / unit) if least_size else found

    return layout.join_frames(map(objects, range(layout.shape_of("T")[0] * layout.slabs)))


def _parted(inside: Bools, spacing: Doubles, neck: float) -> Ints:
    if not neck or inside.all() or not inside.any():
        return label_pieces(inside)
    depth = distance_transform(inside, spacing, float(np.linalg.norm(inside.shape * spacing)))
    depth = smooth(depth[None], _BLUR, spacing)[0]
    # In logarithms, a basin's depth is the ratio of its width to that of its neck.
    landscape = Landscape.of(-np.log(depth + _WAVER), inside)
    return landscape.flood(landscape.dynamics > -np.log(neck))


def _without_small(labels: Ints, spacing: Doubles, diameter: float) -> Ints:
    is_solid = len(labels) > 1
    least = np.pi / 6 * diameter**3 if is_solid else np.pi / 4 * diameter**2
    is_kept = region_sizes(labels) * spacing[not is_solid :].prod() >= least
    return relabel(labels, np.cumsum(is_kept) * is_kept)
