"""Learn from the first two images of each set with the defaults, and score on the others.

"Held out" is the half of the others on which no constant was fitted.
"""

from time import perf_counter

import numpy as np
from scipy import ndimage

import napari_gestalt as gestalt
from napari_gestalt.metrics import dice, object_f1

from . import datasets, harness

EXAMPLES = 2
SETS = {
    datasets.usiigaci_phase: None,
    datasets.bbbc010_worms: None,
    datasets.ccdb6843_cells: "CYX",
    datasets.monuseg_he_nuclei: None,
}
_FEW, _PLANES, _DOTS, _DOTTED = 30, 5, 30, 4


def learned(samples, axes=None, labels=None, **options):
    """A model, and the seconds that it took."""
    start = perf_counter()
    images, labels = [it.image for it in samples], labels or [it.truths[0] for it in samples]
    return gestalt.learn(images, labels, axes=axes, **options), perf_counter() - start


def regions(truths):
    """A square round the middle of each image in turn, until they hold about 30 objects."""
    wanted, found = _FEW, []
    for truth in truths:
        centres = np.array(ndimage.center_of_mass(truth > 0, truth, np.unique(truth)[1:]))
        middle = np.median(centres, axis=0)
        reaches = np.sort(np.abs(centres - middle).max(axis=1))
        reach = reaches[wanted] if wanted < len(reaches) else np.inf
        found.append(reach > np.abs(np.indices(truth.shape).T - middle).max(axis=-1).T)
        if (wanted := wanted - len(reaches)) <= 0:
            break
    return found


def objects(load, options, is_few):
    samples, axes = list(load(options.data, options.limit)), SETS[load]
    truths, complete = [it.truths[0] for it in samples[:EXAMPLES]], None
    if is_few:
        complete = regions(truths)
        truths = [it * np.isin(it, it[done]) for it, done in zip(truths, complete, strict=False)]
    model, seconds = learned(
        samples[: len(truths)], axes, truths, complete=complete, steps=options.steps
    )
    scores = [
        object_f1(gestalt.dbscan(it.image, model=model, axes=axes), it.truths[0])
        for it in samples[EXAMPLES:]
    ]
    name = load.__name__ + ", about 30 objects" * is_few
    return model, [name, np.mean(scores), np.mean(scores[1::2]), model.expected, seconds]


def volume(options):
    first, other = datasets.gonuclear_3d_nuclei(options.data)
    complete = np.zeros(first.image.shape, bool)
    complete[np.linspace(0, len(complete), 2 * _PLANES + 1, dtype=int)[1::2]] = True
    given = {"complete": [complete], "spacing": first.spacing, "steps": options.steps}
    model, seconds = learned([first], labels=[first.truths[0] * complete], **given)
    labels = gestalt.dbscan(other.image, model=model, spacing=other.spacing)
    score = object_f1(labels, other.truths[0])
    return model, ["gonuclear_3d_nuclei, five planes", score, score, model.expected, seconds]


def dots(truth, random):
    strokes = np.zeros(truth.shape, np.int32)
    for value, where in enumerate((truth == 0, truth > 0), 1):
        strokes.put(random.choice(np.flatnonzero(where), _DOTS), value)
    return ndimage.maximum_filter(strokes, 5)


def classes(options):
    samples, random = list(datasets.glas_he_glands(options.data)), np.random.default_rng(0)
    strokes = [dots(it.truths[0], random) for it in samples[:_DOTTED]]
    model, seconds = learned(samples[:_DOTTED], None, strokes, task="classes", steps=options.steps)
    scores = [
        dice(gestalt.classify_pixels(it.image, model=model) == 2, it.truths[0])
        for it in samples[_DOTTED:]
    ]
    name = "glas_he_glands, dots (Dice)"
    return model, [name, np.mean(scores), np.mean(scores[1::2]), model.expected, seconds]


def main(argv=None):
    parser = harness.parser(__doc__)
    parser.add_argument("--steps", type=int, help="in place of the default")
    options = parser.parse_args(argv)
    rows = [objects(load, options, is_few)[1] for is_few in (False, True) for load in SETS]
    rows += [volume(options)[1], classes(options)[1]]
    harness.print_table(["set", "F1", "held out", "expected", "seconds to learn"], rows)


if __name__ == "__main__":
    main()
