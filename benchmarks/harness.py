"""What every benchmark shares: its arguments, timing, pooled scores and printing."""

import argparse
import os
import platform
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from napari_gestalt import metrics
from napari_gestalt.core.kernels import thread_count


class Timed(NamedTuple):
    """A call's shortest time, and what it returned."""

    seconds: float
    result: Any


class RegionScores(NamedTuple):
    """The three region scores of the BSDS500 benchmark."""

    covering: float
    pri: float
    vi: float


def parser(description: str | None) -> argparse.ArgumentParser:
    """A parser of `data` and `limit`, to which a benchmark can add options of its own."""
    made = argparse.ArgumentParser(description=description)
    made.add_argument("data", type=_folder, help="the folder that holds the data sets")
    made.add_argument("--limit", type=_count, help="use only this many images of each set")
    return made


def side_by_side(calls: Mapping[str, Callable[[], Any]], repeats: int = 3) -> dict[str, Timed]:
    """Time each call at its best of `repeats`.

    The calls take turns, so that a busy spell of the machine slows them alike. With two
    repeats or more, compiling and loading on the first call do not count.
    """
    best: dict[str, Timed] = {}
    for _ in range(repeats):
        for name, call in calls.items():
            start = time.perf_counter()
            result = call()
            seconds = time.perf_counter() - start
            if name not in best or seconds < best[name].seconds:
                best[name] = Timed(seconds, result)
    return best


def region_scores(results: Iterable[tuple[np.ndarray, list[np.ndarray]]]) -> RegionScores:
    """Score pairs of labels and truths as the BSDS500 benchmark does.

    PRI and VI are means over images. Covering is pooled over every annotator of every image.
    """
    coverings, weights, pris, vis = [], [], [], []
    for labels, truths in results:
        coverings.append(metrics.covering(labels, truths))
        weights.append(labels.size * len(truths))
        pris.append(metrics.pri(labels, truths))
        vis.append(metrics.variation_of_information(labels, truths))
    pooled = np.average(coverings, weights=weights)
    return RegionScores(float(pooled), float(np.mean(pris)), float(np.mean(vis)))


def compare_regions(methods: Mapping[str, Callable], samples: Sequence, title: str) -> None:
    """Print each method's region scores and mean time on `samples`."""
    runs = [
        side_by_side(
            {name: partial(run, each.image) for name, run in methods.items()}, 1 if number else 2
        )
        for number, each in enumerate(samples)
    ]
    rows = []
    for name in methods:
        pairs = [(run[name].result, each.truths) for run, each in zip(runs, samples, strict=True)]
        seconds = np.mean([run[name].seconds for run in runs])
        rows.append([name, *region_scores(pairs), f"{1e3 * seconds:.1f}"])
    print_table([title, "covering", "PRI", "VI", "ms"], rows)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> None:
    """Print a Markdown table, with floats to `digits` decimals."""

    def text(cell: object) -> str:
        return f"{cell:.{digits}f}" if isinstance(cell, float | np.floating) else str(cell)

    lines = [list(header), *([text(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("|", " | ".join(map(str.ljust, line, widths)), "|")
    print(flush=True)


def print_machine(*peers: str) -> None:
    """Name the hardware, and the versions of our stack and of `peers`, by distribution name."""
    packages = dict.fromkeys(("napari-gestalt", "numpy", "scipy", "numba", *peers))
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(
        f"{_processor()}, {thread_count()} of {os.cpu_count()} threads, {platform.system()}; "
        f"Python {platform.python_version()}, {versions}\n",
        flush=True,
    )


def _processor() -> str:
    # On Linux, platform.processor() gives at most the architecture.
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.processor() or platform.machine()


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    return Path(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not a count of 1 or more")
    return int(text)
