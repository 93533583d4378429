"""How well a network does on held-out labels, and the Eps at which it does best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from ..algorithms.merging.rounds import Merging, agglomerate
from ..algorithms.merging.weights import weights
from ..algorithms.objects.learned import EPS, Typical, fragments, merging_of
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
_EVIDENCE = 5.0  # The objects that another Eps must put right, for each doubling from the usual.


def typical_of(model: Model, zoom: float) -> Typical:
    """The model's objects in an image that takes this `zoom`."""
    factor = model.zoom / zoom
    least_area = model.least_area * factor**2
    return Typical(model.size * factor, model.size_spread, least_area, model.typical_odds)


def with_typical_odds(model: Model, network: Network, examples: Sequence[Example]) -> Model:
    """`model`, knowing how sure it is of real objects. With vague labels, it never is very."""
    parts = [it for it in examples if (it.labels > 0).any()]
    plain, odds = replace(model, typical_odds=0.0), [np.zeros(0)]
    for example in parts[:: len(parts) // (_MOST_PLANES + 1) + 1]:
        merged = agglomerate(_merging(plain, _maps(model, network, example)), -np.inf)
        if len(merged.regions) and merged.candidates.odds is not None:
            labels = merged.tree.labels(merged.tree.steps())[0]
            real = labels[mostly_in(labels, example.labels > 0)]  # By pixel: specks count little.
            odds.append(merged.candidates.odds[real - 1] - weights("learned")["real"]["bias"])
    every = np.concatenate(odds)
    return replace(model, typical_odds=round(float(np.median(every)), 3) if len(every) else 0.0)


def validated(
    model: Model, network: Network, examples: Sequence[Example], held: Sequence[Bools]
) -> Model:
    """`model` with its score and Eps from the `held` parts; unchanged if they hold too little."""
    parts = [(it, out) for it, out in zip(examples, held, strict=True) if out.any()]
    if not (parts := parts[:: len(parts) // (_MOST_PLANES + 1) + 1]):
        return model
    found = [_maps(model, network, it) for it, _ in parts]
    if model.classes:
        return _by_dice(model, parts, found)
    return _by_f1(with_typical_odds(model, network, examples), parts, found)


def _maps(model: Model, network: Network, example: Example) -> Floats:
    with torch.no_grad():
        return chances(network, model, example.values[:, None]).contiguous().numpy()


def _merging(model: Model, maps: Floats) -> Merging:
    frame = Frame(maps, None, np.ones(3))
    return merging_of(frame, *fragments(frame, maps), typical_of(model, 1), model.eps)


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
    mergings = [_merging(model, maps) for maps in found]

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
