"""Strokes in a layer of their own, the preview that follows them, and Accept."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels
from napari.utils import Colormap
from qtpy.QtCore import QObject, Signal  # type: ignore[attr-defined]

from ...algorithms.cuts.propagation import Spreader
from ...algorithms.regions.components import relabel
from ...core.arrays import Array, Bytes
from ...core.axes import rearrange
from ...layers.placement import Grid
from ...methods.propagate import spreader_for
from ...state.editing.overlays import add_overlay, colours_of, move_overlay, remove_overlay
from ...state.editing.target import Target
from ...state.recovery_watcher import release
from ..controls.poller import Runner
from .editor import Editor, Watcher
from .prepared import Prepared

_BRUSH_SIZE = 5
# The strokes of each annotation, which outlast the panel.
_strokes: WeakKeyDictionary[Labels, Labels] = WeakKeyDictionary()


class Scribbles(QObject):
    """`strokes` is painted with napari's own brush. `preview` and `doubt` hold one frame."""

    said = Signal(str)

    def __init__(self, parent: QObject, viewer: ViewerModel, editor: Editor) -> None:
        super().__init__(parent)
        self._viewer, self._editor = viewer, editor
        self._target: Target | None = None
        self._shown: tuple[Array, Array] | None = None  # The strokes and the labels they gave.
        self._accepted: WeakKeyDictionary[Labels, dict[object, Array]] = WeakKeyDictionary()
        self._min_cut = False
        self._count: int | None = None
        self.preview: Labels | None = None
        self.doubt: Image | None = None
        self._watcher = Watcher(self, viewer)
        self._watcher.edited.connect(self.update)
        self.spreader = Prepared(self, lambda frame: spreader_for(frame, self._count))
        self.spreader.returned.connect(self.update)
        self.runner = Runner(self, self._on_spread, self._hide)

    @property
    def strokes(self) -> Labels | None:
        """The layer to draw on, while the tool is in use."""
        return self._watcher.layer

    @property
    def busy(self) -> bool:
        """Whether the preview is behind the strokes."""
        return self.spreader.busy or self.runner.busy

    def begin(self, layer: Labels) -> Labels:
        """Show the strokes of `layer`, and return their own layer."""
        strokes = _strokes.get(layer)
        is_open = strokes in self._viewer.layers
        if strokes is None or not is_open or strokes.data.shape != layer.data.shape:
            strokes = Labels(np.zeros(layer.data.shape, np.int32), name=f"{layer.name} scribbles")
            strokes.opacity, strokes.brush_size = 1.0, _BRUSH_SIZE
            _strokes[layer] = strokes = add_overlay(self._viewer, strokes, Grid.of(layer))
        assert strokes is not None
        strokes.visible = True
        self._viewer.layers.selection.active = strokes
        strokes.mode = "paint"
        strokes.colormap = colours_of(layer)
        self._watcher.watch(strokes)
        return strokes

    def match_colours(self, layer: Labels) -> None:
        """Draw the strokes and the preview in the colours of `layer`."""
        for each in (self.strokes, self.preview):
            if each is not None:
                each.colormap = colours_of(layer)

    def end(self) -> None:
        """Remove the preview. The strokes stay, hidden, to go on with."""
        strokes, self._target = self.strokes, None
        self._watcher.watch(None)
        self.runner.cancel()
        self._hide()
        if strokes is not None:
            strokes.visible = False

    def follow(self, target: Target) -> None:
        """Preview the target's frame from now on."""
        self._target = target
        if self.strokes is not None:
            move_overlay(self.strokes, Grid.of(target.layer))
        self.update()

    def set_options(self, solver: str, superpixel_count: int | None) -> None:
        """Spread as `propagate` does with these options."""
        if superpixel_count != self._count:
            self.spreader.forget()
        self._min_cut, self._count = solver == "min_cut", superpixel_count
        self.update()

    def update(self) -> None:
        """Spread the strokes again."""
        target, self._shown = self._target, None
        self.runner.cancel()
        if target is None or self.strokes is None:
            return
        if (spreader := self.spreader.get(target)) is not None:
            drawn = target.read(target.box, self.strokes.data)
            self.runner.call("Spreading", _spread, spreader, drawn, self._min_cut)

    def accept(self, replace: bool) -> str:
        """Write the preview into the annotation, as one step of undo."""
        target = self._target
        if target is None or self._shown is None or self.strokes is None:
            raise ValueError("There is no preview yet: draw strokes of two classes or more.")
        (drawn, labels), layer = self._shown, target.layer
        old, accepted = target.read(target.box), self._accepted.setdefault(layer, {})
        # What the last Accept wrote may be improved on, unless it was edited since.
        place = target.start, target.shape
        is_free = (old == 0) | (old == accepted.get(place, 0))
        if not layer.preserve_labels:
            is_free |= replace | (drawn != 0)
        differs = (labels != 0) & (labels != old)
        pixels, kept = np.nonzero(differs & is_free), np.count_nonzero(differs & ~is_free)
        with self._editor.step(layer):
            self._editor.write(target, pixels, labels[pixels])
        accepted[place] = labels * is_free
        strokes = self.strokes.data  # Those of other frames still need their recovery copy.
        if strokes.size == drawn.size or np.count_nonzero(strokes) == np.count_nonzero(drawn):
            release(self.strokes)
        return f"Filled {len(pixels[0]):,} pixels." + f" {kept:,} kept their labels." * bool(kept)

    def _hide(self) -> None:
        layers, self.preview, self.doubt, self._shown = (self.preview, self.doubt), None, None, None
        for layer in layers:
            remove_overlay(self._viewer, layer)

    def _on_spread(self, result: tuple[Array, Array, Bytes] | None) -> None:
        target = self._target
        assert target is not None
        if result is None:
            self._hide()
            self.said.emit("Draw strokes of two classes or more.")
            return
        labels, doubts = (rearrange(each, "ZYX", target.axes) for each in result[1:])
        layers: list[Any] = [self.preview, self.doubt]
        fit = (each in self._viewer.layers and each.data.shape == labels.shape for each in layers)
        if all(fit) and layers[0].data.dtype == labels.dtype:
            for layer, data in zip(layers, (labels, doubts), strict=True):
                layer.data[...] = data  # New data would make napari work out all extents again.
                layer.refresh(extent=False)
                move_overlay(layer, target.grid)
        else:
            self._hide()
            self._add_layers(target, labels, doubts)
        self._shown = result[:2]
        self.said.emit("White marks the least sure places: add strokes there, or accept.")

    def _add_layers(self, target: Target, labels: Array, doubts: Bytes) -> None:
        viewer = self._viewer
        preview = Labels(
            labels.copy(), name="Fill preview", opacity=0.4, colormap=colours_of(target.layer)
        )
        haze = Colormap([[1, 1, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0.8]], name="doubt")
        doubt = Image(doubts, name="Least sure", rgb=False, colormap=haze, contrast_limits=(0, 255))
        self.preview = add_overlay(viewer, preview, target.grid)
        self.doubt = add_overlay(viewer, doubt, target.grid)
        viewer.layers.move(viewer.layers.index(self.strokes), len(viewer.layers))


def _spread(spreader: Spreader, strokes: Array, min_cut: bool) -> tuple[Array, Array, Bytes] | None:
    drawn = _narrow_copy(strokes)  # The user may go on drawing.
    spread = spreader.spread(drawn, min_cut)
    if spread is None or (spread.values == spread.values[0]).all():
        return None
    doubts = relabel(spreader.superpixels, (255 * spread.doubts).astype(np.int32)).astype(np.uint8)
    return drawn, spreader.paint(spread, drawn).astype(drawn.dtype), doubts


def _narrow_copy(strokes: Array) -> Array:
    """In the smallest dtype, which is quicker to search, and which napari draws as it is."""
    pixels = np.flatnonzero(strokes != 0)
    values = strokes.flat[pixels]
    ends = values.min(initial=0), values.max(initial=0)
    copy = np.zeros(strokes.shape, np.result_type(*map(np.min_scalar_type, ends)))
    copy.put(pixels, values)
    return copy
