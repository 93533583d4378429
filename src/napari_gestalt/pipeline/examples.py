"""From a user's images and labels to the examples that a model learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.arrays import Array, Bools, Ints
from ..core.frame import Frame
from ..learning.model import Model, Task
from .learned import channels_of, check_channels, has_signal
from .stack import Stack, covers

if TYPE_CHECKING:
    from ..learning.examples import Example

_MOST_CLASSES = 64

Given = tuple[Stack, Array, Array | None]


def paired(images: Any, labels: Any, complete: Any, axes: Any, spacing: Any) -> list[Given]:
    """Each image with its labels and its mask of where they are complete, both as TZYX."""
    count = len(images) if isinstance(images, list | tuple) else 1

    def each(name: str, value: Any, is_list: bool | None = None) -> Sequence[Any]:
        if not (isinstance(value, list | tuple) if is_list is None else is_list):
            value = [value] * (1 if name == "labels" else count)
        if len(value) != count:
            raise ValueError(f"There are {count} images, but {len(value)} of {name}.")
        return list(value)

    steps = spacing if isinstance(spacing, list | tuple) else [0]
    given = []
    for number, (image, own, done, letters, step) in enumerate(
        zip(
            each("images", images),
            each("labels", labels),
            each("complete", complete),
            each("axes", axes),
            each("spacing", spacing, not any(map(np.isscalar, steps)) and len(steps) == count),
            strict=True,
        )
    ):
        try:
            stack = Stack(image, letters, step, None)
            stack.layout.mask_axes(np.shape(own), "labels")
            if np.size(own) != np.prod(stack.layout.shape_of("TZYX")):
                raise ValueError("The labels must have every plane and frame of the image.")
            own = stack.layout.standard_mask(own, "labels")
            if not _are_labels(own):
                raise ValueError("labels must be whole numbers, from 0 to 2**31 - 1.")
            if done is not None:
                is_shared = np.size(done) < own.size
                done = stack.layout.standard_mask(done, "complete")
                if is_shared and own.any():  # It says nothing of the planes that were left out.
                    done = covers(done) & own.any(axis=(2, 3), keepdims=True)
        except ValueError as error:
            raise ValueError(f"Image {number + 1}: {error}" if count > 1 else error) from None
        given.append((stack, own, done))
    return given


def _are_labels(values: Array) -> bool:
    if (
        values.dtype.kind not in "biuf"
        or not 0 <= float(values.min()) <= float(values.max()) < 2**31
    ):
        return False
    return values.dtype.kind != "f" or not (values % 1).any()


def _planes(given: Given, classes: tuple[int, ...]) -> Iterator[tuple[Frame, int, Ints, Bools]]:
    """Each plane that says something: its frame, its number, its `_numbers`, and what is known."""
    stack, labels, complete = given
    is_blank = not labels.any()
    for time, volume in enumerate(labels):
        if classes:
            is_done = volume > 0
        elif complete is not None:
            is_done = covers(complete[time])
        else:
            is_done = np.broadcast_to(volume.any((1, 2), keepdims=True) | is_blank, volume.shape)
        if is_done.any():
            frame = stack.frame(time)
            for plane in np.flatnonzero((is_done & frame.mask).any(axis=(1, 2))):
                numbers, is_known = _numbers(volume[plane], classes), is_done[plane]
                if not classes:  # Objects wholly outside the region may be uncorrected guesses.
                    is_known = is_known | np.isin(numbers, numbers[is_known & (numbers > 0)])
                yield frame, int(plane), numbers, is_known & frame.mask[plane]


def prepared(
    given: list[Given], task: Task, earlier: Model | None
) -> tuple[Model, list["Example"]]:
    """The model to start from, and the examples at its scale."""
    from ..learning.examples import UNKNOWN, Example, class_scale, object_scale
    from ..learning.predict import inputs, zoom_for

    has_strokes = task == "classes"
    shown = [stack for stack, labels, _ in given if has_signal(stack) and labels.any()]
    if not shown:
        raise ValueError("There is nothing to learn from: no image has both signal and labels.")
    model = earlier or Model(task, *channels_of(shown[0]), zoom=1.0)
    if has_strokes:
        model = replace(model, classes=_classes(given, earlier))
    examples, last, values = [], None, None
    for number, each in enumerate(given):
        check_channels(model, each[0], f"image {number + 1}")
        for frame, plane, numbers, is_known in _planes(each, model.classes):
            if not model.weights and not model.pixel_size:
                model = replace(model, pixel_size=frame.pixel_size)
            if frame is not last or values is None:
                last, values = frame, inputs(model, frame)
            _, height, width = (
                frame.spacing / frame.spacing[2] * zoom_for(model, frame) / model.zoom
            )
            numbers = np.where(is_known, numbers, UNKNOWN)
            examples.append(
                Example.of(values[:, plane].clone(), numbers, (height, width), model.seen)
            )
    if not any((it.labels > -has_strokes).any() for it in examples):
        raise ValueError(
            "There is nothing to learn from: every label lies outside the region that is "
            "complete, or where the image is NaN."
        )
    scale: dict[str, Any] = (class_scale if has_strokes else object_scale)(examples)
    if earlier:
        scale["zoom"] = earlier.zoom
    model = replace(model, **scale)
    return model, [it.zoomed(model.zoom, has_strokes) for it in examples]


def _numbers(labels: Array, classes: tuple[int, ...]) -> Ints:
    """The place of each label among the `classes`, or else among the objects, from 1."""
    from skimage.measure import label

    numbers = np.searchsorted(classes or np.union1d(labels, 0), labels).astype(np.int32)
    if classes:
        return numbers
    # A few objects may lie in pieces. If most do, it is a mask, or colours were used again.
    pieces = np.asarray(label(numbers), np.int32)
    return pieces if pieces.max() >= 2 * numbers.max() else numbers


def _classes(given: list[Given], earlier: Model | None) -> tuple[int, ...]:
    values = sorted({int(it) for _, labels, _ in given for it in np.unique(labels) if it})
    if earlier is not None:
        if new := sorted(set(values) - set(earlier.classes)):
            raise ValueError(f"The model has no class {new[0]}: learn a new one to add a class.")
        return earlier.classes
    if not 2 <= len(values) <= _MOST_CLASSES:
        raise ValueError(
            f"Strokes need 2 to {_MOST_CLASSES} classes, the background's included, "
            f"but have {len(values)}."
        )
    return tuple(values)
