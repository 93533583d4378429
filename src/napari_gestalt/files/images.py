"""Images in TIFF, OME-Zarr, PNG and JPEG files, chosen by the name's ending."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from ..algorithms.arrays import Array
from .images_record import ImageRecord
from .images_tiff import open_tiff, tiff_images

ENDINGS = (
    ".tif", ".tiff", ".btf", ".tf8", ".svs", ".lsm", ".companion.ome", ".zarr",
    ".png", ".jpg", ".jpeg", ".nd2", ".czi", ".lif",
)  # fmt: skip
_ENDING = re.compile(rf"(?:\.ome)?({'|'.join(map(re.escape, ENDINGS))})$", re.IGNORECASE)
_PICTURES = ("png", "jpg", "jpeg")
_pillow_limit = Lock()


def is_image(path: Path) -> bool:
    """Whether `path` is named like an image that can be read."""
    kind = _kind(path)
    return bool(kind) and (kind == "zarr" or not path.is_dir())


def is_picture(path: Path) -> bool:
    """Whether `path` is named like a PNG or JPEG, whose pixels can only be read all at once."""
    return _kind(path) in _PICTURES


def stem_of(path: Path) -> str:
    """The name less its ending: "a" for both a.tif and a.ome.tif."""
    return _ENDING.sub("", path.name)


def read_image(path: str | Path, position: str | None = None) -> ImageRecord:
    """The image in a file, or the one at `position` if the file holds several."""
    path = Path(path)
    with opened(path) as images:
        if position is None and len(images) > 1:
            raise ValueError(f"It holds several images: give a position, such as {list(images)[:3]}.")
        position = next(iter(images)) if position is None else position
        image = replace(images[position], path=path, position=position, name=stem_of(path))
        if hasattr(image.data, "_series"):
            image.data._series = None
        return image


def positions_in(path: Path) -> list[str]:
    """The names of the images in a file."""
    return list(sizes_in(path))


def size_of(path: Path, position: str | None = None) -> int:
    """The number of values in an image, from its header alone."""
    sizes = sizes_in(path)
    return sizes[next(iter(sizes)) if position is None else position]


def labels_in(path: Path) -> list[Path]:
    """The label images that an OME-Zarr image holds."""
    return sorted(it for it in (path / "labels").glob("*") if it.is_dir())


def looks_like_labels(image: ImageRecord) -> bool:
    """Whether the pixels are plainly labels."""
    return image.is_labels


def as_labels(image: ImageRecord) -> ImageRecord:
    """The same image with whole numbers for pixels."""
    return replace(image, is_labels=True)


@contextmanager
def opened(path: Path) -> Iterator[dict[str, ImageRecord]]:
    """The images of a file, by the name of their position. TIFF and Zarr pixels stay unread."""
    kind = _kind(path)
    path.stat()
    if kind == "zarr":
        from .images_zarr import zarr_images  # zarr is slow to import.

        yield zarr_images(path)
    elif is_picture(path):
        pixels = _png(path) if kind == "png" else _jpeg(path)
        yield {"": ImageRecord(pixels, "YXS"[: pixels.ndim])}
    elif kind:
        with open_tiff(path) as tiff:
            yield tiff_images(path, tiff)
    else:
        raise ValueError("It is not named as a TIFF, OME-Zarr, PNG or JPEG file.")


def sizes_in(path: Path) -> dict[str, int]:
    """The number of values in each image of a file, from its header alone."""
    if is_picture(path):
        with _open_picture(path) as picture:
            return {"": prod(picture.size) * len(picture.getbands())}
    with opened(path) as images:
        return {name: prod(image.data.shape) for name, image in images.items()}


def _kind(path: Path) -> str:
    ending = _ENDING.search(path.name)
    return ending[1][1:].lower() if ending else ""


def _open_picture(path: Path) -> Any:
    """Read the header. Pillow's limit on size would refuse scans that fit in memory."""
    from PIL import Image
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile

    with _pillow_limit:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return (PngImageFile if _kind(path) == "png" else JpegImageFile)(path)
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _png(path: Path) -> Array:
    from imagecodecs import png_decode  # Pillow would cut 16-bit colour to 8 bits.

    pixels: Array = png_decode(path.read_bytes())
    is_grey_with_alpha = pixels.ndim == 3 and pixels.shape[-1] <= 2
    return pixels[..., 0] if is_grey_with_alpha else pixels


def _jpeg(path: Path) -> Array:
    from PIL.ImageOps import exif_transpose

    with _open_picture(path) as stored:
        upright = exif_transpose(stored)
        return np.asarray(upright.convert("L" if upright.mode == "L" else "RGB"))
