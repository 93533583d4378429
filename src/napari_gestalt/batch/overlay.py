"""A picture of labels on their image, which loads only the pixels that it shows."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.axes import Layout, load
from ..files.replacing import replacing

_WIDEST_PICTURE = 4096
_CHANNEL_COLOURS = np.array([(0, 1, 0), (1, 0, 1), (0, 0.6, 1), (1, 0.3, 0)], np.float32)
_OUTLINE = (255, 255, 0)


def write_overlay(path: Path, labels: Any, image: Any, layout: Layout) -> None:
    """Draw the labels' outlines on the middle plane of the first frame, as a PNG."""
    from PIL import Image

    planes, rows, columns = layout.shape_of("ZYX")
    every = slice(None, None, -(-max(rows, columns) // _WIDEST_PICTURE))
    box = slice(planes // 2, planes // 2 + 1), every, every
    plain = Layout(layout.label_axes, layout.shape_of(layout.label_axes))
    regions = load(plain.channels(labels, 0, box))[0, 0]
    picture = _as_rgb(load(layout.channels(image, 0, box))[:, 0], "S" in layout.axes)
    picture[1:][regions[1:] != regions[:-1]] = _OUTLINE
    picture[:, 1:][regions[:, 1:] != regions[:, :-1]] = _OUTLINE
    with replacing(path) as partial:
        Image.fromarray(picture).save(partial, "PNG", compress_level=1)


def _as_rgb(channels: Array, is_colour: bool) -> Array:
    if is_colour and channels.dtype == np.uint8:
        return np.moveaxis(channels, 0, -1).copy()
    colours = np.eye(3) if is_colour else _CHANNEL_COLOURS if len(channels) > 1 else np.ones((1, 3))
    picture = np.zeros((*channels.shape[1:], 3), np.float32)
    for number, channel in enumerate(channels):
        values = channel.astype(np.result_type(channel.dtype, np.float32))
        finite = values[np.isfinite(values)]
        low, high = np.percentile(finite, [0.5, 99.8]) if finite.size else (0, 0)
        shown = np.nan_to_num((values - low) / (high - low or 1)).clip(0, 1).astype(np.float32)
        picture += shown[..., None] * colours[number % len(colours)].astype(np.float32)
    return np.asarray(255 * picture.clip(0, 1), np.uint8)
