import gc
import os
import subprocess
import sys

import pytest
from numba.core.errors import TypingError

from napari_gestalt.algorithms.kernels import in_chunks, kernel
from napari_gestalt.algorithms.progress import listening

SCRIPT = """
import hashlib, napari_gestalt as gestalt, skimage.data
image = skimage.data.astronaut()
for method in gestalt.superpixels, gestalt.dbscan:
    print(hashlib.sha1(method(image)).hexdigest())
"""


def test_chunks_cover_the_range_in_order():
    parts = in_chunks(lambda start, stop: list(range(start, stop)), 1000, 10**7)
    assert len(parts) > 1
    assert [i for part in parts for i in part] == list(range(1000))


def test_a_listener_stops_the_work():
    def stop(_):
        raise InterruptedError

    with listening(stop), pytest.raises(InterruptedError):
        in_chunks(lambda *_: sum(range(200_000)), 1000, 10**9)


def test_labels_do_not_depend_on_the_number_of_threads():
    one, five = (
        subprocess.check_output(
            [sys.executable, "-c", SCRIPT], env={**os.environ, "NUMBA_NUM_THREADS": threads}
        )
        for threads in ("1", "5")
    )
    assert one == five


@pytest.mark.parametrize("was_enabled", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(was_enabled, request):
    def unsound(number):
        return number.missing

    request.addfinalizer(gc.enable)
    (gc.enable if was_enabled else gc.disable)()
    with pytest.raises(TypingError):
        kernel(unsound)(1)
    assert gc.isenabled() == was_enabled
