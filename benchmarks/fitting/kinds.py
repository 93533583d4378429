"""Fit `kinds.json` and `colours.json` from scratch: the classifiers by which "auto" chooses.

Each is a logistic regression that is piecewise linear in each term. They are fitted on crops of
the even-numbered images of each set, on BSDS500's train split and on generated images, under
the `DISTURBANCES`. Fit `keypoints` first.
"""

import numpy as np
from scipy import ndimage
from skimage.transform import rescale
from sklearn.linear_model import LogisticRegression

from napari_gestalt.algorithms.merging.network import KNOTS, ramps
from napari_gestalt.algorithms.objects.census import take_census
from napari_gestalt.algorithms.objects.image_kind import colour_terms
from napari_gestalt.algorithms.pixels.channels import STAIN, candidates, signal

from .. import datasets
from ..auto import choices
from ..disturbances import DISTURBANCES
from ..tissue import tissue
from . import fields, networks, nuclei, renderings
from .search import arguments

NOTE = "On even-numbered images of each set, BSDS500 train and generated images, some disturbed."


def cropped(random, image, zooms=(0.5, 1.6), sides=(128, 200, 300, 400)):
    """A part of `image`, often at another magnification."""
    zoom = fields.log_uniform(random, *zooms) if random.random() < 0.6 else 1
    side = int(random.choice(sides) / zoom)
    top, left = (random.integers(max(length - side, 0) + 1) for length in image.shape[:2])
    part = image[top : top + side, left : left + side]
    if zoom == 1:
        return part
    colours = -1 if image.ndim == 3 else None
    return rescale(part, zoom, preserve_range=True, channel_axis=colours).astype(image.dtype)


def examples(data, half, limit=None):
    """Images, each with its kind and, if it is in colour, what its colours are."""
    random = np.random.default_rng(half)
    sources = nuclei.sources(data, half, limit)
    photos = [it.image for it in datasets.bsds500(data, "val" if half else "train", limit)]

    def some(count, images, **how):
        count = limit or count // (1 + 2 * half)
        return [cropped(random, images[at % len(images)], **how) for at in range(count)]

    def made(count, make):
        return [make(random) for _ in range(limit or count // (1 + 2 * half))]

    def real(name):
        return datasets.images(data, name)[half::2]

    def grey(image):
        return image @ random.dirichlet([2, 3, 1])

    objects = [
        it.image
        for name in sources
        if not name.startswith("empty")
        for it in sources[name]
        if it.truths[0].any()
    ]
    flat = [it for it in objects if it.ndim == 2]
    empty = [it.image for name in sources if name.startswith("empty") for it in sources[name]]
    stained = some(110, real("monuseg-he-nuclei")) + some(
        110, real("glas-he-glands"), zooms=(0.8, 2)
    )
    fluorescent = (
        some(40, [it[0] for it in real("ccdb6843-cells")])
        + [it.image for it in sources["DSB 2018"]] * 2
    )
    fluorescent += [plane for it in sources["Go-Nuclear"] for plane in it.image[10:90:8]]
    fluorescent += made(140, lambda random: renderings.grains(random, photos))
    fluorescent += made(120, renderings.lone) + made(70, renderings.confluent)
    empty += made(200, renderings.blank)
    seconds = flat + [it[1] for it in real("ccdb6843-cells")] * 30
    walls = made(100, _walls) + [
        -1.0 * it for it in some(70, real("isbi2012-em"), sides=(200, 400))
    ]
    walls += made(6, lambda random: tissue(random.integers(2**30), (24, 64, 64), diameter=20)[0])
    for image in objects + fluorescent:
        yield image, "bright_objects", None
        if random.random() < 0.5:
            yield -1.0 * image, "dark_objects", None
    for image in stained:
        yield renderings.restained(random, image), "bright_objects", "stain"
    for image in stained[:60]:
        yield grey(image), "dark_objects", None
    for image in flat[::5] + empty[::8]:
        kind = "bright_objects" if any(image is it for it in flat) else "empty"
        yield renderings.as_stain(random, image if kind != "empty" else image * 0.0), kind, "stain"
        yield renderings.as_fluorescence(random, image, seconds), None, "channels"
    for image in empty:
        yield image * random.choice([1.0, 1.0, -1.0]), "empty", None
    for image in walls:
        yield image, "bright_membranes", None
        yield -1.0 * image, "dark_membranes", None
    for image in [it for it in walls[::4] if it.ndim == 2]:
        yield renderings.as_fluorescence(random, image, seconds), None, "channels"
    for image in photos + some(200, photos, zooms=(0.4, 1.3)) + made(50, renderings.patches):
        yield image, "regions", "photo"
        yield grey(image), "regions", None
    unknown = [real(name) for name in ("usiigaci-phase", "bbbc010-worms", "yeast-phase-movie")]
    for image in [
        *(it for own in unknown for it in own),
        *(it for own in unknown for it in some(45, own, sides=(300, 450))),
        *made(130, renderings.transmitted),
    ]:
        yield image, "unknown", None
        if random.random() < 0.2:
            yield renderings.tinted(random, image), None, "channels"


def _walls(random):
    diameter = fields.log_uniform(random, 16, 70)
    shape = (int(np.clip(diameter * random.uniform(3, 8), 96, 224)),) * 2
    how = {"width": random.uniform(0.8, 2.5), "photons": fields.log_uniform(random, 10, 500)}
    how |= {"gaps": random.uniform(0, 0.7), "lone": random.random() < 0.2}
    image = tissue(random.integers(2**30), shape, diameter=diameter, **how)[0]
    image = ndimage.gaussian_filter(image * 1.0, random.choice([0, 0, 0.7, diameter / 20]))
    return np.minimum(image, np.quantile(image, random.choice([1, 1, 0.7])))


def rows_of(data, half, limit=None):
    """For each of the two models, the terms and the class of each example."""
    random, rows = np.random.default_rng(half), {"kinds": [], "colours": []}
    for image, kind, colours in examples(data, half, limit):
        if colours == "stain" and random.random() < 0.25:
            image = DISTURBANCES[random.choice(["a quarter glass", "half glass"])](random, image)[0]
        elif (colours or image.ndim == 2) and random.random() < 0.15:
            name = random.choice(
                [it for it in DISTURBANCES if "JPEG" not in it and "colour" not in it]
            )
            image = (
                DISTURBANCES[name](random, image if colours else image - image.min()) or [image]
            )[0]
        frame = nuclei.frame_of(image)
        if colours and frame.rgb is not None:
            rows["colours"].append((colour_terms(frame), colours))
        if kind and frame.pixel_count:
            is_stain = frame.rgb is not None
            one = signal(frame, is_stain, STAIN if is_stain else candidates(frame, False)[0])[0]
            rows["kinds"].append((take_census(one).terms, kind))
    return rows


def regression(rows, strength):
    """A model in the form that `chances_of` reads. Rare classes weigh more, but not fully."""
    terms = np.array([list(each.values()) for each, _ in rows])
    classes, answers, counts = np.unique(
        [it for _, it in rows], return_inverse=True, return_counts=True
    )
    knots = np.quantile(terms, np.linspace(0.02, 0.98, KNOTS), axis=0).T
    model = LogisticRegression(C=strength, max_iter=500)
    model.fit(
        ramps(terms, knots).reshape(len(terms), -1),
        answers,
        (counts.mean() / counts[answers]) ** 0.5,
    )
    table = np.hstack([knots, model.coef_.T.reshape(len(knots), -1)])
    return {
        "fitted": NOTE,
        "classes": classes.tolist(),
        "terms": dict(zip(rows[0][0], networks.rounded(table), strict=True)),
        "biases": networks.rounded(model.intercept_),
        "layers": [],
    }


def main(argv=None):
    options = arguments(__doc__, 0, argv)
    for model, rows in rows_of(options.data, 0, options.limit).items():
        fitted = regression(rows, 1.0)
        networks.use(model, fitted)
        if options.write:
            networks.write(model, fitted)
    choices(options.data, options.limit)


if __name__ == "__main__":
    main()
