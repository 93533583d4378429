"""Recovery copies on disk: a folder for each process, and in that a folder for each layer."""

import os
import shutil
import sqlite3
import time
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from uuid import uuid4

import numpy as np
from platformdirs import user_state_path

from ..files.labels import LabelsFile, read_labels, write_labels
from ..files.replacing import replacing

FOLDER_VARIABLE = "GESTALT_RECOVERY_DIR"
KEPT_DAYS, MOST_BYTES = 30, 2**30
_DAY_SECONDS = 24 * 3600
_LOCK, _NAME, _TIFF, _ZARR = "lock", "name.txt", "labels.ome.tif", "labels.ome.zarr"
_PROCESSES = "process-*"


@dataclass(frozen=True)
class Copy:
    """The last state of one layer."""

    folder: Path
    name: str
    written: float
    size: int

    def read(self) -> LabelsFile:
        """Read the labels into memory, since the copy on disk may be replaced."""
        file = read_labels(max(self.folder.glob("labels.*"), key=os.path.getmtime, default=_TIFF))
        return replace(file, data=np.asarray(file.data), coarser=())


def new_folder() -> Path:
    """A place for one layer's copy, which other processes leave alone while this one lives."""
    return _claim(_root())[0] / uuid4().hex


def write(folder: Path, file: LabelsFile) -> None:
    """Replace the copy in `folder`, whole or not at all."""
    folder.mkdir(exist_ok=True)
    with replacing(folder / _NAME) as path:
        path.write_text(file.name or "labels", "utf-8", "replace")
    try:
        write_labels(folder / _TIFF, file)
    except ValueError:  # Labels past 32 bits.
        write_labels(folder / _ZARR, file)


def discard(folder: Path) -> None:
    """Delete a copy."""
    shutil.rmtree(folder, ignore_errors=True)


def copies() -> list[Copy]:
    """The copies made by this process and by processes that have ended, newest first."""
    found = []
    for process in _root().glob(_PROCESSES):
        if process.name == _own_name() or _has_ended(process):
            for name in process.glob(f"*/{_NAME}"):
                with suppress(OSError):  # It may be replaced or discarded just now.
                    if any(name.parent.glob("labels.*")):
                        size = sum(each.stat().st_size for each in name.parent.rglob("*"))
                        text = name.read_text("utf-8", "replace")
                        found.append(Copy(name.parent, text, name.stat().st_mtime, size))
    return sorted(found, key=lambda copy: -copy.written)


def tidy() -> None:
    """Delete old copies that are over the allowance, and what ended processes left behind."""
    total, now = 0, time.time()
    for copy in copies():
        total += copy.size
        is_old = now - copy.written > KEPT_DAYS * _DAY_SECONDS
        if total > MOST_BYTES and is_old and copy.folder.parent.name != _own_name():
            discard(copy.folder)
    for process in _root().glob(_PROCESSES):
        with suppress(OSError):
            # A new folder may be about to be locked.
            if now - process.stat().st_mtime > _DAY_SECONDS and _has_ended(process):
                if not any(process.glob("*/labels.*")):
                    discard(process)
                for unfinished in process.glob("*/.*.part"):
                    discard(unfinished)
                    unfinished.unlink(missing_ok=True)


def _root() -> Path:
    usual = user_state_path("napari-gestalt", appauthor=False) / "recovery"
    return Path(os.environ.get(FOLDER_VARIABLE) or usual).absolute()


@cache
def _own_name() -> str:
    return _PROCESSES.replace("*", uuid4().hex)


@cache
def _claim(root: Path) -> tuple[Path, sqlite3.Connection]:
    """SQLite has the standard library's one portable file lock. It ends when the process does."""
    folder = root / _own_name()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    lock = sqlite3.connect(folder / _LOCK, check_same_thread=False)
    lock.execute("BEGIN EXCLUSIVE")
    return folder, lock


def _has_ended(process: Path) -> bool:
    try:
        with closing(sqlite3.connect(process / _LOCK, timeout=0)) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.OperationalError:
        return False
    return True
