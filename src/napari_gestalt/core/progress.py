"""Checkpoints, at which long work tells its caller how far it is and can be stopped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

Listener = Callable[[str | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Call `listener` at each checkpoint of this thread. It stops the work by raising."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def checkpoint(stage: str | None = None) -> None:
    """Let the listener stop the work, and name the `stage` if a new one starts here."""
    if listener := _listener.get():
        listener(stage)


class Turn:
    """A place in a queue, for work that runs side by side but has a step that must go in order."""

    def __init__(self, after: "Turn | None" = None) -> None:
        self._end: Event = Event()
        self._start = None if after is None else after._end

    def wait(self) -> None:
        """Return once all earlier turns have passed on."""
        if self._start is not None:
            self._start.wait()

    def pass_on(self) -> None:
        """Let the next turn begin."""
        self.wait()
        self._end.set()
