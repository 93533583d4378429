"""The viewer's layers as choices, and the events that keep those true."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

from napari.layers import Layer
from qtpy.QtWidgets import QMainWindow, QOpenGLWidget, QWidget  # type: ignore[attr-defined]


def offer(box: Any, choices: list[tuple[str, Any]], *preferred: Any) -> None:
    """Fill a combo box, and select the first of `preferred` that it has."""
    values = [value for _, value in choices]
    box.native.clear()  # magicgui would keep the old order, and the old names.
    box.choices = choices
    for value in preferred:
        if value in values:
            box.value = value
            return


def named(layers: list[Any]) -> list[tuple[str, Layer]]:
    """The choices that offer `layers` by name."""
    return [(layer.name, layer) for layer in layers]


def listen(
    layer: Layer, events: Iterable[str], slot: Callable[[Any], None], ties: ExitStack
) -> None:
    """Connect `slot` to these `events` of `layer`, until `ties` is closed."""
    for name in events:
        emitter = getattr(layer.events, name)
        emitter.connect(slot)
        ties.callback(emitter.disconnect, slot)


def make_canvas_current(docked: QWidget) -> None:
    """Call this before a layer is removed from the window that `docked` is in.

    napari then flushes its drawing into whichever OpenGL context is current. If that is not the
    canvas's, the next edit of a Labels layer can crash the process.
    """
    window = docked.parent()
    while window is not None and not isinstance(window, QMainWindow):
        window = window.parent()
    if window is not None and (centre := window.centralWidget()) is not None:
        for canvas in centre.findChildren(QOpenGLWidget):
            canvas.makeCurrent()
