"""Which layers are channels of one file, and which image a Labels layer belongs to."""

import re
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary, ref

from napari.layers import Image, Layer

METADATA_KEY = "gestalt"
"""In a result's metadata: what was run, and on which image."""
FILE_KEY = "gestalt_file"
"""In the metadata of a layer that our reader made: its "image", "opening" and "channel"."""
INSPECTION_KEY = "gestalt_inspection"
"""In the metadata of a layer that only explains another, and is no input."""

# For labels: their image, and the opening that it was a channel of.
_images: WeakKeyDictionary[Layer, tuple[ref[Image], str]] = WeakKeyDictionary()


def inputs_among(layers: Iterable[Layer], kind: Any = Layer) -> list[Any]:
    """The layers of this `kind` that can be an input, from the top down."""
    return [it for it in layers if isinstance(it, kind) and INSPECTION_KEY not in it.metadata][::-1]


def title_of(image: Image) -> str:
    """What to call the image that this layer is, or is a channel of."""
    return str(_file(image)["image"] if "channel" in _file(image) else image.name)


def channel_name(image: Image) -> str:
    """The file's name or number for this channel, unless the user has renamed its layer."""
    given = _file(image)
    # napari tells namesakes apart as "DAPI" and "DAPI [1]".
    is_as_opened = re.sub(r" \[\d+\]$", "", image.name) == given.get("layer")
    return str(given["name"] if is_as_opened and "name" in given else image.name)


def channels_of(image: Image, layers: Iterable[Layer]) -> list[Image]:
    """The layers that were opened with `image` as channels of one file, in the file's order."""
    if "channel" not in (own := _file(image)):
        return [image]
    channels: dict[int, Image] = {}
    for layer in layers:
        if _file(layer).get("opening") == own["opening"]:
            channels.setdefault(_file(layer)["channel"], layer)  # A duplicate lies above.
    return (
        [channels[number] for number in sorted(channels)] if image in channels.values() else [image]
    )


def bind(labels: Layer, image: Image) -> None:
    """Remember that `labels` were made on `image`."""
    _images[labels] = ref(image), _file(image).get("opening", "") * ("channel" in _file(image))


def image_of(labels: Layer, layers: Iterable[Layer]) -> Image | None:
    """The image that `labels` were made on, or that their file names, if it is among `layers`."""
    images = inputs_among(layers, Image)
    if labels in _images:
        own, opening = _images[labels]
        return next(
            (it for it in images if it is own() or _file(it).get("opening") == opening), None
        )
    saved = labels.metadata.get(METADATA_KEY) or {}
    named = saved.get("image") or next(iter(saved.get("layers", ())), None)
    # The command names labels by their image and their method.
    named = named or labels.name.removesuffix(f" {saved.get('method')}")
    return next((image for image in images if title_of(image) == named), None)


def is_foreign(labels: Layer, image: Image, layers: Iterable[Layer]) -> bool:
    """Whether `labels` are known to belong to another image, which may since have been closed."""
    own = image_of(labels, layers)
    return labels in _images if own is None else own not in channels_of(image, layers)


def _file(layer: Layer) -> dict[str, Any]:
    return dict(layer.metadata.get(FILE_KEY, {}))
