"""Classes or regions at the modes of colour, by mean shift."""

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
from ..algorithms.clustering.weighted_points import SAMPLE
from ..algorithms.regions.appearance import with_texture
from ..algorithms.regions.components import components, relabel
from ..algorithms.regions.region_graph import region_graph, region_sums
from ..algorithms.regions.slic import step_for
from ..algorithms.regions.tiling import one_region
from ..core.arrays import Floats, Ints
from ..core.frame import Frame
from ..core.options import Count, checked
from ..core.progress import checkpoint
from ..pipeline.cluster import On, Points
from ..pipeline.oversegment import is_constant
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
        Classes from 1, the darkest, upwards; or with `position`, connected regions. 0 is
        outside the mask. The `report` has the bandwidth.

    Examples
    --------
    >>> import numpy as np
    >>> mean_shift(np.repeat([[9, 0, 5, 9]] * 4, 8, axis=1))[0, ::8]
    array([3, 1, 2, 3], dtype=int32)
    """

    def recipe(frame: Frame, findings: Findings) -> Ints:
        if is_constant(frame):
            return one_region(frame)
        values = with_texture(frame) if texture else frame.values
        points = Points(frame, values, on, superpixel_count)
        checkpoint("Clustering")
        cloud = points.cloud(count=sample_size(len(values)))
        width = bandwidth or estimate_bandwidth(cloud)
        while True:
            weight = width / step_for(frame, _WINDOWS) if position else 0
            modes = find_modes(points.cloud(weight, 2 * SAMPLE) if position else cloud, width)
            if modes is not None:
                break
            if bandwidth is not None:
                raise ValueError(
                    f"bandwidth {bandwidth:g} is too narrow for this image: it takes over "
                    f"{MOST_SEEDS:,} windows to cover its colours. Raise it, or leave it unset."
                )
            width = round(width * _WIDENING, 2)
        findings.bandwidth = width
        if not position:
            return points.label(modes if bandwidth else with_outlying(cloud, modes))
        return _fuse(frame, points.label(modes, weight), values, _SAME_MODE * width)

    return Stack.of(image, axes, spacing, mask, per_plane).segment(
        recipe, report, classes=not position
    )


def _fuse(frame: Frame, pieces: Ints, values: Floats, reach: float) -> Ints:
    """Join touching pieces whose means are within `reach`: an even area has many modes."""
    edges = region_graph(frame, pieces).edges
    sizes, sums = region_sums(pieces, values)
    means = sums / sizes[:, None]
    is_alike = np.linalg.norm(means[edges[:, 0]] - means[edges[:, 1]], axis=1) < reach
    return relabel(pieces, components(len(sizes), edges[is_alike]) + 1)
