"""Writes that leave the earlier file intact if they fail or are killed."""

import errno
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

StrPath = str | os.PathLike[str]

_LITTER = ("desktop.ini", "thumbs.db", "ehthumbs.db", ".ds_store", ".directory", "@eadir", "icon\r")
_PAUSES = (0.05, 0.1, 0.25, 0.6, 1.0)


def is_litter(path: Path) -> bool:
    """Whether a file manager or a file server made it, unasked."""
    return path.name.lower() in _LITTER or path.name.startswith("._")


def rename(source: Path, target: Path) -> None:
    """Move `source` over `target`. Windows refuses while a virus scanner has either open."""
    for pause in _PAUSES:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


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
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    with _keeping(partial, target):
        rename(partial, target)


@contextmanager
def replacing_folder(path: StrPath, index: str, describe: Callable[[str], str]) -> Iterator[Path]:
    """A temporary folder to fill with subfolders, which then replace all that is in `path`.

    Readers find the subfolders through the file named `index`. `describe(prefix)` is its text for
    subfolders whose paths start with `prefix`. Two folders cannot portably be swapped in one step,
    but that file can: it points to a spare copy while the subfolders change places.
    """
    target, partial = _with_partial(path)

    def point_to(prefix: str) -> None:
        with replacing(target / index) as file:
            file.write_text(describe(prefix), "utf-8")

    partial.mkdir()
    try:
        yield partial
        (partial / index).write_text(describe(""), "utf-8")
    except BaseException:
        shutil.rmtree(partial, ignore_errors=True)
        raise
    with _keeping(partial, target):
        if not (target.is_dir() and any(target.iterdir())):
            if target.exists():
                _remove(target)
            rename(partial, target)
            return
        spare = shutil.copytree(partial, target / partial.name)
        point_to(f"{spare.name}/")
    with suppress(OSError):  # The new content is in place: the rest only tidies up.
        for old in set(target.iterdir()) - {spare, target / index}:
            if not is_litter(old):
                _remove(old)
        for new in set(partial.iterdir()) - {partial / index}:
            if not is_litter(new):
                rename(new, target / new.name)
        point_to("")
        shutil.rmtree(spare)
    shutil.rmtree(partial, ignore_errors=True)


@contextmanager
def _keeping(partial: Path, target: Path) -> Iterator[None]:
    """Finished work that cannot take its name is left where it is, and the error says where."""
    try:
        yield
    except OSError as error:
        reason = getattr(error.__cause__ or error, "strerror", error)
        raise OSError(
            f"{target.name} cannot be replaced ({reason}). Is it open in another "
            f"program? The new one is whole, as {partial}: rename it."
        ) from error


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _with_partial(path: StrPath) -> tuple[Path, Path]:
    target = Path(path).resolve()
    check_writable(target.parent)  # Or the error would name the temporary path.
    return target, target.with_name(f".{uuid4().hex}.part")
