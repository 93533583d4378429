"""The one reader of image files, for napari, the command and Python."""

from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from ...core.image import ImageRecord, Images
from .labels import as_labels, looks_like_labels
from .names import ENDINGS, VENDORS, ending_of, is_image, is_picture, stem_of
from .pixels import stamp_of

__all__ = [
    "ENDINGS", "as_labels", "is_image", "is_picture", "labels_in", "looks_like_labels",
    "positions_in", "read_image", "size_of", "stem_of",
]  # fmt: skip


def read_image(path: str | Path, position: str | None = None) -> ImageRecord:
    """Open an image file. Its pixels are read as they are indexed.

    Parameters
    ----------
    path : str or Path
        A file of any format in docs/images.md, or any file of an OME-TIFF set.
    position : str, optional
        Which image, of a file that holds several: such as "pos1", or "B_2_0" in a plate.

    Returns
    -------
    ImageRecord
        Give a method its `data`, with `layout.axes` as `axes` and its `spacing`.
    """
    path = Path(path).absolute()
    images = _images_in(path, position)
    if position is None and len(images) == 1:
        (position,) = images
    if position is None or position not in images:
        images = _images_in(path)
        some = ", ".join(map(repr, islice(images, 5))) + ", …" * (len(images) > 5)
        if position is None:
            raise ValueError(f"It holds {len(images)} images, so give a position: {some}.")
        raise ValueError(f"It has no position {position!r}, but has {some}.")
    image = images[position]()
    for number, array in enumerate(_arrays_of(image)):
        # With the stamp, dask does not take a file that has changed for the one it has cached.
        array.recipe = _reopen, (path, position, number, stamp_of(path))
    is_alone = not position or (len(images) == 1 and not path.is_dir())
    stem = stem_of(image.path or path)
    return replace(
        image,
        steps={axis: step for axis, step in image.steps.items() if _may_have(image, axis)},
        origin={axis: at for axis, at in image.origin.items() if _may_have(image, axis)},
        time_step=image.time_step if _may_have(image, "T") else None,
        name=image.name or (stem if is_alone else f"{stem} {position}"),
        path=image.path or path,
        position=position,
    )


def positions_in(path: str | Path) -> list[str]:
    """The positions that `read_image` takes, with those that are listed but missing."""
    return list(_images_in(Path(path).absolute()))


def size_of(path: str | Path, position: str | None = None) -> int:
    """The number of values in an image, from its header alone."""
    return int(read_image(path, position).data.size)


def labels_in(path: str | Path) -> list[Path]:
    """The label images inside an OME-Zarr image, each of which `read_image` opens."""
    if not Path(path).is_dir():
        return []
    from .ome_zarr import zarr_labels

    return zarr_labels(Path(path))


def _images_in(path: Path, position: str | None = None) -> Images:
    """A file's images, or at least the one at `position`. Each library is slow to import."""
    path.stat()
    ending = ending_of(path)
    if ending == ".zarr" or path.is_dir():
        from .ome_zarr import zarr_images

        return zarr_images(path, position)
    if is_picture(path):
        from .picture import jpeg_image, png_image

        return {"": partial(png_image if ending == ".png" else jpeg_image, path)}
    if ending in VENDORS:
        from .vendor import vendor_images

        return vendor_images(path)
    if not ending:
        raise ValueError(f"Its name has none of the endings that are read: {', '.join(ENDINGS)}.")
    from .tiff import tiff_images

    return tiff_images(path)


def _may_have(image: ImageRecord, axis: str) -> bool:
    return axis in image.axes or "?" in image.axes


def _arrays_of(image: ImageRecord) -> list[Any]:
    return [it for it in (image.data, *image.coarser, image.indices) if it is not None]


def _reopen(path: Path, position: str, number: int, _stamp: Any) -> Any:
    return _arrays_of(read_image(path, position))[number]
