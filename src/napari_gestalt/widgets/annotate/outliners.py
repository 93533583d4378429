"""What the Box tool outlines with: SAM, kept ready for the view, or else the cut."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QFileDialog

from ...core.frame import Frame
from ...layers.source import TOO_LARGE, Source
from ...learning.hub import SAM, require_extra
from ...pipeline.outlining import Outliner, Rectangle
from ...pipeline.stack import Stack
from ...state.editing.target import Box, Target
from ..controls.poller import Runner, countdown
from .buttons import Controls

_STILL_MS = 400
_CUT = "Outlines come from a quick cut."
_OFFER = (
    f"{_CUT} {SAM.name} follows objects more closely. It is one download of {SAM.megabytes} MB "
    "from the Hugging Face hub, and no image leaves this computer."
)


class Outliners(QObject):
    """Gives the outliner of a plane. `aim` gives the target as it is now, or None.

    Nothing is downloaded until the user presses the button under the offer.
    """

    def __init__(
        self,
        parent: QObject,
        viewer: ViewerModel,
        controls: Controls,
        aim: Callable[[], Target | None],
    ) -> None:
        super().__init__(parent)
        self._viewer, self._controls, self._aim = viewer, controls, aim
        self._sam: Path | None = None
        self._held: tuple[object, Outliner] | None = None
        self._wanted: object = None
        self._is_in_use = False
        self._still = countdown(self, _STILL_MS, self._prepare)
        progress = controls.outliner.show_progress
        self._loader = Runner(self, self._on_loaded, self._on_no_sam, progress)
        self._preparer = Runner(self, self._on_ready, controls.outliner.show_error, progress)
        controls.download.clicked.connect(lambda: self.load(None))
        controls.own_weights.clicked.connect(self._ask_folder)

    @property
    def busy(self) -> bool:
        """Whether SAM, or its look at the view, is still to come."""
        return self._still.isActive() or self._loader.busy or self._preparer.busy

    def begin(self, ties: ExitStack) -> None:
        """Follow the view until `ties` are closed."""
        self._is_in_use, camera = True, self._viewer.scene.camera.events
        ties.callback(self._end)
        for event in (camera.center, camera.zoom, self._viewer.dims.events.point):
            event.connect(self.prepare_soon)
            ties.callback(event.disconnect, self.prepare_soon)
        if self._sam is not None or self._loader.busy:
            return
        try:
            require_extra()
        except ImportError as error:
            self._controls.outliner.show_outcome(f"{_CUT} {SAM.name} is more exact. {error}")
            return
        if SAM.is_downloaded:
            self._sam = SAM.folder()  # So that even the first box waits for SAM.
            self.load(self._sam)
        else:
            self._controls.outliner.show_outcome(_OFFER)
            self._controls.weights.show()

    def load(self, folder: Path | None) -> None:
        """Take SAM from `folder`, or download it."""
        self._controls.weights.hide()
        self._loader.call(f"Loading {SAM.name}", _load, folder)

    def get(self, target: Target, plane: int) -> Outliner:
        """The outliner of this plane of the target's frame."""
        key, source = (target.key, plane, self._sam), target.source
        if self._held is None or self._held[0] != key:
            read = partial(_read, source, plane)
            self._held = key, Outliner(read, source.layout, source.spacing, self._sam)
        return self._held[1]

    def forget(self) -> None:
        """Drop what was worked out from the image."""
        self._preparer.cancel()
        self._held = None

    def view(self, target: Target) -> Box | None:
        """The part of the frame that is on screen, if that is of one plane in Y and X."""
        viewer = self._viewer
        first = viewer.dims.ndim - len(target.axes)
        if set(viewer.dims.displayed) != {first + target.axes.index(axis) for axis in "YX"}:
            return None
        corners = product(*((0, length) for length in viewer.canvas.size))
        return target.box_of([viewer.canvas_to_world(corner) for corner in corners])

    def prepare_soon(self, event: Any = None) -> None:
        """Prepare the view once it has been still for a moment."""
        if self._is_in_use and self._sam is not None:
            self._still.start()

    def _end(self) -> None:
        self._is_in_use = False
        self._still.stop()
        self._preparer.cancel()

    def _prepare(self) -> None:
        target = self._aim()
        if self._loader.busy or target is None or not (view := self.view(target)):
            return
        outliner = self.get(target, view[0].start)
        if not (self._preparer.busy and self._wanted == (outliner, view)):
            self._wanted = outliner, view
            self._preparer.call("Preparing the view", outliner.prepare, (view[1], view[2]))

    def _ask_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self._controls, f"The folder of {SAM.name}"):
            self.load(Path(folder))

    def _on_loaded(self, folder: Path) -> None:
        self._sam = folder
        self._on_ready(None)
        self.prepare_soon()

    def _on_no_sam(self, message: str) -> None:
        self._sam = None
        self._controls.outliner.show_error(f"{message}\n{_OFFER}")
        self._controls.weights.show()

    def _on_ready(self, _: None) -> None:
        self._controls.outliner.show_outcome(f"Outlines come from {SAM.name}.")


def _load(own: Path | None) -> Path:
    from ...learning.boxes import load_sam

    try:
        load_sam(folder := SAM.folder(own))
    except OSError as error:
        raise ValueError(str(error)) from error
    return folder


def _read(source: Source, plane: int, window: Rectangle) -> Frame:
    part = source.part(dict(zip("ZYX", (slice(plane, plane + 1), *window), strict=True)))
    if part.is_too_large:
        raise ValueError(TOO_LARGE)
    return Stack(part.pixels(), part.axes, part.spacing, part.inside()).frame(0)
