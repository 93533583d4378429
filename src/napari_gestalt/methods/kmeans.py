"""Classes of colour, by k-means."""

from collections.abc import Iterable
from typing import Annotated

from numpy.typing import ArrayLike

from ..algorithms.clustering.hill_climbing import colour_cloud, peak_centres
from ..algorithms.clustering.lloyd import best_centres, refine
from ..algorithms.clustering.weighted_points import SAMPLE, Cloud
from ..algorithms.regions.slic import step_for
from ..core.arrays import Ints
from ..core.frame import Frame
from ..core.options import Count, checked
from ..pipeline.cluster import Labeller, On, Points, segment_clusters
from ..pipeline.report import Report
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
        Classes from 1, the darkest, upwards, alike in all frames; or with `position`, connected
        pieces, of which there can be more than `count`. 0 is outside the mask.

    Examples
    --------
    >>> import numpy as np
    >>> kmeans(np.array([[9, 9, 0, 0, 5, 5, 9, 9]] * 2), count=3)[0]
    array([3, 3, 1, 1, 2, 2, 3, 3], dtype=int32)
    """

    def fit(frames: Iterable[Points]) -> Labeller:
        if position:
            (alone,) = frames
            clusters = count or len(peak_centres(colour_cloud(alone.counted)))
            weight = compactness / step_for(alone.frame, clusters)
            centres = best_centres(alone.cloud(weight, _sample_size(clusters)), clusters)
            return lambda points, _: points.label(centres, weight)
        if count is not None:
            clouds = [each.cloud(count=_sample_size(count)) for each in frames]
            centres = best_centres(Cloud.joined(clouds), count)
        elif on == "pixels":
            centres = peak_centres(Cloud.joined([colour_cloud(each.counted) for each in frames]))
        else:
            pairs = [(colour_cloud(each.counted), each.cloud()) for each in frames]
            pixels, pieces = map(Cloud.joined, zip(*pairs, strict=True))
            centres = refine(pieces, peak_centres(pixels))
        return lambda points, _: points.label(centres)

    def prepare(frame: Frame) -> Points:
        return Points(frame, frame.values, on, superpixel_count)

    stack = Stack.of(image, axes, spacing, mask, per_plane)
    return segment_clusters(stack, report, prepare, fit, position)


def _sample_size(clusters: int) -> int:
    return max(SAMPLE, _POINTS_PER_CENTRE * clusters)
