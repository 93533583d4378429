"""Labels layers scored against truth layers, and a map of where they differ."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils import DirectLabelColormap

from .. import metrics
from ..core.arrays import Array, Bools, Bytes
from ..core.progress import checkpoint
from ..layers.layer_axes import guess_layer_axes
from ..layers.masks import labels_loader, misplaced, reach_loader
from ..layers.placement import Grid, levels_of
from ..layers.provenance import METADATA_KEY
from .diagnostics import View

SCORES = {
    "PRI": metrics.pri,
    "VI": metrics.variation_of_information,
    "covering": metrics.covering,
    "boundary recall": metrics.boundary_recall,
    "object F1": metrics.object_f1,
}
AGREED, MISSED, EXTRA, CONFUSED = range(4)
_MEANINGS = ["agreed", "missed", "extra", "another label"]
_COLOURS = {None: "transparent", MISSED: "#3d9bff", EXTRA: "#ff9f1c", CONFUSED: "#ff3df2"}


class Comparison:
    """One layer beside the truths, on the first truth's pixels that all of them reach.

    Make it on the GUI thread, and call its methods off it. Bad input raises a ValueError.
    """

    def __init__(self, layer: Labels, truths: Sequence[Labels]) -> None:
        first, layers = truths[0], [layer, *truths]
        self.name, target = layer.name, f"“{first.name}”"
        self._grid, self._shape = Grid.of(first), tuple(levels_of(first)[0].shape)
        for other in layers:
            if other.ndim != first.ndim:
                raise ValueError(
                    f"“{other.name}” has {other.ndim} dimensions, but {target} has {first.ndim}."
                )
            is_alike = levels_of(other)[0].shape == self._shape
            if is_alike and self._grid.is_plain and not Grid.of(other).matches(self._grid):
                raise misplaced(target, f"“{other.name}”")
        place = self._grid, self._shape, target
        self._labels = [labels_loader(each, *place) for each in layers]
        self._reaches = [reach_loader(each, *place) for each in layers]
        self._time_axis = max(map(_time_axis, layers))

    def scores(self) -> dict[str, float]:
        """Each score's mean over truths and frames, and the share of pixels that counted."""
        rows, pixels = [], 0
        for _, inside, (labels, *truths) in self._frames():
            pixels += int(np.count_nonzero(inside))
            mask = None if inside.all() else inside
            for score in SCORES.values():
                checkpoint()
                rows.append(score(labels, truths, mask=mask))
        means = np.reshape(rows, (-1, len(SCORES))).mean(axis=0).tolist()
        share = 100 * pixels / float(np.prod(self._shape))
        return dict(zip(SCORES, means, strict=True)) | {"compared (%)": share}

    def differences(self) -> View:
        """The pixels that agree with no truth, by how they differ from the first."""
        kinds = np.zeros(self._shape, np.uint8)
        for frame, inside, (labels, *truths) in self._frames():
            each = np.stack([differences(labels[inside], truth[inside]) for truth in truths])
            kinds[frame][inside] = each[0] * each.all(axis=0)
        options = {
            "colormap": DirectLabelColormap(color_dict=_COLOURS),
            "features": {"index": range(len(_MEANINGS)), "difference": _MEANINGS},
            "opacity": 0.9,
        }
        return View("differences", "labels", kinds, self._grid, options)

    def _frames(self) -> Iterator[tuple[tuple[slice | int, ...], Bools, list[Array]]]:
        inside = np.ones(self._shape, bool)
        for reach in self._reaches:
            inside &= reach()
        if not inside.any():
            raise ValueError(f"“{self.name}” and the truth do not overlap in the viewer.")
        arrays, axis = [read() for read in self._labels], self._time_axis
        for time in range(self._shape[axis] if axis >= 0 else 1):
            frame: tuple[Any, ...] = (*[slice(None)] * axis, time) if axis >= 0 else ()
            if inside[frame].any():
                yield frame, inside[frame], [array[frame] for array in arrays]


def differences(labels: Array, truth: Array) -> Bytes:
    """How each pixel of two flat arrays differs, once their labels are matched one to one.

    The largest overlaps are matched first. If both have a 0, those match as background.
    """
    import pandas as pd

    (found, found_values), (true, true_values) = pd.factorize(labels), pd.factorize(truth)
    checkpoint()
    pair_of_pixel, pairs = pd.factorize(found * len(true_values) + true)
    own, other = np.divmod(pairs, len(true_values))
    kinds = np.full(len(pairs), CONFUSED, np.uint8)
    if 0 in found_values and 0 in true_values:
        is_empty, is_background = found_values[own] == 0, true_values[other] == 0
        kinds[is_empty], kinds[is_background] = MISSED, EXTRA
        kinds[is_empty & is_background] = AGREED
    order = np.argsort(-np.bincount(pair_of_pixel), kind="stable")
    matched_own, matched_other = set(), set()
    for pair in order[kinds[order] == CONFUSED]:
        checkpoint()
        if own[pair] not in matched_own and other[pair] not in matched_other:
            matched_own.add(own[pair])
            matched_other.add(other[pair])
            kinds[pair] = AGREED
    return np.asarray(kinds[pair_of_pixel])


def _time_axis(layer: Labels) -> int:
    """The index of the time axis, from the layer's record or else a guess; -1 for none."""
    made_from = layer.metadata.get(METADATA_KEY, {}).get("axes")
    return str(made_from.lstrip("CS") if made_from else guess_layer_axes(layer)).find("T")
