"""From files and folders to jobs, each with outputs of its own."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from unicodedata import normalize

from ..files.images import is_image, sizes_in, stem_of
from .job import ENDINGS, Job, Outcome, Request, quieten_readers

_SAMPLES, _SAMPLE_BYTES = 8, 4096


def plan(
    inputs: Iterable[Path], output: Path, request: Request, recursive: bool = False
) -> tuple[list[Job], list[Outcome]]:
    """A job for each image in `inputs`, and the failures of those that cannot have one."""
    quieten_readers()
    output = output.resolve()
    sources: dict[Path, tuple[Path, Path]] = {}
    refused = []
    for given in inputs:
        try:
            is_folder = given.is_dir() and not is_image(given.resolve())
            found = list(_images_in(given, output, recursive)) if is_folder else [given]
            if not found:
                raise ValueError("It holds no TIFF, OME-Zarr, PNG or JPEG image.")
        except (OSError, ValueError) as error:
            refused.append(Outcome.failure(str(given), error))
            continue
        for path in found:
            folder = path.parent.relative_to(given) if is_folder else Path()
            sources.setdefault(path.resolve(), (path, output / folder))
    if inside := sources.keys() & {output, *output.parents}:
        raise ValueError(f"The output folder lies in the input {inside.pop()}.")

    jobs = []
    for (path, _), base in zip(sources.values(), _bases(list(sources.values())), strict=True):
        source = Path(os.path.abspath(path))  # noqa: PTH100 (A link keeps its own name.)
        try:
            sizes, stamp = sizes_in(source), _stamp(source)
        except Exception as error:  # Readers raise all kinds on a broken file.
            refused.append(Outcome.failure(str(path), error))
            continue
        for position, size in sizes.items():
            job = Job(str(path), source, stamp, position, size, base, request)
            if len(sizes) > 1:
                own = base.with_name(f"{base.name}.{position}")
                job = replace(job, name=f"{path} ({position})", base=own)
            jobs.append(job)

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


def _images_in(folder: Path, output: Path, recursive: bool) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name.lower().endswith(ENDINGS):
            continue
        if is_image(path):
            yield path
        elif recursive and path.is_dir() and not path.is_symlink() and path.resolve() != output:
            yield from _images_in(path, output, recursive)


def _stamp(source: Path) -> str:
    """A digest of the size and time of a file, or of all the files in a Zarr, and of some bytes.

    Images from one camera and one archive may well share both size and time.
    """
    paths = sorted(filter(Path.is_file, source.rglob("*"))) if source.is_dir() else [source]
    facts = [(it.st_size, it.st_mtime_ns) for it in map(Path.stat, paths)]
    digest = sha256(repr(facts).encode())
    (size, _), largest = max(zip(facts, paths, strict=True))
    with largest.open("rb") as file:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:16]


def _bases(sources: list[tuple[Path, Path]]) -> list[Path]:
    """Each file's stem in its output folder, or a longer name where that one would be shared."""

    def names(path: Path) -> list[str]:
        whole = Path(os.path.abspath(path))  # noqa: PTH100
        folders = whole.parts[1:-1]
        longer = ["_".join([*folders[-n:], whole.name]) for n in range(1, len(folders) + 1)]
        return [stem_of(whole), whole.name, *longer]

    choices = [[folder / name for name in names(path)] for path, folder in sources]
    uses = Counter(name for each in choices for name in set(map(_folded, each)))
    return [next((it for it in each if uses[_folded(it)] == 1), each[0]) for each in choices]


def _folded(path: Path) -> str:
    """Equal for names that Windows or macOS take for the same."""
    return normalize("NFC", str(path)).casefold()
