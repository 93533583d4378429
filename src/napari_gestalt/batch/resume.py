"""Whether labels on disk were made from this input, with these settings."""

from hashlib import sha256
from itertools import filterfalse
from pathlib import Path
from typing import Any

from ..files.replacing import is_litter

_SAMPLES, _SAMPLE_BYTES = 8, 4096
_DIGITS = 16


def stamp_of(*sources: Path) -> str:
    """A digest of the size and time of files, or of all those in a Zarr, and of some bytes.

    Images from one camera and one archive may well share both size and time.
    """
    inside = (path for it in sources if it.is_dir() for path in it.rglob("*"))
    paths = sorted(it for it in (*sources, *filterfalse(is_litter, inside)) if it.is_file())
    facts = [(it.st_size, it.st_mtime_ns) for it in map(Path.stat, paths)]
    digest = sha256(repr(facts).encode())
    (size, _), largest = max(zip(facts, paths, strict=True))
    with largest.open("rb") as file:
        for start in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
            file.seek(start)
            digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()[:_DIGITS]


def place_of(source: Path, output: Path) -> str:
    """A digest of where `source` lies from its `output`, so that shared labels name no folder."""
    shared = next(filter(output.is_relative_to, source.parents), source.anchor)
    return sha256(bytes(source.relative_to(shared))).hexdigest()[:_DIGITS]


def is_current(labels: Path, saved: dict[str, Any], record: dict[str, Any]) -> bool:
    """Whether the `saved` record matches `record`; a ValueError if `labels` are another input's."""
    own = record["source"]
    earlier = saved["source"]
    # An input that was moved keeps its stamp, and one that was edited keeps its place.
    if all(earlier.get(key, own[key]) != own[key] for key in ("stamp", "place")):
        raise ValueError(
            f"{labels.name} is the result of another input: "
            "choose another folder, delete it, or use --force."
        )
    asked = {key: value for key, value in saved.items() if key not in ("calibration", "findings")}
    return {"unit": None, **asked, "source": {**earlier, "place": own["place"]}} == record
