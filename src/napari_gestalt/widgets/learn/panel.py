"""The Learn panel: make examples, learn from them, and see where the model is least sure."""

from collections.abc import Callable
from functools import partial
from inspect import unwrap
from pathlib import Path
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QFileDialog, QWidget

from ...files.examples import ExampleFolder
from ...layers.classes import classes_of, set_classes
from ...layers.source import Source
from ...layers.viewport import current, look_at
from ...learning.hub import ENCODER, require_extra
from ...learning.model import Model
from ...learning.model_file import load_model
from ...pipeline.remarks import expectation
from ...state.background import Progress
from ...state.editing.examples import same_frame
from ...state.teaching import Finding, learn_round
from ...state.warming import stop_warming
from ...state.wording import counted
from ..controls.closing import delete_when_closed
from ..controls.inputs import InputControls
from ..controls.parts import Fold, Row, Scroller, column, in_pairs, open_panel, text_label
from ..controls.poller import Runner
from ..controls.status import RunControls
from .marking import RESULT, FolderField, Marking, button, faults_in

_SUFFIX = ".safetensors"
_FILES = f"Models (*{_SUFFIX})"
_FROM_SCRATCH = "No pretrained weights could be had, so this model learned from scratch."


class LearnPanel(QWidget):
    """Teaches the workspace's model. `finding` is its last result, which `result` shows.

    `steps`, if set, cuts each stage of learning short.
    """

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = viewer = unwrap(napari_viewer)
        self.steps: int | None = None
        self.finding: Finding | None = None
        self.result: Any = None
        self._then: Callable[[Any], None] = _nothing
        self._after: Callable[[], None] = _nothing
        self.inputs = InputControls(viewer)
        self._workspace = self.inputs.workspace
        self.marking = Marking(viewer, self.inputs)
        self.weights = FolderField("The folder that holds the weights", "download them")
        self.notice, self.about = text_label(), text_label()
        self.status = RunControls("Learn", "Learn from the examples, going on from this model.")
        actions = {
            "Apply": (self.apply, "Show what the model finds in the frame in view."),
            "Least sure": (self._doubt, "Go to the next place where a correction helps most."),
            "Save model…": (self._save, "Save the model as one file."),
            "Use in Objects": (self._use, "Open the Objects panel with this model."),
            "Open model…": (self._open, "Use a saved model, or go on from it."),
            "Start afresh": (self._forget, "Put the model aside. The examples stay."),
        }
        self.buttons = {name: button(name, tip) for name, (_, tip) in actions.items()}
        weights = Row("Weights", self.weights, f"A folder with the files of {ENCODER.repository}.")
        column(
            Scroller(column(self.inputs, self.marking, Fold("More options", weights))),
            self.notice,
            self.status.native,
            self.about,
            in_pairs(*self.buttons.values()),
            holder=self,
            stretch=True,
        )

        self._runner = Runner(self, self._on_returned)
        self.status.follow(self._runner)
        self._runner.failed.connect(self._go_on)
        self.status.cancel.native.clicked.connect(self._stop)
        delete_when_closed(self)
        for name, (action, _) in actions.items():
            self.buttons[name].clicked.connect(lambda _=False, action=action: self._do(action))
        self.status.run.native.clicked.connect(lambda: self._do(self._learn))
        self.marking.copy.clicked.connect(lambda: self.marking.copy_objects(self.finding))
        self.marking.folder_changed.connect(lambda: self._do(self._resume))
        self.weights.textChanged.connect(self._describe)
        self.marking.task.changed.connect(lambda _: self._describe())
        self.inputs.refreshed.connect(self._describe)
        viewer.layers.events.removed.connect(self._on_removed)
        self.inputs.refresh()

    @property
    def busy(self) -> bool:
        """Whether a model, its result or a place to look at is awaited."""
        return self._runner.busy

    def changeEvent(self, event: QEvent) -> None:  # noqa: N802
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.marking.examples.save_on_leaving()
        super().changeEvent(event)

    def _do(self, action: Callable[[], None]) -> None:
        with faults_in(self.status):
            action()

    def _start(self, stage: str, work: Callable[..., Any], then: Callable[[Any], None]) -> None:
        self._then = then
        self.status.show_progress(stage, 0.0)
        self._runner.start(work, stage)

    def _on_returned(self, outcome: Any) -> None:
        self._do(partial(self._then, outcome))
        self._go_on()

    def _go_on(self, _: object = None) -> None:
        """Learning goes on even if the image in view did not suit the quick model."""
        if not self.busy:
            after, self._after = self._after, _nothing
            after()

    def _stop(self) -> None:
        self._runner.cancel()
        self._after = _nothing

    def _check_idle(self) -> bool:
        """Whether a job can start. A second one would cancel the learning."""
        if self.busy:
            self.marking.message.show_outcome("Wait for the work under way, or press Cancel.")
        return not self.busy

    def _learn(self) -> None:
        require_extra()
        self.marking.take_folder()
        folder, task = self.marking.examples.folder, self.marking.task.value
        if folder is None or not folder.names():
            raise ValueError(
                f"There is no example yet: draw labels, and press {self.marking.mark.text()}."
            )
        if self.weights.path is not None:
            ENCODER.folder(self.weights.path)
        self.marking.examples.save()
        stop_warming()
        model = self._earlier()
        self._round(folder, task, model, is_quick=model is None and task == "objects")

    def _earlier(self) -> Model | None:
        """The model that Learn goes on from."""
        model = self._workspace.model
        return model if model is not None and model.task == self.marking.task.value else None

    def _round(self, folder: ExampleFolder, task: str, model: Model | None, is_quick: bool) -> None:
        """A full round follows a quick one. It starts anew, so that it has unseen labels left."""
        weights, most = self.weights.path, self.steps

        def work(progress: Progress) -> Model:
            from ...learning.train import QUICK_STEPS  # This loads PyTorch.

            steps = most or (QUICK_STEPS if is_quick else None)
            return learn_round(folder, task, model, weights, steps, progress)

        def show(learned: Model) -> None:
            self._workspace.use_model(learned, folder.model_path)
            if is_quick:
                self._after = partial(self._round, folder, task, None, False)
            if self._workspace.image is None:
                self.status.show_outcome("Learned. Open an image, and press Apply.")
            else:
                self._apply(_nothing)

        self._start("Reading the examples", work, show)

    def apply(self) -> None:
        """Show the model's result on the frame in view."""
        if self._check_idle():
            self._apply(_nothing)

    def _frame(self) -> Source:
        source = self.inputs.source()
        return source.part(current(self._viewer, source, "T" + "Z" * source.layout.per_plane))

    def _apply(self, then: Callable[[], None]) -> None:
        require_extra()
        model = self._workspace.model
        assert model is not None

        def show(finding: Finding) -> None:
            if finding.source.image not in self._viewer.layers:
                raise ValueError("The image was removed.")
            self._show(finding)
            then()

        self._start("Applying the model", partial(Finding.make, model, self._frame()), show)

    def _show(self, finding: Finding) -> None:
        model, source, selection = finding.model, finding.source, self._viewer.layers.selection
        is_objects = model.task == "objects"
        active, own = selection.active, self.marking.labels.value
        method = "dbscan" if is_objects else "classify_pixels"
        settings = {"method": method, "options": {"model": model.digest}}
        self.result, _ = self._workspace.results.show_labels(
            source,
            finding.labels.copy(),
            kind=RESULT,
            settings=settings | source.settings(),
            outlines=is_objects,
        )
        if not is_objects and own is not None:
            set_classes(self.result, classes_of(own))
            self._workspace.results.mark_unedited(self.result)
        self.finding = finding
        selection.active = active  # The user may be drawing there.
        self.inputs.refresh()
        if own in self.marking.labels.choices:
            self.marking.labels.value = own
        found = counted(int(finding.labels.max()), "object") if is_objects else "The classes"
        self.status.show_outcome(f"{found} in “{self.result.name}”.")

    def _doubt(self) -> None:
        if not self._check_idle():
            return
        finding, source = self.finding, self._frame()
        is_shown = finding and self.result in self._viewer.layers
        if not (finding and is_shown and same_frame(finding.source, source)):
            self._apply(self._doubt)
            return
        done = self.marking.examples.done_in(source)

        def go(place: tuple[int, ...] | None) -> None:
            if place is None:
                self.status.show_outcome("No doubtful place is left in this frame.")
                return
            at = dict(zip("ZYX", place, strict=True))
            pixel = [at.get(axis) for axis in source.placed_axes]
            look_at(self._viewer, self.result, pixel, finding.diameter)
            self.status.show_outcome("It is unsure here. Press again for the next place.")

        self._start("Looking for doubt", lambda _: finding.next_doubt(done), go)

    def _take(self, model: Model | None, path: Path | None, message: str) -> None:
        self._stop()
        self.finding = None
        self._workspace.use_model(model, path)
        self.status.show_outcome(message)

    def _resume(self) -> None:
        folder = self.marking.examples.folder
        if folder is not None and folder.model_path.is_file():
            path = folder.model_path
            self._take(load_model(path), path, "Opened the last model of these examples.")

    def _open(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open a model", "", _FILES)[0]:
            self._take(load_model(name), Path(name), f"Opened {Path(name).name}.")

    def _forget(self) -> None:
        self._take(None, None, "The next model learns from the examples alone.")

    def _save(self) -> None:
        model = self._workspace.model
        assert model is not None
        name, _ = QFileDialog.getSaveFileName(self, "Save the model", f"model{_SUFFIX}", _FILES)
        if name:
            path = Path(name.removesuffix(_SUFFIX) + _SUFFIX)
            if path != Path(name) and path.exists():  # The dialog asked about another name.
                raise ValueError(f"{path.name} exists. To replace it, give its full name.")
            model.save(path)
            self._workspace.use_model(model, path)
            self.status.message.show_outcome(f"Saved {path.name}.")

    def _use(self) -> None:
        panel = open_panel(self._viewer, "Objects (DBSCAN)")
        panel.form.set_values({"model": self._workspace.model_path})

    def _describe(self) -> None:
        model, notice = self._workspace.model, ""
        try:
            require_extra()
            if not self._earlier() and self.weights.path is None and not ENCODER.is_downloaded:
                notice = (
                    f"Learn first downloads {ENCODER.name} ({ENCODER.megabytes} MB) from the "
                    "Hugging Face hub, once. No image leaves this computer."
                )
        except ImportError as error:
            notice = str(error)
        self.notice.setText(notice)
        self.notice.setVisible(bool(notice))
        about = "" if model is None else expectation(model.task, model.expected)
        self.about.setText(about + f" {_FROM_SCRATCH}" * bool(model and not model.is_pretrained))
        self.about.setVisible(model is not None)
        for name, each in self.buttons.items():
            each.setEnabled(model is not None or name == "Open model…")
        self.buttons["Use in Objects"].setEnabled(model is not None and model.task == "objects")

    def _on_removed(self, event: Any) -> None:
        if self.finding is not None and event.value in self.finding.source.images:
            self.finding = self.result = None
        # Closing the viewer removes its layers, so this stops the work then too.
        if self.busy and not self._viewer.layers:
            self.status.cancel.native.click()


def _nothing(*_: object) -> None:
    pass
