"""Random patches of the examples, with what the network should say about them."""

from collections.abc import Sequence

import numpy as np
import torch
from skimage.segmentation import find_boundaries
from torch import Tensor
from torch.nn import functional

from ..core.arrays import Array, Doubles, Ints
from .examples import UNKNOWN, Example, objects
from .model import Model

SIDE, BATCH = 96, 4
_LOG_ZOOM, _LOG_STRETCH = 0.45, 0.12
_LOG_GAIN, _LOG_TINT, _OFFSET, _NOISE = 0.5, 0.15, 0.3, 0.15
_STAIN = 2.2  # How much more the tint and the offset of a colour image vary.
_LOG_EMPTY_GAIN = 2.3  # An image with nothing in it is scaled up until its background fills it.
_ANYWHERE, _AT_CONTACTS = 0.15, 0.25


class Patches:
    """Draws batches: turned, flipped, zoomed and with their brightness changed."""

    def __init__(self, examples: Sequence[Example], model: Model, seed: int) -> None:
        has_strokes, self._variety = bool(model.classes), _STAIN if model.is_colour else 1.0
        self._random, self._has_strokes = np.random.default_rng(seed), has_strokes
        self._noise = torch.Generator().manual_seed(seed)
        self._values = [it.values[None] for it in examples]
        self._targets = [_targets(it.labels, has_strokes) for it in examples]
        self._centres = [self._centres_in(it.labels) for it in examples]
        # Planes count by their labels, but a crowded one does not drown the others.
        weights = np.sqrt([np.count_nonzero(it.labels > -has_strokes) for it in examples])
        weights += _ANYWHERE * weights.mean() * np.array([len(it) > 0 for it in self._centres])
        self._chances = weights / weights.sum()
        line = torch.arange(SIDE) - (SIDE - 1) / 2
        self._grid = torch.stack(torch.meshgrid(line, line, indexing="xy"), -1)[None]

    def batch(self) -> tuple[Tensor, Tensor]:
        """(N, C, Y, X) values, and targets: the labels, then for objects the depth and the way."""
        values, targets = zip(*[self._patch() for _ in range(BATCH)], strict=True)
        return torch.cat(values), torch.cat(targets)

    def _patch(self) -> tuple[Tensor, Tensor]:
        uniform = self._random.uniform
        index = int(self._random.choice(len(self._chances), p=self._chances))
        values, targets = self._cut(index)
        tint = _LOG_TINT * self._variety * uniform(-1, 1, values.shape[1])
        gain = np.exp(_LOG_GAIN * uniform(-1, 1) + tint)
        if not self._has_strokes and not targets[:, 0].any():
            values -= values.mean((2, 3), keepdim=True)
            gain *= np.exp(uniform(0, _LOG_EMPTY_GAIN))
        offset = _OFFSET * self._variety * (uniform(-1, 1) + uniform(-0.5, 0.5, values.shape[1]))
        gains, offsets = torch.tensor(np.array([gain, offset], np.float32))[..., None, None]
        noise = torch.randn(values.shape, generator=self._noise) * (_NOISE * uniform() ** 2)
        return values * gains + offsets + noise, targets

    def _cut(self, index: int) -> tuple[Tensor, Tensor]:
        uniform, centres = self._random.uniform, self._centres[index]
        centre = centres[self._random.integers(len(centres))] + uniform(-0.3, 0.3, 2) * SIDE
        angle, flip = uniform(0, 2 * np.pi), self._random.choice([-1, 1])
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) * [
            1,
            flip,
        ]
        zooms = np.exp(_LOG_ZOOM * uniform(-1, 1) + _LOG_STRETCH * uniform(-1, 1, 2))
        size = np.array(self._values[index].shape[:1:-1])
        matrix, shift = _tensor(turn * zooms * 2 / size), _tensor((2 * centre + 1) / size - 1)
        grid = self._grid @ matrix + shift
        values = functional.grid_sample(self._values[index], grid, "bilinear", "border", False)
        targets = functional.grid_sample(self._targets[index], grid, "nearest", "zeros", False)
        targets[:, 0] += UNKNOWN
        if not self._has_strokes:
            targets[:, 2:] = torch.einsum("ij,njyx->niyx", _tensor(turn), targets[:, 2:])
        return values, targets

    def _centres_in(self, labels: Ints, count: int = 4096) -> Doubles:
        """X and Y of points to draw from: on each label alike, at contacts, and anywhere known."""
        known = np.maximum(labels + self._has_strokes, 0)
        evenly = (known > 0) / np.bincount(known.ravel()).clip(1)[known]
        chances = _shares(evenly) + _ANYWHERE * _shares(labels != UNKNOWN)
        if not self._has_strokes:
            chances += _AT_CONTACTS * _shares(find_boundaries(known, mode="outer") & (known > 0))
        if not chances.any():
            return np.zeros((0, 2))
        picks = self._random.choice(labels.size, count, p=_shares(chances).ravel())
        return np.stack(np.unravel_index(picks, labels.shape)[::-1], 1).astype(float)


def _targets(labels: Ints, has_strokes: bool) -> Tensor:
    """The labels, with 0 for unknown; each object's relative depth; X and Y toward its centre."""
    targets = np.zeros((1 if has_strokes else 4, *labels.shape), np.float32)
    targets[0] = labels - UNKNOWN
    for box, depth in () if has_strokes else objects(labels):
        y, x = np.nonzero(depth)
        weights = depth[y, x] ** 2
        way = np.array([np.average(it, weights=weights) - it for it in (x, y)])
        targets[:, box[0], box[1]][1:, y, x] = (
            depth[y, x] / depth.max(),
            *way / (np.hypot(*way) + 1),
        )
    return torch.from_numpy(targets)[None]


def _shares(weights: Array) -> Doubles:
    return np.asarray(weights / (weights.sum() or 1))


def _tensor(values: Array) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
