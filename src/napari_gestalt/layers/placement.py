"""Where an array's pixels lie in napari's world."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Layer
from napari.utils.transforms import Affine

from ..core.arrays import Doubles


def levels_of(layer: Layer) -> list[Any]:
    """The arrays of an Image or Labels layer, finest first. Lazy ones stay lazy."""
    return list(layer.data) if layer.multiscale else [layer.data]


@dataclass(frozen=True, eq=False)
class Grid:
    """A copy of a layer's geometry, in napari's terms. `shear` and `affine` are matrices."""

    scale: Doubles
    translate: Doubles
    rotate: Doubles
    shear: Doubles
    affine: Doubles
    units: tuple[Any, ...]
    axis_labels: tuple[str, ...]

    @classmethod
    def of(cls, layer: Layer, level: int = 0) -> "Grid":
        """The grid of `layer`, or of a coarser level of it."""
        grid = cls(
            np.array(layer.scale, float),
            np.array(layer.translate, float),
            np.array(layer.rotate, float),
            np.array(Affine(shear=layer.shear, ndim=layer.ndim).linear_matrix),
            np.array(layer.affine.affine_matrix),
            tuple(layer.units),
            tuple(layer.axis_labels),
        )
        if not level:
            return grid
        levels = levels_of(layer)
        return grid.coarsened(np.divide(levels[0].shape, levels[level].shape)[: layer.ndim])

    def coarsened(self, factors: Doubles) -> "Grid":
        """The grid of pixels `factors` times as large, which starts at the same corner."""
        shift = self.rotate @ self.shear @ (self.scale * (factors - 1) / 2)
        return replace(self, scale=self.scale * factors, translate=self.translate + shift)

    def shifted(self, start: Sequence[int]) -> "Grid":
        """The grid whose first pixel is the one at `start`."""
        shift = self.rotate @ self.shear @ (self.scale * start)
        return replace(self, translate=self.translate + shift)

    def stacked(self, name: str) -> "Grid":
        """This grid behind a new first axis."""

        def padded(matrix: Doubles) -> Doubles:
            larger = np.eye(len(matrix) + 1)
            larger[1:, 1:] = matrix
            return larger

        return Grid(
            np.r_[1.0, self.scale],
            np.r_[0.0, self.translate],
            padded(self.rotate),
            padded(self.shear),
            padded(self.affine),
            ("pixel", *self.units),
            (name, *self.axis_labels),
        )

    def to_viewer(self, viewer: ViewerModel) -> Doubles:
        """The homogeneous matrix from pixel indices to the last axes of the viewer's world."""
        units = viewer.layers.extent.units or self.units
        return self.matrix(units[-len(self.scale) :])

    def last(self, count: int) -> "Grid":
        """The grid of the last `count` axes, which is how napari lines layers up."""
        kept = slice(len(self.scale) - count, None)
        return Grid(
            self.scale[kept],
            self.translate[kept],
            self.rotate[kept, kept],
            self.shear[kept, kept],
            self.affine[kept, kept],
            self.units[kept],
            self.axis_labels[kept],
        )

    def matrix(self, units: Sequence[Any]) -> Doubles:
        """The homogeneous matrix from pixel indices to the world, in `units`."""
        physical = np.eye(len(self.affine))
        physical[:-1, :-1] = self.rotate @ self.shear * self.scale
        physical[:-1, -1] = self.translate
        # Like napari, take the numbers as they are where a unit does not convert.
        ratios = [
            (1.0 * own).m_as(unit) if own.is_compatible_with(unit) else 1.0
            for own, unit in zip(self.units, units, strict=True)
        ]
        return np.asarray(np.diag([*ratios, 1.0]) @ self.affine @ physical)

    def steps(self, unit: Any) -> Doubles:
        """The distance between neighbouring pixels along each axis, in `unit`."""
        linear = self.matrix([unit] * len(self.units))[:-1, :-1]
        return np.asarray(np.linalg.norm(linear, axis=0))

    def to(self, other: "Grid") -> Doubles:
        """The homogeneous matrix from pixel indices here to those of `other`."""
        return np.asarray(np.linalg.solve(other.matrix(self.units), self.matrix(self.units)), float)

    def matches(self, other: "Grid") -> bool:
        """Whether the same indices mean the same place in both."""
        return len(self.scale) == len(other.scale) and np.allclose(
            self.to(other), np.eye(len(self.affine)), rtol=0, atol=1e-5
        )

    @property
    def is_plain(self) -> bool:
        """Whether indices are world coordinates, as in a file that was read with no scale."""
        return np.array_equal(self.matrix(self.units), np.eye(len(self.affine)))

    def apply(self, layer: Layer) -> None:
        """Put `layer`, which has as many dimensions, on this grid."""
        for name, value in vars(self).items():
            setattr(layer, name, value.copy() if isinstance(value, np.ndarray) else value)
