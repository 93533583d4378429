"""Units of length and time, and the ways in which files spell them."""

import re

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


def symbol_of(unit: str) -> str:
    """Such as "µm" for "microns", or "" for pixels. An unknown unit is left as it is."""
    # ImageJ writes µ as an escape.
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), unit).strip()
    name = unit.lower().replace("metre", "meter")
    return _SYMBOLS.get(name, _SYMBOLS.get(name.removesuffix("s"), unit))
