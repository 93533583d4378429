"""Keeps a recovery copy of each edited Labels layer, on a thread that runs while one is due."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from napari.utils.notifications import show_warning

from ..files.labels import MOST_LOADED_BYTES, LabelsFile
from ..layers.classes import CLASSES_KEY, classes_of
from ..layers.edits import GEOMETRY_EVENTS, PIXEL_EVENTS, checksum
from ..layers.provenance import INSPECTION_KEY
from ..layers.saving import after_saving, file_of, layer_data
from . import recovery_store as store

QUIET_SECONDS, LONGEST_SECONDS = 2.0, 30.0
_POLL_SECONDS = 0.02
_AS_IT_IS = object()  # Tells the writing thread to count the layer's next state as saved.
_CHANGES = (*PIXEL_EVENTS, *GEOMETRY_EVENTS, "metadata", "name", "features", "reload")


class _Work:
    """What is known of one layer. The writing thread sees this, and never the layer."""

    def __init__(self, layer: Labels) -> None:
        self.classes = classes_of(layer)
        self.is_open = True
        self.edited: tuple[Any, dict[str, Any]] | None = None  # Its data and state.
        self.folder: Path | None = None
        self.saved: object = None
        self._copied: object = None
        self._has_warned = False

    def note(self, layer: Labels) -> None:
        data, state, _ = layer.as_layer_data_tuple()
        self.classes = classes_of(layer)
        self.edited = data, {**state, "metadata": {**layer.metadata, CLASSES_KEY: self.classes}}

    def update(self) -> None:
        """Bring the copy up to date."""
        assert self.edited is not None
        data, state = self.edited
        try:
            self._update(data, state)
            self._has_warned = False
        except Exception as error:
            if not self._has_warned:
                show_warning(f"Save your labels: no recovery copy could be written ({error}).")
            self._has_warned = True

    def _update(self, data: Any, state: dict[str, Any]) -> None:
        mark = _fingerprint(data, state)
        if self.saved is _AS_IT_IS:
            self.saved = mark
        if mark == self.saved:
            if self.folder is not None:
                store.discard(self.folder)
            self.folder = self._copied = None
        elif (version := (mark, file_of(data, state).record())) != self._copied:
            snapshot = data.copy() if _is_lazy(data) else np.array(data, order="C")
            if _fingerprint(snapshot, state) != mark:  # It was painted meanwhile.
                _schedule(self, QUIET_SECONDS)
                return
            self.folder = self.folder or store.new_folder()
            store.write(self.folder, file_of(snapshot, state))
            self._copied = version


_works: WeakKeyDictionary[Labels, _Work] = WeakKeyDictionary()
_due: dict[_Work, tuple[float, float]] = {}  # When to write, and when at the latest.
_lock = threading.RLock()
_writer: threading.Thread | None = None


def follow(viewer: ViewerModel) -> None:
    """Keep copies of this viewer's layers from now on. A second call changes nothing."""
    viewer.layers.events.inserted.connect(_on_inserted)
    viewer.layers.events.removed.connect(_on_removed)
    for layer in viewer.layers:
        _follow(layer)


def flush() -> None:
    """Block until all copies are up to date."""
    for layer, work in list(_works.items()):
        if work.is_open:
            _hurry(layer)
    with _lock:
        _due.update(dict.fromkeys(_due, (0.0, 0.0)))
        writer = _writer
    if writer is not None:
        writer.join()


def release(layer: Labels) -> None:
    """Keep no copy of `layer` as it is now, since its work has gone into another."""
    if layer in _works and _works[layer].edited is not None:
        _works[layer].saved = _AS_IT_IS
        _hurry(layer)


def lost() -> list[store.Copy]:
    """The copies whose layers are not open, here or in another napari."""
    in_use = {work.folder for work in list(_works.values()) if work.is_open}
    return [copy for copy in store.copies() if copy.folder not in in_use]


def restore(viewer: ViewerModel, copy: store.Copy, file: LabelsFile) -> Labels:
    """Add `file`, which was read from `copy`. The copy stays until that layer is saved."""
    data, state, _ = layer_data(file)
    layer, folder = Labels(data, **state), store.new_folder()
    viewer.add_layer(layer)
    follow(viewer)
    with suppress(OSError):  # Another napari may have taken it. A new one is written anyway.
        _works[layer].folder = copy.folder.rename(folder)
    _works[layer].note(layer)
    _hurry(layer)
    return layer


def _follow(layer: Any) -> None:
    if not isinstance(layer, Labels):
        return
    if layer not in _works:
        _works[layer] = _Work(layer)
        for name in _CHANGES:
            getattr(layer.events, name).connect(_on_change)
    _works[layer].is_open = True


def _on_inserted(event: Any) -> None:
    _follow(event.value)


def _on_removed(event: Any) -> None:
    if event.value in _works:
        _hurry(event.value)
        _works[event.value].is_open = False


def _on_change(event: Any) -> None:
    layer = event.source
    work = _works[layer]
    if work.edited is None:
        has_new_classes = event.type == "metadata" and classes_of(layer) != work.classes
        if not (event.type == "paint" or has_new_classes) or not _needs_copy(layer):
            return
    # Undo only redraws, as a move to another plane does. The fingerprint tells them apart.
    if event.type not in ("set_data", "reload"):
        work.note(layer)
    _schedule(work, QUIET_SECONDS)


def _on_saved(data: Any, state: Mapping[str, Any]) -> None:
    for layer, work in list(_works.items()):
        if layer.data is data and work.edited is not None:
            work.saved = _fingerprint(data, state)
            _hurry(layer)


after_saving.append(_on_saved)


def _needs_copy(layer: Labels) -> bool:
    """False for Annotate's cursor, and for a big store on disk, which napari writes into."""
    data = layer.data
    if layer.multiscale or (INSPECTION_KEY in layer.metadata and layer.mode == "pan_zoom"):
        return False
    size = data.size * np.dtype(data.dtype.name).itemsize
    return isinstance(data, np.ndarray) or _is_lazy(data) or size <= MOST_LOADED_BYTES


def _is_lazy(data: Any) -> bool:
    return hasattr(data, "dask")


def _fingerprint(data: Any, state: Mapping[str, Any]) -> object:
    return checksum(data), data.shape, dict(state["metadata"].get(CLASSES_KEY, {}))


def _hurry(layer: Labels) -> None:
    if (work := _works[layer]).edited is not None:
        work.note(layer)
        _schedule(work, 0.0)


def _schedule(work: _Work, seconds: float) -> None:
    global _writer
    now = time.monotonic()
    with _lock:
        latest = _due[work][1] if work in _due else now + LONGEST_SECONDS
        latest = latest if seconds else now
        _due[work] = min(now + seconds, latest), latest
        if _writer is None:
            # Not a daemon, so that Python waits for it.
            _writer = threading.Thread(target=_write_due, name="gestalt-recovery", daemon=False)
            _writer.start()


def _write_due() -> None:
    global _writer
    while True:
        with _lock:
            if not _due:
                _writer = None
                return
            work = min(_due, key=_due.__getitem__)
            is_due = _due[work][0] <= time.monotonic() or not threading.main_thread().is_alive()
            if is_due:
                del _due[work]
        if is_due:
            work.update()
        else:
            time.sleep(_POLL_SECONDS)
