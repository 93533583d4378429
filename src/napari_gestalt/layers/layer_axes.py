"""First guesses at what a layer's axes mean and which of its levels to use."""

from math import prod

from napari.layers import Image, Labels

from .placement import levels_of

WORKABLE_PIXELS = 2**25
"""The most pixels, over all frames and planes, in a level that is chosen by default."""

_MOST_CHANNELS = 4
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
    is_doubtful = [label == "?" for label in layer.axis_labels] + [False]  # So the reader marks it.
    letters = ["?"] * len(shape)
    has_channels = isinstance(layer, Image)

    def give(letter: str, candidates: list[int]) -> None:
        if letter == "C" and not has_channels:
            return
        if candidates and letter not in "".join(letters).replace("S", "C"):
            letters[candidates[-1]] = letter

    def unknown() -> list[int]:
        return [
            axis for axis, letter in enumerate(letters) if letter == "?" and not is_doubtful[axis]
        ]

    def measured_in(unit: str) -> list[int]:
        return [axis for axis in unknown() if layer.units[axis].is_compatible_with(unit)]

    if has_channels and layer.rgb:
        letters[-1] = "S"
    for axis, label in enumerate(layer.axis_labels):
        if letter := _LETTERS.get(label.lower().partition("(")[0].strip()):
            give(letter, [axis])
    give("T", measured_in("second"))
    if len(unknown()) > 2 and shape[-1] <= _MOST_CHANNELS < min(shape[-3:-1]):
        give("C", [axis for axis in unknown() if axis == len(shape) - 1])
    give("X", unknown())
    give("Y", unknown())
    if len(lengths := measured_in("meter")) == 1:
        give("Z", lengths)
    if len(unknown()) > 2:  # TCZYX or TZCYX
        give("C", [min(unknown()[-2:], key=lambda axis: shape[axis])])
    give("C", [axis for axis in unknown() if 1 < shape[axis] <= _MOST_CHANNELS])
    for letter in "ZTC":
        give(letter, unknown())
    return "".join(letters)


def guess_level(layer: Image) -> int:
    """The finest level of a workable size, or else the coarsest."""
    sizes = [prod(array.shape[: layer.ndim]) for array in levels_of(layer)]
    return next((i for i, size in enumerate(sizes) if size <= WORKABLE_PIXELS), len(sizes) - 1)
