"""From an image of any size to labels in a multiscale OME-Zarr."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import Any
from uuid import uuid4
from zlib import crc32

from ..files.labels import check_replaceable, write_labels
from ..files.replacing import StrPath
from ..pipeline.report import Report
from ..workflow.execute import execute
from ..workflow.settings import Settings


def segment_to_zarr(
    image: Any,
    settings: Settings,
    path: StrPath,
    *,
    mask: Any = None,
    report: Report | None = None,
    force: bool = False,
    before_writing: Callable[[], None] = lambda: None,
    **saved: Any,
) -> None:
    """Segment `image` in tiles, on dask's current scheduler, and write the labels to `path`.

    `saved` is passed to `execute`. Scratch files go beside `path`.
    """
    from .tiled_stack import segment_in_tiles

    path = Path(path)
    if not force:
        check_replaceable(path)  # Now, and not after hours of work.
    remove_scratch(path)
    scratch = path.with_name(_scratch_prefix(path) + uuid4().hex)
    run = partial(segment_in_tiles, scratch=scratch, mask=mask)
    try:
        file = execute(image, settings, report, run=run, multiscale=True, **saved)
        before_writing()
        write_labels(path, file, force)
    finally:
        remove_scratch(path)


def remove_scratch(path: Path) -> None:
    """Remove what a killed `segment_to_zarr` left beside `path`."""
    for folder in path.parent.glob(f"{_scratch_prefix(path)}*"):
        rmtree(folder, ignore_errors=True)


def _scratch_prefix(path: Path) -> str:
    return f".tiles-{crc32(bytes(Path(path.name))):08x}-"
