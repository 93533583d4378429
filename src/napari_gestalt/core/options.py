"""A method's options are declared once, in its signature and docstring, and read from there."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, wraps
from numbers import Integral, Real
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args, get_origin

P = ParamSpec("P")
R = TypeVar("R")

Count = Annotated[int | None, {"min": 1, "max": 100_000_000}]
Size = Annotated[float | None, {"min": 1e-15, "max": 1e15}]

_INPUTS = {"calibration", "superpixels", "axes", "spacing", "mask", "per_plane", "report"}
_INPUTS |= {"unit", "channel_names", "time_step", "time_unit"}
_SUPERPIXELS_DOC = """\
superpixels : integer array, optional
    Any over-segmentation in the labels' shape, to use in place of the method's own. Each
    connected piece of a label stays whole, and 0 is outside the mask."""
_INPUTS_DOC = """\
axes : str, optional
    The image's axes, such as "YX", "ZYX", "CYX", "TZCYX" or "YXS". S is RGB(A) samples,
    C is independent channels and T is frames, which are segmented one by one. By default
    2D is YX, 3D that ends in 3 or 4 is YXS, and other 3D is ZYX.
spacing : sequence of float, optional
    The distance between pixels along each spatial axis, in the order of `axes`, or None
    for an axis whose step is not known.
mask : array, optional
    Where to segment. Other pixels, and those that are NaN or infinite, get 0.
per_plane : bool
    Segment each plane of a stack alone, on one intensity scale. Regions' labels are unique
    across the planes of a frame.
report : Report, optional
    Hears of progress, and keeps what the method found besides the labels."""


@dataclass(frozen=True)
class Option:
    """One keyword argument of a method.

    `kind` is bool, int, float, Path or str, and is that of each item if it `is_list`. A str is
    free text unless there are `choices`. `limits` holds a number's "min" and "max". An `optional`
    one takes None, which leaves the value to the method. A Path also takes what was loaded from
    one, such as a model, which has a `digest`.
    """

    name: str
    kind: type
    default: Any
    optional: bool
    choices: tuple[str, ...]
    limits: Mapping[str, float]
    is_list: bool = False

    @property
    def is_text(self) -> bool:
        """Whether it is a path or free text, in which "auto" has no special meaning."""
        return self.kind in (str, Path) and not self.choices

    @property
    def is_required(self) -> bool:
        """Whether it has no default."""
        return self.default is inspect.Parameter.empty

    @property
    def is_length(self) -> bool:
        """Whether it is in the unit of the spacing."""
        return self.limits is get_args(Size)[1]

    def check(self, value: Any) -> None:
        """Raise a ValueError that names this option, unless it can take `value`."""
        if value is None and self.optional:
            return
        if self.is_list and not isinstance(value, list | tuple):
            raise ValueError(f"{self.name} must be a list, not {value!r}.")
        for item in value if self.is_list else [value]:
            self._check_item(item)

    def plain(self, value: Any) -> Any:
        """A checked `value` in the types that TOML and JSON hold, unless it was loaded."""
        if hasattr(value, "digest"):
            return value
        kind = str if self.is_text else self.kind
        return None if value is None else list(map(kind, value)) if self.is_list else kind(value)

    def _check_item(self, value: Any) -> None:
        is_switch = type(value).__name__ == "bool"  # numpy's too, without importing it.
        if self.choices:
            wanted = "one of " + ", ".join(map(repr, self.choices))
            fits = isinstance(value, str) and value in self.choices
        elif self.is_text:
            wanted = "a path" if self.kind is Path else "text"
            is_loaded = self.kind is Path and hasattr(value, "digest")
            fits = is_loaded or (isinstance(value, (str, self.kind)) and value != "")
        elif self.kind is bool:
            wanted, fits = "True or False", is_switch
        else:
            low, high = self.limits.get("min", -math.inf), self.limits.get("max", math.inf)
            wanted = f"a {'whole ' * (self.kind is int)}number from {low:g} to {high:g}"
            fits = (
                isinstance(value, Integral if self.kind is int else Real)
                and not is_switch
                and low <= float(value) <= high
            )
        if not fits:
            raise ValueError(f"{self.name} must be {wanted}, not {value!r}.")


@dataclass(frozen=True)
class LevelOption:
    """The option that says where a merge tree is cut, with its `title` and largest value.

    `sign` is 1 if higher values merge more regions, and -1 if they split more.
    """

    option: str
    title: str
    sign: int
    most: float


@cache
def options_of(function: Callable[..., Any]) -> dict[str, Option]:
    """The keyword-only arguments of `function`, less those that describe the image."""
    options = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is not parameter.KEYWORD_ONLY or name in _INPUTS:
            continue
        kind, limits, choices = parameter.annotation, {}, ()
        if get_origin(kind) is Annotated:
            kind, limits = get_args(kind)
        if optional := NoneType in get_args(kind):
            kind = get_args(kind)[0]
        if is_list := get_origin(kind) is Sequence:
            (kind,) = get_args(kind)
        if get_origin(kind) is Literal:
            kind, choices = str, get_args(kind)
        options[name] = Option(name, kind, parameter.default, optional, choices, limits, is_list)
    return options


def help_of(function: Callable[..., Any]) -> dict[str, str]:
    """Each argument's description in the docstring of `function`, on one line."""
    from docstring_parser import numpydoc

    parameters = numpydoc.parse(function.__doc__).params
    return {p.arg_name: " ".join((p.description or "").split()) for p in parameters}


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Check options at each call, and fill ``{inputs}`` in the docstring."""
    options = options_of(function)

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in options.keys() & kwargs.keys():
            options[name].check(kwargs[name])
        return function(*args, **kwargs)

    takes_own = "superpixels" in inspect.signature(function).parameters
    inputs = f"{_SUPERPIXELS_DOC}\n{_INPUTS_DOC}" if takes_own else _INPUTS_DOC
    call.__doc__ = (inspect.getdoc(function) or "").replace("{inputs}", inputs)
    return call
