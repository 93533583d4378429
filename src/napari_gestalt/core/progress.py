"""Checkpoints, at which long work tells its caller how far it is and can be stopped."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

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
