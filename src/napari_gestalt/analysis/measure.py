"""A table of each object's size, place and brightness."""

from collections.abc import Sequence
from math import inf, prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.regions.label_sums import label_sums
from ..core.arrays import Array
from ..core.axes import Layout
from ..pipeline.stack import MOST_PIXELS, Spacing
from .columns import titled

Table = dict[str, Array]


def measure(
    labels: ArrayLike,
    image: ArrayLike | None = None,
    *,
    axes: str | None = None,
    spacing: Spacing = None,
    per_plane: bool = False,
    unit: str | None = None,
    channel_names: Sequence[str] | None = None,
    time_step: float | None = None,
    time_unit: str = "s",
) -> Table:
    """Measure each label but 0, in each frame.

    Parameters
    ----------
    labels : array of whole numbers
        In the image's shape less its channels. The numbers may have gaps.
    image : array, optional
        Its raw values give the means. Lazy arrays are read one frame at a time.
    axes, spacing
        As for the methods. Without an image, `axes` describes `labels`. A size that needs a
        step which is None is left out.
    per_plane : bool
        The objects of a stack are flat, so give their areas and not their volumes.
    unit : str, optional
        The unit of `spacing`, to name in the columns, as in "area (µm²)".
    channel_names : sequence of str, optional
        For the columns of means. By default they are colours, or numbers from 0.
    time_step, time_unit : float and str, optional
        The time from one frame to the next, for a column such as "time (s)" beside "frame".

    Returns
    -------
    dict of arrays
        The columns "frame" (with a T axis), "label", "pixels", "area" or "volume", "diameter"
        (of a disc or ball of that size), "centroid_y" and the like (from the centre of the
        first pixel), and "mean", or a "mean_..." for each channel.

    Examples
    --------
    >>> table = measure([[1, 1, 0, 5]], [[2, 4, 0, 9]], spacing=(0.5, 0.5))
    >>> table["label"], table["area"], table["mean"]
    (array([1, 5]), array([0.5 , 0.25]), array([3., 9.]))
    """
    regions, pixels = _as_array(labels), None if image is None else _as_array(image)
    if np.dtype(regions.dtype).kind not in "biuf":
        raise ValueError(f"Labels must be whole numbers, not {regions.dtype}.")
    if time_step is not None and not 0 < time_step < inf:
        raise ValueError(f"time_step must be a positive number, not {time_step!r}.")
    if pixels is not None and np.dtype(pixels.dtype).kind not in "biuf":
        raise ValueError(f"An image must hold real numbers, not {pixels.dtype}.")
    layout = Layout.of((regions if pixels is None else pixels).shape, axes, per_plane)
    plain = Layout(layout.label_axes, layout.shape_of(layout.label_axes))
    if tuple(regions.shape) != plain.shape:
        raise ValueError(
            f"The labels have shape {regions.shape}, but axes {layout.axes!r} need {plain.shape}."
        )
    if (count := prod(layout.shape_of("ZYX"))) > MOST_PIXELS:
        raise ValueError(
            f"One frame has {count:,} pixels, over the limit of {MOST_PIXELS:,}: "
            "crop it, or use a coarser level."
        )
    layout.standard_spacing(spacing)
    given = [1.0] * len(layout.spatial_axes) if spacing is None else spacing
    steps = {a: float(it) for a, it in zip(layout.spatial_axes, given, strict=True) if it}
    mean_columns = [] if pixels is None else _mean_columns(layout, channel_names)

    frames = []
    for time in range(*layout.shape_of("T")):
        own = _whole(plain.frame(regions, time))
        frames.append(label_sums(own[0], own[:0] if pixels is None else layout.frame(pixels, time)))
    names, sizes, centroids, means = map(np.concatenate, zip(*frames, strict=True))

    table: Table = {}
    if "T" in layout.axes:
        table["frame"] = np.repeat(np.arange(len(frames)), [len(each.labels) for each in frames])
        if time_step is not None:
            table[f"time ({time_unit})"] = table["frame"] * float(time_step)
    table |= {"label": names, "pixels": sizes}
    is_solid = layout.shape_of("Z") > (1,) and not per_plane
    if is_solid and steps.keys() >= set("ZYX"):
        table[titled("volume", unit)] = volumes = sizes * steps["Y"] * steps["X"] * steps["Z"]
        table[titled("diameter", unit)] = np.cbrt(6 / np.pi * volumes)
    elif not is_solid and steps.keys() >= set("YX"):
        table[titled("area", unit)] = areas = sizes * steps["Y"] * steps["X"]
        table[titled("diameter", unit)] = np.sqrt(4 / np.pi * areas)
    for axis in layout.spatial_axes:
        name, places = f"centroid_{axis.lower()}", centroids[:, "ZYX".index(axis)]
        table[titled(name, unit if axis in steps else "px")] = places * steps.get(axis, 1)
    return table | dict(zip(mean_columns, means.T, strict=True))


def _as_array(array: ArrayLike) -> Any:
    return array if hasattr(array, "shape") else np.asarray(array)


def _whole(labels: Array) -> Array:
    """`labels` as integers, since ImageJ and ilastik save them as floats."""
    if labels.dtype.kind != "f":
        return labels
    with np.errstate(invalid="ignore"):
        whole = labels.astype(np.int64)
    if (others := labels[whole != labels]).size:
        raise ValueError(f"Labels must be whole numbers, but these hold {others[0]:g}.")
    return whole


def _mean_columns(layout: Layout, names: Sequence[str] | None) -> list[str]:
    usual = ["red", "green", "blue"] if "S" in layout.axes else range(*layout.shape_of("C"))
    if names is None:
        return [f"mean_{name}" for name in usual] if len(usual) > 1 else ["mean"]
    if not len(set(names)) == len(names) == len(usual):
        raise ValueError(f"channel_names needs {len(usual)} different names, not {names!r}.")
    return [f"mean_{name}" for name in names]
