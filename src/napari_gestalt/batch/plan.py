"""From files and folders to jobs, each with outputs of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from ..files.images import is_image, sizes_in, stem_of
from .job import ENDINGS, Job, Outcome, Request, quieten_readers
from .resume import stamp_of


def plan(
    inputs: Iterable[Path], output: Path, request: Request, recursive: bool = False
) -> tuple[list[Job], list[Outcome]]:
    """A job for each image in `inputs`, and the failures of those that cannot have one."""
    quieten_readers()
    output, refused = output.resolve(), list[Outcome]()
    sources: dict[Path, tuple[Path, Path]] = {}
    for given in inputs:
        try:
            for path, folder in _sources_in(given, output, recursive):
                sources.setdefault(path.resolve(), (path, folder))
        except (OSError, ValueError) as error:
            refused.append(Outcome.failure(str(given), error))
    if inside := sources.keys() & {output, *output.parents}:
        raise ValueError(f"The output folder lies in the input {inside.pop()}.")

    jobs: list[Job] = []
    for (path, _), base in zip(sources.values(), _bases(sources.values()), strict=True):
        try:
            jobs += _jobs_for(path, base, request)
        except Exception as error:  # Readers raise all kinds on a broken file.
            refused.append(Outcome.failure(str(path), error))

    uses, safe = Counter(_folded(job.base) for job in jobs), []
    for job in jobs:
        if uses[_folded(job.base)] > 1:
            error_text = f"Another input would also write {job.labels.name}: rename one."
        elif clash := sources.keys() & {job.output(it).resolve() for it in ENDINGS}:
            error_text = f"Its result would overwrite the input {clash.pop()}."
        else:
            safe.append(job)
            continue
        refused.append(Outcome(job.name, "failed", error_text))
    return safe, refused


def _sources_in(given: Path, output: Path, recursive: bool) -> list[tuple[Path, Path]]:
    """The images that a file or folder stands for, each with the folder for its outputs."""
    if not given.is_dir() or is_image(given.resolve()):
        return [(given, output)]
    found = list(_images_in(given, output, recursive))
    if not found:
        raise ValueError("It holds no TIFF, OME-Zarr, PNG or JPEG image.")
    return [(path, output / path.parent.relative_to(given)) for path in found]


def _jobs_for(path: Path, base: Path, request: Request) -> Iterator[Job]:
    source = _absolute(path)
    sizes, stamp = sizes_in(source), stamp_of(source)
    for position, size in sizes.items():
        name, own = str(path), base
        if len(sizes) > 1:
            name, own = f"{path} ({position})", base.with_name(f"{base.name}.{position}")
        yield Job(name, source, stamp, position, size, own, request)


def _images_in(folder: Path, output: Path, recursive: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.lower().endswith(ENDINGS):
            continue
        if is_image(path):
            yield path
        elif recursive and path.is_dir() and not path.is_symlink() and path.resolve() != output:
            yield from _images_in(path, output, recursive)


def _bases(sources: Iterable[tuple[Path, Path]]) -> list[Path]:
    """Each file's stem in its output folder, or a longer name where that one would be shared."""

    def names(path: Path) -> list[str]:
        whole = _absolute(path)
        folders = whole.parts[1:-1]
        longer = ["_".join([*folders[-n:], whole.name]) for n in range(1, len(folders) + 1)]
        return [stem_of(whole), whole.name, *longer]

    choices = [[folder / name for name in names(path)] for path, folder in sources]
    uses = Counter(name for each in choices for name in set(map(_folded, each)))
    return [next((it for it in each if uses[_folded(it)] == 1), each[0]) for each in choices]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (A link keeps its own name.)


def _folded(path: Path) -> str:
    """Equal for names that Windows or macOS take for the same."""
    return normalize("NFC", str(path)).casefold()
