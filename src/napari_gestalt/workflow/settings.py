"""A method and its options, as a small TOML file."""

import os
import tomllib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from math import inf
from pathlib import Path
from typing import Any

import tomli_w

from ..core.options import Option, options_of
from ..core.units import MICROMETRES, convert, length_unit
from ..files.replacing import StrPath, replacing
from .models import with_model_digest, with_model_loaded
from .steps import STEPS

FORMAT = 1
_MOST_BYTES = 1_000_000
_AUTO = "auto"
_PER_PLANE = Option("per_plane", bool, False, optional=False, choices=(), limits={})


@dataclass(frozen=True)
class Settings:
    """What to run. `axes` and `spacing`, if given, overrule an image's own.

    `unit` is that of `spacing` and of the options that are lengths, such as "µm" or "px". Without
    it, lengths are in each image's own. A `spacing` of one or two steps is for Y and X. Any step
    that it lacks, or gives as None, is left to the image.

    Making one checks it: a ValueError names any unknown or mistyped key.
    """

    method: str
    options: Mapping[str, Any] = field(default_factory=dict)
    axes: str | None = None
    spacing: tuple[float | None, ...] | None = None
    per_plane: bool = False
    unit: str | None = None

    def __post_init__(self) -> None:
        _check_known("method", self.method, STEPS)
        for name, value in self.options.items():
            _check_known(f"option of {self.method}", name, self.declared)
            self.declared[name].check(value)
        for name, option in self.declared.items():
            if option.is_required and name not in self.options:
                raise ValueError(f"{self.method} needs a {name}.")
        _PER_PLANE.check(self.per_plane)
        if not isinstance(self.axes, str | None):
            raise ValueError(f'axes must be letters such as "ZYX", not {self.axes!r}.')
        if not isinstance(self.unit, str | None):
            raise ValueError(f'unit must be text such as "µm" or "px", not {self.unit!r}.')
        if self.unit is not None:
            object.__setattr__(self, "unit", length_unit(self.unit))
        if self.spacing is not None:
            steps = self.spacing if isinstance(self.spacing, list | tuple) else []
            known = [step for step in steps if step is not None]
            if not known or not all(
                isinstance(step, int | float) and step is not True and 0 < step < inf
                for step in known
            ):
                raise ValueError(
                    f"spacing must be a list of positive numbers, not {self.spacing!r}."
                )
            object.__setattr__(self, "spacing", tuple(step and float(step) for step in steps))

    @property
    def declared(self) -> dict[str, Option]:
        """All the options that the method has."""
        return options_of(STEPS[self.method].function)

    @property
    def model(self) -> Any:
        """The model that is run, or its path, or None."""
        return self.options.get("model")

    @property
    def remarks(self) -> tuple[str, ...]:
        """A sentence for each thing that a user should mend."""
        if self.spacing and not self.unit:
            return ('Its spacing has no unit, so sizes will have none: add one, as unit = "µm".',)
        return ()

    def on(self, axes: str, spacing: Sequence[float | None] | None, unit: str | None) -> "Settings":
        """These settings for an image whose own `spacing`, along its spatial `axes`, is in `unit`.

        The result has a step or None for each axis, or no spacing, and its lengths are in the
        unit of that spacing. A ValueError says if they cannot be.
        """
        unit = unit if spacing and unit in MICROMETRES else None
        own = dict(zip(axes, spacing or (), strict=False))
        if self.spacing is None:
            pixel = min(filter(None, map(own.get, "YX")), default=1.0)
            return self._rescaled(spacing, unit, pixel)
        given = self.spacing * 2 if len(self.spacing) == 1 else self.spacing
        named = axes.replace("Z", "") if len(given) == 2 else axes
        if len(given) != len(named):
            raise ValueError(f"spacing has {len(given)} steps, but the image's axes are {axes}.")
        steps = dict(zip(named, given, strict=True))
        if unit and self.unit in MICROMETRES:
            for axis, step in own.items():
                steps[axis] = steps.get(axis) or (step and convert(step, unit, self.unit))
        whole = tuple(map(steps.get, axes))
        is_own = whole == tuple(own.values())
        return replace(self, spacing=whole, unit=self.unit or (unit if is_own else None))

    def with_spacing(self, spacing: Sequence[float], unit: str) -> "Settings":
        """These settings with another pixel size, whose last steps are along Y and X."""
        return self._rescaled(spacing, unit, min(spacing[-2:]))

    def _rescaled(
        self, spacing: Sequence[float | None] | None, unit: str | None, pixel: float
    ) -> "Settings":
        """With `spacing`, and lengths in its `unit`, in which a pixel is `pixel` wide."""
        options = dict(self.options)
        for name, value in self.options.items():
            if not (self.unit and value and self.declared[name].is_length):
                continue
            if self.unit == "px":
                options[name] = value * pixel
            elif unit in MICROMETRES:
                options[name] = convert(value, self.unit, unit)
            else:
                raise ValueError(
                    f"{name} is {value:g} {self.unit}, but the image's pixel size is not known: "
                    "give it (--spacing, for the command)."
                )
        steps = tuple(spacing) if spacing and any(spacing) else None
        return replace(self, options=options, spacing=steps, unit=unit)

    def plain(self) -> dict[str, Any]:
        """Plain values with every default filled in, which are equal for equal settings."""
        values = {name: it.default for name, it in self.declared.items()} | dict(self.options)
        return {
            "method": self.method,
            "options": {name: self.declared[name].plain(value) for name, value in values.items()},
            "axes": self.axes,
            "spacing": self.spacing and list(self.spacing),
            "unit": self.unit,
            "per_plane": bool(self.per_plane),
        }

    def loaded(self) -> "Settings":
        """These settings with their model read from its file, or a ValueError that says why not."""
        return replace(self, options=with_model_loaded(self.method, self.options))

    def record(self) -> dict[str, Any]:
        """The `plain` values that are saved with labels, which know a model by its digest."""
        values = self.plain()
        return {**values, "options": with_model_digest(values["options"])}


def write_settings(path: StrPath, settings: Settings) -> None:
    """Save `settings`. An option that is left to the method is "auto", or absent if it is text.

    Other files are named from the folder of `path`, so that they can be moved together.
    """
    folder = Path(path).resolve().parent
    values = _with_paths(settings, lambda file: _relative(file, folder)).plain()
    options = {
        name: _AUTO if value is None else value
        for name, value in values.pop("options").items()
        if value is not None or not settings.declared[name].is_text
    }
    given = {name: value for name, value in values.items() if value}
    if settings.spacing:
        given["spacing"] = [step or _AUTO for step in settings.spacing]
    with replacing(path) as partial:
        partial.write_text(tomli_w.dumps({"format": FORMAT, **given, **options}), "utf-8")


def read_settings(path: StrPath) -> Settings:
    """Load settings. A ValueError names the file and what is wrong with it."""
    path = Path(path)
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise ValueError("it is far too large to be a settings file.")
        settings = _parse(tomllib.loads(path.read_text("utf-8-sig")))
        return _with_paths(settings, lambda file: os.path.normpath(path.resolve().parent / file))
    except UnicodeDecodeError:
        raise ValueError(f"{path.name}: it is not UTF-8 text: save it as UTF-8.") from None
    except OSError as error:
        raise ValueError(f"{path.name}: {error.strerror}.") from None
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None


def _with_paths(settings: Settings, change: Callable[[Path], str]) -> Settings:
    options = dict(settings.options)
    for name, value in settings.options.items():
        if hasattr(value, "digest"):
            raise ValueError(f"Settings name their {name} by its file: save it first.")
        if settings.declared[name].kind is Path and isinstance(value, str | Path):
            options[name] = change(Path(os.path.expanduser(value)))  # noqa: PTH111 (It cannot fail.)
    return replace(settings, options=options)


def _relative(file: Path, folder: Path) -> str:
    file = file.parent.resolve() / file.name
    with suppress(ValueError):  # On another drive.
        file = Path(os.path.relpath(file, folder))
    return file.as_posix()


def _parse(values: dict[str, Any]) -> Settings:
    if (version := values.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"format is {version!r}, but this napari-gestalt reads {FORMAT}.")
    if "method" not in values:
        near = "".join(
            f" Is “{key}” meant for it?" for key in get_close_matches("method", values, 1)
        )
        raise ValueError(f'it needs a method, such as method = "dbscan".{near}')
    method = values.pop("method")
    _check_known("method", method, STEPS)
    declared, inputs = options_of(STEPS[method].function), ("axes", "spacing", "unit", "per_plane")
    for key in values:
        _check_known(f"key for {method}", key, [*declared, *inputs])
    given = {name: values.pop(name) for name in inputs if name in values}
    options = {
        name: None
        if value == _AUTO and declared[name].optional and not declared[name].is_text
        else value
        for name, value in values.items()
    }
    if isinstance(given.get("spacing"), list):
        given["spacing"] = [None if step == _AUTO else step for step in given["spacing"]]
    settings = Settings(method, options, **given)
    if settings.unit is None and set(settings.spacing or ()) == {1}:
        return replace(settings, spacing=None, unit="px")  # Steps of 1 with no unit are pixels.
    return settings


def _check_known(kind: str, name: object, known: Collection[str]) -> None:
    if not isinstance(name, str) or name not in known:
        near = get_close_matches(str(name).lower(), known, 1)
        hint = f"Did you mean “{near[0]}”?" if near else f"There are: {', '.join(known)}."
        raise ValueError(f"“{name}” is not a known {kind}. {hint}")
