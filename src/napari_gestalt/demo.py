"""Open napari with the plugin on a bundled sample, already segmented."""

import argparse
import sys
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QEventLoop, QTimer

PLUGIN = "napari-gestalt"
WINDOW_SIZE = (1400, 900)


def _start(viewer: napari.Viewer) -> Any:
    """Open the sample and start to segment it. Return the panel that does the work."""
    viewer.open_sample(PLUGIN, "tissue")
    _, panel = viewer.window.add_plugin_dock_widget(PLUGIN, "Objects (DBSCAN)")
    panel.run()
    return panel


def _save_when_done(viewer: napari.Viewer, panel: Any, path: Path) -> None:
    """Wait for the panel's result, and save the whole window as an image."""
    while panel.busy:
        _handle_events(50)
    _handle_events(200)  # Docks and the canvas settle their sizes a few events later.
    viewer.reset_view()
    viewer.screenshot(str(path), canvas_only=False, flash=False)


def main(arguments: list[str] | None = None) -> None:
    """Show the window, or with ``--screenshot`` save it and print where."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshot", type=Path, metavar="PNG", help="save the window and exit")
    path = parser.parse_args(arguments).screenshot
    if path and not (path.suffix.lower() == ".png" and path.parent.is_dir()):
        parser.error(f"{path} is not a .png file in a folder that exists")

    viewer = napari.Viewer(title="Gestalt")
    panel = _start(viewer)
    if path is None:
        napari.run()
        return
    viewer.window.resize(*WINDOW_SIZE)
    _save_when_done(viewer, panel, path)
    segmented = any(isinstance(layer, napari.layers.Labels) for layer in viewer.layers)
    viewer.close()
    if not segmented:
        sys.exit(f"The sample was not segmented. The panel in {path.resolve()} says why.")
    print(path.resolve())


def _handle_events(milliseconds: int) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()


if __name__ == "__main__":
    main()
