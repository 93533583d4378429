"""How often `dbscan` gives the clean image's objects when a field is disturbed as real ones are.

Each of `DISTURBANCES` takes a generator and an image, 2D grey or 8-bit RGB. It returns the
disturbed image and a function that carries labels over to it, with 0 where they are covered;
or None if it does not happen to that kind of image.
"""

import io
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

import napari_gestalt as gestalt

from . import datasets, harness

SETS = {"dsb2018-nuclei": "bright_objects", "monuseg-he-nuclei": "dark_objects"}


def margin(random, image, white, widths=(1, 8), sides=4):
    """`widths` are in pixels."""
    pads = np.zeros(4, int)
    pads[random.permutation(4)[:sides]] = random.integers(*widths)
    pads = pads.reshape(2, 2).tolist()
    padded = np.pad(image, pads + [[0, 0]] * (image.ndim - 2), constant_values=_ink(image, white))
    return padded, partial(np.pad, pad_width=pads)


def rotation(random, image, order):
    angle = random.uniform(3, 45) * random.choice([-1, 1])
    turn = partial(ndimage.rotate, angle=angle, reshape=bool(random.integers(2)))
    white = image.ndim == 3 and random.random() < 0.3
    return turn(image, order=order, cval=_ink(image, white)), partial(turn, order=0)


def missing_tile(random, image, middle):
    across = 3 if middle else random.integers(2, 5)
    row, column = (1, 1) if middle else random.integers(across, size=2)
    y, x = _grid(image)
    covered = (y * across // len(y) == row) & (x * across // x.shape[1] == column)
    return _cover(image, covered, 0)


def glass(random, image, share):
    """Beside stained tissue, whose edge is straight or wavy."""
    if image.ndim == 2:
        return None
    along, across = (each / each.max() for each in random.permutation(_grid(image)))
    across = across if random.integers(2) else 1 - across
    edge = share + random.choice([0, 0.04]) * np.sin(along * random.uniform(4, 15))
    colour = random.uniform(228, 248) + random.uniform(-3, 3, 3)
    return _cover(image, across < edge, random.normal(colour, random.uniform(1, 3), image.shape))


def field_stop(random, image, white):
    """A round well or field stop, with a soft edge and noise outside."""
    y, x = _grid(image)
    centre = np.array(y.shape) * random.uniform(0.47, 0.53, 2)
    radius = random.uniform(0.45, 0.55) * np.mean(y.shape)
    beyond = np.hypot(y - centre[0], x - centre[1]) - radius
    cover = np.clip(0.5 + beyond / random.uniform(1, 4), 0, 1)
    low, high = np.percentile(image, [1, 99.9])
    top = _ink(image, True)
    level = random.uniform(0.85, 0.97) * top if white else random.uniform(0.1, 0.4) * min(low, 40)
    outside = random.normal(level, random.uniform(0.003, 0.01) * (high - low), image.shape)
    weight = cover if image.ndim == 2 else cover[..., None]
    mixed = _like(image, (1 - weight) * image + weight * outside)
    return mixed, lambda labels: labels * (cover < 0.5)


def burnt_in(random, image, white, colour=False, jpeg=False):
    """A scale bar with its length in one corner, and often a time stamp in another."""
    if colour and (image := _one_colour(random, image)) is None:
        return None
    if jpeg and image.dtype != np.uint8:
        return None
    rows, columns = image.shape[:2]
    size = max(round(min(rows, columns) * random.uniform(0.03, 0.055)), 10)
    length, gap = round(columns * random.uniform(0.1, 0.25)), random.integers(5, 20)
    left, low = random.choice([gap, columns - gap - length]), rows - gap
    top = low - random.integers(2, max(size // 2, 4))
    picture = Image.new("L", (columns, rows))
    pen = ImageDraw.Draw(picture)
    pen.rectangle((left, top, left + length, low), fill=255)
    pen.text((left + length / 2, top - 4), "50 um", fill=255, font_size=size, anchor="ms")
    if random.integers(3):
        pen.text((gap, gap), f"00:{random.integers(60):02}:30", fill=255, font_size=size)
    cover = np.array(picture) / 255
    weight = cover if image.ndim == 2 else cover[..., None]
    marked = _like(image, (1 - weight) * image + weight * _ink(image, white))
    return _jpeg(random, marked) if jpeg else marked, _same


def bad_lines(random, image, white, axis):
    """One to three hot or dead columns (`axis` 1) or rows (0), stuck or only offset."""
    faulty = image.astype(float)
    lines = np.moveaxis(faulty, axis, 0)
    for start in random.integers(len(lines), size=random.integers(1, 4)):
        line = lines[start : start + random.choice([1, 1, 2])]
        is_offset = white and random.integers(2)
        line[:] = line + random.uniform(0.3, 1) * np.ptp(image) if is_offset else _ink(image, white)
    return _like(image, faulty), _same


def colour_jpeg(random, image, channel):
    coloured = _one_colour(random, image, channel)
    return None if coloured is None else (_jpeg(random, coloured), _same)


def camera_offset(random, image):
    if image.ndim == 3:
        return None
    wide = image.astype(np.uint16 if image.dtype == np.uint8 else float)
    return wide + int(random.integers(100, 2000)), _same


def _same(labels):
    return labels


def _grid(image):
    return np.indices(image.shape[:2])


def _ink(image, white):
    """Black, or the white of the fewest usual bits that hold the image."""
    if not white:
        return 0
    if image.dtype.kind == "f":
        return max(image.max(), 1)
    top = next((top for top in (255, 4095, 65535) if image.max() <= top), image.max())
    return min(top, np.iinfo(image.dtype).max)


def _like(image, values):
    if image.dtype.kind != "f":
        values = np.clip(np.round(values), np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    return values.astype(image.dtype)


def _cover(image, covered, values):
    where = covered if image.ndim == 2 else covered[..., None]
    return _like(image, np.where(where, values, image)), lambda labels: labels * ~covered


def _one_colour(random, image, channel=None):
    if image.ndim == 3:
        return None
    if image.dtype != np.uint8:
        image = np.clip(image * (255 / max(image.max(), 1e-9)), 0, 255).astype(np.uint8)
    coloured = np.zeros((*image.shape, 3), np.uint8)
    coloured[..., random.integers(3) if channel is None else channel] = image
    return coloured


def _jpeg(random, image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=int(random.integers(75, 96)))
    return np.array(Image.open(file))


DISTURBANCES: dict[str, Callable] = {
    "thin black margin": partial(margin, white=False),
    "thin white margin": partial(margin, white=True),
    "wide black margin": partial(margin, white=False, widths=(20, 100)),
    "wide white margin": partial(margin, white=True, widths=(20, 100)),
    "black on one side": partial(margin, white=False, widths=(3, 150), sides=1),
    "white on one side": partial(margin, white=True, widths=(3, 150), sides=1),
    "rotation, nearest": partial(rotation, order=0),
    "rotation, interpolated": partial(rotation, order=1),
    "missing tile": partial(missing_tile, middle=False),
    "missing middle tile": partial(missing_tile, middle=True),
    "a quarter glass": partial(glass, share=0.25),
    "half glass": partial(glass, share=0.5),
    "dark field stop": partial(field_stop, white=False),
    "bright well edge": partial(field_stop, white=True),
    "white scale bar": partial(burnt_in, white=True),
    "black scale bar": partial(burnt_in, white=False),
    "scale bar, JPEG": partial(burnt_in, white=True, jpeg=True),
    "scale bar on one colour": partial(burnt_in, white=True, colour=True),
    "scale bar on one colour, JPEG": partial(burnt_in, white=True, colour=True, jpeg=True),
    "hot columns": partial(bad_lines, white=True, axis=1),
    "hot rows": partial(bad_lines, white=True, axis=0),
    "dead columns": partial(bad_lines, white=False, axis=1),
    "dead rows": partial(bad_lines, white=False, axis=0),
    "red JPEG": partial(colour_jpeg, channel=0),
    "green JPEG": partial(colour_jpeg, channel=1),
    "blue JPEG": partial(colour_jpeg, channel=2),
    "camera offset": camera_offset,
}


def agreements(image, seed, **options):
    """For each disturbance that applies, the object F1 against the clean image's result."""
    clean, scores = gestalt.dbscan(image, **options), {}
    for number, (name, disturb) in enumerate(DISTURBANCES.items()):
        if made := disturb(np.random.default_rng([seed, number]), image):
            disturbed, move = made
            labels = gestalt.dbscan(disturbed, **options)
            scores[name] = gestalt.metrics.object_f1(labels, [move(clean)])
    return scores


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--look-for", action="store_true", help="name each set's kind of object")
    arguments = parser.parse_args()
    for name, kind in SETS.items():
        options = {"look_for": kind} if arguments.look_for else {}
        samples = list(enumerate(datasets.DATASETS[name](arguments.data)))
        held_out = samples[1::2][: arguments.limit]  # The others were used in development.
        scores = [agreements(each.image, seed, **options) for seed, each in held_out]
        columns = {key: np.array([each[key] for each in scores]) for key in scores[0]}
        columns["all"] = np.concatenate(list(columns.values()))
        rows = [[key, f"{np.mean(f1 >= 0.8):.0%}", f1.mean()] for key, f1 in columns.items()]
        harness.print_table([f"{name}, {len(scores)} images", "F1 of 0.8 or more", "mean"], rows)


if __name__ == "__main__":
    main()
