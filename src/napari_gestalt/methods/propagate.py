"""A few strokes, spread over the image."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.cuts.propagation import Spreader
from ..core.arrays import Array, Ints
from ..core.frame import Frame
from ..core.options import Count, checked
from ..core.progress import checkpoint
from ..pipeline.oversegment import fine_count, oversegment
from ..pipeline.report import Findings, Report
from ..pipeline.schedule import each_frame
from ..pipeline.stack import Spacing, Stack


@checked
def propagate(
    image: ArrayLike,
    scribbles: ArrayLike,
    *,
    solver: Literal["random_walker", "min_cut"] = "random_walker",
    superpixel_count: Count = None,
    superpixels: ArrayLike | None = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Spread a few strokes of each class over the image, also to separate places that look alike.

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    scribbles : integer array
        In the image's shape less its channels: a value for each class, and 0 where undrawn.
    solver : {"random_walker", "min_cut"}
        The random walker takes any number of classes. The minimum cut takes two, and gives
        shorter borders.
    superpixel_count : int, optional
        About how many superpixels to spread over; by default 2,500 to 16,000. More follow
        finer detail.
    {inputs}

    Returns
    -------
    labels : int32 array
        The scribbles' values. Each stroke keeps its own. 0 is outside the mask, and in frames
        that have no stroke.

    Examples
    --------
    >>> import numpy as np
    >>> stripes = np.tile(np.repeat([0, 9, 0, 9], 20), (40, 1))
    >>> scribbles = np.zeros_like(stripes)
    >>> scribbles[20, 10], scribbles[20, 30] = 4, 7
    >>> propagate(stripes, scribbles)[0, 10::20]
    array([4, 7, 4, 7], dtype=int32)
    """
    stack = Stack(image, axes, spacing, mask, per_plane, superpixels)
    strokes = _whole(stack.layout.standard_mask(scribbles, "scribbles"))

    def recipe(frame: Frame, findings: Findings) -> Ints:
        drawn = np.ascontiguousarray(strokes[stack.layout.locate(frame.index)])
        if drawn.any():
            spreader = spreader_for(frame, superpixel_count)
            checkpoint("Spreading")
            if spread := spreader.spread(drawn, solver == "min_cut"):
                findings.count = len(np.unique(spread.values))
                return spreader.paint(spread, drawn)
        return np.zeros(frame.shape, np.int32)

    labels = stack.layout.join_frames(each_frame(recipe, stack, report), number_on=False)
    if not labels.any():
        raise ValueError("There are no scribbles to spread: they are all 0, or outside the mask.")
    return labels


def spreader_for(frame: Frame, superpixel_count: int | None = None) -> Spreader:
    """Do the work that does not depend on the strokes."""
    pieces = oversegment(frame, superpixel_count or fine_count(frame, "scribbles"))
    checkpoint("Describing regions")
    return Spreader(frame, pieces)


def _whole(scribbles: Array) -> Array:
    with np.errstate(invalid="ignore"):
        values = scribbles.astype(np.int32, copy=False) if scribbles.dtype.kind in "biuf" else None
    if values is None or not np.array_equal(values, scribbles):
        raise ValueError("scribbles must be whole numbers that fit in 32 bits.")
    return values
