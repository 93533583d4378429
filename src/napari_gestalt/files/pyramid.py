"""Labels at halving resolutions along their last two axes, in memory or as zarr arrays."""

from itertools import pairwise, product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

Box = tuple[slice, ...]
_COARSEST_SIDE = 1024
_CHUNK_SIDE = 1024
_MOST_CHUNK_PIXELS = 2**22


def level_count(shape: tuple[int, ...], multiscale: bool) -> int:
    """How many levels it takes for the last to fit on a screen."""
    return 1 + max(((max(shape[-2:]) - 1) // _COARSEST_SIDE).bit_length(), multiscale)


def boxes(shape: tuple[int, ...], chunks: tuple[int, ...]) -> list[Box]:
    """The chunks of an array, in C order."""
    spans = (
        [slice(start, min(start + step, length)) for start in range(0, length, step)]
        for length, step in zip(shape, chunks, strict=True)
    )
    return list(product(*spans))


def halvings(data: Any, count: int) -> list[Any]:
    """`count` levels as views. Labels cannot be averaged, so every other pixel is kept."""
    return [data[..., :: 2**level, :: 2**level] for level in range(count)]


def store_levels(folder: Path, data: Any, axes: str, count: int) -> list[Any]:
    """Write `count` levels of a NumPy or dask array, as zarr arrays named 0, 1 and so on.

    Each task writes one whole chunk, which zarr does atomically, so any may run twice.
    """
    import zarr

    views = halvings(data, count)
    arrays = [
        zarr.create_array(
            folder / str(level),
            shape=view.shape,
            dtype=data.dtype,
            chunks=_chunks(view.shape, axes, None if level else getattr(data, "chunksize", None)),
            dimension_names=list(axes.lower()),
            config={"write_empty_chunks": True},  # Quicker than testing for empty chunks.
        )
        for level, view in enumerate(views)
    ]
    if isinstance(data, np.ndarray):
        for array, view in zip(arrays, views, strict=True):
            array[...] = view
        return arrays
    import dask

    data.rechunk(arrays[0].chunks, method="tasks").store(arrays[0], lock=False)
    # From the stored level, so that the input is computed only once.
    for finer, array in pairwise(arrays):
        halve = dask.delayed(_halve)
        dask.compute([halve(finer, array, box) for box in boxes(array.shape, array.chunks)])
    return arrays


def _halve(finer: Any, array: Any, box: Box) -> None:
    doubled = (slice(2 * span.start, 2 * span.stop, 2) for span in box[-2:])
    array[box] = finer[(*box[:-2], *doubled)]


def _chunks(shape: tuple[int, ...], axes: str, given: tuple[int, ...] | None) -> tuple[int, ...]:
    """The chunk shape: the input's, to avoid rechunking, unless that is too large to browse."""
    if given is not None and prod(given) <= _MOST_CHUNK_PIXELS:
        return given
    plane = [min(length, _CHUNK_SIDE) for length in shape[-2:]]
    depth = _CHUNK_SIDE**2 // prod(plane)
    lead = (min(n, depth) if axis == "Z" else 1 for axis, n in zip(axes[:-2], shape, strict=False))
    return (*lead, *plane)
