"""The Annotate panel's controls and their arrangement. The panel connects them."""

from typing import Any, NamedTuple

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QLabel, QPushButton, QSlider, QSpinBox, QWidget

from ...core.options import options_of
from ...methods.propagate import propagate
from ...state.editing.brush import LEVELS
from ..controls.inputs import InputControls
from ..controls.parts import (
    Fold,
    Row,
    beside,
    column,
    drop_down,
    heading,
    in_pairs,
    set_tip,
    text_label,
)
from ..controls.status import Message
from .class_list import ClassList


class Action(NamedTuple):
    """A button's shortcut, if it has one, and what it does."""

    key: str | None
    tip: str


FINER, COARSER = ",", "."
TOOLS = {
    "Box": Action("H", "Drag a close box round an object to outline it with a new label."),
    "Brush": Action("Q", "Click or drag to fill superpixels with the current label."),
    "Eraser": Action("W", "Click or drag to clear superpixels."),
    "Split": Action("K", "Click an object to cut it in two, or draw a stroke on each part."),
    "Merge": Action("J", "Drag across objects to give them the label of the first."),
    "Delete": Action("U", "Click an object to remove it."),
    "Scribble": Action("G", "Draw a few strokes of each class. They spread over the image."),
}
COMMANDS = {
    "New": Action(None, "Start an empty Labels layer on the image."),
    "Align": Action(None, "Use these labels on this image, pixel for pixel."),
    "New object": Action("N", "Paint with a label that is not in use."),
    "Add class": Action(None, "Paint with a new label that has a name and a colour."),
    "Name this label": Action(None, "Make a class of the current label."),
    "Colour…": Action(None, "Choose the colour of the selected class."),
    "Remove": Action(None, "Forget the selected class's name. Its pixels stay."),
    "Accept": Action("Shift+Enter", "Write the preview into the labels."),
    "Table": Action(None, "Measure each label, and keep the table true while you edit."),
}
ACTIONS = TOOLS | COMMANDS


class Controls(QWidget):
    """`buttons` has one for each of the tools and commands."""

    def __init__(self, inputs: InputControls) -> None:
        super().__init__()
        self.buttons = {name: _button(name, action) for name, action in ACTIONS.items()}
        self.labels = drop_down([])
        self.reading, self.hint, self.current = text_label(), text_label(), text_label()
        self.message = Message()
        self.reading.setStyleSheet("font-style: italic;")
        self.level = QSlider(Qt.Orientation.Horizontal)
        self.level.setRange(0, LEVELS - 1)
        self.level.setPageStep(1)
        self.solver = drop_down([("Random walker", "random_walker"), ("Minimum cut", "min_cut")])
        self.count = QSpinBox()
        self.count.setRange(0, int(options_of(propagate)["superpixel_count"].limits["max"]))
        self.count.setSingleStep(1000)
        self.count.setSpecialValueText("Auto")
        self.count.setKeyboardTracking(False)
        self.replace = QCheckBox("Replace existing labels")
        self.classes = ClassList()

        self.outliner = Message()
        self.download = _button("Download", Action(None, "Fetch SAM, once, for all later use."))
        self.own_weights = _button(
            "From a folder…",
            Action(None, "Use SAM's config.json and model.safetensors from there."),
        )
        self.weights = beside(self.download, self.own_weights)
        self._box = column(self.outliner, self.weights)
        self.weights.hide()
        self._brush = column(
            Row("Piece size", self.level, "Each step doubles the pieces' average size."),
            text_label(f"Press {FINER} (comma) for finer and {COARSER} (full stop) for coarser."),
        )
        self.fill = column(
            Row("Spread by", self.solver, "The minimum cut takes two classes, and is smoother."),
            Row("Superpixels", self.count, "How many to spread over. More follow finer detail."),
            self.replace,
            self.buttons["Accept"],
        )
        self._class_edits = self._grid("Colour…", "Remove")
        self.editing = column(
            _section("Tools"),
            self._grid(*TOOLS),
            self.hint,
            self._box,
            self._brush,
            self.fill,
            _section("Paint with"),
            self.current,
            self.classes,
            self._grid("New object", "Add class"),
            self._class_edits,
            self.buttons["Name this label"],
        )
        chooser = beside(QLabel("Labels"), self.labels.native, self.buttons["New"], wide=1)
        fold = Fold("Image, channels and axes", inputs)
        column(
            chooser,
            self.reading,
            self.buttons["Align"],
            fold,
            self.editing,
            _section("Measure"),
            self.buttons["Table"],
            holder=self,
        )
        self.show_tool(None)
        self.show_label(0, None)
        self.classes.follow(None)

    def show_tool(self, tool: str | None) -> None:
        """Press the button of `tool`, and show only its options."""
        for name in TOOLS:
            self.buttons[name].setChecked(name == tool)
        idle = "Choose a tool. Ctrl+Z undoes any gesture."
        self.hint.setText(idle if tool is None else f"{TOOLS[tool].tip} Hold Space to pan.")
        self._box.setVisible(tool == "Box")
        self._brush.setVisible(tool in ("Brush", "Eraser"))
        self.fill.setVisible(tool == "Scribble")

    def show_label(self, label: int, name: str | None) -> None:
        """Say what the brush paints with. A class has a `name`."""
        self.current.setText(f"Label {label}" + ("" if name is None else f": {name}"))
        self._class_edits.setVisible(name is not None)
        self.buttons["Name this label"].setVisible(name is None and label != 0)
        self.classes.show_selected()

    def fill_options(self) -> dict[str, Any]:
        """The options of `propagate`."""
        return {"solver": self.solver.value, "superpixel_count": self.count.value() or None}

    def _grid(self, *names: str) -> QWidget:
        return in_pairs(*(self.buttons[name] for name in names))


def _section(title: str) -> QLabel:
    label = heading(title)
    label.setStyleSheet(label.styleSheet() + "padding-top: 8px;")
    return label


def _button(name: str, action: Action) -> QPushButton:
    button = QPushButton(name if action.key is None else f"{name} ({action.key})")
    set_tip(button, action.tip)
    button.setCheckable(name in TOOLS)
    button.setStyleSheet("QPushButton:checked { background: #1f6feb; color: white; }")
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Or Space would press it.
    return button
