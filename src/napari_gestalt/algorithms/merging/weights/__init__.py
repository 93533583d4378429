"""Fitted numbers: a TOML file for each model, which `benchmarks/fitting` makes again."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any


@cache
def weights(model: str) -> dict[str, Any]:
    """A model's numbers by name. Ask where they are used, so that fitting can swap them."""
    return tomllib.loads(Path(__file__).with_name(f"{model}.toml").read_text("utf-8"))
