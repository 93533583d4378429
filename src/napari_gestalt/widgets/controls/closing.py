"""The end of a docked widget's life.

napari only takes a closed widget out of its dock. Left at that, it would work on until the garbage
collector came, at any moment and on any thread, and Qt would call slots that were half collected.
So it is deleted from the event loop while all its Python objects are whole.
"""

from collections.abc import Callable
from typing import TypeGuard, TypeVar

from qtpy.compat import isalive
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QWidget

from .poller import Runner, countdown

W = TypeVar("W", bound=QWidget)
_is_alive: Callable[[QObject], bool] = isalive
_closed: set[QWidget] = set()  # Held here so that the garbage collector leaves them alone.


def delete_when_closed(widget: QWidget) -> None:
    """Stop the tasks of `widget` and delete it, once it is taken out of its dock."""
    widget.installEventFilter(_Closer(widget))


def is_open(widget: W | None) -> TypeGuard[W]:
    """Whether `widget` is in a dock. One that was closed cannot be used again."""
    return widget is not None and _is_alive(widget) and widget.parent() is not None


class _Closer(QObject):
    def __init__(self, widget: QWidget) -> None:
        super().__init__(widget)
        self._soon = countdown(self, 0, _delete_closed)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:  # noqa: N802
        is_moved = event.type() == QEvent.Type.ParentChange
        if is_moved and isinstance(watched, QWidget) and watched.parent() is None:
            _closed.add(watched)
            self._soon.start()
        return False


def _delete_closed() -> None:
    while _closed:
        widget = _closed.pop()
        if _is_alive(widget) and widget.parent() is None:  # It may just have changed docks.
            for runner in widget.findChildren(Runner):
                runner.cancel()
            widget.deleteLater()  # From here on it is Qt's, and not the collector's.
