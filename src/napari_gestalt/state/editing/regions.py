"""The part of the plane in view that the user means, and the objects to copy from it."""

import numpy as np
from napari.components import ViewerModel

from ...core.arrays import Array, Bools
from ...core.axes import rearrange
from ...layers.masks import mask_loader
from ...layers.placement import Grid
from ...layers.viewport import current, drawn_shapes
from .target import Target

REGIONS = {"view": "What is in view", "shapes": "Drawn rectangles", "plane": "The whole plane"}


def region_of(viewer: ViewerModel, target: Target, kind: str) -> Bools:
    """One of the `REGIONS`, as a ZYX mask of the target's frame."""
    layer, dims = target.layer, viewer.dims
    axes = [dims.ndim - layer.ndim + target.axes.index(axis) for axis in "YX"]
    if set(dims.displayed) != set(axes):
        raise ValueError("Go back to the 2D view of Y and X first.")
    plane = current(viewer, target.source, "Z").get("Z", slice(0, 1))
    region = np.zeros(target.shape, bool)
    if kind == "shapes":
        shapes = drawn_shapes(viewer, target.whole, "Region", "then press this again")
        drawn = mask_loader(shapes, Grid.of(layer), layer.data.shape)()
        region[plane] = target.read(target.box, np.broadcast_to(drawn, layer.data.shape))[plane]
    else:
        region[plane] = kind == "plane" or _in_view(viewer, target, plane.start)
    if (inside := target.source.inside()) is not None:  # Nothing was looked for outside it.
        region &= rearrange(inside, target.source.layout.label_axes, "ZYX")
    if not region.any():
        raise ValueError("That region covers no pixel of this plane, or none inside the mask.")
    return region


def new_objects(found: Array, own: Array, region: Bools) -> Array:
    """The objects of `found` that reach into `region`, on the pixels that `own` leaves free.

    Those that are mostly labelled already are left out.
    """
    areas = np.bincount(found.ravel())
    is_new = 2 * np.bincount(found[own == 0], minlength=len(areas)) > areas
    is_new &= np.bincount(found[region], minlength=len(areas)) > 0
    return np.where(is_new[found] & (own == 0), found, 0)


def _in_view(viewer: ViewerModel, target: Target, plane: int) -> Bools:
    rows, columns = np.ogrid[: target.shape[1], : target.shape[2]]
    pixel = [{"Z": plane, "Y": rows, "X": columns}.get(axis, 0) for axis in target.axes]
    matrix, camera = target.grid.to_viewer(viewer), viewer.scene.camera
    inside = np.ones(target.shape[1:], bool)
    for axis, centre, length in zip(
        viewer.dims.displayed, camera.center[-2:], viewer.canvas.size, strict=True
    ):
        weights = matrix[axis - viewer.dims.ndim - 1]
        world = sum(weight * place for weight, place in zip(weights, [*pixel, 1], strict=True))
        inside &= np.abs(world - centre) <= length / camera.zoom / 2
    return inside
