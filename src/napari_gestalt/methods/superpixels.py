"""SLIC superpixels."""

from dataclasses import replace
from typing import Annotated

from numpy.typing import ArrayLike

from ..algorithms.pixels.filters import bilateral
from ..algorithms.pixels.statistics import UNMEASURED, FrameStatistics
from ..algorithms.regions.slic import REACH, lattice, slic, step_for
from ..algorithms.regions.tiling import gather
from ..core.arrays import Ints
from ..core.frame import Frame
from ..core.options import Count, Size, checked
from ..core.progress import checkpoint
from ..pipeline.report import Findings, Report
from ..pipeline.stack import Spacing, Stack

_USUAL_WIDTH = 20
_LEAST_COUNT = 100
_HALVED_FROM = 10


@checked
def superpixels(
    image: ArrayLike,
    *,
    count: Count = None,
    size: Size = None,
    compactness: Annotated[float, {"min": 0.1, "max": 1000.0}] = 11.0,
    smoothing: Annotated[float, {"min": 0.0, "max": 20.0}] = 0.0,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Cut an image into small, connected pieces that follow its edges (SLIC).

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    count : int, optional
        About how many superpixels to make. Give this or the size; with neither, they are
        about 20 pixels wide.
    size : float, optional
        A superpixel's width, in the unit of the pixel spacing.
    compactness : float
        Higher gives rounder pieces, and lower ones that follow fainter edges.
    smoothing : float
        The sigma, in pixels, of a bilateral filter that first removes texture and noise but
        keeps edges. 0 is none.
    {inputs}

    Returns
    -------
    labels : int32 array
        In the image's shape less its channels; numbered from 1, with 0 outside the mask.

    References
    ----------
    Achanta et al., "SLIC superpixels compared to state-of-the-art superpixel methods", 2012.

    Examples
    --------
    >>> import numpy as np
    >>> superpixels(np.array([[0, 0, 9, 9, 9, 9]] * 3), count=2)
    array([[1, 1, 2, 2, 2, 2],
           [1, 1, 2, 2, 2, 2],
           [1, 1, 2, 2, 2, 2]], dtype=int32)
    """
    if count is not None and size is not None:
        raise ValueError("Give the superpixels' count or their size, not both.")

    def recipe(frame: Frame, _: Findings) -> Ints:
        if size is not None:
            step = frame.length(size)
            if step < 1:
                raise ValueError(f"size is {size:g}, less than one pixel ({frame.unit:g}).")
        elif count is not None:
            step = step_for(frame, count)
        else:
            step = min(_USUAL_WIDTH, max(step_for(frame, _LEAST_COUNT), 3))
        strides = lattice(frame, step, _HALVED_FROM)

        def stage(part: Frame, known: FrameStatistics) -> tuple[Ints, None, FrameStatistics]:
            if smoothing:
                checkpoint("Smoothing")
                features = bilateral(part.values, smoothing, part.noise, part.spacing)
                part = replace(part, values=features)
            checkpoint("Superpixels")
            return slic(part, step, compactness, strides), None, known

        return gather(frame, stage, REACH * step + 3 * smoothing, strides, UNMEASURED)[0]

    return Stack.of(image, axes, spacing, mask, per_plane).segment(recipe, report)
