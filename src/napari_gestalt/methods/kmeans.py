"""Classes of colour, by k-means."""

from typing import Annotated

from numpy.typing import ArrayLike

from ..algorithms.clustering.hill_climbing import colour_classes
from ..algorithms.clustering.lloyd import best_centres, refine
from ..algorithms.clustering.weighted_points import SAMPLE
from ..algorithms.regions.slic import step_for
from ..algorithms.regions.tiling import one_region
from ..core.arrays import Ints
from ..core.frame import Frame
from ..core.options import Count, checked
from ..core.progress import checkpoint
from ..pipeline.cluster import On, Points
from ..pipeline.oversegment import is_constant
from ..pipeline.report import Findings, Report
from ..pipeline.stack import Spacing, Stack

_POINTS_PER_CENTRE = 32


@checked
def kmeans(
    image: ArrayLike,
    *,
    count: Annotated[int | None, {"min": 1, "max": 1000}] = None,
    position: bool = False,
    compactness: Annotated[float, {"min": 0.1, "max": 1000.0}] = 10.0,
    on: On = "pixels",
    superpixel_count: Count = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Sort pixels into classes of like colour or intensity (k-means).

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    count : int, optional
        How many clusters to make. By default, one for each peak of the colour histogram.
    position : bool
        Cluster by position too, and give each connected piece a label of its own.
    compactness : float
        How much position counts: the difference in colour that equals a cluster's width.
    on : {"pixels", "superpixels"}
        What to cluster. Superpixels give smoother labels, but lose things smaller than one.
    superpixel_count : int, optional
        About how many superpixels to cluster: by default 1,000, or 3,000 in 3D.
    {inputs}

    Returns
    -------
    labels : int32 array
        Classes from 1, the darkest, upwards; or with `position`, connected pieces, of which
        there can be more than `count`. 0 is outside the mask.

    Examples
    --------
    >>> import numpy as np
    >>> kmeans(np.array([[9, 9, 0, 0, 5, 5, 9, 9]] * 2), count=3)[0]
    array([3, 3, 1, 1, 2, 2, 3, 3], dtype=int32)
    """

    def recipe(frame: Frame, _: Findings) -> Ints:
        if is_constant(frame):
            return one_region(frame)
        points = Points(frame, frame.values, on, superpixel_count)
        checkpoint("Clustering")
        clusters = count
        if clusters is None:
            peaks = colour_classes(frame)
            if not position:
                return points.label(peaks if on == "pixels" else refine(points.cloud(), peaks))
            clusters = len(peaks)
        weight = compactness / step_for(frame, clusters) if position else 0
        cloud = points.cloud(weight, max(SAMPLE, _POINTS_PER_CENTRE * clusters))
        return points.label(best_centres(cloud, clusters), weight)

    return Stack.of(image, axes, spacing, mask, per_plane).segment(
        recipe, report, classes=not position
    )
