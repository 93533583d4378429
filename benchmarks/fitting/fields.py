"""Generated fields of nuclei with known labels, and real ones as other microscopes show them."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage, spatial


def grain(random, shape, sigma):
    """Smooth random values with a deviation of 1. Wide ones are made small and enlarged."""
    step = max(int(np.min(sigma) / 2), 1)
    small = random.normal(size=[-(-n // step) + 1 for n in shape]).astype(np.float32)
    small = ndimage.gaussian_filter(small, np.divide(sigma, step), mode="wrap")
    if step > 1:
        small = ndimage.zoom(small, step, order=1)
    small = small[tuple(map(slice, shape))]
    return (small - small.mean()) / (small.std() + 1e-9)


def log_uniform(random, low, high):
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def scatter(random, shape, size, cover):
    """Ellipses about `size` across that `cover` a share of the field, in colonies or evenly.

    Returns their labels, and each pixel's distance from its own centre, which is 1 on the rim.
    """
    ndim, spread = len(shape), random.uniform(0.04, 0.22)
    wanted = int(cover * np.prod(shape) / (size**ndim * np.pi / (2 * ndim))) + random.integers(1, 6)
    places = random.uniform(-0.2 * size, np.add(shape, 0.2 * size), (6 * wanted, ndim))
    if cover < 0.3 and random.random() < 0.4:
        colonies = places[: 1 + wanted // 8]
        places = colonies[random.integers(len(colonies), size=len(places))]
        places = places + random.normal(0, 1.1 * size, places.shape)
    is_free, gap = np.ones(len(places), bool), random.uniform(0.82, 1.2) * size
    for first, second in sorted(spatial.KDTree(places).query_pairs(gap)):
        is_free[second] &= not is_free[first]
    labels, distance = np.zeros(shape, np.int32), np.full(shape, 9.0, np.float32)
    stretch = random.choice([random.uniform(0, 0.3), 0.55], p=[0.93, 0.07])
    corners = random.choice([2, 4, 12], p=[0.93, 0.04, 0.03])  # A higher norm gives a square.
    ragged = np.exp(random.choice([0, 0.05, 0.14]) * grain(random, shape, max(size / 6, 1)))
    small_share = random.choice([0, 0.15], p=[0.8, 0.2]) * (size > 20)
    for label, place in enumerate(places[is_free][:wanted], 1):
        radii = np.exp(random.normal(0, stretch, ndim))
        radii *= size / 2 * np.exp(random.normal(0, spread)) / radii.prod() ** (1 / ndim)
        radii *= random.uniform(0.2, 0.6) if random.random() < small_share else 1
        low, high = (
            np.clip(place + s * (1.4 * radii.max() + 2), 0, shape).astype(int) for s in (-1, 1)
        )
        box = tuple(map(slice, low, high))
        offsets = np.moveaxis(np.mgrid[box], 0, -1) - place
        turn = np.linalg.qr(random.normal(size=(ndim, ndim)))[0]
        own = np.linalg.norm(offsets @ turn / radii, corners, axis=-1) * ragged[box]
        labels[box][(own < 1) & (own < distance[box])] = label
        np.minimum(distance[box], own, out=distance[box])
    return labels, distance


def nuclei(random, size=None, shape=None, cover=None):
    """A fluorescence field: sparse to confluent, smooth or speckled, on glass or in tissue."""
    size = size or log_uniform(random, 4, 130)
    shape = shape or (int(np.clip(size * random.uniform(3, 14), 128, 420)),) * 2
    cover = cover or random.choice([log_uniform(random, 0.01, 0.5), 1.2], p=[0.85, 0.15])
    labels, distance = scatter(random, shape, size, cover)
    body = 0
    if size < 22 and cover > 0.08 and random.random() < 0.3:  # An embryo, a spheroid or a colony.
        middle = np.subtract(np.moveaxis(np.indices(shape), 0, -1), np.divide(shape, 2))
        radii = np.multiply(shape, random.uniform(0.2, 0.45, len(shape)))
        body = np.linalg.norm(middle / radii, axis=-1)
        hollow = random.choice([0, 0.75])
        centres = np.bincount(labels.ravel(), body.ravel()) / np.maximum(
            np.bincount(labels.ravel()), 1
        )
        labels *= ((centres > hollow) & (centres < 0.95))[labels]
        body = (body < 1) * random.uniform(0.2, 0.8)
    inside = labels > 0
    if random.random() < 0.12:  # Drawn, or evenly bright: only their necks part them.
        light = ndimage.gaussian_filter(inside * 1.0, random.choice([0, 0.7, 1.2]))
        return light + random.normal(0, random.choice([0, 0.02, 0.2]), shape), labels
    levels = np.exp(random.normal(0, random.uniform(0.05, 0.5), labels.max() + 1))
    surroundings = _surroundings(random, inside, size) * (not np.any(body))
    if not np.any(surroundings):
        levels[random.random(len(levels)) < random.uniform(0, 0.3)] /= log_uniform(random, 3, 50)
    light = (
        inside * levels[labels] * np.clip(1 - distance**2, 0.02, 1) ** random.choice([0, 0.15, 0.5])
    )
    light *= np.exp(
        random.uniform(0, 0.3) * grain(random, shape, max(size * random.uniform(0.02, 0.1), 0.7))
    )
    if size > 20 and random.random() < 0.45:  # Chromocentres, or nucleoli as holes.
        spots = np.clip(
            grain(random, shape, size * random.uniform(0.02, 0.06)) - random.uniform(0.8, 1.6), 0, 1
        )
        light *= np.exp(spots * random.choice([random.uniform(0.5, 1.6), -1.0], p=[0.7, 0.3]))
    if size > 15 and random.random() < 0.15:  # Chromatin along the envelope.
        light *= 1 + random.uniform(0.3, 1) * np.clip(distance, 0, 1) ** 4
    if cover > 1 or random.random() < 0.5:  # Touching nuclei are dimmer where they meet.
        light *= 1 - random.uniform(0.2, 0.7) * ndimage.gaussian_filter(
            (inside & (ndimage.grey_dilation(labels, 3) != ndimage.grey_erosion(labels, 3))) * 1.0,
            size / 40,
        )
    light = np.maximum(light, surroundings * np.where(inside, 0.8, 1)) + body
    if size > 14 and random.random() < 0.3:  # Dust.
        specks = grain(random, shape, random.uniform(0.7, 1.5)) > random.uniform(3, 3.8)
        light += log_uniform(random, 0.1, 1) * specks
    if random.random() < 0.3:
        light = with_mitoses(random, light, labels)
    light = ndimage.gaussian_filter(light, max(size * random.uniform(0.01, 0.07), 0.6))
    if random.random() < 0.25:
        light = with_debris(random, light, labels, size)
    return photograph(random, light, size), labels


def _surroundings(random, inside, size):
    kind, shape = (
        random.choice(["glass", "haze", "cytoplasm", "tissue"], p=[0.35, 0.25, 0.15, 0.25]),
        inside.shape,
    )
    near = ndimage.gaussian_filter(inside.astype(np.float32), size * random.uniform(0.25, 0.6))
    if kind == "glass":
        return 0
    if kind == "haze":
        mottle = random.choice([0, 0.02, 0.05]) * (
            3 + grain(random, shape, size * log_uniform(random, 0.04, 0.5))
        )
        return random.uniform(0, 0.6) * near + mottle
    if kind == "cytoplasm":
        return random.uniform(0.05, 0.3) * (
            near * np.exp(0.5 * grain(random, shape, size / 3)) > 0.06
        )
    fibres = grain(random, shape, size * random.uniform(0.06, 0.4, inside.ndim))
    texture = fibres + random.uniform(0, 1) * grain(random, shape, max(size / 16, 0.7))
    gaps = grain(random, shape, size * random.uniform(0.3, 2)) > random.uniform(0.3, 2)
    return random.uniform(0.15, 0.45) * np.exp(random.uniform(0.1, 0.35) * texture) * ~gaps


def with_mitoses(random, light, labels, gain=None):
    """One nucleus in ten, or a lone one, is 3 to 30 times as bright."""
    gains, count = np.ones(labels.max() + 1), labels.max()
    if count >= 4:
        chosen = 1 + random.choice(
            count, max(int(count * random.uniform(0, 0.12)), 1), replace=False
        )
        gains[chosen] = gain or log_uniform(random, 3, 30)
    return light * gains[labels]


def with_debris(random, light, labels, size, gain=None):
    """A ragged, glowing lump or two, beside the nuclei."""
    free = np.argwhere(ndimage.maximum_filter(labels, int(size)) == 0)
    places = np.moveaxis(np.indices(light.shape), 0, -1)
    level = np.median(light[labels > 0]) if labels.any() else 1
    for place in free[random.integers(len(free), size=random.integers(1, 3))] if len(free) else ():
        width = min(size * log_uniform(random, 0.1, 0.9), min(light.shape) / 12)
        reach = (
            np.linalg.norm((places - place) * np.exp(random.normal(0, 0.4, light.ndim)), axis=-1)
            / width
        )
        lump = (reach * np.exp(0.4 * grain(random, light.shape, max(width / 3, 1))) < 1) * (
            labels == 0
        )
        glow = ndimage.gaussian_filter(lump * 1.0, max(width / 6, 1)) + 0.06 / (1 + reach**2) ** 2
        light = light + level * (gain or log_uniform(random, 2, 30)) * glow
    return light


def photograph(random, light, size, photons=None):
    """`light`, in which an object is about 1, with uneven lighting, noise and a file's loss."""
    shape = light.shape
    if photons is None and size > 14 and light.ndim == 2 and random.random() < 0.12:
        return counted(random, light, size)
    light = light + log_uniform(random, 0.02, 1.5) * np.exp(
        random.uniform(0, 0.12) * grain(random, shape, max(shape) / 4)
    )
    if random.random() < 0.2:  # Vignetting, which can far outshine the objects.
        places = np.indices(shape[-2:]) / max(shape) - random.uniform(0.3, 0.7, (2, 1, 1))
        light = light + log_uniform(random, 0.1, 4) * np.exp(
            -random.uniform(1.5, 6) * (places**2).sum(axis=0)
        )
    photons = photons or log_uniform(random, max(1500 / size**2, 4), 3000)
    image = random.poisson(photons * light) + random.normal(0, random.uniform(0, 2), shape)
    if random.random() < 0.3:  # Resampled or binned, so that the noise is no longer white.
        image = ndimage.gaussian_filter(image, random.uniform(0.4, 1.1))
    if random.random() < 0.5:
        return image.astype(np.float32)
    black = np.quantile(image, random.uniform(0.05, 0.8)) if random.random() < 0.25 else 0
    white = max(np.quantile(image, 0.999) - black, photons) * log_uniform(random, 0.8, 4)
    image = np.clip((image - black) * 255 / white + 0.5, 0, 255).astype(np.uint8)
    return (
        jpeg(image, random.integers(70, 96)) if image.ndim == 2 and random.random() < 0.2 else image
    )


def counted(random, light, size, least=2):
    """Single photons on black, as a photomultiplier gives them, often enlarged afterwards."""
    zoom = random.choice([1, 2, 2, 3])
    rate = log_uniform(random, 0.005, 0.4) + light[::zoom, ::zoom] * max(
        log_uniform(random, least, 15 * least), 900 * zoom**2 / size**2
    )
    counts = random.poisson(rate)
    image = random.gamma(counts * 3 + 1e-9, random.uniform(0.5, 3))
    image = ndimage.zoom(image, zoom, order=random.integers(2), grid_mode=True, mode="nearest")
    return np.rint(image[: len(light), : light.shape[1]]).astype(np.float32)


def spots(random):
    """From one to hundreds of diffraction-limited spots."""
    shape, sigma = (int(random.choice([128, 256, 400])),) * 2, random.uniform(1, 2)
    light, count = np.zeros(shape), int(log_uniform(random, 1, 200))
    places = tuple(random.integers(shape[0], size=(2, count)))
    light[places] = np.exp(random.normal(0, 0.3, count)) * 2 * np.pi * sigma**2
    distances, nearest = spatial.KDTree(np.transpose(places)).query(
        np.dstack(np.indices(shape)), distance_upper_bound=1.7 * sigma
    )
    image = photograph(
        random, ndimage.gaussian_filter(light, sigma), 4, log_uniform(random, 60, 2000)
    )
    return image, ((nearest + 1) * np.isfinite(distances)).astype(np.int32)


def empty(random):
    """A field with nothing but lighting, noise and perhaps the glow of what lies outside it."""
    shape = (int(random.choice([128, 128, 256])),) * 2
    light = np.zeros(shape)
    if random.random() < 0.5:
        light += log_uniform(random, 0.002, 0.02) * np.exp(
            0.5 * grain(random, shape, log_uniform(random, 3, 40))
        )
    if random.random() < 0.4:
        beyond = np.add(random.choice([-12, shape[0] + 12], 2), random.normal(0, 5, 2))
        beyond[random.integers(2)] = random.uniform(0, shape[0])
        light += 0.5 * np.exp(
            -np.hypot(*(np.indices(shape) - beyond[:, None, None])) / random.uniform(5, 25)
        )
    expose = counted if random.random() < 0.2 else photograph
    return expose(random, light, 40), np.zeros(shape, np.int32)


def jpeg(image, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=int(quality))
    return np.array(Image.open(file))


def varied(random, image, labels):
    """A crop of a real 2D field, at another magnification, perhaps with mitoses or debris."""
    size = true_size(labels)
    zoom = (
        np.clip(log_uniform(random, 0.6, 3), 7 / size, 130 / size) if random.random() < 0.5 else 1
    )
    side = int(random.choice([128, 256, 400]) / zoom)
    centre = np.argwhere(labels)[random.integers(np.count_nonzero(labels))]
    corner = np.clip(
        centre - random.integers(side, size=2), 0, np.maximum(np.subtract(labels.shape, side), 0)
    )
    box = tuple(slice(at, at + side) for at in corner)
    image, labels = image[box].astype(np.float32), labels[box].astype(np.int32)
    labels = np.unique(np.append(0, labels), return_inverse=True)[1][1:].reshape(labels.shape)
    if zoom != 1:
        image, labels = ndimage.zoom(image, zoom, order=1), ndimage.zoom(labels, zoom, order=0)
    floor, level = np.quantile(image, 0.1), np.median(image[labels > 0])
    if random.random() < 0.25:
        gains = ndimage.gaussian_filter(with_mitoses(random, np.ones(image.shape), labels), 1)
        image = floor + np.where(gains > 1.01, np.maximum(image - floor, 0) * gains, image - floor)
    if random.random() < 0.2:
        image = floor + with_debris(random, image - floor, labels, size * zoom)
    if zoom != 1 or random.random() < 0.2:
        image = image + random.normal(
            0, abs(level - floor) * log_uniform(random, 0.01, 0.2), image.shape
        )
    return image.astype(np.float32), labels


def empty_crops(image, labels, side=128, clear=4):
    """The crops of a real field that have no object in them, nor within `clear` pixels."""
    for top in range(0, labels.shape[0] - side + 1, side // 2):
        for left in range(0, labels.shape[1] - side + 1, side // 2):
            around = labels[
                max(top - clear, 0) : top + side + clear, max(left - clear, 0) : left + side + clear
            ]
            if not around.any():
                yield image[top : top + side, left : left + side]


def true_size(labels, pixel_volume=1.0):
    """The diameter of the object that holds the median pixel of the objects."""
    sizes = np.sort(np.bincount(labels.ravel())[1:])
    volume = pixel_volume * sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)]
    return float(np.sqrt(4 * volume / np.pi) if labels.ndim == 2 else np.cbrt(6 * volume / np.pi))
