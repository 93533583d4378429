"""Run a step, and record with its labels how they were made."""

from collections.abc import Callable, Mapping
from typing import Any

from ..core.axes import Layout, rearrange
from ..core.units import symbol_of
from ..files.labels import LabelsFile
from ..pipeline.calibrate import Calibration
from ..pipeline.report import Findings, Report
from .models import with_model_in
from .settings import Settings
from .steps import STEPS


def run_in_memory(method: str, image: Any, options: Mapping[str, Any], **inputs: Any) -> Any:
    """Call the step named `method`. `inputs` are its other arguments, such as `axes` or `mask`."""
    return STEPS[method].function(image, **options, **inputs)


def chosen(frames: list[Findings], shared: Calibration | None = None) -> dict[str, Any]:
    """The part of a record that says what came of a run, and not what was asked."""
    shared = shared or Report(frames=frames).calibration
    return {"calibration": shared and shared.plain(), "findings": [it.plain() for it in frames]}


def execute(
    image: Any,
    settings: Settings,
    report: Report | None = None,
    *,
    run: Callable[..., Any] = run_in_memory,
    unit: str | None = None,
    record: Mapping[str, Any] | None = None,
    axes: str | None = None,
    calibration: Calibration | None = None,
    **saved: Any,
) -> LabelsFile:
    """The labels of `image` under `settings`, with their pixel size and a record of the run.

    `run` is called as `run_in_memory` is: replace it to work in tiles, or to add a mask. `unit`
    overrules that of `settings`, `record` is saved in their place, and `axes` rearranges the
    labels. `saved` sets other fields of `LabelsFile`, such as `name` and `transform`.
    The record also gets the `calibration` that was given or made, and each frame's findings.
    """
    settings = settings.loaded()
    inputs = {"axes": settings.axes, "spacing": settings.spacing, "per_plane": settings.per_plane}
    options = with_model_in(symbol_of(unit or settings.unit or ""), settings.options)
    options |= {"calibration": calibration} if calibration else {}
    report, record = report or Report(), record or settings.record()
    labels = run(settings.method, image, options, **inputs, report=report)
    if any(frame.look_for for frame in report.frames):
        record = {**record, **chosen(report.frames, calibration)}
    layout = Layout.of(image.shape, settings.axes)
    axes = axes or layout.label_axes
    steps = dict(zip(layout.spatial_axes, settings.spacing or (), strict=False))
    described: dict[str, Any] = {
        "spacing": [steps.get(axis) for axis in axes],
        "units": [(unit or settings.unit) if steps.get(axis) else None for axis in axes],
        "settings": record,
    }
    return LabelsFile(rearrange(labels, layout.label_axes, axes), axes, **(described | saved))
