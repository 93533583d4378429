"""Generated fields of bright, touching objects, with their true labels."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ..datasets import Sample


def blob_scene(seed, is_even=False, width=192):
    """Ellipses in clumps, with debris, uneven lighting and noise.

    If `is_even` they are all equally bright throughout, so that only their necks part them.
    """
    random = np.random.default_rng(seed)
    radius, places = random.uniform(6, 14), np.moveaxis(np.indices((width, width)), 0, -1)
    centres, radii = np.empty((0, 2)), np.empty(0)
    for _ in range(int(0.25 * (width / radius) ** 2)):
        centre, own = random.uniform(0, width, 2), radius * random.uniform(0.75, 1.25)
        if (np.linalg.norm(centres - centre, axis=1) > 0.85 * (radii + own)).all():
            centres, radii = np.vstack([centres, centre]), np.append(radii, own)
    reaches = []
    for centre, own in zip(centres, radii, strict=True):
        angle, stretch = random.uniform(0, np.pi), random.uniform(1, 1.3)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        offsets = (places - centre) @ (turn * [1 / stretch, stretch])
        reaches.append(np.hypot(offsets[..., 0], offsets[..., 1]) / own)
    nearest, reach = np.argmin(reaches, axis=0), np.min(reaches, axis=0)
    light = (reach < 1).astype(float)

    def field(sigma):
        values = gaussian_filter(random.normal(size=light.shape), sigma)
        return values / values.std()

    if not is_even:
        light *= random.uniform(0.4, 1, len(radii))[nearest]
        light *= 1 - random.uniform(0.1, 0.5) * reach**2
        light *= np.exp(random.uniform(0, 0.2) * field(radius / 5))
        light += 0.6 * (field(1.5) > 3.2) + 0.03 * field(width / 6)
    light = gaussian_filter(light, random.uniform(0.6, 1.3))
    light += random.normal(0.2, random.uniform(0.005, 0.06), light.shape)
    name = f"{'even ' * is_even}scene {seed}"
    return Sample(name, light.astype(np.float32), [(nearest + 1) * (reach < 1)], None)
