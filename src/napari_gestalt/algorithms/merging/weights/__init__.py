"""Fitted numbers: a file for each model, which `benchmarks/fitting` makes again."""

import json
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np


@cache
def weights(model: str) -> dict[str, Any]:
    """A model's numbers by name. Ask where they are used, so that fitting can swap them."""
    return tomllib.loads(Path(__file__).with_name(f"{model}.toml").read_text("utf-8"))


@cache
def arrays(model: str) -> dict[str, Any]:
    """The "terms", "biases" and "layers" of a model that has too many numbers to read by eye."""
    return as_arrays(json.loads(Path(__file__).with_name(f"{model}.json").read_bytes()))


def as_arrays(plain: dict[str, Any]) -> dict[str, Any]:
    """A model as its JSON file has it, with arrays in place of lists of numbers."""
    return plain | {
        "terms": {name: np.array(row, np.float32) for name, row in plain["terms"].items()},
        "biases": np.array(plain["biases"], np.float32),
        "layers": [np.array(layer, np.float32) for layer in plain["layers"]],
    }
