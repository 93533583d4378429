"""The labels, table and overlay of one image under given settings."""

from dataclasses import replace
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

from ..analysis.blocks import measure_in_blocks
from ..core.axes import load, rearrange
from ..core.frame import Frame
from ..core.image import ImageRecord
from ..core.units import MICROMETRES, convert
from ..files.images import read_image
from ..files.labels import LabelsFile, is_labels_file, read_labels
from ..files.tables import write_csv
from ..pipeline.calibrate import Calibration
from ..pipeline.remarks import kind_in_words, sureness
from ..pipeline.report import Report
from ..pipeline.shared_calibration import Vote, vote_of
from ..pipeline.stack import Stack
from ..workflow.execute import execute
from ..workflow.memory import check_memory
from ..workflow.settings import Settings
from .overlay import write_overlay


class Subject:
    """An image with the axes and pixel size that `settings` give it. `lazy` reads it in pieces."""

    def __init__(self, image: ImageRecord, settings: Settings, lazy: bool) -> None:
        image, self._lazy = image.read_as(settings.axes), lazy
        self.layout = replace(image.layout, per_plane=settings.per_plane)
        axes = self.layout.spatial_axes
        self.settings = replace(settings.on(axes, image.spacing, image.unit), axes=self.layout.axes)
        unit = self.settings.unit if self.settings.unit in MICROMETRES else None
        origin = image.origin if unit == image.unit else {}
        if unit and image.unit in MICROMETRES:
            origin = {axis: convert(at, image.unit, unit) for axis, at in image.origin.items()}
        steps = {a: it for a, it in zip(axes, self.settings.spacing or (), strict=False) if it}
        self.image = replace(image, axes=self.layout.axes, steps=steps, unit=unit, origin=origin)

    @cached_property
    def pixels(self) -> Any:
        """The image's array."""
        return self.image.data if self._lazy else _loaded(self.image.data)

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a user should know about the result."""
        is_solid = self.layout.shape_of("Z") > (1,) and not self.layout.per_plane
        if is_solid and self.image.steps and "Z" not in self.image.steps:
            lack = "Its step along Z is not known, so it has no volumes: give --spacing Z,Y,X."
            return (*self.image.remarks, lack)
        return self.image.remarks

    @property
    def geometry(self) -> dict[str, Any]:
        """The fields of a `LabelsFile` that put labels where the image lies."""
        image, axes = self.image, self.layout.label_axes
        steps, units = {**image.steps, "T": image.time_step}, {"T": image.time_unit}
        shifts = [image.origin.get(axis, 0.0) for axis in axes]
        return {
            "spacing": [steps.get(axis) for axis in axes],
            "units": [units.get(axis, image.unit) if steps.get(axis) else None for axis in axes],
            "transform": {"translate": shifts} if any(shifts) else {},
        }

    def segment(self, report: Report | None = None, **saved: Any) -> LabelsFile:
        """The labels, made in memory. `saved` is passed to `execute`."""
        itemsize, has_model = self.image.data.dtype.itemsize, self.settings.model is not None
        check_memory(self.settings.method, self.layout, itemsize, has_model)
        return execute(self.pixels, self.settings, report, **saved)

    def vote(self) -> Vote | None:
        """What `dbscan` would choose for this image by itself."""
        settings, options = self.settings, self.settings.plain()["options"]
        asked = Calibration.asked(options["look_for"], options["size"], options["channel"])
        if not self._lazy:
            check_memory(settings.method, self.layout, self.image.data.dtype.itemsize)
        kind = _Surveys if self._lazy else Stack
        return vote_of(
            kind(self.pixels, settings.axes, settings.spacing, None, settings.per_plane), asked
        )

    def describe(self, calibration: Calibration) -> str:
        """Such as "bright objects in DAPI (97% sure), size 11 µm"."""
        has_choice = self.layout.shape_of("CS") != (1, 1)
        channels = calibration.channels if has_choice else None
        text = kind_in_words(calibration.look_for, channels, self.image.channel_names)
        if calibration.confidence and calibration.is_known:
            text += f" ({sureness(calibration.confidence)})"
        if size := calibration.size:
            unit = self.image.unit or ("units" if self.image.steps else "px")
            text += f", size {float(f'{size:.3g}'):g} {unit}"
        return text

    def labels_at(self, path: Path) -> Any:
        """The labels in a file, whichever program saved it last, arranged as the image is."""
        labels, shape = self.arranged(path), self.layout.shape_of(self.layout.label_axes)
        if labels.shape != shape:
            raise ValueError(
                f"{path.name} is kept, but its shape is {labels.shape} and the image needs "
                f"{shape}: rename it, or use --force."
            )
        return labels

    def arranged(self, path: Path) -> Any:
        """As `labels_at`, but labels that do not fit the image come back in their own shape."""
        axes = self.layout.label_axes
        if is_labels_file(path):
            file = read_labels(path)
            labels, own = file.data, file.axes
        else:
            record = read_image(path)
            labels = _loaded(record.data if record.indices is None else record.indices)
            own = "".join(axis for axis in "TZYX" if axis in axes)
            stored = self.layout.shape_of(own)
            if labels.shape[-2:] == stored[-2:] and labels.size == prod(stored):
                labels = labels.reshape(stored)
        if len(own) == labels.ndim and set(own) - {"C"} == set(axes):
            labels = rearrange(labels, own, axes)
        return labels

    def write_table(self, path: Path, labels: Any, named: bool = True) -> None:
        """Write a row for each object. If `named`, with the channels' names and the times."""
        image = replace(self.image, data=self.pixels)
        image = image if named else replace(image, channel_names=(), time_step=None)
        write_csv(path, measure_in_blocks(labels, image, self.layout.per_plane))

    def write_overlay(self, path: Path, labels: Any) -> None:
        """Write a picture of the labels on the image."""
        write_overlay(path, labels, self.pixels, self.layout)


class _Surveys(Stack):
    """An image of any size, of which only each frame's survey is read."""

    most_pixels = 2**40

    def frame(self, index: int) -> Frame:
        return self.surveyed(index)


def _loaded(array: Any) -> Any:
    return load(array[(slice(None),) * len(array.shape)])
