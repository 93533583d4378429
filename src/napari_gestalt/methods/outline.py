"""Boxes to the outlines of the objects in them."""

import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import Ints
from ..core.axes import Layout, rearrange
from ..core.frame import Frame
from ..core.options import checked
from ..learning.hub import SAM, has_extra, require_extra
from ..pipeline.outlining import Outliner, Rectangle
from ..pipeline.stack import Spacing, Stack


@checked
def outline(
    image: ArrayLike,
    boxes: ArrayLike,
    *,
    method: Literal["auto", "sam", "cut"] = "auto",
    weights: Path | None = None,
    axes: str | None = None,
    spacing: Spacing = None,
) -> Ints:
    """Outline the object in each box.

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, of any real dtype. Only the parts around the boxes are read.
    boxes : (N, 2 * D) array
        Like scikit-image's ``bbox``: the first pixel on each of the labels' axes, and then the
        pixel after the last. In a stack or a movie a box is one plane thick, such as
        ``(z, top, left, z + 1, bottom, right)``. What lies outside the image is cut off.
    method : {"auto", "sam", "cut"}
        "sam" is SAM 2.1 tiny, which needs the extra ``learn`` and downloads 156 MB on first
        use. "cut" is a minimum cut of superpixels, which is quicker and less exact. "auto" is
        SAM if the extra is installed; if the download fails, it warns and cuts.
    weights : path, optional
        A folder with SAM's config.json and model.safetensors, in place of the download.
    axes, spacing
        As for the other functions.

    Returns
    -------
    labels : int32 array
        In the image's shape less its channels. The object in the first box is 1, and so on.
        Where two overlap, the smaller keeps the pixels. A box on a blank image gives none.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.zeros((40, 60))
    >>> image[10:20, 10:30] = image[25:35, 40:50] = 1
    >>> labels = outline(image, [(8, 8, 22, 32), (23, 38, 37, 52)], method="cut")
    >>> labels[[15, 30, 5], [20, 45, 5]]
    array([1, 2, 0], dtype=int32)
    """
    array = image if hasattr(image, "shape") else np.asarray(image)
    layout = Layout.of(np.shape(array), axes)
    planes = _by_plane(boxes, layout)
    sam = _sam(method, weights) if planes else None
    labels = np.zeros(layout.shape_of(layout.label_axes), np.int32)
    for (time, plane), numbered in planes.items():
        read = partial(_read, array, layout, spacing, time, plane)
        found = Outliner(read, layout, spacing, sam).outline_all(numbered)
        painted = rearrange(labels, layout.label_axes, "TZYX")[time, plane]
        for number, mask in sorted(found.items(), key=lambda it: -it[1].sum()):
            painted[numbered[number]][mask] = number
    return labels


def _sam(method: str, weights: Path | None) -> Path | None:
    """The folder of SAM's weights, or None for the cut."""
    if method == "cut":
        return None
    if method == "sam" or weights is not None:
        require_extra()
        return SAM.folder(weights)
    try:
        return SAM.folder() if has_extra() else None
    except OSError as error:
        warnings.warn(f"The outlines come from the cut. {error}", stacklevel=4)
        return None


def _read(
    image: Any, layout: Layout, spacing: Spacing, time: int, plane: int, window: Rectangle
) -> Frame:
    where = dict(
        zip("TZYX", (slice(time, time + 1), slice(plane, plane + 1), *window), strict=True)
    )
    crop = image[tuple(where.get(axis, slice(None)) for axis in layout.axes)]
    return Stack(crop, layout.axes, spacing, None).frame(0)


def _by_plane(boxes: ArrayLike, layout: Layout) -> dict[tuple[int, int], dict[int, Rectangle]]:
    """For each time and plane: its boxes, by their labels."""
    axes = layout.label_axes
    form = f"{2 * len(axes)} numbers: the start on {', '.join(axes)}, and then the stop on each"
    try:
        given = np.asarray(boxes, np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"Each box must be {form}.") from None
    if given.size and (given.ndim not in (1, 2) or given.shape[-1] != 2 * len(axes)):
        raise ValueError(f"boxes has shape {given.shape}, but each box must be {form}.")
    planes: dict[tuple[int, int], dict[int, Rectangle]] = defaultdict(dict)
    for number, box in enumerate(given.reshape(-1, 2, len(axes)), 1):
        name = f"Box {number}, ({', '.join(f'{each:g}' for each in box.flat)}),"
        if not (np.isfinite(box).all() and (np.rint(box[0]) < np.rint(box[1])).all()):
            raise ValueError(f"{name} holds no pixel. A box is {form}.")
        starts, stops = np.clip(np.rint(box), 0, layout.shape_of(axes)).astype(int).tolist()
        spans = dict(zip(axes, map(slice, starts, stops), strict=True))
        if any(span.start == span.stop for span in spans.values()):
            raise ValueError(f"{name} is outside the image, of shape {layout.shape_of(axes)}.")
        time, plane = (spans.get(axis, slice(0, 1)) for axis in "TZ")
        if time.stop - time.start > 1 or plane.stop - plane.start > 1:
            raise ValueError(f"{name} spans several planes or frames: give a box for each.")
        planes[time.start, plane.start][number] = spans["Y"], spans["X"]
    return planes
