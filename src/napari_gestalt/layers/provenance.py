"""Which layers are channels of one file, and which image a Labels layer belongs to."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary, ref

from napari.layers import Image, Layer

from ..batch.resume import place_of

METADATA_KEY = "gestalt"
"""In a result's metadata: what was run, and on which image."""
FILE_KEY = "gestalt_file"
"""In the metadata of a layer that our reader made: its "image", "opening" and "channel"."""
PATH_KEY = "gestalt_path"
"""In the metadata of the command's labels: the file that was opened. It is not saved."""
INSPECTION_KEY = "gestalt_inspection"
"""In the metadata of a layer that only explains another, and is no input."""

# For each Labels layer: its image, and the id that the channels of that file share.
_images: WeakKeyDictionary[Layer, tuple[ref[Image], str]] = WeakKeyDictionary()


def inputs_among(layers: Iterable[Layer], kind: Any = Layer) -> list[Any]:
    """The layers of this `kind` that can be an input, from the top down."""
    return [it for it in layers if isinstance(it, kind) and INSPECTION_KEY not in it.metadata][::-1]


def title_of(image: Image) -> str:
    """What to call the image that this layer is, or is a channel of."""
    return str(_file(image)["image"] if "channel" in _file(image) else image.name)


def is_as_opened(layer: Layer) -> bool:
    """Whether this is an image that our reader made, or one of its channels."""
    return bool(_file(layer))


def channel_name(image: Image) -> str:
    """The file's name or number for this channel, unless the user has renamed its layer."""
    given = _file(image)
    # napari tells namesakes apart as "DAPI" and "DAPI [1]".
    is_unrenamed = re.sub(r" \[\d+\]$", "", image.name) == given.get("layer")
    return str(given["name"] if is_unrenamed and "name" in given else image.name)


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
        found = [it for it in images if it is own()]
        found += [it for it in images[::-1] if _file(it).get("opening") == opening]
    else:
        named = _named_by(labels)
        found = [it for it in images if _is_source(it, labels)]
        found += [it for it in images if title_of(it).removesuffix(".ome") == named]
        found += [it for it in images if it.name == named]
    return next(iter(found), None)


def is_foreign(labels: Layer, image: Image, layers: Iterable[Layer]) -> bool:
    """Whether `labels` are known to belong to another image, which may not be open."""
    if (own := image_of(labels, layers)) is not None:
        return own not in channels_of(image, layers)
    return labels in _images or not _saved(labels).keys().isdisjoint(("image", "layers", "source"))


def _saved(labels: Layer) -> dict[str, Any]:
    return dict(labels.metadata.get(METADATA_KEY) or {})


def _named_by(labels: Layer) -> str:
    saved = _saved(labels)
    named = saved.get("image") or next(iter(saved.get("layers", ())), None)
    # The command names labels by their image and their method.
    named = named or re.sub(rf" {re.escape(str(saved.get('method')))}( \[\d+\])?$", "", labels.name)
    return str(named).removesuffix(".ome")


def _is_source(image: Image, labels: Layer) -> bool:
    """Whether the command made `labels` from this very file and position, and not a namesake."""
    file, source = _file(image), _saved(labels).get("source")
    if not (source and file.get("path") and PATH_KEY in labels.metadata):
        return False
    place = place_of(Path(file["path"]), Path(labels.metadata[PATH_KEY]))
    return (source.get("place"), source.get("position")) == (place, file["position"])


def _file(layer: Layer) -> dict[str, Any]:
    """The reader's metadata, but not on a projection or labels that napari copied it to."""
    file = layer.metadata.get(FILE_KEY, {})
    return dict(file) if isinstance(layer, Image) and file.get("shape") == layer.data.shape else {}
