"""Images in PNG and JPEG files, which are decoded whole when first indexed."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, PngImagePlugin

from ...core.arrays import Array
from ...core.image import ImageRecord
from .pixels import Box, Pixels

_SAMPLES = {2: (3,), 3: (3,), 6: (4,)}  # By PNG's colour type. The others are grey.
_pillow_limit = Lock()


def png_image(path: Path) -> ImageRecord:
    """A PNG, at its own bit depth."""
    with _open(PngImagePlugin.PngImageFile, path) as picture, path.open("rb") as file:
        if picture.n_frames > 1:
            raise ValueError(
                f"It is an animated PNG of {picture.n_frames} frames: save it as a TIFF stack."
            )
        plane, is_palette = picture.size[::-1], picture.mode == "P"
        bits, colour_type = file.read(26)[24:]
    samples = _SAMPLES.get(colour_type, ())

    def decode() -> Array:
        from imagecodecs import png_decode  # Pillow would cut 16-bit colour to 8 bits.

        return np.atleast_3d(png_decode(path.read_bytes()))[..., slice(*samples) if samples else 0]

    def indices() -> Array:
        with _open(PngImagePlugin.PngImageFile, path) as picture:
            return np.asarray(picture)

    data = _decoded((*plane, *samples), "u2" if bits == 16 else "u1", decode)
    return ImageRecord(
        data, "YXS"[: data.ndim], indices=_decoded(plane, "u1", indices) if is_palette else None
    )


def jpeg_image(path: Path) -> ImageRecord:
    """A JPEG, turned upright."""
    stored = partial(_open, JpegImagePlugin.JpegImageFile, path)
    with stored() as picture:
        is_on_its_side = picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
        plane, is_grey = picture.size[:: 1 if is_on_its_side else -1], picture.mode == "L"

    def decode() -> Array:
        with stored() as picture:
            return np.asarray(ImageOps.exif_transpose(picture).convert("L" if is_grey else "RGB"))

    data = _decoded(plane if is_grey else (*plane, 3), "u1", decode)
    return ImageRecord(data, "YXS"[: data.ndim])


def _open(kind: Any, path: Path) -> Any:
    """Read the header. Pillow's limit on size would refuse scans that fit in memory."""
    with _pillow_limit:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return kind(path)
        except SyntaxError as error:
            raise ValueError(f"It is damaged, or is {error.msg}.") from None
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _decoded(shape: tuple[int, ...], dtype: str, decode: Callable[[], Array]) -> Pixels:
    lock, whole = Lock(), cache(decode)

    def read(box: Box) -> Array:
        with lock:
            return whole()[box].copy()

    return Pixels(shape, dtype, shape, read)
