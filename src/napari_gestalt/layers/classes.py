"""The names and colours of a Labels layer's classes, kept in its metadata as plain values."""

from itertools import count

import numpy as np
from napari.layers import Labels
from napari.utils import CyclicLabelColormap, DirectLabelColormap
from napari.utils.colormaps.standardize_color import transform_color

from ..analysis.measure import Table

CLASSES_KEY = "gestalt_classes"
Classes = dict[int, dict[str, str]]


def classes_of(layer: Labels) -> Classes:
    """A copy of each class's "name" and "colour", by label."""
    return {int(label): dict(each) for label, each in layer.metadata.get(CLASSES_KEY, {}).items()}


def set_classes(layer: Labels, classes: Classes) -> None:
    """Store `classes` on the layer, and draw it in their colours."""
    layer.metadata = {**layer.metadata, CLASSES_KEY: classes}
    show_colours(layer)


def show_colours(layer: Labels) -> None:
    """Give the layer's classes their colours. Other labels still differ from each other."""
    colours = {
        label: transform_color(each["colour"])[0] for label, each in classes_of(layer).items()
    }
    if not colours:
        return
    if isinstance(layer.colormap, DirectLabelColormap):
        layer.colormap = DirectLabelColormap(color_dict={**layer.colormap.color_dict, **colours})
        return
    usual = layer.colormap.colors
    # napari cycles through the colours, so the cycle must give each class a place of its own.
    length = next(n for n in count(len(usual) - 1) if len({c % n for c in colours}) == len(colours))
    cycle = np.resize(usual[1:], (length, 4))
    for label, colour in colours.items():
        cycle[(label - 1) % length] = colour
    layer.colormap = CyclicLabelColormap(colors=np.vstack([usual[:1], cycle]))


def with_class_names(table: Table, layer: Labels) -> Table:
    """`table` with a "class" column after "label", if the layer has classes."""
    names = {label: each["name"] for label, each in classes_of(layer).items()}
    if not names:
        return table
    columns = list(table.items())
    classes = np.array([names.get(label, "") for label in table["label"].tolist()], object)
    columns.insert(list(table).index("label") + 1, ("class", classes))
    return dict(columns)
