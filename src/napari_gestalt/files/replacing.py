"""Writes that leave the earlier file intact if they fail or are killed."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

StrPath = str | os.PathLike[str]


def check_writable(folder: Path) -> None:
    """An OSError that names `folder`, unless files can be made in it."""
    folder.stat()
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(errno.EACCES, "The folder is read-only", str(folder))


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """A temporary path to write, which then replaces the file at `path` in one step."""
    target, partial = _with_partial(path)
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: StrPath, index: str, describe: Callable[[str], str]) -> Iterator[Path]:
    """A temporary folder to fill with subfolders, which then replace all that is in `path`.

    Readers find the subfolders through the file named `index`. `describe(prefix)` is its text for
    subfolders whose paths start with `prefix`. Two folders cannot portably be swapped in one step,
    but that file can: it points to a spare copy while the subfolders change places.
    """
    target, partial = _with_partial(path)

    def point_to(folder: Path, prefix: str) -> None:
        with replacing(folder / index) as file:
            file.write_text(describe(prefix), "utf-8")

    partial.mkdir()
    try:
        yield partial
        if not (target / index).exists():
            point_to(partial, "")
            if target.exists():
                target.rmdir()
            partial.rename(target)
            return
        spare = shutil.copytree(partial, target / partial.name)
        point_to(target, f"{spare.name}/")
        for old in set(target.iterdir()) - {spare, target / index}:
            if old.is_dir():
                shutil.rmtree(old)
            else:
                old.unlink()
        for new in list(partial.iterdir()):
            new.rename(target / new.name)
        point_to(target, "")
        shutil.rmtree(spare)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _with_partial(path: StrPath) -> tuple[Path, Path]:
    target = Path(path).resolve()
    check_writable(target.parent)  # Or the error would name the temporary path.
    return target, target.with_name(f".{uuid4().hex}.part")
