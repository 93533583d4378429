"""Controls for a method's options, built from their declaration."""

import csv
from collections.abc import Collection
from contextlib import suppress
from io import StringIO
from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, FloatSpinBox, LineEdit, SpinBox
from qtpy.QtWidgets import QAbstractSpinBox, QFileDialog, QLineEdit, QStyle

from ...core.options import Option, help_of, options_of
from ...core.units import MICROMETRES, convert
from ...state.wording import parse_number
from ...workflow.steps import StepKind
from .parts import Fold, Row, column, drop_down

_AUTO = "auto"
_DECIMALS = 3


class OptionsForm:
    """The method's basic options, then the rest folded away. `controls` holds them by name."""

    def __init__(self, method: StepKind) -> None:
        self.method = method
        self._options = options_of(method.function)
        self._unit: tuple[str, float] | None = None
        self._left_out: Collection[str] = ()
        self._lent: dict[str, tuple[Any, Any]] = {}  # What a control showed before and after.
        self.controls = {name: _control(option) for name, option in self._options.items()}
        tips = help_of(method.function)
        self.rows = {
            name: Row(_title(name), control, tips[name].replace("`", ""))
            for name, control in self.controls.items()
        }
        folded = [row for name, row in self.rows.items() if name not in method.basic]
        self.more = Fold("More options", column(*folded))
        self.native = column(*(self.rows[name] for name in method.basic), self.more)
        for control in self.controls.values():
            control.changed.connect(self._show_what_applies)
        self._show_what_applies()

    def values(self) -> dict[str, Any]:
        """The options that apply, as keyword arguments. A ValueError if one is mistyped."""
        values = {name: self._value(name) for name in self._applying()}
        for name, value in values.items():
            self._options[name].check(value)
        return values

    def set_values(self, values: dict[str, Any]) -> None:
        """Show `values`, which are keyword arguments of the method."""
        for name, value in values.items():
            self._options[name].check(value)
            control = self.controls[name]
            if isinstance(control, LineEdit):
                value = _as_text(value)
            elif isinstance(control, FloatSpinBox) and round(value, _DECIMALS) != value:
                control.native.setDecimals(12)
            control.value = value

    def lend(self, values: dict[str, Any]) -> None:
        """Show `values` until `take_back`."""
        before = {name: self._lent.get(name, [self.controls[name].value])[0] for name in values}
        self.set_values(values)
        self._lent |= {name: (before[name], self.controls[name].value) for name in values}

    def take_back(self) -> None:
        """Undo `lend`, except where the user has typed since."""
        while self._lent:
            name, (before, after) = self._lent.popitem()
            if self.controls[name].value == after:
                self.controls[name].value = before

    def keep_lent(self) -> None:
        """Leave the controls as they are at the next `take_back`."""
        self._lent.clear()

    def leave_out(self, names: Collection[str]) -> None:
        """Treat these options, and no others, as overruled by the input."""
        self._left_out = names
        self._show_what_applies()

    def show_unit(self, unit: str, pixel: float) -> None:
        """Give the options that are lengths in `unit`, in which a pixel is `pixel` wide."""
        (before, old_pixel), self._unit = self._unit or (unit, pixel), (unit, pixel)
        are_lengths = {before, unit} <= MICROMETRES.keys()
        factor = convert(1, before, unit) if are_lengths else pixel / old_pixel
        for name in (name for name, option in self._options.items() if option.is_length):
            self.rows[name].label.setText(f"{_title(name)} ({unit})")
            with suppress(ValueError):  # Half typed.
                if unit != before and (value := self._value(name)):
                    self.set_values({name: float(f"{value * factor:.6g}")})

    def _value(self, name: str) -> Any:
        control = self.controls[name]
        if not isinstance(control, LineEdit):
            return control.value
        return _from_text(control.value, self._options[name])

    def _applying(self) -> list[str]:
        settings = {}
        for name, option in self._options.items():
            try:
                settings[name] = self._value(name)
            except ValueError:  # Half typed.
                settings[name] = option.default
        # An option that is hidden is not passed, so its value must not hide another.
        shown = {name: it for name, it in settings.items() if self.method.applies(name, settings)}
        return [
            name
            for name in settings
            if name not in self._left_out and self.method.applies(name, shown)
        ]

    def _show_what_applies(self) -> None:
        applying = self._applying()
        for name, row in self.rows.items():
            row.setVisible(name in applying)
        self.more.setVisible(not set(applying) <= set(self.method.basic))


def optional_number(text: str, kind: type, name: str) -> Any:
    """As `parse_number`, but None for a field that is left to the method."""
    text = text.strip()
    return None if text.lower() in ("", _AUTO) else parse_number(text, kind, name)


def _as_text(value: Any) -> str:
    if not isinstance(value, list | tuple):
        return "" if value is None else str(value)
    csv.writer(line := StringIO(), lineterminator="").writerow(value)  # Items may hold commas.
    return line.getvalue()


def _from_text(text: str, option: Option) -> Any:
    kind, title = option.kind, _title(option.name)
    if not option.is_list:
        return (text or None) if option.is_text else optional_number(text, kind, title)
    items = [it.strip() for it in next(csv.reader([text], skipinitialspace=True)) if it.strip()]
    values = [parse_number(it, kind, title) if kind in (int, float) else it for it in items]
    return None if option.optional and not values else values


def _browse(control: LineEdit) -> None:
    control.value = QFileDialog.getOpenFileName(control.native)[0] or control.value


def _title(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _control(option: Option) -> Any:
    control: Any
    if option.is_list or option.is_text:
        control = LineEdit(value=_as_text(option.default))
        control.native.setPlaceholderText("separated by commas" * option.is_list)
        if option.kind is Path and not option.is_list:
            icon = control.native.style().standardIcon(QStyle.StandardPixmap.SP_DirOpenIcon)
            browse = control.native.addAction(icon, QLineEdit.ActionPosition.TrailingPosition)
            browse.triggered.connect(lambda: _browse(control))
        return control
    if option.choices:
        choices = [(_title(choice), choice) for choice in option.choices]
        control = drop_down([(_AUTO, None)] * option.optional + choices)
    elif option.kind is bool:
        control = CheckBox()
    elif option.optional:
        control = LineEdit(value=_as_text(option.default))
        control.native.setPlaceholderText(_AUTO)
        return control
    else:
        control = SpinBox() if option.kind is int else FloatSpinBox()
        if option.kind is float:
            control.native.setDecimals(_DECIMALS)
        control.range = option.limits.get("min", -1e9), option.limits.get("max", 1e9)
        control.native.setStepType(QAbstractSpinBox.StepType.AdaptiveDecimalStepType)
    control.value = option.default
    return control
