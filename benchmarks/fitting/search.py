"""What the fitting scripts share: a local search, cached over-segmentations, and the report."""

from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from napari_gestalt.algorithms.merging.rounds import Merging, merge_in_rounds
from napari_gestalt.pipeline.agglomerate import merge_frame
from napari_gestalt.pipeline.calibrate import Calibration
from napari_gestalt.pipeline.report import Findings
from napari_gestalt.pipeline.stack import Stack

from .. import harness
from .numbers import using, write

_LEAST_GAIN = 3e-4  # A smaller gain in a score is more likely chance than progress.


def arguments(description, trials, argv=None):
    parser = harness.parser(description)
    parser.add_argument("--trials", type=int, default=trials, help="steps of each local search")
    parser.add_argument("--write", action="store_true", help="replace the shipped numbers")
    return parser.parse_args(argv)


def local_search(numbers, score, trials, steps=None):
    """Raise `score()` by moving one of `numbers` at a time, and return the best of `trials`.

    `steps` has the first step of each number that may move; by default, 15% of every one.
    A step that helps is taken again, and one that fails both ways is halved. If `score` gives
    an array, one for each sample, a step must gain two standard errors, which curbs overfitting.
    """

    def scored(candidate):
        with using(candidate):
            return score()

    def candidates():
        for key in cycle(steps):
            for sign in (1, -1):
                start = best
                while True:
                    before = best
                    yield best | {key: rounded(best[key] + sign * steps[key])}
                    if best is before:
                        break
                if best is not start:
                    break
            else:
                steps[key] /= 2

    steps = dict(steps or {key: 0.15 * value for key, value in numbers.items()})
    best, highest = numbers, scored(numbers)
    for candidate in islice(candidates(), trials):
        gains = np.atleast_1d((value := scored(candidate)) - highest)
        if gains.mean() > max(_LEAST_GAIN, 2 * gains.std() / len(gains) ** 0.5):
            best, highest = candidate, value
    return best


def rounded(value):
    return float(f"{value:.3g}")


def report(numbers, scores, parts, should_write):
    """Print what changed, and the `scores` of each part's samples before and after."""
    rows = []
    for part, samples in parts.items():
        if samples:
            before = scores(samples)
            with using(numbers):
                after = scores(samples)
            rows += [[part, len(samples), name, before[name], after[name]] for name in before]
    harness.print_table(["number", "refitted"], [(" ".join(k), v) for k, v in numbers.items()])
    harness.print_table(["part", "samples", "score", "shipped", "refitted"], rows)
    if should_write:
        write(numbers)
    return numbers


def halves(samples):
    """The even-numbered samples are fitted on, and the odd-numbered are held out."""
    samples = list(samples)
    return {"fitting": samples[::2], "held out": samples[1::2]}


def oversegmented(sample, look_for):
    """The `Merging` from which `dbscan` would make its result."""
    (frame,) = Stack.of(sample.image, None, sample.spacing, None, False, None)
    return merge_frame(frame, Findings(), Calibration(look_for)).merging


class Thinned(NamedTuple):
    """An over-segmentation, with a sparse sample of its pixels on which to score it quickly."""

    merging: Merging
    leaves: np.ndarray
    truths: list[np.ndarray]

    @classmethod
    def of(cls, sample, look_for, stride):
        merging, kept = oversegmented(sample, look_for), np.s_[..., ::stride, ::stride]
        leaves = merging.leaves.reshape(sample.truths[0].shape)[kept].copy()
        return cls(merging._replace(leaves=None), leaves, [t[kept].copy() for t in sample.truths])

    def labels(self, distance, eps):
        return merge_in_rounds(self.merging.graph, distance, eps)[2][self.leaves - 1] + 1
