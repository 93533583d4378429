"""Learn objects or pixel classes from a few labelled images."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Array, Bools, Ints
from ..core.frame import Frame
from ..core.options import checked
from ..core.progress import checkpoint, listening
from ..learning.hub import ENCODER, require_extra
from ..learning.model import Model, Task
from ..learning.model_file import as_model
from ..pipeline.learned import channels_of, check_channels, has_signal
from ..pipeline.report import Report
from ..pipeline.stack import Spacing, Stack, covers

if TYPE_CHECKING:
    from ..learning.examples import Example

_MOST_CLASSES = 64


@checked
def learn(
    images: ArrayLike | Sequence[ArrayLike],
    labels: ArrayLike | Sequence[ArrayLike],
    task: Task = "objects",
    complete: ArrayLike | Sequence[ArrayLike | None] | None = None,
    *,
    model: Path | Model | None = None,
    steps: Annotated[int | None, {"min": 1, "max": 1_000_000}] = None,
    weights: Path | None = None,
    axes: str | Sequence[str | None] | None = None,
    spacing: Spacing | Sequence[Spacing] = None,
    report: Report | None = None,
) -> Model:
    """Fit a small network to a few labelled images. The same input gives the same model.

    Parameters
    ----------
    images : array, or list of arrays
        With the same channels, of any number. Stacks and movies are learned plane by plane.
    labels : array, or list of arrays
        For each image, its objects on a background of 0; or strokes, where 0 is unlabelled.
    task : {"objects", "classes"}
        A model of objects is for `dbscan`, and one of classes for `classify_pixels`.
    complete : array, or list of arrays, optional
        Where every object is labelled, so that the rest there is background. By default it is
        everywhere, less the planes and frames of an image that have no label while others do.
    model : Model or path, optional
        An earlier model to go on from. Give its examples again, with the new ones.
    steps : int, optional
        How long to train. The default takes under a minute on two cores, and less when going on.
    weights : path, optional
        A folder that holds the pretrained encoder. By default it is downloaded once.
    axes, spacing : optional
        As for `dbscan`: one for all images, or a list with one for each.
    report : Report, optional
        Hears of progress, and can cancel.

    Returns
    -------
    Model
        Its `expected` is the score on labels that it had not yet trained on.
    """
    require_extra()
    if task not in ("objects", "classes"):
        raise ValueError(f'task must be "objects" or "classes", not {task!r}.')
    earlier = None if model is None else as_model(model)
    if earlier is not None and earlier.task != task:
        raise ValueError(f"The model learned {earlier.task}, and cannot go on with {task}.")
    tell = (report and report.on_progress) or (lambda stage, share: None)
    stages = ["Reading the examples"]

    def listen(stage: str | None) -> None:
        stages.extend([stage] if stage else [])
        tell(stages[-1], shares[-1])

    def progress(share: float) -> None:
        shares[-1] = share
        listen("Learning")

    shares = [0.0]
    with listening(listen):
        checkpoint()
        from ..learning import train

        start, examples = _prepared(_given(images, labels, complete, axes, spacing), task, earlier)
        usual = train.CLASS_STEPS if start.classes else train.STEPS
        steps = steps or (min(usual, train.FURTHER_STEPS) if earlier else usual)
        return train.train(start, examples, steps, None if earlier else _encoder(weights), progress)


Given = tuple[Stack, Array, Array | None]


def _given(images: Any, labels: Any, complete: Any, axes: Any, spacing: Any) -> list[Given]:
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
            if (
                own.dtype.kind not in "biuf"
                or not ((own >= 0) & (own < 2**31) & (own % 1 == 0)).all()
            ):
                raise ValueError("labels must be whole numbers, from 0 to 2**31 - 1.")
            done = None if done is None else stack.layout.standard_mask(done, "complete")
        except ValueError as error:
            raise ValueError(f"Image {number + 1}: {error}" if count > 1 else error) from None
        given.append((stack, own, done))
    return given


def _planes(given: Given, has_strokes: bool) -> Iterator[tuple[Frame, int, Array, Bools]]:
    """Each plane that says something: its frame and number, its labels and where they are known."""
    stack, labels, complete = given
    is_blank = not labels.any()
    for time, volume in enumerate(labels):
        is_known = volume > 0
        if not has_strokes and complete is not None:
            is_known |= covers(complete[time])
        elif not has_strokes:
            is_known |= is_known.any(axis=(1, 2), keepdims=True) | is_blank
        if is_known.any():
            frame = stack.frame(time)
            is_known &= frame.mask
            for plane in np.flatnonzero(is_known.any(axis=(1, 2))):
                yield frame, plane, volume[plane], is_known[plane]


def _prepared(
    given: list[Given], task: Task, earlier: Model | None
) -> tuple[Model, list["Example"]]:
    """The model to start from, and the examples at its scale."""
    from ..learning.examples import UNKNOWN, Example, class_scale, object_scale
    from ..learning.predict import inputs, pixel_size_of, zoom_for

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
        for frame, plane, labels, is_known in _planes(each, has_strokes):
            if not model.weights and not model.pixel_size:
                model = replace(model, pixel_size=pixel_size_of(frame))
            if frame is not last or values is None:
                last, values = frame, inputs(model, frame)
            _, height, width = (
                frame.spacing / frame.spacing[2] * zoom_for(model, frame) / model.zoom
            )
            numbers = np.where(is_known, _numbers(labels, model.classes), UNKNOWN)
            examples.append(
                Example.of(values[:, plane].clone(), numbers, (height, width), model.seen)
            )
    if not any((it.labels > -has_strokes).any() for it in examples):
        raise ValueError("There is nothing to learn from: the image is NaN at every label.")
    scale: dict[str, Any] = (class_scale if has_strokes else object_scale)(examples)
    model = replace(model, **scale | ({"zoom": earlier.zoom} if earlier else {}))
    return model, [it.zoomed(model.zoom, has_strokes) for it in examples]


def _numbers(labels: Array, classes: tuple[int, ...]) -> Ints:
    """The place of each label among the `classes`, or else among the objects, from 1."""
    return np.searchsorted(classes or np.union1d(labels, 0), labels).astype(np.int32)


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


def _encoder(folder: str | PathLike[str] | None) -> Mapping[str, Any] | None:
    """The pretrained weights; None, with a warning, if they cannot be downloaded."""
    from ..learning.network import read_resnet

    try:
        return read_resnet(ENCODER.folder(Path(folder) if folder else None) / "model.safetensors")
    except OSError as error:
        if folder:
            raise
        warnings.warn(f"{error} Learning from scratch, which needs more examples.", stacklevel=4)
        return None
