"""The button that saves and loads a panel's settings, and copies them as Python."""

from collections.abc import Callable, Collection
from pathlib import Path

from qtpy.QtWidgets import QApplication, QFileDialog, QMenu, QPushButton

from ...workflow.settings import Settings, read_settings, write_settings
from .status import Message, RunControls

_FILTER = "Settings (*.toml)"


class SettingsMenu(QPushButton):
    """`get` reads the panel, `put` sets it, and `script` writes it as Python.

    Each may raise a ValueError, which `status` shows. The panel takes these `methods`.
    """

    def __init__(
        self,
        status: RunControls | Message,
        methods: Collection[str],
        get: Callable[[], Settings],
        put: Callable[[Settings], None],
        script: Callable[[], str],
    ) -> None:
        super().__init__("Settings")
        self._status, self._methods = status, methods
        self._get, self._put, self._script = get, put, script
        self.setToolTip("Keep these settings, for another image or for the gestalt command.")
        menu = QMenu(self)
        menu.addAction("Save…", self._ask_to_save)
        menu.addAction("Load…", self._ask_to_load)
        menu.addAction("Copy as Python", self.copy)
        self.setMenu(menu)

    def save(self, path: str) -> None:
        """Write the panel's settings to `path`."""
        self._try(lambda: write_settings(path, self._get()), f"Saved {Path(path).name}.")

    def load(self, path: str) -> None:
        """Set the panel from the file at `path`, or else leave it as it is."""

        def load() -> None:
            settings = read_settings(path)
            if settings.method not in self._methods:
                raise ValueError(
                    f"{Path(path).name} is for {settings.method}, "
                    f"but this panel runs {', '.join(self._methods)}."
                )
            self._put(settings)

        self._try(load, f"Loaded {Path(path).name}.")

    def copy(self) -> None:
        """Put the script on the clipboard."""
        clipboard = QApplication.clipboard()
        assert clipboard is not None
        self._try(lambda: clipboard.setText(self._script()), "Copied. It runs in napari's console.")

    def _try(self, action: Callable[[], None], success: str) -> None:
        try:
            action()
        except ValueError as error:
            self._status.show_error(str(error))
        except OSError as error:
            self._status.show_error(f"The file could not be written: {error.strerror}.")
        else:
            self._status.show_outcome(success)

    def _ask_to_save(self) -> None:
        if path := QFileDialog.getSaveFileName(self, "Save settings", "settings.toml", _FILTER)[0]:
            self.save(path)

    def _ask_to_load(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "Load settings", "", _FILTER)[0]:
            self.load(path)
