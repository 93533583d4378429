"""A model as one safetensors file, with its JSON in the header. It holds no code."""

import json
from os import PathLike

from ..files.replacing import replacing
from .model import Model

FORMAT = 1
_KEY = "napari_gestalt"


def save_model(model: Model, path: str | PathLike[str]) -> None:
    """Write `model`, replacing any file only once the new one is whole."""
    from safetensors.numpy import save

    header = {_KEY: json.dumps({"format": FORMAT, **model.plain()})}
    with replacing(path) as partial:
        partial.write_bytes(save(dict(model.weights), header))


def load_model(path: str | PathLike[str]) -> Model:
    """Read a file that `Model.save` wrote."""
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        facts = json.loads(file.metadata()[_KEY])
        weights = file.get_tensors()
    del facts["format"]
    facts |= {"classes": tuple(facts["classes"]), "seen": tuple(map(tuple, facts["seen"]))}
    return Model(**facts, weights=weights)


def as_model(model: Model | str | PathLike[str]) -> Model:
    """The model itself, or the one in that file."""
    return model if isinstance(model, Model) else load_model(model)
