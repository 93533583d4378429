"""The object in a box, parted from what lies round the box by a minimum cut of superpixels."""

import numpy as np

from ...core.arrays import Bools, Doubles, Ints
from ...core.frame import Frame
from ..graphs.ncut import graph_of_edges
from ..graphs.random_walker import seeded_min_cut
from ..pixels.normalize import without_glare
from ..regions.region_graph import region_graph, region_sums

# Each is within 0.01 of the best IoU in benchmarks/boxes.py --fit.
LIKENESS = 0.4  # Looks this many standard deviations apart are still alike.
CENTRING = 1.0
SMOOTHNESS = 1.0
TEXTURE = 1.0
CLEAR = 0.6  # The share of the variance in shade that a clear cut explains.

_ROUNDS = 3


def cut_box(frame: Frame, superpixels: Ints, box: tuple[slice, slice]) -> Bools:
    """The object's pixels within `box`, in a frame of one plane that has a margin round it.

    As in GrabCut (Rother et al. 2004), each cut refines how object and background look.
    """
    from scipy.ndimage import gaussian_gradient_magnitude
    from scipy.spatial.distance import cdist

    values, in_box = without_glare(frame.values[:, 0]), np.zeros(frame.shape[1:], np.bool_)
    in_box[box] = True
    if in_box.all():  # Only the rim can show the background.
        in_box[[0, -1]] = in_box[:, [0, -1]] = False
    y, x = (
        (2 * at + 1 - span.start - span.stop) / (span.stop - span.start)
        for at, span in zip(np.indices(in_box.shape), box, strict=True)
    )
    slope = np.sqrt(sum(gaussian_gradient_magnitude(each, 1.0) ** 2 for each in values))
    maps = np.array([in_box, y**2 + x**2, slope, *values], np.float32)
    sizes, sums = region_sums(superpixels, maps)
    means = sums / sizes[:, None]
    is_free, off_centre, shades = means[:, 0] > 0.5, means[:, 1], means[:, 3:]
    shades = shades / max(np.sqrt(shades.var(axis=0).sum()), 1e-6)
    grain = np.log(means[:, 2] + 0.01)

    regions = region_graph(frame, superpixels)
    gaps = np.square(shades[regions.edges[:, 0]] - shades[regions.edges[:, 1]]).sum(axis=1)
    ties = regions.contact_areas * (np.exp(-gaps * len(gaps) / max(gaps.sum(), 1e-9)) + 0.05)
    width = np.sqrt(sizes.mean() * frame.pixel_volume)
    graph = graph_of_edges(len(regions), regions.edges, ties * SMOOTHNESS / width)

    def cut_by(looks: Doubles) -> Bools:
        likeness = np.exp(cdist(looks, looks, "sqeuclidean") / (-2 * LIKENESS**2))
        chosen: Bools = is_free
        for _ in range(_ROUNDS):
            own, other = (likeness @ it / max(it.sum(), 1) + 1e-3 for it in (chosen, ~chosen))
            leanings = np.log(own / other) + CENTRING * (0.5 - off_centre)
            cut = seeded_min_cut(graph, np.where(is_free, leanings, -np.inf))
            if not cut.any():
                break
            chosen = cut
        return chosen

    chosen = cut_by(shades)
    # Texture spills over a sharp edge, so it counts only where shade does not set the object apart.
    if _explained(shades, chosen) < CLEAR:
        chosen = cut_by(np.column_stack([shades, TEXTURE * grain / max(grain.std(), 1e-6)]))
    return np.asarray(np.r_[False, chosen][superpixels[0][box]])


def _explained(shades: Doubles, side: Bools) -> float:
    """The variance of `shades` that lies between `side` and the rest."""
    total = (shades - shades.mean(axis=0))[side].sum(axis=0)
    return float(np.square(total).sum() / max(side.sum() * (~side).sum(), 1))
