"""One label in two."""

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.cuts.object_split import split_object
from ..core.arrays import Array, Bools
from ..core.axes import Layout, rearrange
from ..pipeline.stack import Spacing, Stack, covers

MARGIN = 4
"""Pixels around an object that `split` looks at. A crop with this margin gives the same result."""


def split(
    image: ArrayLike,
    labels: ArrayLike,
    label: int,
    *,
    guides: ArrayLike | None = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
) -> Array:
    """Part one object in two, by a normalized cut that follows its neck and the image's edges.

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D. Only the part around the object is read.
    labels : integer array
        In the image's shape less its channels.
    label : int
        The object. In a time-lapse it is parted in each frame that has it.
    guides : integer array, optional
        Two strokes on the object, in the labels' shape: the lower value marks the part that
        keeps the label, and the higher one the part that leaves.
    axes, spacing, mask
        As for the other functions. Pixels outside the mask keep their label.

    Returns
    -------
    labels : array
        A copy, in which the smaller part has the label after the highest. Its dtype is
        widened if that label needs it.

    Examples
    --------
    >>> import numpy as np
    >>> dumbbell = np.array([[1, 1, 1, 0, 1, 1], [1, 1, 1, 1, 1, 1], [1, 1, 1, 0, 1, 1]])
    >>> split(dumbbell, dumbbell, 1)[0]
    array([1, 1, 1, 0, 2, 2])
    """
    array = image if hasattr(image, "shape") else np.asarray(image)
    layout, labels = Layout.of(np.shape(array), axes), np.asarray(labels)
    if labels.shape != layout.shape_of(layout.label_axes) or labels.dtype.kind not in "biu":
        raise ValueError(
            f"labels must be integers of shape {layout.shape_of(layout.label_axes)}, "
            f"not {labels.dtype} of shape {labels.shape}."
        )
    inside = layout.standard_mask(labels) == label
    if mask is not None:
        inside &= covers(layout.standard_mask(mask))
    if label == 0 or not inside.any():
        raise ValueError(f"There is no object with the label {label}.")
    strokes = None if guides is None else layout.standard_mask(guides, "guides")

    new = int(labels.max()) + 1
    fits = labels.dtype.kind != "b" and new <= np.iinfo(labels.dtype).max
    result = labels.astype(labels.dtype if fits else np.int32 if new < 2**31 else np.int64)
    for time in np.flatnonzero(inside.any(axis=(1, 2, 3))):
        box = box_around(inside[time])
        where = {"T": slice(time, time + 1), **dict(zip("ZYX", box, strict=True))}
        crop = array[tuple(where.get(axis, slice(None)) for axis in layout.axes)]  # type: ignore[index]
        frame = Stack(crop, layout.axes, spacing, None).frame(0)
        part = np.ascontiguousarray(inside[time][box])
        if np.count_nonzero(part) > 1:
            sides = None if strokes is None else _sides(strokes[time][box], part)
            rearrange(result, layout.label_axes, "TZYX")[time][box][
                split_object(frame, part, sides)
            ] = new
    if result.max() < new:
        raise ValueError(f"Label {label} is too small to part.")
    return result


def box_around(inside: Bools) -> tuple[slice, ...]:
    """The box of the true pixels of (Z, Y, X) `inside`, with the margin."""
    spans = (np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    return tuple(
        slice(max(int(each[0]) - MARGIN, 0), min(int(each[-1]) + 1 + MARGIN, length))
        for each, length in zip(spans, inside.shape, strict=True)
    )


def _sides(strokes: Array, inside: Bools) -> Array:
    is_drawn = inside & (strokes != 0)
    values = np.unique(strokes[is_drawn])
    if len(values) != 2:
        raise ValueError(f"guides needs two strokes on the object, but has {len(values)}.")
    return np.asarray(is_drawn * (1 + (strokes == values[1])))
