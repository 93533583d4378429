"""Learn objects or pixel classes from a few labelled images."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from numpy.typing import ArrayLike

from ..core.options import checked
from ..core.progress import checkpoint, listening
from ..learning.hub import ENCODER, require_extra
from ..learning.model import Model, Task
from ..learning.model_file import as_model
from ..pipeline.examples import paired, prepared
from ..pipeline.report import Report
from ..pipeline.stack import Spacing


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
        In a plain mask, each connected piece is an object.
    task : {"objects", "classes"}
        A model of objects is for `dbscan`, and one of classes for `classify_pixels`.
    complete : array, or list of arrays, optional
        Where every object is labelled, so that the rest there is background. Objects that do
        not reach into it are ignored. By default it is everywhere. Planes and frames that have
        no label while others do are left out, unless `complete` has an entry for each.
    model : Model or path, optional
        An earlier model to go on from. Give its examples again, with the new ones.
    steps : int, optional
        How long to train. The default takes about a minute on two cores, and less when going on.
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

        start, examples = prepared(paired(images, labels, complete, axes, spacing), task, earlier)
        usual = train.CLASS_STEPS if start.classes else train.STEPS
        steps = steps or (min(usual, train.FURTHER_STEPS) if earlier else usual)
        return train.train(start, examples, steps, None if earlier else _encoder(weights), progress)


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
