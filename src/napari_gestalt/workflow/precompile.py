"""Run a method on tiny images, to compile the kernels that most images need.

As a program, it compiles the stages that follow SLIC into the cache on disk, while another process
is busy with SLIC itself.
"""

import sys
from typing import Any

import numpy as np

from ..methods.cut_graph import cut_graph
from .steps import STEPS, StepKind

_SIDE, _CELL = 48, 4


def precompile(method: StepKind, **arguments: Any) -> None:
    """Run `method` on a colour image and on a 16-bit grey one."""
    colour = np.random.default_rng(0).integers(60, size=(_SIDE, _SIDE, 3), dtype=np.uint8)
    colour[12:36, 12:36] += 150
    for image in (colour, colour[..., 0].astype(np.uint16)):
        method.function(image, **arguments)


def _precompile_later_stages(name: str) -> None:
    if STEPS[name].is_graph_cut:  # Its last stage first, or the other process would catch up.
        cut_graph(np.eye(_SIDE, k=1) + np.eye(_SIDE, k=-1))
    rows, columns = np.indices((_SIDE, _SIDE), np.int32) // _CELL
    precompile(STEPS[name], superpixels=1 + rows * _SIDE + columns)


if __name__ == "__main__":
    _precompile_later_stages(sys.argv[1])
