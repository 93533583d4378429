"""What all panels of one viewer work on: the image, how to read it, and the results."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from napari.components import LayerList, ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.events import EventEmitter

from ..core.axes import Layout
from ..core.options import options_of
from ..layers.edits import GEOMETRY_EVENTS
from ..layers.layer_axes import guess_layer_axes, guess_level
from ..layers.pixel_size import (
    Steps,
    calibrated,
    layer_spacing,
    layer_time_step,
    move_together,
    unit_symbol,
)
from ..layers.placement import Grid, levels_of
from ..layers.provenance import METADATA_KEY, bind, channels_of, image_of, inputs_among, is_foreign
from ..layers.results import Results
from ..layers.source import Source, layer_layout
from ..learning.model import Model
from ..workflow.settings import Settings
from ..workflow.steps import STEPS

_LIST_EVENTS = {"inserted", "removed", "reordered", "name"}
_IMAGE_EVENTS = {"data", *GEOMETRY_EVENTS} - {"translate"}


@dataclass
class Choices:
    """What the user chose for one image, while it has this `shape`. None leaves it to the layer.

    `grid` is where the image lay before the user corrected its pixel size.
    """

    shape: tuple[int, ...]
    channels: list[Image] | None = None
    mask: Layer | None = None
    level: int | None = None
    axes: str | None = None
    per_plane: bool | None = None
    grid: Grid | None = None


class Workspace:
    """`image` follows the selected layer unless it `is_pinned`. `changed` tells of any change.

    A file's channel layers count as one image, and `image` is then the first of them.
    `model` is the one that was last learned or opened, which is saved at `model_path`.
    """

    def __init__(self, layers: LayerList) -> None:
        self.layers = layers
        self.results = Results(layers)
        self.image: Image | None = None
        self.is_pinned = False
        self.model: Model | None = None
        self.model_path: Path | None = None
        self.changed = EventEmitter(self, "changed")
        self._choices: WeakKeyDictionary[Image, Choices] = WeakKeyDictionary()
        self._is_moving = False
        layers.events.connect(self._on_layers_event)  # The list passes on its layers' events too.
        layers.selection.events.active.connect(self._follow)
        self._take(next(iter(self.images), None))
        self._follow()

    @property
    def images(self) -> list[Image]:
        """A layer for each image that is open, from the top down."""
        layers = inputs_among(self.layers, Image)
        return [layer for layer in layers if channels_of(layer, self.layers)[0] is layer]

    @property
    def choices(self) -> Choices:
        """What the user chose for `image`, or a ValueError if none is open."""
        if self.image is None:
            raise ValueError("Open an image first, or try File > Open Sample > Gestalt.")
        shape = _shape(self.image)
        if self.image not in self._choices or self._choices[self.image].shape != shape:
            self._choices[self.image] = Choices(shape)
        return self._choices[self.image]

    @property
    def level(self) -> int:
        """The level of the pyramid to work at."""
        return guess_level(self.image) if (level := self.choices.level) is None else level

    @property
    def axes(self) -> str:
        """The user's axes, or else the guess."""
        return self.choices.axes or guess_layer_axes(self.image)

    @property
    def layout(self) -> Layout:
        """The axes and shape of the image's layer, or a ValueError if they do not fit."""
        layout = layer_layout(self.image, self.level, self.axes)
        is_flat = bool(self.choices.per_plane) and layout.shape_of("Z") > (1,)
        return replace(layout, per_plane=is_flat)

    @property
    def spacing(self) -> tuple[Steps, str]:
        """The pixel size at `level`, and the symbol of its unit."""
        layout = self.layout
        spacing, unit = layer_spacing(self.image, self.level, layout)
        return spacing, unit_symbol(unit)

    @property
    def possible_channels(self) -> list[Image]:
        """The file's own channels, and then the other layers that could be channels."""
        shape, own = self.choices.shape, channels_of(self.image, self.layers)
        others = [
            layer
            for layer in self.images[::-1]
            if not (layer.rgb or own[0].rgb) and len(channels_of(layer, self.layers)) == 1
        ]
        return own + [layer for layer in others if layer not in own and _shape(layer) == shape]

    @property
    def channels(self) -> list[Image]:
        """The layers that are read together."""
        if (chosen := self.choices.channels) is None:
            return channels_of(self.image, self.layers)
        return [layer for layer in self.possible_channels if layer in chosen]

    def holds(self, layer: Image) -> bool:
        """Whether `layer` is the image, or one of its file's channels."""
        return self.image is not None and layer in channels_of(self.image, self.layers)

    def source(self, superpixels: Labels | None = None) -> Source:
        """The input of a method, or a ValueError that says what is wrong with it."""
        if not (channels := self.channels):
            raise ValueError("Tick at least one channel.")
        return Source(
            channels[0],
            channels[1:],
            self.choices.mask,
            level=self.level,
            axes=self.axes,
            per_plane=self.layout.per_plane,
            superpixels=superpixels,
        )

    def choose_image(self, image: Image | None) -> None:
        """Work on the image that this layer is, or is a channel of."""
        self._take(image)
        self.changed()

    def pin(self, is_pinned: bool) -> None:
        """Stay on this image whatever layer is selected, or follow the selection again."""
        self.is_pinned = is_pinned and self.image is not None
        self._follow()
        self.changed()

    def choose(self, **choices: Any) -> None:
        """Change fields of the image's `Choices`."""
        self._choices[self.image] = replace(self.choices, **choices)
        self.changed()

    def use_model(self, model: Model | None, path: Path | None) -> None:
        """Make `model`, which is saved at `path`, the one that the panels use."""
        self.model, self.model_path = model, path
        self.changed()

    def calibrate(self, steps: Mapping[str, float], unit: str) -> None:
        """Give the image this pixel size at `level`. Its channels and labels move with it."""
        self.choices.grid = self.choices.grid or Grid.of(self.image)
        self._move(calibrated(self.image, self.level, self.layout.axes, steps, unit))

    def uncalibrate(self) -> None:
        """Give the image the pixel size that it was opened with."""
        grid, self.choices.grid = self.choices.grid, None
        self._move(grid or Grid.of(self.image))

    def adopt(self, labels: Labels) -> None:
        """Make `labels` this image's, pixel for pixel. A pixel size that either has is kept."""
        source = self.source()
        if not source.fits(labels):
            raise ValueError(f"“{labels.name}” does not have the shape of “{source.title}”.")
        bind(labels, source.image)
        saved = labels.metadata.get(METADATA_KEY) or {}
        if "source" not in saved:  # The command knows its labels by their record.
            labels.metadata[METADATA_KEY] = {**saved, "image": source.title}
        placed = Layout.of(levels_of(labels)[0].shape, source.placed_axes)
        steps, unit = layer_spacing(labels, 0, placed)
        time = layer_time_step(labels, placed.axes)
        if self.spacing[1] == "px" != unit_symbol(unit):
            self.calibrate(_known(placed, steps), unit_symbol(unit))
        if time and not layer_time_step(source.image, source.layout.axes):
            self.calibrate({"T": time["time_step"]}, time["time_unit"])
        source.grid().last(labels.ndim).apply(labels)
        self.changed()

    def settings(self, method: str, options: dict[str, Any]) -> Settings:
        """Settings to save: `options`, and only such axes and spacing as the user corrected."""
        if self.image is None:
            return Settings(method, options)
        (spacing, unit), declared = self.spacing, options_of(STEPS[method].function)
        lengths = [name for name, value in options.items() if declared[name].is_length and value]
        is_corrected = self.choices.grid is not None
        if unit == "px" and not is_corrected:  # A scale with no unit means nothing to a file.
            options = options | {
                name: options[name] / min(filter(None, spacing)) for name in lengths
            }
        return Settings(
            method,
            options,
            self.choices.axes,
            spacing if is_corrected else None,
            self.layout.per_plane,
            unit if lengths or is_corrected else None,
        )

    def apply(self, settings: Settings) -> dict[str, Any]:
        """Read the image as `settings` say, and return their options in its unit.

        If they do not fit the image, a ValueError says why, and nothing changes.
        """
        if self.image is None:
            return dict(settings.plain()["options"])
        layout = layer_layout(self.image, self.level, settings.axes or self.axes)
        spacing, unit = layer_spacing(self.image, self.level, layout)
        fitted = settings.on(layout.spatial_axes, spacing, unit_symbol(unit))
        layout.standard_spacing(fitted.spacing)
        self.choose(
            axes=(settings.axes and layout.axes) or self.choices.axes, per_plane=settings.per_plane
        )
        if settings.spacing and fitted.spacing:
            self.calibrate(_known(layout, fitted.spacing), fitted.unit or "px")
        return dict(fitted.plain()["options"])

    def recall(self, labels: Labels, settings: Mapping[str, Any]) -> None:
        """Take the channels and axes that `labels` were made with, unless the user chose some."""
        if self.image is None or image_of(labels, self.layers) not in self.possible_channels:
            return
        with suppress(KeyError, IndexError, ValueError):  # The settings may not fit this image.
            names, level = settings["layers"], settings["level"]
            axes = layer_layout(self.image, level, settings["axes"][len(names) > 1 :]).axes
            layers = [layer for layer in self.possible_channels if layer.name in names]
            recalled = {
                "channels": layers if len(layers) == len(names) > 1 else None,
                "axes": None if axes == self.axes else axes,
                "per_plane": settings["per_plane"],
            }
            unset = {k: v for k, v in recalled.items() if getattr(self.choices, k) is None}
            self.choose(level=level, **unset)

    def _move(self, grid: Grid) -> None:
        image, is_alone = self.image, len(self.images) == 1
        own = [*channels_of(image, self.layers), *self.channels, self.choices.mask]
        drawn = [
            layer
            for layer in self.layers
            if not (layer in inputs_among([layer], Image) or is_foreign(layer, image, self.layers))
            and (is_alone or image_of(layer, self.layers) is not None)
        ]
        self._is_moving = True  # Send no signal while only some of the layers have moved.
        try:
            move_together(image, grid, {*own, *drawn} - {None})
        finally:
            self._is_moving = False
        self.changed()

    def _take(self, image: Image | None) -> None:
        self.image = None if image is None else channels_of(image, self.layers)[0]

    def _follow(self, _: object = None) -> None:
        active = self.layers.selection.active
        if self.is_pinned or active is None or active not in self.layers:
            return
        image = active if inputs_among([active], Image) else image_of(active, self.layers)
        is_input = self.image is not None and image in (*self.channels, self.choices.mask)
        if image is not None and not is_input and image is not self.image:
            self.choose_image(image)

    def _on_layers_event(self, event: Any) -> None:
        if event.type == "removed":
            self._forget(event.value)
        is_of_image = event.type in _IMAGE_EVENTS and inputs_among(event.sources, Image)
        if (event.type in _LIST_EVENTS or is_of_image) and not self._is_moving:
            self._take(self.image or next(iter(self.images), None))
            self.changed()

    def _forget(self, layer: Layer) -> None:
        for choices in self._choices.values():
            choices.mask = None if choices.mask is layer else choices.mask
            if choices.channels and layer in choices.channels:
                choices.channels = [it for it in choices.channels if it is not layer] or None
        if layer is self.image:
            others = channels_of(layer, [layer, *self.layers])[1:]
            self.is_pinned = self.is_pinned and bool(others)
            self._choices.update(dict.fromkeys(others[:1], self.choices))
            self._take(next(iter(others or self.images), None))
            self._follow()
        self._choices.pop(layer, None)


_workspaces: WeakKeyDictionary[ViewerModel, Workspace] = WeakKeyDictionary()


def workspace_of(viewer: ViewerModel) -> Workspace:
    """The one workspace of `viewer`."""
    viewer = inspect.unwrap(viewer)  # napari gives each panel a proxy of its own.
    if viewer not in _workspaces:
        _workspaces[viewer] = Workspace(viewer.layers)
    return _workspaces[viewer]


def _shape(layer: Image) -> tuple[int, ...]:
    return tuple(levels_of(layer)[0].shape)


def _known(layout: Layout, spacing: Steps) -> dict[str, float]:
    return {axis: step for axis, step in zip(layout.spatial_axes, spacing, strict=True) if step}
