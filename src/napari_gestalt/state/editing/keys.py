"""Keys that are borrowed from napari for one layer, and given back."""

import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from napari.layers import Labels

UNDO = "Meta-Z" if sys.platform == "darwin" else "Control-Z"


def bind_keys(layer: Labels, actions: Mapping[str, Callable[..., Any]], undo: ExitStack) -> None:
    """Bind keys on this layer alone, until `undo` is closed."""
    before = dict(layer.keymap)
    for key, action in actions.items():
        layer.bind_key(key, action, overwrite=True)
    for key in [key for key, bound in layer.keymap.items() if before.get(key) is not bound]:
        if key in before:
            undo.callback(layer.keymap.__setitem__, key, before[key])
        else:
            undo.callback(layer.keymap.pop, key, None)
