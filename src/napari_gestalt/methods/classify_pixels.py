"""What a model says about each pixel: its class, and how unsure that is."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Floats, Ints
from ..core.axes import rearrange
from ..core.frame import Frame
from ..core.options import checked
from ..core.progress import checkpoint
from ..learning.model import Model
from ..pipeline.learned import has_signal, model_for
from ..pipeline.report import Findings, Report
from ..pipeline.stack import Spacing, Stack


@checked
def classify_pixels(
    image: ArrayLike,
    *,
    model: Path | Model | None = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Give each pixel one of the classes that a model learned from strokes.

    Parameters
    ----------
    image : array
        With the channels of the model's examples.
    model : Model or path
        From ``learn(task="classes")``.
    {inputs}

    Returns
    -------
    labels : int32 array
        The values of the strokes, in the image's shape less its channels. It is 0 outside the
        mask, and in an image with no signal.
    """
    if model is None:
        raise ValueError('classify_pixels needs a model, from learn(task="classes").')
    stack = Stack.of(image, axes, spacing, mask, per_plane)
    learned = model_for(stack, model, "classes")
    from ..learning.predict import maps

    def classify(frame: Frame, findings: Findings) -> Ints:
        checkpoint("Applying the model")
        if not has_signal(stack):
            return np.zeros(frame.shape, np.int32)
        best = maps(learned, frame).argmax(axis=0)
        return np.asarray(np.array(learned.classes, np.int32)[best] * frame.mask)

    return stack.segment(classify, report, classes=True)


def uncertainty(
    image: ArrayLike, *, model: Path | Model, axes: str | None = None, spacing: Spacing = None
) -> Floats:
    """How unsure `model` is of each pixel, from 0 to 1, in the shape of the labels.

    Among objects, it is the doubt about foreground or about a boundary within it. The thin line
    of doubt along every outline does not count.
    """
    stack = Stack(image, axes, spacing, None)
    learned = model_for(stack, model, None)
    from scipy.ndimage import minimum_filter

    from ..learning.predict import maps, zoom_for

    def doubt(frame: Frame) -> Floats:
        if not has_signal(stack):
            return np.zeros(frame.shape, np.float32)
        found = maps(learned, frame)
        if learned.classes:
            second, best = np.sort(found, axis=0)[-2:]
            unsure = 1 - best + second
        else:
            foreground, boundary = 1 - np.abs(2 * found[:2] - 1)
            unsure = np.maximum(foreground, boundary * found[0])
        width = round(2 / zoom_for(learned, frame)) | 1
        return np.asarray(minimum_filter(unsure, (1, width, width)) * frame.mask)

    found = np.stack([doubt(frame) for frame in stack]).astype(np.float32).clip(0, 1)
    return rearrange(found, "TZYX", stack.layout.label_axes)
