"""A model as one safetensors file, with its JSON in the header. It holds no code."""

import json
from math import inf
from os.path import expanduser
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ..files.replacing import StrPath, replacing
from .hub import require_extra
from .model import Model, Task, digest_of

FORMAT = 1
_KEY = "napari_gestalt"
_DAMAGED = "it is damaged: copy it again, or learn it anew."


def save_model(model: Model, path: StrPath) -> None:
    """Write `model`, replacing any file only once the new one is whole."""
    from safetensors.numpy import save

    header = {_KEY: json.dumps({"format": FORMAT, "digest": model.digest, **model.plain()})}
    weights = {name: np.asarray(it, order="C") for name, it in model.weights.items()}
    with replacing(_expanded(path)) as partial:
        partial.write_bytes(save(weights, header))


def load_model(path: StrPath) -> Model:
    """Read a file that `Model.save` wrote. A ValueError names the file and what is wrong."""
    require_extra()
    from safetensors import SafetensorError, safe_open

    path = _expanded(path)
    try:
        path.open("rb").close()  # safetensors does not say why it cannot open a file.
        with safe_open(path, "numpy") as file:
            facts = _facts((file.metadata() or {}).get(_KEY))  # Before a foreign file's gigabytes.
            return _model(facts, file.get_tensors())
    except OSError as error:
        cause = f"{error.strerror or error}."
    except SafetensorError:
        cause = "it is not a safetensors file, or is cut short or damaged."
    except (json.JSONDecodeError, KeyError, TypeError):
        cause = _DAMAGED
    except ValueError as error:
        cause = str(error)
    raise ValueError(f"{path.name} cannot be read as a model: {cause}")


def as_model(model: Model | StrPath) -> Model:
    """The model itself, or the one in that file."""
    return model if isinstance(model, Model) else load_model(model)


def _expanded(path: StrPath) -> Path:
    return Path(expanduser(path))  # noqa: PTH111 (It leaves a name such as "~a" as it is.)


def _facts(text: str | None) -> dict[str, Any]:
    if text is None:
        raise ValueError("it holds the weights of another program, and not a result of learn.")
    facts: dict[str, Any] = json.loads(text)
    if (version := facts["format"]) != FORMAT:
        raise ValueError(
            f"its format is {version!r}, but this napari-gestalt reads {FORMAT}: upgrade it."
        )
    return facts


def _model(facts: dict[str, Any], weights: dict[str, Any]) -> Model:
    del facts["format"]
    if facts.pop("digest") != digest_of(facts, weights):
        raise ValueError(_DAMAGED)
    model = Model(**{name: _frozen(it) for name, it in facts.items()}, weights=weights)
    scales = model.channel_count, model.zoom, model.size, model.pixel_size or 1
    if not (
        model.task in get_args(Task)
        and bool(model.classes) == (model.task == "classes")
        and all(0 < it < inf for it in scales)
        and weights
        and all(np.isfinite(it).all() for it in weights.values())
    ):
        raise ValueError("it holds values that no model can have: learn it anew.")
    return model


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
