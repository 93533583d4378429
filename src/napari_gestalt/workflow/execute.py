"""Run a step, and record with its labels how they were made."""

from collections.abc import Callable, Mapping
from typing import Any

from ..core.axes import Layout, rearrange
from ..files.labels import LabelsFile
from ..pipeline.report import Report
from .settings import Settings
from .steps import STEPS


def run_in_memory(method: str, image: Any, options: Mapping[str, Any], **inputs: Any) -> Any:
    """Call the step named `method`. `inputs` are its other arguments, such as `axes` or `mask`."""
    return STEPS[method].function(image, **options, **inputs)


def execute(
    image: Any,
    settings: Settings,
    report: Report | None = None,
    *,
    run: Callable[..., Any] = run_in_memory,
    unit: str | None = None,
    record: Mapping[str, Any] | None = None,
    axes: str | None = None,
    **saved: Any,
) -> LabelsFile:
    """The labels of `image` under `settings`, with their pixel size and a record of the run.

    `run` is called as `run_in_memory` is: replace it to work in tiles, or to add a mask. `unit`
    overrules that of `settings`, `record` is saved in their place, and `axes` rearranges the
    labels. `saved` sets other fields of `LabelsFile`, such as `name` and `transform`.
    """
    inputs = {"axes": settings.axes, "spacing": settings.spacing, "per_plane": settings.per_plane}
    labels = run(settings.method, image, settings.options, **inputs, report=report)
    layout = Layout.of(image.shape, settings.axes)
    axes = axes or layout.label_axes
    steps = dict(zip(layout.spatial_axes, settings.spacing or (), strict=False))
    described: dict[str, Any] = {
        "spacing": [steps.get(axis) for axis in axes],
        "units": [(unit or settings.unit) if steps.get(axis) else None for axis in axes],
        "settings": record or settings.plain(),
    }
    return LabelsFile(rearrange(labels, layout.label_axes, axes), axes, **(described | saved))
