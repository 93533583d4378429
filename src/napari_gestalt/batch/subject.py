"""One image under given settings, and all that is made from the two."""

from dataclasses import replace
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

from ..core.axes import load, rearrange
from ..core.image import ImageRecord
from ..core.units import MICROMETRES, convert
from ..files.images import read_image
from ..files.labels import is_labels_file, read_labels
from ..files.tables import write_csv
from ..pipeline.report import Report
from ..tiles.to_zarr import inputs_of
from ..workflow.memory import check_memory
from ..workflow.settings import Settings
from ..workflow.steps import STEPS
from .overlay import measure_in_blocks, write_overlay


class Subject:
    """`image` under `settings`. If it is `lazy`, it is loaded only piece by piece."""

    def __init__(self, image: ImageRecord, settings: Settings, lazy: bool) -> None:
        self.image, self._lazy = image.read_as(settings.axes), lazy
        self.layout = replace(self.image.layout, per_plane=settings.per_plane)
        resolved = settings.on(self.layout.spatial_axes, self.image.spacing, self.image.unit)
        self.settings = replace(resolved, axes=self.layout.axes)
        self._unit = self.settings.unit if self.settings.unit in MICROMETRES else None
        self._steps = dict(zip(self.layout.spatial_axes, resolved.spacing or (), strict=False))

    @cached_property
    def pixels(self) -> Any:
        """The image's array."""
        return self.image.data if self._lazy else _loaded(self.image.data)

    @property
    def remarks(self) -> tuple[str, ...]:
        """What a user should know about the result."""
        is_solid = self.layout.shape_of("Z") > (1,) and not self.layout.per_plane
        if is_solid and self._steps and not self._steps["Z"]:
            lack = "Its step along Z is not known, so it has no volumes: give --spacing Z,Y,X."
            return (*self.image.remarks, lack)
        return self.image.remarks

    @property
    def geometry(self) -> dict[str, Any]:
        """The fields of a `LabelsFile` that put labels where the image lies."""
        image, axes = self.image, self.layout.label_axes
        steps, units = self._steps | {"T": image.time_step}, {"T": image.time_unit}
        origin = image.origin if self._unit == image.unit else {}
        if self._unit and image.unit in MICROMETRES:
            origin = {
                axis: convert(at, image.unit, self._unit) for axis, at in image.origin.items()
            }
        shifts = [origin.get(axis, 0.0) for axis in axes]
        return {
            "spacing": [steps.get(axis) for axis in axes],
            "units": [units.get(axis, self._unit) if steps.get(axis) else None for axis in axes],
            "transform": {"translate": shifts} if any(shifts) else {},
        }

    def segment(self, report: Report | None = None) -> Any:
        """The labels, in memory."""
        settings = self.settings
        check_memory(settings.method, self.layout, self.image.data.dtype.itemsize)
        method = STEPS[settings.method].function
        return method(self.pixels, **settings.options, **inputs_of(settings), report=report)

    def labels_at(self, path: Path) -> Any:
        """The labels in a file, whichever program saved it last, arranged as the image is."""
        axes = self.layout.label_axes
        shape = self.layout.shape_of(axes)
        if is_labels_file(path):
            file = read_labels(path)
            labels, own = file.data, file.axes
        else:
            labels = _loaded(read_image(path).data)
            own = "".join(axis for axis in "TZYX" if axis in axes)
            stored = self.layout.shape_of(own)
            if labels.shape[-2:] == stored[-2:] and labels.size == prod(stored):
                labels = labels.reshape(stored)
        if len(own) == labels.ndim and set(own) - {"C"} == set(axes):
            labels = rearrange(labels, own, axes)
        if labels.shape != shape:
            raise ValueError(
                f"{path.name} is kept, but its shape is {labels.shape} and the image needs "
                f"{shape}: rename it, or use --force."
            )
        return labels

    def write_table(self, path: Path, labels: Any, named: bool = True) -> None:
        """Write a row for each object. If `named`, with the channels' names and the times."""
        image, layout, described = self.image, self.layout, dict[str, Any]()
        if named:
            described = {"time_step": image.time_step, "time_unit": image.time_unit}
            if "S" not in layout.axes and layout.shape_of("C") == (len(image.channel_names),):
                described["channel_names"] = image.channel_names
        spacing = self.settings.spacing
        write_csv(
            path, measure_in_blocks(labels, self.pixels, layout, spacing, self._unit, **described)
        )

    def write_overlay(self, path: Path, labels: Any) -> None:
        """Write a picture of the labels on the image."""
        write_overlay(path, labels, self.pixels, self.layout)


def _loaded(array: Any) -> Any:
    return load(array[(slice(None),) * len(array.shape)])
