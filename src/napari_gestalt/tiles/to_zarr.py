"""From an image of any size to labels in a multiscale OME-Zarr."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree
from typing import Any
from uuid import uuid4
from zlib import crc32

from ..core.axes import Layout, rearrange
from ..files.labels import LabelsFile, check_replaceable, write_labels
from ..files.replacing import StrPath
from ..pipeline.report import Report
from ..workflow.settings import Settings


def segment_to_zarr(
    image: Any,
    settings: Settings,
    path: StrPath,
    *,
    unit: str | None = None,
    report: Report | None = None,
    force: bool = False,
    before_writing: Callable[[], None] = lambda: None,
    **saved: Any,
) -> None:
    """Segment `image` in tiles, on dask's current scheduler, and write the labels to `path`.

    `unit` overrules that in `settings`. `saved` holds fields of `LabelsFile`, such as
    `name` and `transform`; `record` stands for its `settings`. Scratch files go beside `path`.
    """
    from .tiled_stack import segment_in_tiles

    if not force:
        check_replaceable(Path(path))  # Now, and not after hours of work.
    with _scratch_for(Path(path)) as scratch:
        labels = segment_in_tiles(
            settings.method, image, settings.options, scratch, report=report, **inputs_of(settings)
        )
        layout = Layout.of(image.shape, settings.axes)
        file = labels_file(
            labels, layout, settings, unit or settings.unit, multiscale=True, **saved
        )
        before_writing()
        write_labels(path, file, force)


def inputs_of(settings: Settings) -> dict[str, Any]:
    """The arguments of a method that describe its image."""
    return {"axes": settings.axes, "spacing": settings.spacing, "per_plane": settings.per_plane}


def labels_file(
    labels: Any,
    layout: Layout,
    settings: Settings,
    unit: str | None,
    record: Mapping[str, Any] | None = None,
    axes: str | None = None,
    **saved: Any,
) -> LabelsFile:
    """`labels` of an image with `layout`, ready to be written along their own or other `axes`."""
    axes = axes or layout.label_axes
    steps = dict(zip(layout.spatial_axes, settings.spacing or (), strict=False))
    described: dict[str, Any] = {
        "spacing": [steps.get(axis) for axis in axes],
        "units": [unit if steps.get(axis) else None for axis in axes],
        "settings": record or settings.plain(),
    }
    return LabelsFile(rearrange(labels, layout.label_axes, axes), axes, **(described | saved))


def remove_scratch(path: Path) -> None:
    """Remove what a killed `segment_to_zarr` left beside `path`."""
    for folder in path.parent.glob(f"{_scratch_prefix(path)}*"):
        rmtree(folder, ignore_errors=True)


def _scratch_prefix(path: Path) -> str:
    return f".tiles-{crc32(bytes(Path(path.name))):08x}-"


@contextmanager
def _scratch_for(path: Path) -> Iterator[Path]:
    remove_scratch(path)
    try:
        yield path.with_name(_scratch_prefix(path) + uuid4().hex)
    finally:
        remove_scratch(path)
