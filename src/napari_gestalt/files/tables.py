"""Tables as CSV."""

import csv
import os
from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

from ..algorithms.arrays import Array

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: str | os.PathLike[str], table: Mapping[str, Array]) -> None:
    """Write the columns of `table`. The file at `path` is replaced whole, or not at all.

    Missing values are empty. Text that a spreadsheet would run as a formula gets a leading
    apostrophe.
    """
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid4().hex}.part")
    try:
        # Without the byte order mark, Excel misreads "µm".
        with partial.open("x", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(map(_cell, table))
            columns = (map(_cell, column.tolist()) for column in table.values())
            writer.writerows(zip(*columns, strict=True))
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return None if value != value else value
