"""From files and folders to jobs, each with outputs of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from math import prod
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ..files.images import is_image, positions_in, read_image, stem_of
from ..files.replacing import is_litter
from .acquisitions import format_of
from .job import ENDINGS, FileJob, FileOutcome, Request, quieten_readers
from .resume import stamp_of

_MOST_NAMED = 10


class _Image(NamedTuple):
    """An image of `size` values, whose outputs go in `folder`. `files` are all that it needs."""

    path: Path
    folder: Path
    position: str
    size: int
    files: tuple[Path, ...]
    is_alone: bool
    stem: str
    format: str


def plan(
    inputs: Iterable[Path], output: Path, request: Request, recursive: bool = False
) -> tuple[list[FileJob], list[FileOutcome]]:
    """A job for each image in `inputs`, and the outcomes of all that cannot have one."""
    quieten_readers()
    output, refused = output.resolve(), list[FileOutcome]()
    sources: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        try:
            for path, folder in _sources_in(given, output, recursive, refused):
                sources.setdefault(path.resolve(), (path, folder))
        except (OSError, ValueError) as error:
            refused.append(FileOutcome.failure(str(given), error))
    if inside := sources.keys() & {output, *output.parents}:
        raise ValueError(f"The output folder lies in the input {inside.pop()}.")

    images, stamp = _images(sources, request.settings.axes, refused), cache(stamp_of)
    firsts = {it.path: it for it in images}
    bases = dict(zip(firsts, _bases(firsts.values()), strict=True))
    jobs: list[FileJob] = []
    for path, _, position, size, files, is_alone, _, form in images:
        name, base = str(path), bases[path]
        if not is_alone:
            name, base = f"{path} ({position})", base.with_name(f"{base.name}.{position}")
        try:
            jobs.append(
                FileJob(name, _absolute(path), stamp(*files), position, size, base, request, form)
            )
        except (OSError, ValueError) as error:
            refused.append(FileOutcome.failure(name, error))

    read = {*sources, *(file.resolve() for image in images for file in image.files)}
    read |= {folder for file in read for folder in file.parents}
    uses, safe = Counter(_folded(job.base) for job in jobs), []
    for job in jobs:
        if uses[_folded(job.base)] > 1:
            error_text = f"Another input would also write {job.labels.name}: rename one."
        elif clash := read & {job.output(it).resolve() for it in ENDINGS}:
            error_text = f"Its result would overwrite the input {clash.pop()}."
        else:
            safe.append(job)
            continue
        refused.append(FileOutcome(job.name, "failed", error_text))
    return safe, refused


def _sources_in(
    given: Path, output: Path, recursive: bool, refused: list[FileOutcome]
) -> list[tuple[Path, Path]]:
    """The images that a file or folder stands for, each with the folder for its outputs."""
    if not given.is_dir() or is_image(given.resolve()):
        return [(given, output)]
    found = list(_files_in(given, output, recursive, refused))
    if not found:
        raise ValueError("It holds no image of a kind that can be read.")
    return [(path, output / path.parent.relative_to(given)) for path in found]


def _files_in(
    folder: Path, output: Path, recursive: bool, refused: list[FileOutcome]
) -> Iterator[Path]:
    skipped: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.lower().endswith(ENDINGS) or is_litter(path):
            continue
        if is_image(path):
            yield path
        elif not path.is_dir():
            skipped.setdefault("not named as images", []).append(path)
        elif path.resolve() == output:
            continue
        elif not recursive:
            skipped.setdefault("folders, which need --recursive", []).append(path)
        elif path.is_symlink():
            skipped.setdefault("links to folders", []).append(path)
        else:
            yield from _files_in(path, output, recursive, refused)
    remarks = tuple(f"Skipped ({why}): {_listed(paths)}" for why, paths in skipped.items())
    refused.append(FileOutcome(str(folder), "skipped", remarks=remarks))


def _listed(paths: list[Path]) -> str:
    names, rest = ", ".join(it.name for it in paths[:_MOST_NAMED]), paths[_MOST_NAMED:]
    kinds = ", ".join(sorted({f"*{it.suffix}" for it in rest})[:_MOST_NAMED])
    return f"{names} and {len(rest)} more ({kinds})" if rest else names


def _images(
    sources: dict[Path, tuple[Path, Path]], axes: str | None, refused: list[FileOutcome]
) -> list[_Image]:
    """Each image once, however many files of its set are among the `sources`."""
    images: dict[tuple[Path, str], _Image] = {}
    covered: set[Path] = set()
    for resolved, (path, folder) in sources.items():
        if resolved in covered:
            continue
        try:
            positions = positions_in(_absolute(path))
        except Exception as error:  # Readers raise all kinds on a broken file.
            refused.append(FileOutcome.failure(str(path), error))
            continue
        for position in positions:
            try:
                image = _image(path, folder, position, len(positions) == 1, axes)
            except Exception as error:
                name = f"{path} ({position})" if len(positions) > 1 else str(path)
                refused.append(FileOutcome.failure(name, error))
                continue
            images.setdefault((image.path.resolve(), position), image)
            covered.update(file.resolve() for file in image.files)
    return list(images.values())


def _image(path: Path, folder: Path, position: str, is_alone: bool, axes: str | None) -> _Image:
    source = _absolute(path)
    record = read_image(source, position)
    files = record.files or (record.path or source,)
    if files[0].resolve() != source.resolve():
        path = path.parent / os.path.relpath(files[0], source.parent)
    stem = stem_of(_absolute(path))
    if len(files) > 1 and is_alone and stem.startswith(record.name):
        stem = record.name  # A set is called by what its files' names share.
    return _Image(
        path,
        folder,
        position,
        prod(record.data.shape),
        files,
        is_alone,
        stem,
        format_of(record, axes),
    )


def _bases(images: Iterable[_Image]) -> list[Path]:
    """Each file's stem in its output folder, or a longer name where that one would be shared."""

    def names(image: _Image) -> list[str]:
        whole = _absolute(image.path)
        folders = whole.parts[1:-1]
        longer = ["_".join([*folders[-n:], whole.name]) for n in range(1, len(folders) + 1)]
        return [image.stem, whole.name, *longer]

    choices = [[image.folder / name for name in names(image)] for image in images]
    uses = Counter(name for each in choices for name in set(map(_folded, each)))
    return [next((it for it in each if uses[_folded(it)] == 1), each[0]) for each in choices]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (A link keeps its own name.)


def _folded(path: Path) -> str:
    """Equal for names that Windows or macOS take for the same."""
    return normalize("NFC", str(path)).casefold()
