"""The option `model`, which is a path in settings, a `Model` in a run and a digest in a record."""

from collections.abc import Mapping
from typing import Any

from ..learning.model_file import as_model
from ..pipeline.learned import USED_BY, load_for
from .steps import STEPS


def with_model_loaded(method: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` with their model read, so that it stays the same whatever becomes of its file."""
    if (model := options.get("model")) is not None:
        task = next((task for task, user in USED_BY.items() if user == method), None)
        return {**options, "model": load_for(model, task)}
    if "model" in STEPS[method].takes:
        raise ValueError(f"{method} needs a model (--model, for the command).")
    return dict(options)


def with_model_in(unit: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """Loaded `options` for an image whose spacing is in `unit`."""
    model = options.get("model")
    return dict(options) if model is None else {**options, "model": model.in_unit(unit)}


def with_model_digest(options: Mapping[str, Any]) -> dict[str, Any]:
    """`options` as labels record them: with a digest for their model, or else no such key."""
    recorded = dict(options)
    model = recorded.pop("model", None)
    return recorded if model is None else {**recorded, "model": as_model(model).digest}
