"""Synthetic tissue with fluorescent membranes, and its true cells."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree


def tissue(seed, shape, spacing=None, diameter=36, width=1.3, photons=40, gaps=0.5, lone=False):
    """Bent Voronoi cells whose walls differ in brightness and fade in places, with shot noise.

    With `lone`, the cells are round and lie apart, on a background whose label is 1.
    """
    random = np.random.default_rng(seed)
    spacing = np.ones(len(shape)) if spacing is None else np.array(spacing, float)

    def field(sigma):
        values = gaussian_filter(random.normal(size=shape), sigma / spacing, mode="wrap")
        return values / values.std()

    extent = shape * spacing
    cells_across = np.maximum(np.rint(extent / diameter), 1).astype(int)
    corners = np.indices(cells_across).reshape(len(shape), -1).T
    margin = 0.42 if lone else 0.05
    centres = (corners + random.uniform(margin, 1 - margin, corners.shape)) * extent / cells_across
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    places += 0.04 * diameter * np.stack([field(diameter / 4) for _ in shape], -1)
    distances, nearest = KDTree(centres).query(places, 2)
    own, other = nearest[..., 0], nearest[..., 1]
    apart = np.linalg.norm(centres[own] - centres[other], axis=-1)
    to_wall = (distances[..., 1] ** 2 - distances[..., 0] ** 2) / (2 * apart)
    truth = own + 1
    if lone:
        to_wall = distances[..., 0] - diameter * random.uniform(0.22, 0.34, len(centres))[own]
        truth, other = np.where(to_wall < 0, own + 2, 1), own
    stain = random.uniform(0.15, 0.7, len(centres))
    walls = (stain[own] + stain[other]) * np.exp(-0.5 * (to_wall / width) ** 2)
    walls *= np.clip(1 + gaps * field(diameter / 8), 0, 1.3)
    cytoplasm = 0.15 * stain[own] * np.exp(0.4 * field(2 * width))
    vesicles = 0.8 * np.maximum(field(1.5 * width) - 2.4, 0)
    light = gaussian_filter(walls + cytoplasm + vesicles, 0.6)
    return random.poisson(photons * (light + 0.05)).astype(np.uint16), truth
