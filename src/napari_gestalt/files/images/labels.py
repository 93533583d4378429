"""Label images from other tools, whose files do not say what they are."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.image import ImageRecord
from .pixels import Box, Pixels

_SIDE = 768
_LOOKS = 5
_READ_AT_ONCE = 2**24


def looks_like_labels(image: ImageRecord) -> bool:
    """Whether the file says so, or a few blocks are plainly flat patches of whole numbers."""
    if image.is_labels:
        return True
    image = _by_index(image)
    if image.channel_count > 1 or "S" in image.axes or image.data.ndim < 2:
        return False
    blocks = list(_blocks(image))
    if not all(_are_whole(block) and block.min() >= 0 for block in blocks):
        return False
    centre, *around = (
        np.concatenate([block[rows, columns].ravel() for block in blocks])
        for rows, columns in (
            np.s_[1:-1, 1:-1], np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]
        )
    )  # fmt: skip
    values = np.unique(centre)
    if len(values) < 2:
        return False
    is_flat = np.all([centre == other for other in around], axis=0)
    # Ignore the lowest and highest values, which form flat patches in any clipped image.
    is_judged = (centre > values[0]) & ((centre < values[-1]) | (len(values) == 2))
    # A smooth image is flat in patches too, but they differ by 1.
    steps = np.abs(centre.astype(np.float64) - around[0])[centre != around[0]]
    is_smooth = len(values) > 4 and (steps == 1).sum() > 0.6 * len(steps)
    return bool(is_flat[is_judged].mean() > 0.45 and not is_smooth)


def as_labels(image: ImageRecord) -> ImageRecord:
    """`image` with integers for pixels; a ValueError if they are colours or are not whole.

    Of a large image a few blocks are checked now, and the rest as it is read.
    """
    image = _by_index(image)
    if "S" in image.axes:
        raise ValueError("It holds colours, and labels are one whole number for each pixel.")
    if image.data.dtype.kind not in "iu":
        data, *coarser = map(_integers, (image.data, *image.coarser))
        image = replace(image, data=data, coarser=coarser)
        if data.size <= _READ_AT_ONCE:
            np.asarray(data)
        else:
            list(_blocks(image))
    return replace(image, is_labels=True, channel_colours=())


def _by_index(image: ImageRecord) -> ImageRecord:
    if image.indices is None:
        return image
    return replace(image, data=image.indices, axes=image.axes[:-1], indices=None)


def _blocks(image: ImageRecord) -> Iterator[Array]:
    """A few blocks of planes, along the diagonal of the image."""
    shape = image.data.shape
    plane = [image.axes.index(it) for it in "YX"] if {*"YX"} <= {*image.axes} else [-2, -1]
    extents = [1] * len(shape)
    for axis in plane:
        extents[axis] = min(_SIDE, shape[axis])
    room = np.subtract(shape, extents) + 1
    for corner in {tuple((room * (n + 0.5) // _LOOKS).astype(int)) for n in range(_LOOKS)}:
        box = tuple(slice(at, at + extent) for at, extent in zip(corner, extents, strict=True))
        yield np.reshape(
            image.data[box], (extents[min(plane)], prod(extents) // extents[min(plane)])
        )


def _are_whole(values: Array) -> bool:
    if values.dtype.kind != "f":
        return values.dtype.kind in "biu"
    return bool(((values == np.floor(values)) & (np.abs(values) < np.float64(2**31))).all())


def _integers(data: Any) -> Pixels:
    def read(box: Box) -> Any:
        if not _are_whole(values := np.asarray(data[box])):
            raise ValueError("Labels are whole numbers below 2³¹, and some of its pixels are not.")
        return values

    whole = Pixels(data.shape, np.int32, getattr(data, "chunks", data.shape), read)
    whole.recipe = _integers, (data,)
    return whole
