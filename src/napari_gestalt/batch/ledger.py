"""What the command wrote for one image, so that it knows its own files from a user's."""

import json
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

from ..files.replacing import is_litter, replacing

FOLDER = ".gestalt"


def digest_of(path: Path) -> str:
    """A digest of every byte of a file, or of every name and byte in a folder."""
    if not path.is_dir():
        with path.open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    files = sorted(it for it in path.rglob("*") if it.is_file() and not is_litter(it))
    parts = [(it.relative_to(path).as_posix(), digest_of(it)) for it in files]
    return sha256(ascii(parts).encode()).hexdigest()


class Ledger:
    """For each output whose path starts as `base`, its digest and what it was made from.

    Losing the ledger is safe: a file that it does not list is not assumed to be ours.
    """

    def __init__(self, base: Path) -> None:
        self._path = base.parent / FOLDER / f"{base.name}.json"
        self._entries: dict[str, tuple[str, Any]] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            saved = json.loads(self._path.read_bytes())
            self._entries = {name: (digest, basis) for name, (digest, basis) in saved.items()}

    def __contains__(self, path: Path) -> bool:
        return path.name in self._entries

    def vouches_for(self, path: Path) -> bool:
        """Whether `path` is exactly as it was written."""
        return path in self and path.exists() and self._entries[path.name][0] == digest_of(path)

    def basis(self, path: Path) -> Any:
        """What `path` was made from, or None."""
        return self._entries[path.name][1] if path in self else None

    def note(self, path: Path, basis: Any = None) -> None:
        """Record that the command wrote `path`, as it is now, from the plain values `basis`."""
        self._entries[path.name] = digest_of(path), basis
        self._path.parent.mkdir(exist_ok=True)
        with replacing(self._path) as partial:
            partial.write_text(json.dumps(self._entries), "utf-8")
