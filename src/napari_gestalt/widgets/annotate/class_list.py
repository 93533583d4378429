"""The list in which classes are chosen, named and coloured."""

from napari.layers import Labels
from qtpy.QtCore import Qt, Signal  # type: ignore[attr-defined]
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QColorDialog, QListWidget, QListWidgetItem

from ...layers.classes import Classes, classes_of, set_classes
from ..controls.parts import set_tip

# Okabe and Ito's colours, which most colour-blind people tell apart.
_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00")
_MOST_ROWS = 6
_LABEL = Qt.ItemDataRole.UserRole


class ClassList(QListWidget):
    """Shows the classes of a layer. A click emits `chosen`, and a double click renames."""

    chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._layer: Labels | None = None
        set_tip(self, "Click a class to paint with it. Double-click to rename it.")
        self.setStyleSheet("QListWidget::item { padding: 1px; }")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # It would take the tools' keys.
        self.itemClicked.connect(lambda item: self.chosen.emit(int(item.data(_LABEL))))
        self.itemChanged.connect(self._on_renamed)

    def follow(self, layer: Labels | None) -> None:
        """List the classes of `layer`."""
        self._layer = layer
        self.clear()
        for label, each in ({} if layer is None else classes_of(layer)).items():
            swatch = QPixmap(14, 14)
            swatch.fill(QColor(each["colour"]))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)
            item = QListWidgetItem(icon, each["name"])
            item.setData(_LABEL, str(label))  # As text, since it may need 64 bits.
            item.setToolTip(f"Label {label}")
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            self.addItem(item)
        self.setVisible(self.count() > 0)
        self.setFixedHeight(min(self.count(), _MOST_ROWS) * self.sizeHintForRow(0) + 8)
        self.show_selected()

    def show_selected(self) -> None:
        """Mark the class of the layer's selected label, if it has one."""
        if (layer := self._layer) is not None:
            labels, label = list(classes_of(layer)), layer.selected_label
            self.setCurrentRow(labels.index(label) if label in labels else -1)

    def add(self, label: int) -> None:
        """Make `label` a class."""
        assert self._layer is not None
        classes = classes_of(self._layer)
        used = [each["colour"] for each in classes.values()]
        classes[label] = {"name": f"Class {label}", "colour": min(_COLOURS, key=used.count)}
        self._store(classes)

    def ask_colour(self) -> None:
        """Let the user choose the colour of the selected class."""
        layer, classes = self._selected()
        own = classes[layer.selected_label]
        colour = QColorDialog.getColor(QColor(own["colour"]), self, "Colour of the class")
        if colour.isValid():
            own["colour"] = colour.name()
            self._store(classes)

    def remove(self) -> None:
        """Forget the selected class's name. Its pixels stay."""
        layer, classes = self._selected()
        del classes[layer.selected_label]
        self._store(classes)

    def _selected(self) -> tuple[Labels, Classes]:
        if self._layer is None or self._layer.selected_label not in classes_of(self._layer):
            raise ValueError("Choose a class first.")
        return self._layer, classes_of(self._layer)

    def _store(self, classes: Classes, relist: bool = True) -> None:
        set_classes(self._layer, classes)
        if relist:
            self.follow(self._layer)

    def _on_renamed(self, item: QListWidgetItem) -> None:
        classes = classes_of(self._layer)
        classes[int(item.data(_LABEL))]["name"] = item.text()
        self._store(classes, relist=False)
