"""Generated images of the other kinds that "auto" must tell from fluorescent nuclei."""

import numpy as np
from scipy import ndimage, spatial

from . import fields


def _unit(image):
    low, high = np.quantile(image, [0.05, 0.998])
    return np.clip((image - low) / (high - low + 1e-9), 0, 1.2)


def _bytes(random, image, noise=2.0):
    image = image + random.normal(0, random.uniform(0, noise), image.shape)
    image = np.clip(image + 0.5, 0, 255).astype(np.uint8)
    return fields.jpeg(image, random.integers(70, 96)) if random.random() < 0.2 else image


def as_stain(random, image):
    """Bright objects as nuclei in haematoxylin or DAB, on eosin, a faint counterstain or glass."""
    nucleus = random.choice([(80, 45, 130), (60, 60, 140), (70, 20, 110), (120, 75, 45)])
    tissue = random.choice(
        [(230, 160, 200), (215, 120, 180), (200, 200, 215), (190, 180, 170), (230, 228, 232)]
    )
    share = _unit(image)[..., None] * random.uniform(0.6, 1.1)
    nucleus, tissue = (np.clip(it + random.normal(0, 7, 3), 10, 250) for it in (nucleus, tissue))
    return _bytes(random, tissue * (nucleus / tissue) ** share)


def restained(random, image):
    """A stained image as another laboratory would have it: paler or darker, and in other light."""
    powers = fields.log_uniform(random, 0.6, 1.4) * np.exp(random.normal(0, 0.1, 3))
    return _bytes(random, (image / 255) ** powers * random.uniform(0.85, 1.03) * 255)


def as_fluorescence(random, image, others):
    """`image` in one colour on black, often with one or two of the `others` in other colours."""
    primaries = random.permutation(np.eye(3))
    mixed = np.array([(0, 1, 1), (1, 0, 1), (0.1, 0.4, 1), (1, 1, 0)])[random.integers(4)]
    light = (_unit(image)[..., None] + random.choice([0, 0, 0.1, 0.3])) * (
        primaries[0] if random.random() < 0.7 else mixed
    )
    for colour in primaries[1 : random.integers(1, 4)]:
        other = _unit(_fitted_to(image.shape, others[random.integers(len(others))]))
        if random.random() < 0.4:  # Fibres that fill the cells.
            fibres = np.exp(0.5 * fields.grain(random, image.shape, random.permutation([1, 10])))
            other = _unit(fibres * np.clip(fields.grain(random, image.shape, 30) + 1, 0, 1))
        light = light + other[..., None] * colour * random.uniform(0.3, 1)
    return _bytes(random, light * random.uniform(90, 280) + random.choice([0, 0, 15]))


def _fitted_to(shape, image):
    return np.pad(image, [(0, length) for length in shape], "symmetric")[: shape[0], : shape[1]]


def grains(random, photos):
    """Sharp, patterned things on a tray, such as seeds or tablets, as a camera sees them."""
    size = fields.log_uniform(random, 20, 70)
    shape = (int(size * random.uniform(4, 7)),) * 2
    inside = fields.scatter(random, shape, size, random.uniform(0.1, 0.45))[0] > 0
    pattern = _unit(_fitted_to(shape, photos[random.integers(len(photos))][::2, ::2, 1]))
    if random.random() < 0.5:
        pattern = _unit(fields.grain(random, shape, random.uniform(0.7, 2)))
    tray = random.uniform(0.1, 0.35) + random.uniform(0, 0.1) * fields.grain(
        random, shape, shape[0] / 3
    )
    light = tray + inside * (random.uniform(0.15, 0.3) + random.uniform(0.1, 0.4) * pattern)
    return _bytes(random, 230 * ndimage.gaussian_filter(light, random.uniform(0.3, 0.8)), 5)


def blank(random):
    """Noise of any grain, on a field of any size that is often unevenly lit."""
    shape = tuple(random.integers(64, 450, 2))
    places = np.indices(shape) / max(shape) - random.uniform(0.3, 0.7, (2, 1, 1))
    hump = np.exp(-random.uniform(1, 8) * (places**2).sum(axis=0))
    light = fields.log_uniform(random, 0.02, 500) * (1 + random.choice([0, 0.3, 3, 30]) * hump)
    grain = random.choice([0, 0, random.uniform(0.5, 1.2)])
    return ndimage.gaussian_filter(random.poisson(light) * 1.0, grain)


def lone(random):
    """A small field with one to three nuclei, which may be faint or cut by its edge."""
    size, places = fields.log_uniform(random, 12, 70), np.dstack(np.indices((128, 128)))
    centres = random.uniform(0, 128, (random.integers(1, 4), 2))
    reach = np.linalg.norm(places[:, :, None] - centres, axis=-1).min(axis=-1) / size
    light = ndimage.gaussian_filter(1.0 * (reach < 0.5), size * random.uniform(0.02, 0.12))
    if random.random() < 0.4:
        return fields.counted(random, light, size, 0.4)
    return fields.photograph(random, light, size)


def confluent(random):
    """Nuclei in a sheet, each a dome that touches its neighbours."""
    size = fields.log_uniform(random, 10, 45)
    rows, columns = np.indices((count := random.integers(6, 12),) * 2).reshape(2, -1)
    centres = size * np.c_[0.87 * rows, columns + rows % 2 / 2]
    centres += random.normal(0, size * random.uniform(0.02, 0.12), centres.shape)
    places = np.dstack(np.indices((int(0.8 * count * size),) * 2))
    distance, nearest = spatial.KDTree(centres).query(places)
    domes = np.clip(1 - (distance / size / random.uniform(0.45, 0.56)) ** 2, 0, 1)
    light = domes ** random.uniform(0.3, 0.8) * random.uniform(0.6, 1.3, len(centres))[nearest]
    return fields.photograph(random, ndimage.gaussian_filter(light, 1), size)


def tinted(random, image):
    """A grey image as a colour camera records it."""
    tint = np.exp(random.normal(0, 0.06, 3))
    return _bytes(random, (image / image.max() * random.uniform(170, 250))[..., None] * tint)


def patches(random):
    """Flat patches of colour, as in a drawing or a map."""
    shape = (random.integers(48, 200),) * 2
    seeds = random.random((random.integers(2, 12), 2)) * shape
    nearest = spatial.KDTree(seeds).query(np.dstack(np.indices(shape)))[1]
    return _bytes(random, random.uniform(20, 235, (len(seeds), 3))[nearest], 6)


def transmitted(random):
    """Unstained cells in phase contrast, DIC or bright field."""
    size = fields.log_uniform(random, 14, 70)
    shape = (int(np.clip(size * random.uniform(5, 12), 160, 360)),) * 2
    labels, distance = fields.scatter(random, shape, size, fields.log_uniform(random, 0.04, 0.5))
    thickness = (labels > 0) * np.clip(1 - distance**2, 0, 1) ** random.uniform(0.2, 0.8)
    thickness *= np.exp(random.uniform(0.03, 0.25) * fields.grain(random, shape, max(size / 20, 1)))
    thickness = ndimage.gaussian_filter(thickness, 1)
    optics = random.choice(["phase", "DIC", "bright field"])
    if optics == "phase":
        relief = ndimage.gaussian_filter(thickness, size * random.uniform(0.05, 0.15)) - thickness
    elif optics == "DIC":
        relief = np.tensordot(random.normal(size=2), np.gradient(thickness), 1)
    else:
        relief = ndimage.gaussian_laplace(thickness, random.uniform(1, 2.5)) * random.choice(
            [-1, 1]
        )
    light = 1 + random.uniform(0.1, 0.5) * relief / (np.abs(relief).max() + 1e-9)
    return fields.photograph(random, light, size, fields.log_uniform(random, 1000, 20000))
