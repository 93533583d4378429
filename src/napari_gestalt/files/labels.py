"""Labels as OME-TIFF or OME-Zarr, chosen by the name's ending."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from math import prod
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .labels_record import FORMAT, LabelsFile
from .replacing import StrPath, is_litter

__all__ = ["LabelsFile", "is_labels_file", "read_labels", "read_settings_of", "write_labels"]

MOST_LOADED_BYTES = 2**30
_MODULES = {".tif": ".labels_tiff", ".tiff": ".labels_tiff", ".zarr": ".labels_zarr"}


def write_labels(path: StrPath, file: LabelsFile, force: bool = False) -> None:
    """Save `file`. What is at `path` is replaced whole, or not at all.

    Without `force`, a ValueError refuses to replace anything but labels that this saved.
    A dask array is computed once, chunk by chunk, on dask's current scheduler.
    """
    if not force:
        check_replaceable(Path(path))
    data = file.data
    if not hasattr(data, "transpose"):
        import dask.array as da

        data = da.from_array(data, name=False)
    data = data.transpose([file.axes.index(axis) for axis in file.stored_axes])
    dtype = np.dtype("uint8" if data.dtype == bool else data.dtype.name)
    _format_of(Path(path)).write(Path(path), file, data.astype(dtype, copy=False))


def check_replaceable(path: Path) -> None:
    """A ValueError if writing to `path` would destroy anything but our own labels."""
    module = _format_of(path)
    if is_vacant(path):
        return
    if not is_labels_file(path):
        raise ValueError(
            f"{path.name} exists, and is not labels that napari-gestalt saved: choose another name."
        )
    if path.is_dir() and (strangers := module.strangers_in(path)):
        raise ValueError(f"{path.name} also holds “{strangers[0]}”, which would be lost.")


def is_vacant(path: Path) -> bool:
    """Whether `path` holds nothing that could be lost."""
    if path.is_dir():
        return all(map(is_litter, path.iterdir()))
    return not path.exists() or not path.stat().st_size


def read_labels(path: StrPath) -> LabelsFile:
    """Load what `write_labels` saved. A ValueError names the file and what is wrong with it.

    Multiscale labels, and those over 1 GiB, come as dask arrays. Others come as a copy in memory.
    """
    path = Path(path)
    record, module = _record_of(path), _format_of(path)
    with _naming_faults(path):
        shapes = module.level_shapes(path)
        size = prod(shapes[0]) * np.dtype(record["dtype"]).itemsize
        if record["multiscale"] or size > MOST_LOADED_BYTES:
            levels = [_Level(path, level).lazy() for level in range(len(shapes))]
        else:
            with module.opened(path, 0) as array:
                levels = [array[...]]
        return LabelsFile.from_record(record, levels)


def read_settings_of(path: StrPath) -> dict[str, Any] | None:
    """The settings saved with labels, read without their pixels. Fails as `read_labels` does."""
    return _record_of(Path(path)).get("settings")


def is_labels_file(path: StrPath) -> bool:
    """Whether `write_labels` made this, in whichever version of the format."""
    try:
        _any_record_of(Path(path))
    except ValueError:
        return False
    return True


def _format_of(path: Path) -> ModuleType:
    if path.suffix.lower() not in _MODULES:
        raise ValueError(f"{path.name}: the name must end in .ome.tif or .ome.zarr.")
    # On demand, because zarr is slow to import.
    return import_module(_MODULES[path.suffix.lower()], __package__)


def _any_record_of(path: Path) -> dict[str, Any]:
    module = _format_of(path)
    with _naming_faults(path):
        record = module.read_record(path)
    if not isinstance(record, dict):
        raise ValueError(f"{path.name}: these are not labels that napari-gestalt saved.")
    return record


def _record_of(path: Path) -> dict[str, Any]:
    record = _any_record_of(path)
    if (version := record.get("format")) != FORMAT:
        raise ValueError(
            f"{path.name}: its format is version {version}, but this napari-gestalt reads "
            f"version {FORMAT}. Update napari-gestalt to open it."
        )
    return record


@contextmanager
def _naming_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each parser and codec has errors of its own.
        raise ValueError(f"{path.name}: it cannot be read ({error}).") from error


class _Level:
    """One level of a file. Each read opens it anew, so that it can be saved over meanwhile."""

    def __init__(self, path: Path, level: int) -> None:
        self._path, self._level = path.resolve(), level
        with _format_of(path).opened(path, level) as array:
            self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunks
        self.ndim, self._open = len(self.shape), _format_of(path).opened

    def __getitem__(self, box: Any) -> Any:
        with self._open(self._path, self._level) as array:
            if array.shape != self.shape:
                raise ValueError(f"{self._path.name} now holds other labels: open it again.")
            return array[box]

    def lazy(self) -> Any:
        import dask.array as da

        meta = np.empty((0,) * self.ndim, self.dtype)
        return da.from_array(self, self.chunks, name=False, fancy=False, meta=meta)
