"""Numbers and findings as text for the user, and numbers from the user's text."""

from collections.abc import Callable, Sequence
from typing import Any

from ..pipeline.remarks import kind_in_words, sureness
from ..pipeline.report import Findings


def parse_number(text: str, kind: type, name: str) -> Any:
    """`text` as an int or a float, or a ValueError about the control called `name`."""
    try:
        return kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number such as 2.5"
        raise ValueError(f"{name} needs {wanted}, not “{text}”.") from None


def short_number(value: float, digits: int = 3) -> str:
    """`value` to some significant digits, but with no exponent for mere thousands."""
    return f"{value:,.0f}" if 10**digits - 1 <= abs(value) < 1e12 else f"{value:.{digits}g}"


def counted(count: int, noun: str) -> str:
    """Such as "1 object" or "1,200 objects"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def summary(
    frames: Sequence[Findings], unit: str, per_plane: bool = False, names: Sequence[str] = ()
) -> str:
    """What was found, such as "12 labels, bright objects, size 11 µm". Frames give a range."""

    def found(name: str) -> list[Any]:
        return [value for frame in frames if (value := getattr(frame, name)) is not None]

    def span(name: str, text: Callable[[Any], str] = short_number) -> str:
        low, high = text(min(found(name))), text(max(found(name)))
        return low if low == high else f"{low} to {high}"

    counts = span("count", "{:,}".format)
    each = (" a plane" if per_plane else " a frame") * (len(frames) > 1)
    parts = [f"{counts} label{'s' * (counts != '1')}{each}"]
    # An empty frame has a kind, but no channel.
    shown = [frame for frame in frames if frame.count] or frames
    if kinds := [kind_in_words(it.look_for, it.channels, names) for it in shown if it.look_for]:
        sure = [it.confidence for it in shown if it.confidence and it.is_known]
        parts.append(
            " or ".join(dict.fromkeys(kinds)) + (f" ({sureness(min(sure))})" if sure else "")
        )
    texts = {
        "size": f"size {{}} {unit}",
        "ncut": "Ncut {}",
        "eps": "Eps {}",
        "bandwidth": "bandwidth {}",
    }
    for name, text in texts.items():
        if found(name):
            parts.append(text.format(span(name)))
    return ", ".join(parts)
