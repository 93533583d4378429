"""What is to be done with one image, and how that ended."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from ..pipeline.calibrate import Calibration
from ..pipeline.shared_calibration import Vote
from ..workflow.memory import USE_TILES
from ..workflow.settings import Settings
from ..workflow.steps import tiled_steps

State = Literal["segmented", "already done", "kept", "failed", "skipped"]

TIFF, ZARR, TABLE, OVERLAY = (
    ".labels.ome.tif",
    ".labels.ome.zarr",
    ".measurements.csv",
    ".overlay.png",
)
OUTDATED = {TABLE: ".measurements.outdated.csv", OVERLAY: ".overlay.outdated.png"}
ENDINGS = (TIFF, ZARR, TABLE, OVERLAY, *OUTDATED.values())
HUGE = 2**27
"""An image with more values than this goes in tiles, if its method can."""


@dataclass(frozen=True)
class Request:
    """What is asked for every image. `force` redoes what is done, and replaces what is edited."""

    settings: Settings
    csv: bool = False
    overlay: bool = False
    tiled: bool = False
    force: bool = False

    def __post_init__(self) -> None:
        if self.tiled and self.settings.method not in tiled_steps():
            raise ValueError(f"Only these work in tiles: {', '.join(tiled_steps())}.")

    @cached_property
    def is_calibrated(self) -> bool:
        """Whether the method chooses from the image what to look for, its channel or its size."""
        options = self.settings.plain()["options"]
        is_by_cues = options.get("variant") == "rounds" and self.settings.model is None
        return is_by_cues and bool(options["look_for"] != "regions")


@dataclass(frozen=True)
class FileJob:
    """The image at `position` in `source`, of `size` values. Its outputs' paths start as `base`.

    `name` is what the user calls it, and `stamp` changes when the file does. The images of one
    folder and `format` share a `calibration`, and are together called `acquisition`. A job that
    `is_voter` only says what it would choose.
    """

    name: str
    source: Path
    stamp: str
    position: str
    size: int
    base: Path
    request: Request
    format: str = ""
    calibration: Calibration | None = None
    acquisition: str = ""
    is_voter: bool = False

    @cached_property
    def is_tiled(self) -> bool:
        """Whether it takes the route through tiles to an OME-Zarr."""
        is_wanted = self.request.tiled or self.size > HUGE
        return is_wanted and self.request.settings.method in tiled_steps()

    @property
    def is_lazy(self) -> bool:
        """Whether its image is loaded only piece by piece."""
        return self.is_tiled or self.size > HUGE

    @property
    def labels(self) -> Path:
        """Where its labels go."""
        return self.output(ZARR if self.is_tiled else TIFF)

    def output(self, ending: str) -> Path:
        """The path of its output with `ending`."""
        return self.base.with_name(self.base.name + ending)


@dataclass(frozen=True)
class FileOutcome:
    """How a job ended. `error` is one line, as is each of the `remarks`, and what was `chosen`."""

    name: str
    state: State
    error: str = ""
    remarks: tuple[str, ...] = ()
    chosen: str = ""
    vote: Vote | None = None

    @classmethod
    def failure(cls, name: str, error: Exception) -> "FileOutcome":
        """The outcome of a job that raised `error`."""
        text = getattr(error, "strerror", None) or str(error)
        path = getattr(error, "filename", None)
        if path and Path(str(path)).name != Path(name).name:  # Not the input: name it.
            text = f"{text}: {path}"
        if isinstance(error, MemoryError):
            text = f"There is not enough memory: crop it, or {USE_TILES}."
        elif not text or isinstance(error, LookupError):
            text = f"It cannot be read or segmented ({error!r})."
        return cls(name, "failed", " ".join(text.split()))


def quieten_readers() -> None:
    """Keep tifffile's remarks off the terminal, where a broken file gets one line."""
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
