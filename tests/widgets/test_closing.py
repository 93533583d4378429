import os
import subprocess
import sys
import threading
from pathlib import Path

from qtpy.compat import isalive


def test_random_use_ends_with_no_crash_or_error(tmp_path):
    command = [sys.executable, "-P", Path(__file__).with_name("random_use.py"), "0", "50"]
    variables = os.environ | {"GESTALT_RECOVERY_DIR": str(tmp_path)}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr


def test_closing_a_panel_stops_its_job(viewer, open_panel, intercept, qtbot, discs, join_jobs):
    started, closed, reached = threading.Event(), threading.Event(), []

    def hook(progress):
        started.set()
        closed.wait(60)
        progress("Going on", 0.5)
        reached.append(True)

    intercept(hook)
    viewer.add_image(discs)
    panel = open_panel("Superpixels")
    panel.run()
    qtbot.waitUntil(started.is_set, timeout=60_000)
    viewer.window.remove_dock_widget(panel.native)
    qtbot.waitUntil(lambda: not isalive(panel.native))
    closed.set()
    join_jobs()
    assert not reached


def test_a_panel_can_move_to_another_dock(viewer, open_panel, press_run, qtbot, discs):
    viewer.add_image(discs)
    panel = open_panel("Superpixels")
    viewer.window.remove_dock_widget(panel.native)
    viewer.window.add_dock_widget(panel, name="Elsewhere")
    qtbot.wait(20)
    assert press_run(panel) in viewer.layers
