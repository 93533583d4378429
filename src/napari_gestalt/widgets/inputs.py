"""The controls that choose the layers to work on, and show how they are read."""

from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from magicgui.widgets import CheckBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes
from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QWidget

from ..files.settings import Settings
from ..methods.options import options_of
from ..methods.table import FUNCTIONS
from .corrections import Corrections
from .grid import levels_of
from .guess import guess_level
from .layer_list import changes_list, listed, named, offer
from .parts import CheckList, Row, column, drop_down, text_label
from .source import Source, layer_layout, layer_spacing, unit_symbol

_LAYER_EVENTS = {"data", "scale", "rotate", "shear", "affine", "units", "axis_labels"}
_MEANINGS = {"T": "frames", "Z": "planes", "C": "channels"}


class InputControls(QWidget):
    """Image, channels, mask, level, axes and pixel size. `source` reads them."""

    unit_changed = Signal(str)
    refreshed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        self._viewer = viewer
        self._corrections: WeakKeyDictionary[Image, Corrections] = WeakKeyDictionary()
        self._updating = False
        self.image = drop_down([])
        self.channels = CheckList()
        self.mask_layer = drop_down([])
        self.superpixels = drop_down([])
        self.level = drop_down([])
        self.axes = LineEdit()
        self.spacing = LineEdit()
        self.per_plane = CheckBox()
        self.reading = text_label()
        self.reading.setStyleSheet("font-style: italic; padding-bottom: 8px;")

        self._channels_row = Row(
            "More channels", self.channels, "Tick the layers that are other channels of the image."
        )
        self.superpixels_row = Row(
            "Superpixels",
            self.superpixels,
            "Build on the pieces of this Labels layer, and not on the method's own. "
            "Pixels that are 0 in it are left out.",
        )
        self._level_row = Row(
            "Level", self.level, "The resolution to work at. A coarser one is faster."
        )
        self._spacing_row = Row(
            "Pixel size",
            self.spacing,
            "The distance between pixels at this level, along each of Z, Y and X in the order "
            "of the axes. Clear it to read it from the layer again.",
        )
        self._per_plane_row = Row(
            "Plane by plane",
            self.per_plane,
            "Segment each plane of the stack alone, and not the volume as a whole. It suits "
            "planes that are far apart.",
        )
        column(
            Row("Image", self.image, "The layer to segment."),
            self._channels_row,
            Row("Mask", self.mask_layer, "Segment only inside shapes, or where a layer is not 0."),
            self.superpixels_row,
            self._level_row,
            Row(
                "Axes",
                self.axes,
                "A letter for each axis of the layer: T time, Z depth, C channels, Y, X, and "
                "S for RGB. It is a guess unless the layer names its axes: correct it if needed.",
            ),
            self._spacing_row,
            self._per_plane_row,
            self.reading,
            holder=self,
        )

        self.superpixels_row.hide()
        self.image.changed.connect(self.refresh)
        self.level.changed.connect(self._on_level)
        self.axes.changed.connect(self._on_axes)
        self.spacing.changed.connect(self._on_spacing)
        for field in (self.axes, self.spacing):
            field.native.editingFinished.connect(self.refresh)
        # The list passes on its layers' events too. napari drops the slot with this widget.
        viewer.layers.events.connect(self._on_layers_event)

    def source(self) -> Source:
        """What the controls say now, or a ValueError that says what is wrong with it."""
        image = self.image.value
        if image is None:
            raise ValueError("Open an image first, or try File > Open Sample > Gestalt.")
        return Source(
            image,
            self.channels.ticked(),
            self.mask_layer.value,
            level=self.level.value,
            axes=self._axes(),
            spacing=self._typed_spacing(),
            per_plane=self.per_plane.value and not self._per_plane_row.isHidden(),
            superpixels=None if self.superpixels_row.isHidden() else self.superpixels.value,
        )

    def settings(self, method: str, options: dict[str, Any]) -> Settings:
        """`options`, with what the user corrected here. The rest is left to each image."""
        if self.image.value is None:
            return Settings(method, options)
        source, declared = self.source(), options_of(FUNCTIONS[method])
        # Files are read in µm, so a length in another unit means nothing without its spacing.
        has_length = any(declared[name].is_length and value for name, value in options.items())
        is_pinned = source.has_typed_spacing or (has_length and unit_symbol(source.unit) != "µm")
        spacing = source.spacing if is_pinned else None
        return Settings(method, options, self._corrected().axes, spacing, source.layout.per_plane)

    def apply(self, settings: Settings) -> None:
        """Correct the image as `settings` say, or raise a ValueError if they do not fit it."""
        if (image := self.image.value) is not None:
            layout = layer_layout(image, self.level.value, settings.axes or self._axes())
            layout.standard_spacing(settings.spacing)
            corrections = self._corrected()
            corrections.axes = layout.axes if settings.axes else corrections.axes
            if settings.spacing:
                corrections.set_spacing(settings.spacing, self.level.value)
        self.per_plane.value = settings.per_plane
        self.refresh()

    def refresh(self) -> None:
        """Show the viewer's layers as they are now, keeping what the user chose."""
        if self._updating:
            return
        self._updating = True
        try:
            self._list_layers()
            self._show_reading()
        finally:
            self._updating = False
        self.refreshed.emit()

    def recall(self, settings: dict[str, Any]) -> None:
        """Read the image as a result's `settings` say it was read, if its layers are still open."""
        images = dict(named(listed(self._viewer, Image)))
        layers = [images.get(name) for name in settings.get("layers", ())]
        if not layers or layers[0] is None:
            return
        self.image.value = image = layers[0]
        self.channels.tick(layers[1:])
        self.per_plane.value = settings["per_plane"]
        corrections, axes = self._corrected(), settings["axes"][len(layers) > 1 :]
        with suppress(ValueError, IndexError):  # It may be another image of the same name.
            layout = layer_layout(image, settings["level"], axes)
            corrections.level, corrections.axes, corrections.spacing = settings["level"], axes, None
            if tuple(settings["spacing"]) != layer_spacing(image, settings["level"], layout)[0]:
                corrections.set_spacing(settings["spacing"], settings["level"])
        self.refresh()

    def _on_layers_event(self, event: Any) -> None:
        if changes_list(event, self) or (
            event.type in _LAYER_EVENTS and any(isinstance(s, Image) for s in event.sources)
        ):
            self.refresh()

    def _list_layers(self) -> None:
        layers = listed(self._viewer)
        images = [layer for layer in layers if isinstance(layer, Image)]
        selected = [layer for layer in images if layer in self._viewer.layers.selection]
        offer(self.image, named(images), self.image.value, *selected)
        image = self.image.value
        others = [layer for layer in layers if layer is not image]
        masks = [layer for layer in others if isinstance(layer, Image | Labels | Shapes)]
        offer(self.mask_layer, [("None", None), *named(masks)], self.mask_layer.value)
        labels = named(listed(self._viewer, Labels))
        offer(self.superpixels, [("None", None), *labels], self.superpixels.value)

        grey = [layer for layer in images[::-1] if not (layer.rgb or image.rgb)]
        alike = [layer for layer in grey if layer is not image and _shape(layer) == _shape(image)]
        self.channels.offer(named(alike))
        self._channels_row.setVisible(bool(alike))

    def _show_reading(self) -> None:
        image = self.image.value
        self.axes.enabled = self.spacing.enabled = image is not None
        self._level_row.setVisible(image is not None and image.multiscale)
        if image is None:
            self.axes.value = self.spacing.value = ""
            self._per_plane_row.hide()
            self.reading.setText("No image is open.")
            return
        corrections = self._corrected()
        planes = [array.shape[: image.ndim][-2:] for array in levels_of(image)]
        levels = [(f"{level}: {_times(plane)}", level) for level, plane in enumerate(planes)]
        offer(self.level, levels, corrections.level, guess_level(image))
        if corrections.axes is None or self.axes.value.strip().upper() != corrections.axes:
            self.axes.value = self._axes()
        self._describe(image)

    def _describe(self, image: Image) -> None:
        try:
            layout = layer_layout(image, self.level.value, self._axes())
            spacing, unit = layer_spacing(image, self.level.value, layout)
            spacing = self._typed_spacing() or spacing
        except ValueError as error:
            self.reading.setText(str(error))
            return
        self._per_plane_row.setVisible(layout.shape_of("Z") > (1,))
        symbol = unit_symbol(unit)
        self._spacing_row.label.setText(f"Pixel size ({symbol})")
        self.unit_changed.emit(symbol)
        self.spacing.value = ", ".join(f"{step:.6g}" for step in spacing)
        parts = [
            f"{length} {_MEANINGS[axis]}"
            for axis, length in zip(layout.axes, layout.shape, strict=True)
            if axis in _MEANINGS and length > 1
        ]
        parts.append(f"{_times(layout.shape_of('YX'))}{' RGB' * ('S' in layout.axes)} pixels")
        self.reading.setText(f"Read as {', '.join(parts)}.")

    def _corrected(self) -> Corrections:
        image = self.image.value
        if image not in self._corrections or self._corrections[image].shape != _shape(image):
            self._corrections[image] = Corrections(_shape(image))
        return self._corrections[image]

    def _axes(self) -> str:
        return self._corrected().axes_of(self.image.value)

    def _typed_spacing(self) -> tuple[float, ...] | None:
        return self._corrected().spacing_of(self.image.value, self.level.value)

    def _on_level(self) -> None:
        if not self._updating:
            self._corrected().level = self.level.value
            self.refresh()

    def _on_axes(self) -> None:
        if not self._updating and self.image.value is not None:
            corrections = self._corrected()
            corrections.axes, corrections.spacing = self.axes.value.strip().upper() or None, None
            with self.spacing.changed.blocked():
                self._describe(self.image.value)

    def _on_spacing(self) -> None:
        if not self._updating and self.image.value is not None:
            corrections = self._corrected()
            corrections.spacing = self.spacing.value.strip() or None
            corrections.spacing_level = self.level.value


def _shape(layer: Image) -> tuple[int, ...]:
    return tuple(levels_of(layer)[0].shape)


def _times(shape: tuple[int, ...]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, shape))
