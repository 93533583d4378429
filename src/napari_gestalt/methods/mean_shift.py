"""Classes or regions at the modes of colour, by mean shift."""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.clustering.lloyd import with_outlying
from ..algorithms.clustering.mean_shift import (
    MOST_SEEDS,
    estimate_bandwidth,
    find_modes,
    sample_size,
)
from ..algorithms.clustering.weighted_points import SAMPLE, Cloud
from ..algorithms.regions.appearance import with_texture
from ..algorithms.regions.components import components, relabel
from ..algorithms.regions.region_graph import region_graph, region_sums
from ..algorithms.regions.slic import step_for
from ..core.arrays import Floats, Ints
from ..core.frame import Frame
from ..core.options import Count, checked
from ..pipeline.cluster import Labeller, On, Points, segment_clusters
from ..pipeline.report import Findings, Report
from ..pipeline.stack import Spacing, Stack

_WINDOWS = 16  # The reach in space is the width of one of this many equal parts of the frame.
_SAME_MODE = 0.5  # Modes nearer than this many bandwidths are one.
_WIDENING = 1.25


@checked
def mean_shift(
    image: ArrayLike,
    *,
    bandwidth: Annotated[float | None, {"min": 0.1, "max": 1000.0}] = None,
    position: bool = False,
    texture: bool = False,
    on: On = "pixels",
    superpixel_count: Count = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Sort pixels into as many classes as there are common colours (mean shift).

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    bandwidth : float, optional
        How far apart colours can be and still be drawn together: in Lab for RGB, and else
        on a scale where the image's range is 100. Lower gives more classes. By default it
        follows the image's contrast and noise.
    position : bool
        Cluster by position too, and give each connected region a label of its own.
    texture : bool
        Also tell rough from smooth, and stripes by their direction.
    on : {"pixels", "superpixels"}
        What to cluster. Superpixels give smoother labels, but lose things smaller than one.
    superpixel_count : int, optional
        About how many superpixels to cluster: by default 1,000, or 3,000 in 3D.
    {inputs}

    Returns
    -------
    labels : int32 array
        Classes from 1, the darkest, upwards, alike in all frames; or with `position`, connected
        regions. 0 is outside the mask. The `report` has the bandwidth.

    Examples
    --------
    >>> import numpy as np
    >>> mean_shift(np.repeat([[9, 0, 5, 9]] * 4, 8, axis=1))[0, ::8]
    array([3, 1, 2, 3], dtype=int32)
    """

    def prepare(frame: Frame) -> Points:
        return Points(frame, with_texture(frame) if texture else frame.values, on, superpixel_count)

    def fit(frames: Iterable[Points]) -> Labeller:
        clouds = []
        for last in frames:  # With position there is only one.
            clouds.append(last.cloud(count=sample_size(len(last.values))))
        cloud = Cloud.joined(clouds)
        width = bandwidth or estimate_bandwidth(cloud)
        while True:
            weight = width / step_for(last.frame, _WINDOWS) if position else 0
            modes = find_modes(last.cloud(weight, 2 * SAMPLE) if position else cloud, width)
            if modes is not None:
                break
            if bandwidth is not None:
                raise ValueError(
                    f"bandwidth {bandwidth:g} is too narrow for this image: it takes over "
                    f"{MOST_SEEDS:,} windows to cover its colours. Raise it, or leave it unset."
                )
            width = round(width * _WIDENING, 2)
        centres = modes if position or bandwidth else with_outlying(cloud, modes)

        def label(points: Points, findings: Findings) -> Ints:
            findings.bandwidth = width
            labels = points.label(centres, weight)
            if position:
                return _fuse(points.frame, labels, points.image, _SAME_MODE * width)
            return labels

        return label

    stack = Stack.of(image, axes, spacing, mask, per_plane)
    return segment_clusters(stack, report, prepare, fit, position)


def _fuse(frame: Frame, pieces: Ints, values: Floats, reach: float) -> Ints:
    """Join touching pieces whose means are within `reach`: an even area has many modes."""
    edges = region_graph(frame, pieces).edges
    sizes, sums = region_sums(pieces, values)
    means = sums / sizes[:, None]
    is_alike = np.linalg.norm(means[edges[:, 0]] - means[edges[:, 1]], axis=1) < reach
    return relabel(pieces, components(len(sizes), edges[is_alike]) + 1)
