"""Arrays that are read from their file as they are indexed."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, wraps
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...core.arrays import Array

Box = tuple[slice, ...]
"""A slice for each axis, each with its start, its stop and a positive step."""

BLOCK = 2048
_Parsed = TypeVar("_Parsed")


class Pixels:
    """An array whose boxes come from `read`. It pickles as `recipe`, a call that makes it again."""

    recipe: tuple[Any, ...]

    def __init__(
        self, shape: Sequence[int], dtype: Any, chunks: Sequence[int], read: Callable[[Box], Any]
    ) -> None:
        self.shape, self.dtype = tuple(map(int, shape)), np.dtype(dtype).newbyteorder("=")
        self.ndim, self.size = len(self.shape), prod(self.shape)
        self.chunks = tuple(map(min, chunks, self.shape))
        self._read = read

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<unread pixels: {self.shape}, {self.dtype}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.recipe

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        keys = list(key) if isinstance(key, tuple) else [key]
        at = next((n for n, it in enumerate(keys) if it is ...), len(keys))
        named = sum(it is not None and it is not ... for it in keys)
        if named > self.ndim:
            raise IndexError(f"The image has {self.ndim} axes, but {named} were indexed.")
        keys[at : at + 1] = [slice(None)] * (self.ndim - named)
        box: list[slice] = []
        after: list[Any] = []
        for it in keys:
            if it is None:
                after.append(None)
                continue
            every = range(self.shape[len(box)])
            if isinstance(it, slice):
                wanted = every[it]
                after.append(slice(None, None, 1 if wanted.step > 0 else -1))
                wanted = wanted[after[-1]]
            else:
                wanted = every[every[operator.index(it)] :][:1]
                after.append(0)
            box.append(slice(wanted[0], wanted[-1] + 1, wanted.step) if wanted else slice(0, 0, 1))
        shape = shape_of(tuple(box))
        part = self._read(tuple(box)) if all(shape) else np.empty(shape)
        return np.asarray(part, self.dtype).reshape(shape)[tuple(after)]


def shape_of(box: Box) -> tuple[int, ...]:
    """The shape of the pixels in `box`."""
    return tuple(len(range(it.start, it.stop, it.step)) for it in box)


def chunks_of(axes: str) -> list[int]:
    """Blocks of one plane."""
    return [{"Y": BLOCK, "X": BLOCK, "S": 4}.get(axis, 1) for axis in axes]


def by_planes(
    axes: str, shape: Sequence[int], dtype: Any, outer: int, read: Callable[[Any, Box], Any]
) -> Pixels:
    """Pixels stored apart for each index of the first `outer` axes: `read(index, box)` gets one."""

    def gather(box: Box) -> Array:
        part = np.empty(shape_of(box), dtype)
        indices = product(*(range(it.start, it.stop, it.step) for it in box[:outer]))
        for index, place in zip(indices, np.ndindex(part.shape[:outer]), strict=True):
            part[place] = np.reshape(read(index, box[outer:]), part.shape[outer:])
        return part

    return Pixels(shape, dtype, chunks_of(axes), gather)


def picked(data: Pixels, indices: Mapping[int, int]) -> Pixels:
    """`data` at one index of each of some axes, which it then lacks."""
    kept = [axis for axis in range(data.ndim) if axis not in indices]

    def read(box: Box) -> Any:
        where = {**indices, **dict(zip(kept, box, strict=True))}
        return data[tuple(where[axis] for axis in range(data.ndim))]

    return Pixels([data.shape[n] for n in kept], data.dtype, [data.chunks[n] for n in kept], read)


def stamp_of(path: Path) -> tuple[int, ...]:
    """Numbers that change when the file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ino


def per_file(parse: Callable[[Path], _Parsed]) -> Callable[[Path], _Parsed]:
    """Remember what `parse` made of the last few files, for as long as they are unchanged."""
    remembered = lru_cache(16)(lambda path, _: parse(path))
    return wraps(parse)(lambda path: remembered(path, stamp_of(path)))
