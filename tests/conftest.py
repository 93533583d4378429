import gc
import os
import shutil
import subprocess

import pytest

# The workers fill the cores already, and idle BLAS and Mesa threads spin. This must precede numpy.
if "PYTEST_XDIST_WORKER" in os.environ:
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    os.environ.setdefault("LP_NUM_THREADS", "0")

_SCREEN = pytest.StashKey[subprocess.Popen]()


def pytest_configure(config):
    """Give each worker a screen of its own, and with it the keyboard focus and the clipboard."""
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    if not (worker and os.environ.get("DISPLAY") and shutil.which("xvfb-run")):
        return
    first_number = 200 + 10 * int(worker.removeprefix("gw"))  # Apart, as they start at once.
    command = ["xvfb-run", "-n", str(first_number), "-a", "-s", "-screen 0 1600x1000x24"]
    command += ["sh", "-c", "printenv DISPLAY XAUTHORITY; cat"]
    # The pipe is never closed, so the screen lasts exactly as long as this process.
    lifeline, _ = os.pipe()
    config.stash[_SCREEN] = screen = subprocess.Popen(
        command, stdin=lifeline, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    for name in ("DISPLAY", "XAUTHORITY"):
        os.environ[name] = screen.stdout.readline().strip()


@pytest.fixture(scope="module", autouse=True)
def _quick_garbage_collections():
    """napari collects at each layer's removal. Spare it all that is imported and compiled."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _never_the_users_recovery_copies(tmp_path_factory):
    """Not undone, since a copy may still be written as Python exits."""
    os.environ["GESTALT_RECOVERY_DIR"] = str(tmp_path_factory.mktemp("recovery"))


@pytest.fixture(scope="session")
def spots_model(tmp_path_factory):
    """The file of a model that was briefly taught the discs of `synthetic.spots`."""
    from scipy import ndimage
    from synthetic import spots

    from napari_gestalt import learn

    path = tmp_path_factory.mktemp("models") / "spots.safetensors"
    learn(spots(), ndimage.label(spots() > 700)[0], steps=20).save(path)
    return path
