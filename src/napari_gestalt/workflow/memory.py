"""Whether a method can work on an image in memory."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import prod
from pathlib import Path

import psutil

from ..core.axes import Layout
from .steps import STEPS, image_steps, tiled_steps

USE_TILES = f"use --tiled with one of {', '.join(tiled_steps())}"
HEAVIEST = max(image_steps(), key=lambda name: STEPS[name].memory)

_DECODING_BYTES = 6  # For each value of a picture, with the decoder's copies.
_LABEL_BYTES = 4
_MASK_BYTES = 6  # NaN, which wide types can hold, makes a mask.
_NETWORK_BYTES, _MAP_BYTES = 600_000_000, 24  # PyTorch at work; and its maps, for each pixel.
_SHARE = 0.8  # The rest is for the system and other programs.
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def check_memory(method: str, layout: Layout, itemsize: int, has_model: bool = False) -> None:
    """Refuse what would fill the memory, for which the system would kill some process."""
    needed, usable = needed_bytes(layout, method, itemsize, has_model), usable_bytes()
    if needed <= usable:
        return
    ways = ["crop it"]
    if needed_bytes(replace(layout, per_plane=True), method, itemsize, has_model) <= usable:
        ways.append("add --per-plane")
    ways.append("add --tiled" if method in tiled_steps() else USE_TILES)
    raise ValueError(
        f"{method} needs about {-(-needed // 10**8) / 10:.1f} GB of memory for it, and can have "
        f"{usable // 10**8 / 10:.1f} GB: {', or '.join(ways)}."
    )


def check_decodable(size: int) -> None:
    """Refuse a picture of `size` values that would fill the memory."""
    if size * _DECODING_BYTES > usable_bytes():
        raise ValueError(
            "A PNG or JPEG is read whole, and this one would not fit in memory: "
            "crop it, or save it as a tiled TIFF or OME-Zarr."
        )


def needed_bytes(layout: Layout, method: str, itemsize: int = 2, has_model: bool = False) -> int:
    """About the most memory that `method` takes, with one time point loaded and all labels kept."""
    per_pixel, per_channel = STEPS[method].memory
    times, channels = prod(layout.shape_of("T")), prod(layout.shape_of("CS"))
    pixels = prod(layout.shape_of("ZYX"))
    per_pixel += _MASK_BYTES * (itemsize > 2) + _MAP_BYTES * has_model
    work = pixels // layout.slabs * (per_pixel + per_channel * channels)
    labels = _LABEL_BYTES * pixels * times if times * layout.slabs > 1 else 0
    return pixels * channels * itemsize + work + labels + _NETWORK_BYTES * has_model


def usable_bytes() -> int:
    """The memory that work may take: most of the computer's, or less under a limit."""
    usable = int(_SHARE * min([psutil.virtual_memory().total, *_group_limits()]))
    if sys.platform == "linux":
        process = psutil.Process()
        if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            usable = min(usable, max(limit - process.memory_info().vms, 0))
    return usable


def _group_limits() -> Iterator[int]:
    """What a container or a cluster's job is allowed, past which Linux kills it."""
    with suppress(OSError):
        own = Path(_OWN_GROUPS.read_text().rpartition("0::/")[2].strip())
        for group in (own, *own.parents):
            with suppress(OSError, ValueError):  # With no limit, it reads "max".
                yield int((_GROUPS / group / "memory.max").read_text())
