"""Whether a layer was edited.

napari sends events for its own tools, but none when code writes into a layer's array. So events
say when to look, and a checksum says whether the pixels differ.
"""

import zlib
from typing import Any
from weakref import ref

import numpy as np
from napari.layers import Labels, Layer, Points

from .classes import classes_of
from .features import has_own_features

PIXEL_EVENTS = ("paint", "data", "set_data")
"""Undo sends only "set_data", which a move to another plane sends too."""
GEOMETRY_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


def checksum(data: Any) -> object:
    """A value that changes with the content of an array. A dask array is not read for it."""
    return data.name if hasattr(data, "dask") else zlib.crc32(np.ascontiguousarray(data).data)


class Snapshot:
    """Enough of a layer's name, data and features to tell later whether they were edited."""

    def __init__(self, layer: Layer) -> None:
        self._data, self._content = ref(layer.data), _content(layer)
        self._features = layer.features.copy() if isinstance(layer, Labels | Points) else None

    def matches(self, layer: Layer) -> bool:
        """Whether `layer` is as it was. Measurements that the table has added do not count."""
        is_own = isinstance(layer, Points) or (
            isinstance(layer, Labels) and has_own_features(layer)
        )
        if is_own and not layer.features.equals(self._features):
            return False
        return layer.data is self._data() and _content(layer) == self._content


def _content(layer: Layer) -> list[object]:
    content = [layer.name, checksum(layer.data), classes_of(layer)]
    if isinstance(layer, Points):
        content += [*map(checksum, (layer.face_color, layer.border_color, layer.size))]
        content += list(layer.symbol)
    return content
