"""Seconds from the import to the first result in a new process, with and without cached kernels."""

import os
import subprocess
import sys
import tempfile

from napari_gestalt.methods.table import METHODS

from . import harness

SCRIPT = """
import sys, time, skimage.data
image = skimage.data.coffee()[:321, :481]
start = time.perf_counter()
import napari_gestalt as gestalt
getattr(gestalt, sys.argv[1])(image)
print(time.perf_counter() - start)
"""


def seconds(name, cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    return float(subprocess.check_output([sys.executable, "-c", SCRIPT, name], env=environment))


def main():
    harness.print_machine()
    rows = []
    for name in METHODS:
        with tempfile.TemporaryDirectory() as cache:
            rows.append([name, seconds(name, cache), min(seconds(name, cache) for _ in range(3))])
    harness.print_table(["481x321 RGB", "after installing, s", "later processes, s"], rows, 2)


if __name__ == "__main__":
    main()
