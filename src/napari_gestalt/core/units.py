"""Units of length and time, and the ways in which files spell them."""

import re
from math import inf

# OME-TIFF takes the symbols, and OME-Zarr the names.
LENGTHS = {
    "Å": "angstrom", "pm": "picometer", "nm": "nanometer", "µm": "micrometer",
    "mm": "millimeter", "cm": "centimeter", "dm": "decimeter", "m": "meter", "km": "kilometer",
    "in": "inch", "ft": "foot",
}  # fmt: skip
TIMES = {
    "ps": "picosecond", "ns": "nanosecond", "µs": "microsecond", "ms": "millisecond",
    "s": "second", "min": "minute", "h": "hour", "d": "day",
}  # fmt: skip
MICROMETRES = {"Å": 1e-4, "pm": 1e-6, "nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "m": 1e6}

_SYMBOLS = {name: symbol for symbol, name in (LENGTHS | TIMES).items()} | {
    "um": "µm", "\N{GREEK SMALL LETTER MU}m": "µm", "micron": "µm", "us": "µs", "sec": "s",
    "pixel": "", "px": "",
}  # fmt: skip
_SIZE = re.compile(
    r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([^\W\dx_][^\W\d_]*)?\s*[,;x\xd7]?"
)


def symbol_of(unit: str) -> str:
    """Such as "µm" for "microns", or "" for pixels. An unknown unit is left as it is."""
    # ImageJ writes µ as an escape.
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit).strip()
    name = unit.lower().replace("metre", "meter")
    return _SYMBOLS.get(name, _SYMBOLS.get(name.removesuffix("s"), unit))


def parse_sizes(text: str, usual: str = "µm") -> tuple[tuple[float, ...], str]:
    """The numbers in text such as "2, 0.5, 0.5 µm", and their unit: `usual` unless it is named.

    The unit is a length's symbol, or "px". A ValueError says what is wrong with the text.
    """
    pairs = _SIZE.findall(text)
    if not pairs or _SIZE.sub("", text).strip():
        raise ValueError(f"A pixel size is written like 0.65 µm, or 2, 0.5, 0.5 µm, not “{text}”.")
    unit = usual
    sizes: list[tuple[float, str]] = []
    for number, name in reversed(pairs):  # A number with no unit has that of the next.
        unit = length_unit(name) if name else unit
        sizes.insert(0, (float(number), unit))
    unit = sizes[-1][1]
    if not all(0 < size < inf and (own == "px") == (unit == "px") for size, own in sizes):
        raise ValueError(f"A pixel size needs positive lengths, not “{text}”.")
    return tuple(size if own == unit else convert(size, own, unit) for size, own in sizes), unit


def length_unit(name: str) -> str:
    """The symbol of a unit that users may give for a length, or "px"."""
    symbol = symbol_of(name) or "px"
    if symbol not in (*MICROMETRES, "px"):
        raise ValueError(f"“{name}” is not a unit of length: use nm, µm, mm or px.")
    return symbol


def convert(length: float, unit: str, to: str) -> float:
    """`length` in another of the units in `MICROMETRES`."""
    # Rounded, so that 650 nm is 0.65 µm to the last digit.
    return float(f"{length * MICROMETRES[unit] / MICROMETRES[to]:.15g}")
