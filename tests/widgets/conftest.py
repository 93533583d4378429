import threading
from functools import wraps

import numpy as np
import pytest
from npe2 import PluginManifest

from napari_gestalt.widgets.controls import recovery
from napari_gestalt.workflow.steps import STEPS

FIRST_RUN_MS = 180_000  # The first run compiles.


@pytest.fixture(scope="session", autouse=True)
def _manifests_are_read_once():
    """Each test's viewer would find and parse them all again."""
    found = list(PluginManifest.discover())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(PluginManifest, "discover", lambda *_, **__: iter(found))
        yield


@pytest.fixture(autouse=True)
def _no_offer_of_other_tests_labels(monkeypatch):
    monkeypatch.setattr(recovery, "_has_offered", True)


@pytest.fixture
def join_jobs():
    def join():
        for thread in threading.enumerate():
            if thread.name == "gestalt-job":
                thread.join()

    return join


@pytest.fixture
def viewer(make_napari_viewer, join_jobs):
    yield make_napari_viewer(show=True)
    join_jobs()


@pytest.fixture
def open_panel(viewer):
    """Open a widget by its name in the Plugins menu."""
    return lambda name: viewer.window.add_plugin_dock_widget("napari-gestalt", name)[1]


@pytest.fixture
def settle(qtbot):
    return lambda panel: qtbot.waitUntil(lambda: not panel.busy, timeout=FIRST_RUN_MS)


@pytest.fixture
def finish(settle):
    def wait(panel):
        settle(panel)
        return panel.result

    return wait


@pytest.fixture
def press_run(finish):
    def press(panel):
        panel.status.run.native.click()
        return finish(panel)

    return press


@pytest.fixture
def discs():
    """Two bright discs on a noisy field."""
    y, x = np.indices((60, 80))
    inside = (np.hypot(y - 20, x - 22) < 11) | (np.hypot(y - 38, x - 56) < 13)
    return np.random.default_rng(0).poisson(200 + 2000 * inside).astype(np.uint16)


@pytest.fixture
def intercept(monkeypatch):
    """Call a hook, on the worker's thread, before each run of a panel's superpixels."""

    def install(hook):
        original = STEPS["superpixels"].function

        @wraps(original)
        def function(image, **arguments):
            if "axes" in arguments:  # Not the warm-up.
                hook(arguments["report"].on_progress)
            return original(image, **arguments)

        monkeypatch.setattr("napari_gestalt.superpixels", function)

    return install


@pytest.fixture
def gate(intercept, viewer):
    """Holds runs of superpixels, deaf to Cancel, until it is set."""
    event = threading.Event()
    intercept(lambda progress: event.wait(60))
    yield event
    event.set()
