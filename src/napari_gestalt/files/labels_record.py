"""Labels with their metadata, and the JSON record in which that is saved."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from math import isfinite
from typing import Any

import numpy as np

from ..core.units import LENGTHS, TIMES, symbol_of

FORMAT = 1
KEY = "napari-gestalt"
_STORED_ORDER = "TCZYX"
_NOT_FINITE = "$float"


@dataclass(frozen=True, eq=False)
class LabelsFile:
    """Labels, and what is saved with them. All but the arrays are plain values.

    `data` is a NumPy, dask or zarr array, and `axes` has one of T, C, Z, Y and X for each of its
    axes, in any order. `spacing` and `units` have one entry per axis, which may be None.
    `transform` holds a layer's translate, rotate, shear, affine and axis_labels, and `classes`
    a "name" and a "colour" (#rrggbb) by label. `multiscale` asks for coarser levels however small
    the labels are. Reading puts such levels in `coarser`; writing always makes them anew.
    """

    data: Any
    axes: str
    spacing: Sequence[float | None] | None = None
    units: Sequence[str | None] | None = None
    name: str | None = None
    transform: Mapping[str, Any] = field(default_factory=dict)
    classes: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    settings: Mapping[str, Any] | None = None
    features: Sequence[Mapping[str, Any]] = ()
    multiscale: bool = False
    coarser: Sequence[Any] = ()

    def __post_init__(self) -> None:
        axes, shape = self.axes, self.data.shape
        if len(set(axes)) != len(axes) or not set("YX") <= set(axes) <= set(_STORED_ORDER):
            raise ValueError(f"axes takes Y and X, and T, C and Z once at most, not {axes!r}.")
        if len(axes) != len(shape) or 0 in shape:
            raise ValueError(f"axes {axes!r} do not fit labels of shape {shape}.")
        if self.data.dtype.kind not in "biu":
            raise ValueError(f"Labels are whole numbers, not {self.data.dtype}.")
        for name, values in (("spacing", self.spacing), ("units", self.units)):
            if values is not None and len(values) != len(axes):
                raise ValueError(f"{name} needs one entry for each of {axes!r}, not {values!r}.")
        if not all(isfinite(self.step(axis)) for axis in axes):
            raise ValueError(f"spacing must be finite, not {self.spacing!r}.")

    @property
    def stored_axes(self) -> str:
        """The axes in the order that both OME formats expect."""
        return stored_order(self.axes)

    def step(self, axis: str) -> float:
        """The size of a pixel along `axis`, negative if that is flipped."""
        step = None if self.spacing is None else self.spacing[self.axes.index(axis)]
        return float(step or 1)

    def ome_unit(self, axis: str) -> tuple[str, str] | None:
        """The name and the symbol of the unit of `axis`, if OME allows it there."""
        unit = None if self.units is None else self.units[self.axes.index(axis)]
        symbol, known = symbol_of(str(unit)), {"T": TIMES, "C": {}}.get(axis, LENGTHS)
        return (known[symbol], symbol) if symbol in known else None

    def record(self) -> dict[str, Any]:
        """All but the pixels, as values that strict JSON can hold."""
        values = {name: _plain(getattr(self, name)) for name in _RECORDED}
        return {"format": FORMAT, "dtype": self.data.dtype.name, **values}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], levels: Sequence[Any]) -> "LabelsFile":
        """The inverse of `record`. `levels` are arrays as they are stored, finest first."""
        values = {name: record[name] for name in _RECORDED}
        values["classes"] = {int(label): each for label, each in record["classes"].items()}
        for name in ("spacing", "units"):
            values[name] = values[name] and tuple(values[name])
        order = [stored_order(record["axes"]).index(axis) for axis in record["axes"]]
        data, *coarser = (a.transpose(order).astype(record["dtype"], copy=False) for a in levels)
        return cls(data, coarser=coarser, **values)


_RECORDED = [each.name for each in fields(LabelsFile) if each.name not in ("data", "coarser")]


def stored_order(axes: str) -> str:
    """`axes` in the order TCZYX."""
    return "".join(axis for axis in _STORED_ORDER if axis in axes)


def parse_json(text: str | bytes) -> Any:
    """JSON that holds a record, with its NaNs and infinities restored."""
    return json.loads(
        text, object_hook=lambda it: float(it[_NOT_FINITE]) if _NOT_FINITE in it else it
    )


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float) and not isfinite(value):
        return {_NOT_FINITE: str(value)}
    return value if isinstance(value, str | int | float | None) else str(value)
