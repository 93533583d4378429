"""First guesses at what a layer's axes mean and which of its levels to use."""

from math import prod

from napari.layers import Image, Labels

from ..core.axes import guess_axes
from .placement import levels_of

WORKABLE_PIXELS = 2**25
"""The most pixels, over all frames and planes, in a level that is chosen by default."""

_NAMES = {
    "T": ("t", "time", "frame", "frames", "timepoint"),
    "Z": ("z", "depth", "plane", "planes", "slice", "slices"),
    "C": ("c", "ch", "channel", "channels"),
    "Y": ("y", "row", "rows"),
    "X": ("x", "col", "column", "columns"),
}
_LETTERS = {name: letter for letter, names in _NAMES.items() for name in names}


def guess_layer_axes(layer: Image | Labels) -> str:
    """A letter for each axis of the layer's array, or "?" where none is left."""
    shape = levels_of(layer)[0].shape
    is_image, letters = isinstance(layer, Image), ["?"] * len(shape)
    if is_image and layer.rgb:
        letters[-1] = "S"
    for axis, label in enumerate(layer.axis_labels):
        letter = _LETTERS.get(label.lower().partition("(")[0].strip())
        if letter and letter not in letters and (letter != "C" or (is_image and not layer.rgb)):
            letters[axis] = letter
    # The reader labels an axis "?" where only the user can say what it is.
    skip = [axis for axis, label in enumerate(layer.axis_labels) if label == "?"]
    units = {a: unit for a, unit in enumerate(layer.units) if letters[a] == "?" and a not in skip}
    times = [axis for axis, unit in units.items() if unit.is_compatible_with("second")]
    if times and "T" not in letters:
        letters[times[-1]] = "T"
    lengths = [axis for axis, unit in units.items() if unit.is_compatible_with("meter")]
    return guess_axes(
        shape, "".join(letters), refuse=False, has_channels=is_image, lengths=lengths, skip=skip
    )


def guess_level(layer: Image) -> int:
    """The finest level of a workable size, or else the coarsest."""
    sizes = [prod(array.shape[: layer.ndim]) for array in levels_of(layer)]
    return next((i for i, size in enumerate(sizes) if size <= WORKABLE_PIXELS), len(sizes) - 1)
