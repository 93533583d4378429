"""The kinds of column in a table: the unit of each, and how an object's parts combine."""

from typing import Literal, NamedTuple


class Column(NamedTuple):
    """Its unit is a length to the `power`, or no length if that is 0.

    `combine` gives an object's value from those of its parts: they are all the "same", or it is
    their "sum", their "mean" over pixels, or the "diameter" of their summed areas or volumes.
    """

    power: int
    combine: Literal["same", "sum", "mean", "diameter"]


COLUMNS = {
    "frame": Column(0, "same"),
    "time": Column(0, "same"),
    "label": Column(0, "same"),
    "pixels": Column(0, "sum"),
    "area": Column(2, "sum"),
    "volume": Column(3, "sum"),
    "diameter": Column(1, "diameter"),
    "centroid": Column(1, "mean"),
    "mean": Column(0, "mean"),
}


def column_of(name: str) -> Column:
    """The declaration of a column such as "area (µm²)" or "mean_DAPI", by its first word."""
    if (kind := name.replace("_", " ").split()[0]) not in COLUMNS:
        raise ValueError(f"The column “{name}” does not declare its unit and how it combines.")
    return COLUMNS[kind]


def titled(name: str, unit: str | None) -> str:
    """`name` with its unit, such as "area (µm²)" where lengths are in "µm"."""
    power = column_of(name).power
    return f"{name} ({unit}{('', '²', '³')[power - 1]})" if power and unit is not None else name
