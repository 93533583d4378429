"""The panel that offers to recover labels that were edited and never saved."""

from datetime import datetime
from functools import cache
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QCoreApplication, Qt, QTimer
from qtpy.QtWidgets import QListWidget, QMenu, QPushButton, QWidget

from ...files.labels import LabelsFile
from ...state import recovery_store as store
from ...state.recovery_watcher import flush, follow, lost, restore
from .closing import delete_when_closed
from .parts import beside, column, set_tip, text_label
from .poller import Runner
from .status import Message

_TITLE = "Recover labels"
_LOOK_MS = 1000
_has_offered = False


def watch(viewer: ViewerModel) -> None:
    """Keep recovery copies of the viewer's edited labels. The first call offers earlier ones."""
    global _has_offered
    follow(viewer)
    if (application := QCoreApplication.instance()) is None or not hasattr(viewer, "window"):
        return
    _flush_at_quit(application)
    if not _has_offered:
        _has_offered = True
        store.tidy()
        if lost():
            viewer.window.add_plugin_dock_widget("napari-gestalt", _TITLE)


@cache
def _flush_at_quit(application: QCoreApplication) -> None:
    application.aboutToQuit.connect(flush)


class RecoverPanel(QWidget):
    """Lists the `copies`. napari passes the viewer to an argument of this name."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        global _has_offered
        super().__init__()
        _has_offered = True
        self._viewer = napari_viewer
        self.copies: list[store.Copy] = []
        self.summary, self.message = text_label(), Message()
        self.list = QListWidget()
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFixedHeight(7 * self.fontMetrics().height())
        self.recover_button, self.discard_button = QPushButton("Recover"), QPushButton("Discard…")
        set_tip(self.recover_button, "Open this copy as a layer. It is kept until you save that.")
        set_tip(
            self.discard_button,
            f"Delete this copy. Those older than {store.KEPT_DAYS} days go by themselves, "
            f"once all together take more than {store.MOST_BYTES // 2**30} GiB.",
        )
        menu = QMenu(self.discard_button)
        self.discard_action = menu.addAction("Delete this copy for good")
        self.discard_button.setMenu(menu)
        self.discard_button.setStyleSheet("QPushButton::menu-indicator { width: 0; }")
        self._buttons = beside(self.recover_button, self.discard_button)
        column(self.summary, self.list, self._buttons, self.message, holder=self, stretch=True)
        self.setMaximumHeight(15 * self.fontMetrics().height())  # Leave room for other panels.

        self._runner = Runner(self, self._on_read, self.message.show_error)
        self._runner.progressed.connect(self.message.show_progress)
        self.recover_button.clicked.connect(self._recover)
        self.list.itemDoubleClicked.connect(self._recover)
        self.discard_action.triggered.connect(self._discard)
        timer = QTimer(self)  # Copies come from a thread, and from other processes.
        timer.timeout.connect(self.refresh)
        timer.start(_LOOK_MS)
        delete_when_closed(self)
        watch(napari_viewer)
        self.refresh()

    @property
    def busy(self) -> bool:
        """Whether a copy is being read."""
        return self._runner.busy

    def refresh(self) -> None:
        """List the copies as they are now."""
        if (copies := lost()) != self.copies:
            chosen = self.copies[self.list.currentRow()].folder if self.copies else None
            self.copies, folders = copies, [copy.folder for copy in copies]
            self.list.clear()
            self.list.addItems([_describe(copy) for copy in copies])
            self.list.setCurrentRow(folders.index(chosen) if chosen in folders else 0)
        self.summary.setText(
            "These labels were edited, and not saved." if copies else "There is nothing to recover."
        )
        self.list.setVisible(bool(copies))
        self._buttons.setVisible(bool(copies))

    def _recover(self, _: Any = None) -> None:
        copy = self.copies[self.list.currentRow()]
        self._runner.start(lambda _: (copy, copy.read()))

    def _on_read(self, result: tuple[store.Copy, LabelsFile]) -> None:
        layer = restore(self._viewer, *result)
        self.message.show_outcome(f"Recovered “{layer.name}”. Save it to keep it.")
        self.refresh()

    def _discard(self, _: Any = None) -> None:
        copy = self.copies[self.list.currentRow()]
        store.discard(copy.folder)
        self.message.show_outcome(f"Discarded “{copy.name}”.")
        self.refresh()


def _describe(copy: store.Copy) -> str:
    when = datetime.fromtimestamp(copy.written)
    return f"{copy.name}\n{when:%d %b %Y, %H:%M}, {copy.size / 1000:,.0f} kB"
