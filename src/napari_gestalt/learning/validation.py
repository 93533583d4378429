"""How well a network does on held-out labels, and the Eps at which it does best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ..algorithms.merging.rounds import agglomerate
from ..algorithms.objects.learned import EPS, ObjectSizes, fragments, merging_of
from ..core.arrays import Array, Bools, Floats
from ..core.frame import Frame
from ..metrics import dice, object_f1
from .examples import UNKNOWN, Example, mostly_in
from .model import Model
from .network import Network
from .predict import chances

_LEAST_OBJECTS = 4
_MOST_PLANES = 8
_EPS_FACTORS = np.array([1, 0.7, 1.4, 0.5, 2])
_EVIDENCE = 3.0  # The objects that another Eps must put right, for each doubling from the usual.


def sizes_of(model: Model, zoom: float) -> ObjectSizes:
    """The model's objects in an image that takes this `zoom`."""
    factor = model.zoom / zoom
    return ObjectSizes(model.size * factor, model.size_spread, model.least_area * factor**2)


def validated(
    model: Model, network: Network, examples: Sequence[Example], held: Sequence[Bools]
) -> Model:
    """`model` with its score and Eps from the `held` parts; unchanged if they hold too little."""
    parts = [(it, out) for it, out in zip(examples, held, strict=True) if out.any()]
    parts = parts[:: len(parts) // (_MOST_PLANES + 1) + 1]
    with torch.no_grad():
        found = [
            chances(network, model, it.values[:, None]).contiguous().numpy() for it, _ in parts
        ]
    if not parts:
        return model
    return (_by_dice if model.classes else _by_f1)(model, parts, found)


def _by_dice(model: Model, parts: list[tuple[Example, Bools]], found: list[Floats]) -> Model:
    truth = np.concatenate([it.labels[out] for it, out in parts])
    guess = np.concatenate([it[:, 0].argmax(0)[p[1]] for it, p in zip(found, parts, strict=True)])
    scores = [dice(guess == each, truth == each) for each in np.unique(truth)]
    return replace(model, expected=round(float(np.mean(scores)), 3)) if len(scores) > 1 else model


def _by_f1(model: Model, parts: list[tuple[Example, Bools]], found: list[Floats]) -> Model:
    truth = _joined([it.labels * out for it, out in parts])
    if (count := len(np.unique(truth[truth > 0]))) < _LEAST_OBJECTS:
        return model
    is_known = np.concatenate([it.labels.ravel() != UNKNOWN for it, _ in parts])
    frames = [Frame(maps, None, np.ones(3)) for maps in found]
    mergings = [merging_of(it, *fragments(it, it.values), sizes_of(model, 1), EPS) for it in frames]

    def score(eps: float) -> float:
        trees = [agglomerate(it._replace(eps=eps)).tree for it in mergings]
        planes = zip((tree.labels(tree.steps())[0] for tree in trees), parts, strict=True)
        guess = _joined([labels * mostly_in(labels, out) for labels, (_, out) in planes])
        return object_f1(guess, truth, mask=is_known)

    scores = np.array([score(EPS * factor) for factor in _EPS_FACTORS])
    best = np.argmax(scores * count - _EVIDENCE * np.abs(np.log2(_EPS_FACTORS)))
    return replace(
        model, eps=float(EPS * _EPS_FACTORS[best]), expected=round(float(scores[best]), 3)
    )


def _joined(planes: list[Array]) -> Array:
    """All pixels in one row, where no two planes share a label."""
    return np.concatenate(
        [(it * len(planes) + n * (it > 0)).ravel() for n, it in enumerate(planes)]
    )
