"""A method and its options, as a small TOML file."""

import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from math import inf
from pathlib import Path
from typing import Any

import tomli_w

from ..methods.options import Option, options_of
from ..methods.table import FUNCTIONS
from .replacing import StrPath, replacing

FORMAT = 1
_MOST_BYTES = 1_000_000
_AUTO = "auto"
_PER_PLANE = Option("per_plane", bool, False, optional=False, choices=(), limits={})


@dataclass(frozen=True)
class Settings:
    """What to run. `axes` and `spacing`, if given, overrule an image's own.

    Making one checks it: a ValueError names any unknown or mistyped key.
    """

    method: str
    options: Mapping[str, Any] = field(default_factory=dict)
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    per_plane: bool = False

    def __post_init__(self) -> None:
        _check_known("method", self.method, FUNCTIONS)
        declared = options_of(FUNCTIONS[self.method])
        for name, value in self.options.items():
            _check_known(f"option of {self.method}", name, declared)
            declared[name].check(value)
        _PER_PLANE.check(self.per_plane)
        if not isinstance(self.axes, str | None):
            raise ValueError(f'axes must be letters such as "ZYX", not {self.axes!r}.')
        if self.spacing is not None:
            steps = self.spacing if isinstance(self.spacing, list | tuple) else [None]
            if not all(
                isinstance(step, int | float) and step is not True and 0 < step < inf
                for step in steps
            ):
                raise ValueError(
                    f"spacing must be a list of positive numbers, not {self.spacing!r}."
                )
            object.__setattr__(self, "spacing", tuple(map(float, self.spacing)))

    def plain(self) -> dict[str, Any]:
        """Plain values with every default filled in, which are equal for equal settings."""
        declared = options_of(FUNCTIONS[self.method])
        values = {name: self.options.get(name, option.default) for name, option in declared.items()}
        return {
            "method": self.method,
            "options": {
                name: value if value is None else declared[name].kind(value)
                for name, value in values.items()
            },
            "axes": self.axes,
            "spacing": self.spacing and list(self.spacing),
            "per_plane": bool(self.per_plane),
        }


def write_settings(path: StrPath, settings: Settings) -> None:
    """Save `settings`. An option that is left to the method is written as "auto"."""
    values = settings.plain()
    options = {
        name: _AUTO if value is None else value for name, value in values.pop("options").items()
    }
    given = {name: value for name, value in values.items() if value}
    with replacing(path) as partial:
        partial.write_text(tomli_w.dumps({"format": FORMAT, **given, **options}), "utf-8")


def read_settings(path: StrPath) -> Settings:
    """Load settings. A ValueError names the file and what is wrong with it."""
    path = Path(path)
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError("it is far too large to be a settings file.")
        return _parse(tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError:
        raise ValueError(f"{path.name}: it is not UTF-8 text: save it as UTF-8.") from None
    except OSError as error:
        raise ValueError(f"{path.name}: {error.strerror}.") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _parse(values: dict[str, Any]) -> Settings:
    if (version := values.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"format is {version!r}, but this napari-gestalt reads {FORMAT}.")
    if "method" not in values:
        near = "".join(
            f" Is “{key}” meant for it?" for key in get_close_matches("method", values, 1)
        )
        raise ValueError(f'it needs a method, such as method = "dbscan".{near}')
    method = values.pop("method")
    _check_known("method", method, FUNCTIONS)
    declared, inputs = options_of(FUNCTIONS[method]), ("axes", "spacing", "per_plane")
    for key in values:
        _check_known(f"key for {method}", key, [*declared, *inputs])
    given = {name: values.pop(name) for name in inputs if name in values}
    options = {
        name: None if value == _AUTO and declared[name].optional else value
        for name, value in values.items()
    }
    return Settings(method, options, **given)


def _check_known(kind: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        near = get_close_matches(str(name), known, 1)
        hint = f"Did you mean “{near[0]}”?" if near else f"There are: {', '.join(known)}."
        raise ValueError(f"“{name}” is not a known {kind}. {hint}")
