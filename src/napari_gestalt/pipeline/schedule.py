"""Frames, worked on side by side and handed back in order, with progress."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Protocol, TypeVar

from ..core.frame import Frame
from ..core.kernels import thread_count
from ..core.progress import listening
from .report import Details, Findings, Report

T = TypeVar("T")

_PIXELS_AT_ONCE = 2**24  # Larger frames keep the cores busy by themselves.
_POLL_SECONDS = 0.05


class Frames(Protocol):
    """Frames that are read as they are asked for."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Frame]: ...


def each_frame(
    work: Callable[[Frame, Findings], T], stack: Frames, report: Report | None
) -> Iterator[T | None]:
    """The result of `work` for each frame, or None where the mask is empty. Several run at once."""
    report = report or Report()
    report.frames = []
    progress = Progress(report, len(stack))

    def run(frame: Frame) -> tuple[T | None, Findings]:
        findings = Findings(details=Details() if report.keep_details else None)
        return work(frame, findings) if frame.pixel_count else None, findings

    if len(stack) == 1:
        with listening(progress):
            outcomes = iter([run(next(iter(stack)))])
    else:
        outcomes = _side_by_side(run, stack, progress)
    for result, findings in outcomes:
        report.frames.append(findings)
        yield result


def _side_by_side(run: Callable[[Frame], T], stack: Frames, progress: "Progress") -> Iterator[T]:
    stages: deque[str] = deque(maxlen=1)
    is_over = False

    def listen(stage: str | None) -> None:
        if is_over:
            raise CancelledError
        stages.extend([stage] if stage else [])

    def task(frame: Frame) -> T:
        with listening(listen):
            return run(frame)

    def finished(future: Future[T]) -> T:
        while True:
            is_done = wait([future], _POLL_SECONDS).done
            progress(stages.pop() if stages else None)
            if is_done:
                return future.result()

    frames = iter(stack)
    running: deque[Future[T]] = deque()
    with ThreadPoolExecutor(thread_count(), thread_name_prefix="gestalt-frame") as pool:
        try:
            for _ in range(len(stack)):
                with listening(progress):
                    frame = next(frames)
                running.append(pool.submit(task, frame))
                if len(running) > min(thread_count(), _PIXELS_AT_ONCE // frame.values.size):
                    yield finished(running.popleft())
            while running:
                yield finished(running.popleft())
        finally:
            is_over = True


class Progress:
    """Turns checkpoints into the stage and share that a report's callback expects."""

    def __init__(self, report: Report, frame_count: int) -> None:
        self._report, self._frame_count = report, frame_count
        self._stage, self._share = "", 0.0

    def __call__(self, stage: str | None) -> None:
        if self._report.on_progress is None:
            return
        done = len(self._report.frames)
        self._share = max(self._share, done)
        if stage is not None:
            # The stages of a frame are not known ahead: each takes a quarter of what is left.
            self._stage = stage
            self._share += (done + 1 - self._share) / 4
        self._report.on_progress(self._stage, self._share / self._frame_count)
