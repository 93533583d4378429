"""Running the command in a test's own folder."""

import csv
import os
import sys
import warnings
from pathlib import Path

import numpy as np
from click.testing import CliRunner
from synthetic import painted, patches

from napari_gestalt import cli
from napari_gestalt.files.labels import read_labels

COMMAND = [sys.executable, "-m", "napari_gestalt"]
IMAGE = painted(patches((60, 70)))


def run(line, *more, status=0):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This process .* is multi-threaded")
        result = CliRunner().invoke(cli.main, [*line.split(), *more], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def listed(folder="out"):
    return sorted(set(os.listdir(folder)) - {".gestalt"})  # noqa: PTH208


def labels_in(name):
    return np.asarray(read_labels(f"out/{name}").data)


def rows_in(stem):
    with Path(f"out/{stem}.measurements.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
