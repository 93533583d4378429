"""Box to outline: the IoU with the true object and the time, for SAM and for the cut."""

import time
from functools import partial
from itertools import islice
from unittest.mock import patch

import numpy as np
from scipy import ndimage

from napari_gestalt.algorithms.cuts import box_cut
from napari_gestalt.core.axes import Layout
from napari_gestalt.learning.hub import SAM
from napari_gestalt.pipeline.outlining import Outliner
from napari_gestalt.pipeline.stack import Stack

from . import datasets, harness

SETS = "usiigaci-phase", "bbbc010-worms", "ccdb6843-cells"
BOXES = 15
SLACK = 0.1
TRIED = {
    "sam": {"napari_gestalt.learning.boxes.THRESHOLD": (-2.0, -1.0, 0.0)},
    "cut": {
        f"{box_cut.__name__}.LIKENESS": (0.25, 0.4, 0.7, 1.0),
        f"{box_cut.__name__}.CENTRING": (0.5, 1.0, 2.0),
        f"{box_cut.__name__}.SMOOTHNESS": (0.1, 0.3, 1.0, 2.0),
        f"{box_cut.__name__}.TEXTURE": (0.5, 1.0, 1.5),
        f"{box_cut.__name__}.CLEAR": (0.3, 0.45, 0.6, 0.8),
    },
}


def prepared(sample, method):
    """An outliner with the whole image in view, the truth, and the seconds that it took."""
    image, (truth,) = sample.image, sample.truths
    layout = Layout.of(image.shape, "CYX"[-image.ndim :])

    def read(window):
        return Stack(image[..., *window], layout.axes, None, None).frame(0)

    outliner = Outliner(read, layout, None, SAM.folder() if method == "sam" else None)
    start = time.process_time()
    outliner.prepare(tuple(slice(0, length) for length in truth.shape))
    return outliner, truth, time.process_time() - start


def scores(outliner, truth, slack=0.0):
    """The IoU and seconds of some objects' boxes. Each side is up to `slack` of a box too wide."""
    random = np.random.default_rng(0)
    objects = [(label, box) for label, box in enumerate(ndimage.find_objects(truth), 1) if box]
    for index in random.permutation(len(objects))[:BOXES]:
        label, tight = objects[index]
        box = []
        for span, length in zip(tight, truth.shape, strict=True):
            before, after = np.rint(random.random(2) * slack * (span.stop - span.start)).astype(int)
            box.append(slice(max(span.start - before, 0), min(span.stop + after, length)))
        start = time.process_time()
        found = outliner.outline(tuple(box))
        seconds, true = time.process_time() - start, truth[tuple(box)] == label
        yield (found & true).sum() / (found | true).sum(), seconds


def fit(samples, method):
    """Vary each constant in turn, on the first image of each set."""
    views = [prepared(next(samples(name)), method)[:2] for name in SETS]
    rows = []
    for constant, values in TRIED[method].items():
        for value in values:
            with patch(constant, value):
                ious = [np.mean([iou for iou, _ in scores(*view, SLACK / 2)]) for view in views]
            rows.append([constant.rpartition(".")[2], value, *ious, np.mean(ious)])
    harness.print_table(["constant", "value", *SETS, "mean"], rows)


def score(samples, method, limit):
    """Score on the images after the first."""
    rows = {}
    for name in SETS:
        tight, loose, waits = [], [], []
        for sample in islice(samples(name), 1, limit and limit + 1):
            outliner, truth, seconds = prepared(sample, method)
            waits.append(seconds)
            tight += scores(outliner, truth)
            loose += scores(outliner, truth, SLACK)
        (iou, _), (loose_iou, _) = np.mean(tight, axis=0), np.mean(loose, axis=0)
        rows[name] = iou, loose_iou, np.median(tight, axis=0)[1], min(waits)
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    harness.print_table(
        [method, "IoU, tight box", "IoU, loose box", "CPU s a box", "CPU s a view"],
        [(name, *row) for name, row in rows.items()],
    )


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--method", choices=TRIED, help="only this one")
    parser.add_argument("--fit", action="store_true", help="try other constants")
    arguments = parser.parse_args()
    harness.print_machine()
    samples = partial(datasets._paired, arguments.data, spacing=None, limit=None)
    for method in [arguments.method] if arguments.method else TRIED:
        if arguments.fit:
            fit(samples, method)
        else:
            score(samples, method, arguments.limit)


if __name__ == "__main__":
    main()
