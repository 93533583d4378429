import gc
import os
import subprocess
import sys
import tempfile

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from napari_gestalt.core.kernels import can_cache, in_chunks, kernel
from napari_gestalt.core.progress import listening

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


def test_it_is_known_when_no_folder_takes_the_cache(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    assert can_cache()
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    assert not can_cache()


def test_the_rehearsal_caches_the_stages_after_slic(tmp_path):
    command = [sys.executable, "-m", "napari_gestalt.workflow.precompile", "normalized_cut"]
    subprocess.check_call(command, env={**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)})
    cached = {path.name.partition(".")[0] for path in tmp_path.rglob("*.nbc")}
    assert {"region_graph", "affinity", "refinement"} <= cached
    assert "slic" not in cached


@pytest.mark.parametrize("share", [0, 0.5, None])
@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_broken_cache_file_is_mended(tmp_path, monkeypatch, ending, share):
    def twice(number):
        return 2 * number

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    kernel(twice)(1)
    (path,) = tmp_path.rglob(f"*.{ending}")
    whole = path.read_bytes()
    path.write_bytes(bytes(len(whole)) if share is None else whole[: int(share * len(whole))])
    assert kernel(twice)(2) == 4
    mended = kernel(twice)
    assert mended(3) == 6
    assert not mended.stats.cache_misses
