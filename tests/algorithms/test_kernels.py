import gc
import os
import subprocess
import sys

import numba
import numpy as np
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


def test_code_cached_under_the_wrong_types_is_not_run(tmp_path, monkeypatch):
    def first(values):
        return values[0]

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    both = kernel(first)
    both(np.ones(1, np.int32)), both(np.ones(1, np.float32))
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_integers.write_bytes(for_floats.read_bytes())

    assert kernel(first)(np.ones(1, np.int32)) == 1
    mended = kernel(first)
    assert mended(np.ones(1, np.int32)) == 1
    assert not mended.stats.cache_misses
