"""What was chosen, and what is in doubt, in the words that the panel and the command share."""

from collections.abc import Sequence

NO_KIND = "No built-in kind fits this image, so the labels are only a guess."
NO_KIND_ADVICE = "Choose what to look for yourself, or teach it a few objects in the Learn panel."
MISFIT = "It is unlike the others and was calibrated alone, so its count may not compare."

_MOST_NAMED = 10


def kind_in_words(look_for: str, channels: Sequence[int] | None, names: Sequence[str] = ()) -> str:
    """Such as "bright objects in DAPI"."""
    named = [names[it] if it < len(names) else f"channel {it}" for it in channels or ()]
    return look_for.replace("_", " ") + f" in {' and '.join(named)}" * bool(named)


def sureness(confidence: float) -> str:
    """Such as "97% sure"."""
    return f"{min(confidence, 0.99):.0%} sure"


def expectation(task: str, expected: float | None) -> str:
    """How well a model expects to do."""
    if expected is None:
        return "There are too few labels to tell how well it will do."
    score = "an object F1" if task == "objects" else "a mean Dice"
    return f"Expect {score} of about {expected:.2f}, as on labels that it did not train on."


def no_kind(indices: Sequence[int], count: int, noun: str) -> str:
    """That no kind fits the frames at `indices`, of `count`, and what to do."""
    which = "this image" if len(indices) == count else _listed(indices, noun)
    return f"{NO_KIND.replace('this image', which)} {NO_KIND_ADVICE}"


def misfits(indices: Sequence[int], noun: str) -> str:
    """That the frames at `indices` do not fit the shared calibration."""
    return (
        f"Unlike the others and calibrated alone: {_listed(indices, noun)}. "
        "Counts there may not compare."
    )


def _listed(indices: Sequence[int], noun: str) -> str:
    more = f" and {len(indices) - _MOST_NAMED} more" * (len(indices) > _MOST_NAMED)
    return f"{noun}{'s' * (len(indices) > 1)} {', '.join(map(str, indices[:_MOST_NAMED]))}{more}"
