"""The route for an image that is too large for memory: in tiles, to a file."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog, QPushButton

from ...files.labels import LabelsFile, read_labels
from ...layers.provenance import METADATA_KEY, bind
from ...layers.saving import geometry_of
from ...layers.source import TOO_LARGE
from ...pipeline.report import Report
from ...state.background import Progress
from ...state.run import Run, RunResult
from ...tiles.to_zarr import segment_to_zarr
from ...workflow.settings import Settings
from .poller import Runner
from .status import RunControls

_ENDING = ".ome.zarr"


class TilesButton(QPushButton):
    """Appears when a run is too large, and then does it in tiles. `result` is its layer."""

    def __init__(self, viewer: ViewerModel, status: RunControls) -> None:
        super().__init__("Segment in tiles, to a file…")
        self._viewer, self._status = viewer, status
        self._run: Run | None = None
        self.result: Labels | None = None
        self.runner = Runner(self, self._on_returned, status.show_error, status.show_progress)
        self.setToolTip("Read a part at a time, and write the labels to an OME-Zarr folder.")
        self.clicked.connect(self._ask)
        self.hide()

    def offer(self, run: Run) -> None:
        """Say that `run` is too large, and show this button if it can help."""
        if not run.method.in_tiles or "superpixels" in run.source.settings():
            raise ValueError(
                f"{TOO_LARGE} Superpixels, Normalized cut and Objects can work in tiles, "
                "but not from a layer of superpixels."
            )
        self._run = run
        self._status.show_outcome(f"{TOO_LARGE} Or segment all of it in tiles.")
        self.show()

    def withdraw(self) -> None:
        """Hide, because the settings have changed."""
        self._run = None
        self.hide()

    def start(self, path: str) -> None:
        """Do the offered run in the background, into the OME-Zarr at `path`."""
        assert self._run is not None
        run, grid = self._run, self._run.source.grid().last(len(self._run.source.placed_axes))
        # A one-pixel layer turns the grid into the fields that a labels file stores.
        grid.apply(sample := Labels(np.zeros((1,) * len(grid.scale), np.uint8)))
        saved = {
            "name": f"{run.source.title} {run.kind}",
            "axes": run.source.placed_axes.replace("S", "C"),
            **geometry_of(sample.as_layer_data_tuple()[1]),
        }
        self.withdraw()
        self._status.show_progress("Reading", 0.0)
        self.runner.start(partial(_segment, run, Path(path), saved))

    def _ask(self) -> None:
        if path := QFileDialog.getSaveFileName(
            self, "Save labels", f"labels{_ENDING}", f"*{_ENDING}"
        )[0]:
            self.start(path.removesuffix(".zarr").removesuffix(".ome") + _ENDING)

    def _on_returned(self, result: tuple[RunResult, LabelsFile, Path]) -> None:
        outcome, file, path = result
        try:
            grid = outcome.run.source.grid().last(len(file.axes))
        except ValueError as error:
            self._status.show_error(f"Saved {path.name}. {error}")
            return
        self.result = Labels(
            [file.data, *file.coarser] if file.coarser else file.data,
            name=file.name,
            metadata={METADATA_KEY: outcome.settings},
        )
        grid.apply(self.result)
        bind(self.result, outcome.run.source.image)
        self._viewer.add_layer(self.result)
        self._status.show_outcome(f"{outcome.summary()}. Saved as {path.name}.", outcome.warning())


def _segment(
    run: Run, path: Path, saved: dict[str, Any], progress: Progress
) -> tuple[RunResult, LabelsFile, Path]:
    run = run.loaded()
    source, report = run.source, Report(on_progress=progress)
    settings = Settings(
        run.method.name, run.options, source.axes, source.spacing, source.layout.per_plane
    )
    outcome = RunResult(run, [], None)
    segment_to_zarr(
        source.pixels(),
        settings,
        path,
        mask=source.inside(),
        unit=str(source.unit),
        report=report,
        record=outcome.settings,
        **saved,
    )
    return replace(outcome, frames=report.frames), read_labels(path), path
