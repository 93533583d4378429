"""One calibration for many frames or images, by a vote among an evenly spread sample of them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..core.frame import Frame
from .calibrate import Calibration, calibrate
from .oversegment import usual_region_size
from .report import Findings, Report
from .schedule import each_frame
from .stack import Stack

MOST_VOTERS = 7
_FRAMES_A_VOTER = 4  # A vote costs about as much as segmenting its frame.
_FULL_WEIGHT = 20  # More objects than this tell no more, and may be specks.


class Vote(NamedTuple):
    """A `calibration`, and about how many objects it rests on."""

    calibration: Calibration
    weight: float = 1


def calibrate_stack(stack: Stack, asked: Calibration, report: Report | None = None) -> Calibration:
    """What the frames of `stack`, and parts of them, share. `report` hears only of stages."""
    vote = vote_of(stack, asked, None, report, _sized)
    return replace(vote.calibration if vote else asked, scaling=stack.scaling)


def vote_of(
    stack: Stack,
    asked: Calibration,
    shared: Calibration | None = None,
    report: Report | None = None,
    complete: Callable[[Frame, Calibration], Calibration] = lambda _, found: found,
) -> Vote | None:
    """What most frames say, which is `shared` if they fit that. None if all are empty."""

    def vote(frame: Frame, _: Findings) -> Vote | None:
        found, choice = calibrate(frame.survey or frame, asked, shared)
        if found.look_for == "regions":
            return Vote(complete(frame, found), _FULL_WEIGHT)
        if choice is None:
            return None
        return Vote(found, min(max(choice.blobs.number, 1), _FULL_WEIGHT))

    tell = report and report.on_progress
    stages = Report((lambda stage, _: tell(stage, 0.0)) if tell else None)
    return poll(
        len(stack),
        min(max(len(stack) // _FRAMES_A_VOTER, 2), MOST_VOTERS),
        lambda indices: each_frame(vote, _Sample(stack, indices), stages),
    )


def poll(count: int, wanted: int, ask: Callable[[list[int]], Iterable[Vote | None]]) -> Vote | None:
    """`ask` ever more of `count` voters, until `wanted` have voted and most agree."""
    votes, asked, size = list[Vote](), set[int](), wanted
    while len(asked) < count:
        if fresh := sorted(_spread(count, size) - asked):
            votes += filter(None, ask(fresh))
        asked, size = asked.union(fresh), 2 * size
        is_clear = len(votes) >= wanted and 2 * len(_winners(votes)) > len(votes)
        if is_clear or len(votes) >= MOST_VOTERS:
            break
    return consensus(votes)


def consensus(votes: Sequence[Vote]) -> Vote | None:
    """Of the votes for the leading kind and channels, the one of median size, by weight."""
    winners = _winners(votes)
    total, below = sum(vote.weight for vote in winners), 0.0
    is_known = 2 * sum(vote.weight for vote in winners if vote.calibration.is_known) >= total
    for calibration, weight in winners:
        if 2 * (below := below + weight) >= total:
            return Vote(replace(calibration, is_known=is_known), total / len(winners))
    return None


def _winners(votes: Sequence[Vote]) -> list[Vote]:
    """By rising size. The order of the `votes` breaks no tie."""

    def party(vote: Vote) -> object:
        return vote.calibration.look_for, vote.calibration.channels

    votes = sorted(votes, key=lambda it: (_size(it.calibration), repr(it)))
    tally = Counter[object]()
    for vote in votes:
        tally[party(vote)] += round(vote.weight)
    leader = tally.most_common(1)
    return [vote for vote in votes if party(vote) == leader[0][0]]


def _size(calibration: Calibration) -> float:
    return calibration.size or calibration.first_size or 0.0


def _spread(count: int, size: int) -> set[int]:
    """About `size` evenly spread indices, which are the same when counted from the end."""
    middles = {(2 * part + 1) * count // (2 * size) for part in range((size + 1) // 2)}
    return middles | {count - 1 - index for index in middles}


def _sized(frame: Frame, found: Calibration) -> Calibration:
    return replace(found, size=found.size or usual_region_size(frame) * frame.unit)


@dataclass
class _Sample:
    stack: Stack
    indices: list[int]

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Frame]:
        return map(self.stack.frame, self.indices)
