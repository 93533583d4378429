"""The slow work of the Learn panel: a round of learning, and a model's result on one frame."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import napari_gestalt

from ..batch.examples import UNIT, Example, read_examples, task_of
from ..core.arrays import Bools, Floats, Ints
from ..core.axes import rearrange
from ..files.examples import ExampleFolder
from ..layers.pixel_size import unit_symbol
from ..layers.source import Source
from ..learning.model import Model
from ..pipeline.report import Report
from .background import Progress

_DOUBT_ACROSS = 3  # The width of a place to look at, in typical diameters.
_LEAST_DIAMETER = 16.0


def learn_round(
    folder: ExampleFolder,
    task: str,
    model: Model | None,
    weights: Path | None,
    steps: int | None,
    progress: Progress,
) -> Model:
    """Learn from every example in `folder`, going on from `model`, and keep the result there."""
    arguments: dict[str, Any] = read_examples(_examples(folder), None)
    arguments |= {"model": model and model.in_unit(UNIT), "steps": steps, "weights": weights}
    arguments |= {"task": task, "report": Report(on_progress=progress)}
    learned = replace(napari_gestalt.learn(**arguments), unit=UNIT)
    progress("Saving", 1.0)
    learned.save(folder.model_path)
    return learned


def task_in(folder: ExampleFolder) -> str | None:
    """What the examples in `folder` teach, if they say."""
    return task_of(_examples(folder))


def _examples(folder: ExampleFolder) -> list[Example]:
    return [Example(*files) for files in folder.files()]


def _given(model: Model, source: Source) -> dict[str, Any]:
    return source.arguments() | {"model": model.in_unit(unit_symbol(source.unit))}


@dataclass
class Finding:
    """The `labels` that `model` gives the frame that `source` reads."""

    model: Model
    source: Source
    labels: Ints
    _doubt: Floats | None = field(default=None, repr=False)

    @classmethod
    def make(cls, model: Model, source: Source, progress: Progress) -> "Finding":
        """Apply the model. Slow: call it off the GUI thread."""
        find = napari_gestalt.dbscan if model.task == "objects" else napari_gestalt.classify_pixels
        labels = find(**_given(model, source), report=Report(on_progress=progress))
        return cls(model, source, labels)

    @property
    def volume(self) -> Ints:
        """The labels as ZYX."""
        return rearrange(self.labels, self.source.layout.label_axes, "ZYX")

    @property
    def diameter(self) -> float:
        """The length, in pixels, by which places to look at are sized."""
        return max(self.model.size, _LEAST_DIAMETER)

    def next_doubt(self, done: Bools | None) -> tuple[int, ...] | None:
        """The Z, Y and X where the model is least sure, outside `done` and the places given before.

        After the last place comes None, and then the first again. The first call is slow.
        """
        from scipy.ndimage import gaussian_filter

        reach = round(_DOUBT_ACROSS * self.diameter / 2)
        if self._doubt is None:
            self._doubt = self._uncertainty()
            if done is not None:
                self._doubt[done] = 0
            self._doubt = gaussian_filter(self._doubt, (0, reach / 2, reach / 2), mode="constant")
        if done is not None:
            self._doubt[done] = 0
        if not self._doubt.any():
            self._doubt = None
            return None
        place = tuple(map(int, np.unravel_index(self._doubt.argmax(), self._doubt.shape)))
        self._doubt[tuple(slice(max(at - reach, 0), at + reach + 1) for at in place)] = 0
        return place

    def _uncertainty(self) -> Floats:
        given = _given(self.model, self.source)
        doubt = napari_gestalt.uncertainty(
            **{name: given[name] for name in ("image", "model", "axes", "spacing")}
        )
        if given["mask"] is not None:
            doubt = doubt * given["mask"]
        return rearrange(doubt, self.source.layout.label_axes, "ZYX")
