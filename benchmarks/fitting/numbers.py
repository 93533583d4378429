"""The fitted numbers as one flat mapping: read them, swap them, and write them back."""

import re
from contextlib import contextmanager
from pathlib import Path

from napari_gestalt.algorithms.merging import weights as package
from napari_gestalt.algorithms.merging.weights import weights

FOLDER = Path(package.__file__).parent


def current(model):
    """A model's numbers, by (model, table, name). The table is "" at the top of a file.

    Of a [power, floor], only the power is given: floors are chosen, and not fitted.
    """
    tables = {"": weights(model)} | {
        name: table for name, table in weights(model).items() if isinstance(table, dict)
    }
    return {
        (model, title, name): value[0] if isinstance(value, list) else value
        for title, table in tables.items()
        for name, value in table.items()
        if not isinstance(value, dict)
    }


@contextmanager
def using(numbers):
    """Within this block, every thread of the process uses `numbers` in place of the shipped."""
    before = {key: current(key[0])[key] for key in numbers}
    _set(numbers)
    try:
        yield
    finally:
        _set(before)


def _set(numbers):
    for (model, title, name), value in numbers.items():
        table = weights(model)[title] if title else weights(model)
        table[name] = [value, table[name][1]] if isinstance(table[name], list) else value


def write(numbers, folder=FOLDER):
    """Put `numbers` in their TOML files, keeping the comments and the order."""
    for (model, title, name), value in numbers.items():
        path = folder / f"{model}.toml"
        text = path.read_text("utf-8")
        start = text.index(f"\n[{title}]") if title else 0
        line = re.compile(rf'^("?{re.escape(name)}"? = \[?)[-+.\de]+', re.MULTILINE)
        rest = line.sub(rf"\g<1>{float(value)}", text[start:], count=1)
        path.write_text(text[:start] + rest, "utf-8")
