"""Fit the network to the examples, and score it on labels that it has not yet seen."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .examples import UNKNOWN, Example, held_out
from .model import Model
from .network import Network, device, fast_arithmetic
from .patches import Patches
from .validation import validated, with_typical_odds

STEPS, QUICK_STEPS, FURTHER_STEPS = 1000, 250, 400
CLASS_STEPS = 500

_RATE, _ENCODER_SHARE, _DECAY = 0.008, 0.2, 0.05
_WARM_UP = 0.05
_HELD_FOR = 0.5  # The share of the steps after which the held-out labels are scored, and join.
_AVERAGED = 0.08  # The share of the steps over which the weights are averaged.
_AVERAGE_EVERY = 4


@contextmanager
def _half_of_the_cores() -> Iterator[None]:
    """Small steps gain little from more, and lose much once another thread has used them all."""
    count = torch.get_num_threads()
    torch.set_num_threads(max(count // 2, 1))
    try:
        yield
    finally:
        torch.set_num_threads(count)


@_half_of_the_cores()
def train(
    model: Model,
    examples: Sequence[Example],
    steps: int,
    resnet: Mapping[str, Tensor] | None,
    progress: Callable[[float], None],
) -> Model:
    """`model` after that many more `steps`. A new one's encoder starts from `resnet`, if given."""
    has_strokes = model.task == "classes"
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = Network(model)
    if resnet is not None:
        network.start_from(resnet, model.is_colour)
        model = replace(model, is_pretrained=True)
    average = deepcopy(network).eval()
    encoder = list(network.encoder.parameters())
    decoder = [it for name, it in network.named_parameters() if not name.startswith("encoder")]
    rates = _RATE * (_ENCODER_SHARE if model.is_pretrained else 1), _RATE
    groups = [{"params": encoder}, {"params": decoder}]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=_DECAY, fused=True)
    states = [[it for it in each.state_dict().values() if it.ndim] for each in (average, network)]

    held = [held_out(it, has_strokes) for it in examples]
    rest = [
        replace(it, labels=np.where(out, UNKNOWN, it.labels))
        for it, out in zip(examples, held, strict=True)
    ]
    patches = Patches(rest, model, len(model.seen))
    for step in range(steps):
        progress(share := step / steps)
        if step == int(_HELD_FOR * steps):
            model = validated(model, average, examples, held)
            patches = Patches(examples, model, len(model.seen) + 1)
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * min((step + 1) / max(steps * _WARM_UP, 10), 1, 1.6 * (1 - share))
        values, targets = (it.to(device()) for it in patches.batch())
        with fast_arithmetic():
            logits = network(values)
        loss = _class_loss(logits, targets) if has_strokes else _object_loss(logits, targets)
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        if (steps - 1 - step) % _AVERAGE_EVERY == 0:
            for mean, now in zip(*states, strict=True):
                mean.lerp_(now, min(_AVERAGE_EVERY / (_AVERAGED * (step + 1)), 1))
    weights = {name: it.cpu().contiguous().numpy() for name, it in average.state_dict().items()}
    seen = tuple(sorted({*model.seen, *(it.key for it in examples)}))
    model = replace(model, weights=weights, seen=seen)
    return model if has_strokes else with_typical_odds(model, average, examples)


def _object_loss(logits: Tensor, targets: Tensor) -> Tensor:
    labels = targets[:, 0]
    padded = functional.pad(labels, (1, 1, 1, 1), "replicate")
    beside = torch.stack(
        [padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]]
    )
    is_known, is_object = labels != UNKNOWN, labels > 0
    differs = (beside != labels) & (beside != UNKNOWN)
    is_boundary, is_contact = differs.any(0), (differs & (beside > 0)).any(0) & is_object
    wanted = torch.stack([is_object, is_boundary, targets[:, 1]], 1)
    errors = functional.binary_cross_entropy_with_logits(logits[:, :3], wanted, reduction="none")
    errors = errors[:, 0] + errors[:, 1] * (1 + 2 * is_contact) + 2 * errors[:, 2]
    errors = errors + (logits[:, 3:] - targets[:, 2:]).square().sum(1) * is_object
    return (errors * is_known).sum() / is_known.sum().clamp(min=labels.numel() // 8)


def _class_loss(logits: Tensor, targets: Tensor) -> Tensor:
    classes = targets[:, 0].long()
    errors = functional.cross_entropy(
        logits, classes, ignore_index=UNKNOWN, reduction="none", label_smoothing=0.1
    )
    # Each class counts alike, however long its strokes are.
    counts = torch.bincount(classes.flatten() - UNKNOWN)
    return (errors / counts[classes - UNKNOWN]).sum() / logits.shape[1]
