"""Tables as CSV."""

import csv
from collections.abc import Mapping

from ..core.arrays import Array
from .replacing import StrPath, replacing

_FORMULA_STARTS = ("=", "+", "-", "@")


def write_csv(path: StrPath, table: Mapping[str, Array]) -> None:
    """Write the columns of `table`. The file at `path` is replaced whole, or not at all.

    Missing values are empty. Text that a spreadsheet would run as a formula gets a leading
    apostrophe.
    """
    # Without the byte order mark, Excel misreads "µm".
    with replacing(path) as partial, partial.open("x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, table))
        columns = (map(_cell, column.tolist()) for column in table.values())
        writer.writerows(zip(*columns, strict=True))


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value
    return None if value != value else value
