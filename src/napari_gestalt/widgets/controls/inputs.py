"""The controls that show the workspace's image, and correct how it is read."""

from typing import Any

from magicgui.widgets import CheckBox, LineEdit
from napari.components import ViewerModel
from napari.layers import Image, Labels, Shapes
from qtpy.QtCore import Signal  # type: ignore[attr-defined]
from qtpy.QtWidgets import QWidget

from ...core.axes import Layout
from ...layers.pixel_size import parse_spacing, spacing_text
from ...layers.placement import levels_of
from ...layers.provenance import FILE_KEY, channels_of, inputs_among, title_of
from ...layers.source import Source
from ...state.workspace import workspace_of
from ...workflow.settings import Settings
from .layer_list import make_canvas_current, named, offer
from .parts import CheckList, Row, beside, column, drop_down, text_label
from .recovery import watch

_MASK_KINDS = Image | Labels | Shapes
_MEANINGS = {"T": "frames", "Z": "planes", "C": "channels"}


class InputControls(QWidget):
    """Image, channels, mask, level, axes and pixel size. `source` reads them."""

    unit_changed = Signal(str, float)
    refreshed = Signal()

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__()
        watch(viewer)
        self.workspace = workspace = workspace_of(viewer)
        self._updating = self._is_size_typed = False
        self._shown: Image | None = None
        self.image = drop_down([])
        self.pin = CheckBox(text="Pin", tooltip="Stay on this image when another is selected.")
        self.channels = CheckList()
        self.mask_layer = drop_down([])
        self.superpixels = drop_down([])
        self.level = drop_down([])
        self.axes = LineEdit()
        self.spacing = LineEdit()
        self.spacing.native.setPlaceholderText("unknown")
        self.per_plane = CheckBox()
        self.reading = text_label()
        self.reading.setStyleSheet("font-style: italic; padding-bottom: 8px;")

        self._channels_row = Row("Channels", self.channels, "The layers that are read together.")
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
            "Such as 0.65 µm, or 2, 0.5, 0.5 µm for Z, Y and X, at this level. It is given to the "
            "image and its labels. Clear it to go back to the file's.",
        )
        self._per_plane_row = Row(
            "Plane by plane",
            self.per_plane,
            "Segment each plane of the stack alone, and not the volume as a whole. It suits "
            "planes that are far apart.",
        )
        column(
            Row(
                "Image",
                beside(self.image.native, self.pin.native),
                "The image to work on. It follows the selected layer.",
            ),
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
        for control in (
            self.image,
            self.pin,
            self.mask_layer,
            self.level,
            self.axes,
            self.per_plane,
        ):
            control.changed.connect(self._on_choice)
        self.channels.changed.connect(self._on_channels)
        self.spacing.changed.connect(self._on_typing)
        self.spacing.native.editingFinished.connect(self._on_typed)
        self.axes.native.editingFinished.connect(self.refresh)
        # napari disconnects these when this widget is deleted.
        workspace.changed.connect(self.refresh)
        viewer.layers.events.removing.connect(self._on_removing)

    def source(self) -> Source:
        """What the controls say now, or a ValueError that says what is wrong with it."""
        self._take_typed_size()
        is_offered = not self.superpixels_row.isHidden()
        return self.workspace.source(self.superpixels.value if is_offered else None)

    def settings(self, method: str, options: dict[str, Any]) -> Settings:
        """`options`, with what the user corrected here."""
        self._take_typed_size()
        return self.workspace.settings(method, options)

    def apply(self, settings: Settings) -> dict[str, Any]:
        """As `Workspace.apply`, in place of anything half typed."""
        self._is_size_typed = False
        return self.workspace.apply(settings)

    def refresh(self, _: object = None) -> None:
        """Show the workspace as it is now."""
        if self._updating:
            return
        self._updating = True
        try:
            self._list_layers()
            self._show_reading()
        finally:
            self._updating = False
        self.refreshed.emit()

    def _on_removing(self, _: object) -> None:
        make_canvas_current(self)

    def _list_layers(self) -> None:
        workspace, image = self.workspace, self.workspace.image
        if image is not self._shown:  # Drop the inputs that were chosen for the last image.
            self._shown, self._is_size_typed, self.superpixels.choices = image, False, []
        offer(self.image, _titled(workspace.images), image)
        self.pin.value = workspace.is_pinned
        masks = [it for it in inputs_among(workspace.layers, _MASK_KINDS) if it is not image]
        mask = None if image is None else workspace.choices.mask
        offer(self.mask_layer, [("None", None), *named(masks)], mask)
        labels = named(inputs_among(workspace.layers, Labels))
        offer(self.superpixels, [("None", None), *labels], self.superpixels.value)

        channels = [] if image is None else workspace.possible_channels
        is_file = image is not None and len(channels_of(image, workspace.layers)) > 1
        names = named(channels if is_file else channels[1:])
        self.channels.offer([(name.removeprefix(f"{title_of(it)} "), it) for name, it in names])
        self.channels.tick([] if image is None else workspace.channels)
        self._channels_row.label.setText("Channels" if is_file else "More channels")
        self._channels_row.setVisible(len(channels) > 1)

    def _show_reading(self) -> None:
        workspace, image = self.workspace, self.workspace.image
        self.axes.enabled = self.spacing.enabled = self.pin.enabled = image is not None
        self._level_row.setVisible(image is not None and image.multiscale)
        if image is None:
            self.axes.value = self.spacing.value = ""
            self._per_plane_row.hide()
            self.reading.setText("No image is open.")
            return
        planes = [array.shape[: image.ndim][-2:] for array in levels_of(image)]
        levels = [(f"{level}: {_times(plane)}", level) for level, plane in enumerate(planes)]
        offer(self.level, levels, workspace.level)
        typed = self.axes.value.strip().upper()
        if typed != workspace.axes and (typed or not self.axes.native.hasFocus()):
            self.axes.value = workspace.axes
        self.per_plane.value = bool(workspace.choices.per_plane)
        try:
            layout, (spacing, unit) = workspace.layout, workspace.spacing
        except ValueError as error:
            self.reading.setText(str(error))
            return
        self._per_plane_row.setVisible(layout.shape_of("Z") > (1,))
        self._spacing_row.label.setText(f"Pixel size ({_usual(unit)})")
        self.unit_changed.emit(unit, min(filter(None, spacing)))
        if not self._is_size_typed:
            self.spacing.value = spacing_text(spacing, unit)
        remarks = [*image.metadata.get(FILE_KEY, {}).get("remarks", ())]
        if None in spacing and layout.shape_of("Z") > (1,):
            remarks.append("Type the step between planes in place of the ?, to get volumes.")
        self.reading.setText(" ".join([_describe(layout, len(workspace.channels)), *remarks]))

    def _on_choice(self) -> None:
        workspace = self.workspace
        if self._updating or self.image.value is None:
            return
        if self.image.value is not workspace.image:
            workspace.choose_image(self.image.value)
        elif self.pin.value != workspace.is_pinned:
            workspace.pin(self.pin.value)
        else:
            shown = {
                "mask": (self.mask_layer.value, workspace.choices.mask),
                "level": (self.level.value, workspace.level),
                "axes": (self.axes.value.strip().upper() or None, workspace.axes),
                "per_plane": (self.per_plane.value, bool(workspace.choices.per_plane)),
            }
            workspace.choose(**{name: new for name, (new, old) in shown.items() if new != old})

    def _on_channels(self) -> None:
        if not self._updating:
            unlisted = [it for it in [self.workspace.image] if it not in self.channels.boxes]
            self.workspace.choose(channels=[*unlisted, *self.channels.ticked()])

    def _on_typing(self) -> None:
        self._is_size_typed = self._is_size_typed or not self._updating

    def _on_typed(self) -> None:
        try:
            self._take_typed_size()
        except ValueError as error:
            self.reading.setText(str(error))

    def _take_typed_size(self) -> None:
        workspace, text = self.workspace, self.spacing.value.strip()
        if not self._is_size_typed or workspace.image is None:
            return
        axes, usual = workspace.layout.spatial_axes, _usual(workspace.spacing[1])
        size = parse_spacing(text, axes, usual) if text else None
        self._is_size_typed = False
        if size is None:
            workspace.uncalibrate()
        else:
            workspace.calibrate(*size)


def _titled(images: list[Image]) -> list[tuple[str, Image]]:
    """Choices for a combo box. Images with one title also get their layers' names, to differ."""
    titles = list(map(title_of, images))
    return [
        (title if titles.count(title) == 1 else f"{title} ({image.name})", image)
        for title, image in zip(titles, images, strict=True)
    ]


def _usual(unit: str) -> str:
    """The unit of a pixel size that is typed without one."""
    return "µm" if unit == "px" else unit


def _describe(layout: Layout, layer_count: int) -> str:
    lengths = [("C", layer_count), *zip(layout.axes, layout.shape, strict=True)]
    parts = [f"{n} {_MEANINGS[axis]}" for axis, n in lengths if axis in _MEANINGS and n > 1]
    parts.append(f"{_times(layout.shape_of('YX'))}{' RGB' * ('S' in layout.axes)} pixels")
    return f"Read as {', '.join(parts)}."


def _times(shape: tuple[int, ...]) -> str:
    return " \N{MULTIPLICATION SIGN} ".join(map(str, shape))
