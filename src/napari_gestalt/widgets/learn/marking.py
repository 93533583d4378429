"""The half of the Learn panel that makes examples of the user's labels, and lists them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QFileDialog, QLineEdit, QListWidget, QPushButton, QStyle, QWidget

from ...files.examples import ExampleFolder
from ...layers.provenance import inputs_among, is_foreign
from ...state.editing.examples import add_labels, examples_of, same_frame
from ...state.editing.regions import REGIONS, new_objects, region_of
from ...state.editing.target import Target, pixels_of
from ...state.teaching import Finding, task_in
from ...state.wording import counted
from ..annotate.editor import Editor
from ..controls.inputs import InputControls
from ..controls.layer_list import named, offer
from ..controls.parts import Row, beside, column, drop_down, heading, in_pairs, set_tip
from ..controls.status import Message, RunControls

RESULT = "learned"
"""The kind of the layer that shows a model's result."""
_LIST_HEIGHT = 72


def button(text: str, tip: str) -> QPushButton:
    """A button with a tooltip."""
    made = QPushButton(text)
    set_tip(made, tip)
    return made


@contextmanager
def faults_in(status: Message | RunControls) -> Iterator[None]:
    """As `errors_in`, for work that also reads or writes files."""
    try:
        yield
    except (ValueError, OSError, ImportError) as error:
        status.show_error(str(error))


class FolderField(QLineEdit):
    """The path of a folder, typed or browsed for."""

    def __init__(self, title: str, placeholder: str) -> None:
        super().__init__()
        self._title = title
        self.setPlaceholderText(placeholder)
        icon = self.style().standardIcon(QStyle.StandardPixmap.SP_DirOpenIcon)
        action = self.addAction(icon, QLineEdit.ActionPosition.TrailingPosition)
        action.triggered.connect(self.browse)

    @property
    def path(self) -> Path | None:
        """The folder, if one is named."""
        return Path(text).expanduser().absolute() if (text := self.text().strip()) else None

    def browse(self) -> None:
        """Ask for the folder."""
        if path := QFileDialog.getExistingDirectory(self, self._title, self.text()):
            self.setText(path)
            self.editingFinished.emit()


class Marking(QWidget):
    """The task, the user's labels, the region that is done, and the list of examples."""

    folder_changed = Signal()

    def __init__(self, viewer: ViewerModel, inputs: InputControls) -> None:
        super().__init__()
        self._viewer, self._inputs = viewer, inputs
        self.examples = examples_of(viewer)
        self._editor = Editor(self, viewer)
        self.task = drop_down([("Objects", "objects"), ("Pixel classes", "classes")])
        self.labels = drop_down([])
        self.region = drop_down([(title, kind) for kind, title in REGIONS.items()])
        self.copy = button(
            "Copy result", "Copy the result's objects in the region into your labels, to correct."
        )
        self.mark = button("Mark done", "Keep your labels as an example to learn from.")
        self.folder = FolderField("A folder for the examples", "where examples are saved")
        self.names = QListWidget()
        self.names.setFixedHeight(_LIST_HEIGHT)
        self.open = button("Show", "Open the selected example, to go on with it.")
        self.remove = button("Remove", "Move the selected example to the subfolder “removed”.")
        self.message = Message()
        self._region_row = Row(
            "Region", self.region, "Where every object is labelled, so that the rest is background."
        )
        column(
            Row("Teach", self.task, "Whole objects from outlines, or classes from scribbles."),
            Row("Your labels", self.labels, "The layer that you draw in. Learning only reads it."),
            self._region_row,
            beside(self.copy, self.mark, wide=1),
            self.message,
            heading("Examples"),
            Row("Folder", self.folder, "Examples are saved here. Name it again to go on later."),
            self.names,
            in_pairs(self.open, self.remove),
            holder=self,
        )

        self.mark.clicked.connect(self._mark)
        self.open.clicked.connect(self._show)
        self.names.itemDoubleClicked.connect(self._show)
        self.remove.clicked.connect(self._remove)
        self.folder.editingFinished.connect(self.take_folder)
        self.task.changed.connect(self._on_task)
        inputs.refreshed.connect(self._list_layers)
        viewer.layers.selection.events.active.connect(self._list_layers)
        if (folder := self.examples.folder) is not None:
            self.folder.setText(str(folder.path))
        with faults_in(self.message):
            self._list_examples()

    def take_folder(self) -> None:
        """Go on in the folder that is named, if that is another."""
        path = self.folder.path
        folder = None if path is None else ExampleFolder(path)
        if folder != self.examples.folder:
            self.message.show_outcome("")
            with faults_in(self.message):
                self.examples.use(folder)
                self.folder_changed.emit()
                self._list_examples()

    def copy_objects(self, finding: Finding | None) -> None:
        """Copy what was found in the region into the user's labels, as one step of undo."""
        with faults_in(self.message):
            source = self._inputs.source()
            if finding is None or finding.model.task != "objects":
                raise ValueError("There are no objects to copy yet: press Learn, or Apply.")
            if self.labels.value is None:
                blank = np.zeros(source.layout.shape_of("TZYX"), np.int32)
                add_labels(self._viewer, source, "annotation", blank)
            target = self._target()
            if not same_frame(target.source, finding.source):
                raise ValueError("The result is of another image or frame: press Apply.")
            region = region_of(self._viewer, target, self.region.value)
            found = new_objects(finding.volume, target.read(target.box), region)
            numbers, places = np.unique(found[found > 0], return_inverse=True)
            self._editor.watch(target.layer)
            labels = np.array([self._editor.unused_label() for _ in numbers], int)
            with self._editor.step(target.layer):
                self._editor.write(target, pixels_of(target.box, found), labels[places])
            self._editor.watch(None)
            self._viewer.layers.selection.active = target.layer
            self.message.show_outcome(
                f"Copied {counted(len(numbers), 'object')}. Correct them, then press Mark done."
            )

    def _target(self) -> Target:
        source = self._inputs.source()
        if self.labels.value is None:
            raise ValueError("Make some labels first: press New in Annotate, and outline objects.")
        return Target(self._viewer, self.labels.value, source)

    def _mark(self) -> None:
        with faults_in(self.message):
            if self.folder.path is None:
                self._target()
                self.folder.browse()
            self.take_folder()
            if self.examples.folder is None:
                raise ValueError("Name a folder to keep the examples in.")
            target, region = self._target(), None
            if self.task.value == "objects":
                region = region_of(self._viewer, target, self.region.value)
            self._list_examples(name := self.examples.mark(self._viewer, target, region))
            labels = target.read(target.box)
            count = len(np.setdiff1d(labels if region is None else labels[region], 0))
            held = counted(count, "label" if region is None else "object")
            self.message.show_outcome(f"Saved {held} in “{name}”.")

    def _show(self) -> None:
        with faults_in(self.message):
            self.examples.show(self._viewer, self._selected(), self.task.value)

    def _remove(self) -> None:
        with faults_in(self.message):
            self.examples.remove(name := self._selected())
            self._list_examples()
            self.message.show_outcome(
                f"Moved “{name}” to the subfolder “removed”. Start afresh to unlearn it."
            )

    def _selected(self) -> str:
        if (item := self.names.currentItem()) is None:
            raise ValueError("Select an example in the list first.")
        return item.text()

    def _list_examples(self, selected: str | None = None) -> None:
        folder = self.examples.folder
        names = folder.names() if folder else []
        self.names.clear()
        self.names.addItems(names)
        if selected in names:
            self.names.setCurrentRow(names.index(selected))
        task = folder and task_in(folder)
        self.task.enabled = not task  # Scribbles would be misread as whole objects.
        self.task.value = task or self.task.value

    def _on_task(self, task: str) -> None:
        self._region_row.setVisible(task == "objects")
        self.copy.setVisible(task == "objects")
        self.mark.setText("Mark done" if task == "objects" else "Keep scribbles")

    def _list_layers(self, _: object = None) -> None:
        workspace, layers = self._inputs.workspace, self._viewer.layers
        image = workspace.image
        result = workspace.results.reusable(RESULT, image)
        own = [
            layer
            for layer in inputs_among(layers, Labels)
            if image is not None and layer is not result and not is_foreign(layer, image, layers)
        ]
        offer(self.labels, named(own), layers.selection.active, self.labels.value, *own)
