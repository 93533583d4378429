"""The examples of one viewer: its folder, and the layers whose edits are saved into it."""

from dataclasses import dataclass
from inspect import unwrap
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from napari.utils import CyclicLabelColormap
from napari.utils.notifications import show_warning

from ...core.arrays import Array, Bools
from ...core.axes import rearrange
from ...core.image import ImageRecord
from ...files.examples import ExampleFolder, Marks
from ...layers.classes import classes_of, set_classes
from ...layers.edits import checksum
from ...layers.pixel_size import Steps, layer_spacing, unit_symbol
from ...layers.provenance import INSPECTION_KEY, METADATA_KEY, bind
from ...layers.reader import image_layers
from ...layers.source import Source
from ..workspace import Workspace, workspace_of
from .target import Target, pixels_of

_DONE_COLOUR = "#30d158"


@dataclass
class _Link:
    """A frame of a Labels layer that is an example. Scribbles have no layer of what is `done`."""

    target: Target
    done: Labels | None
    saved: object = None
    pixel_size: object = None

    def note_saved(self) -> None:
        self.saved, self.pixel_size = _state(self.marks()), _pixel_size(self.target.source)

    def marks(self) -> Marks:
        target = self.target
        labels, classes = target.read(target.box), classes_of(target.layer)
        if self.done is None:
            return Marks(labels, None, "classes", classes)
        return Marks(labels, target.read(target.box, self.done.data) > 0, "objects", classes)


class Examples:
    """Keeps the files in `folder` up to date with the layers that they came from."""

    def __init__(self, viewer: ViewerModel) -> None:
        self.folder: ExampleFolder | None = None
        self._links: dict[str, _Link] = {}
        viewer.layers.events.removing.connect(self._on_removing)

    def use(self, folder: ExampleFolder | None) -> None:
        """Save the edits so far, and go on in another folder."""
        self.save()
        self.folder, self._links = folder, {}

    def mark(self, viewer: ViewerModel, target: Target, region: Bools | None) -> str:
        """Make the target an example, done in `region` too, and return its name.

        With no region, its labels are scribbles.
        """
        assert self.folder is not None
        if region is None and not target.read(target.box).any():
            raise ValueError(f"“{target.layer.name}” has no scribbles in this frame.")
        name = self._name_of(target)
        link = self._links[name] if name else _Link(target, None)
        if region is not None:
            link.done = link.done or self._done_layer(viewer, target)
            if link.done not in viewer.layers:
                viewer.layers.append(link.done)
            link.done.data[target.indices(pixels_of(target.box, region))] = 1
            link.done.refresh()
        # No later run may write its own labels over an example's.
        workspace_of(viewer).results.mark_edited(target.layer)
        if name is None:
            name = self.folder.add(_title(target), _record(target.source), link.marks())
            self._links[name] = link
            link.note_saved()
        self.save()
        return name

    def done_in(self, source: Source) -> Bools | None:
        """What is done in the frame that `source` reads, as ZYX."""
        links = (it for it in self._links.values() if same_frame(it.target.source, source))
        return next((link.marks().complete for link in links), None)

    def save(self) -> None:
        """Write the labels that were edited since they were last saved."""
        for name, link in list(self._links.items()):
            assert self.folder is not None
            if name not in self.folder.names() or not link.target.whole.fits(link.target.layer):
                del self._links[name]
                continue
            marks, source = link.marks(), link.target.source
            is_rescaled = _pixel_size(source) != link.pixel_size
            if is_rescaled or _state(marks) != link.saved:
                self.folder.update(name, marks, _record(source) if is_rescaled else None)
                link.note_saved()

    def save_on_leaving(self) -> None:
        """As `save`, but a fault only warns, so that a layer or a panel can still be closed."""
        try:
            self.save()
        except (OSError, ValueError) as error:
            show_warning(f"The last edits of the examples were not saved. {error}")

    def show(self, viewer: ViewerModel, name: str, task: str) -> None:
        """Select the labels of an example, which is opened from its files if need be."""
        assert self.folder is not None
        if name not in self._links:
            image, marks = self.folder.image(name), self.folder.marks(name)
            layers = [viewer.add_image(data, **state) for data, state, _ in image_layers(image)]
            workspace = workspace_of(viewer)
            workspace.choose_image(unwrap(layers[0]))
            source = workspace.source()
            layer = add_labels(viewer, source, "annotation", marks.labels)
            set_classes(layer, {label: dict(each) for label, each in marks.classes.items()})
            link = self._links[name] = _Link(Target(viewer, layer, source), None)
            if task == "objects":
                done = np.ones_like(marks.labels) if marks.complete is None else marks.complete
                link.done = self._done_layer(viewer, link.target, done)
            link.note_saved()
        viewer.layers.selection.active = self._links[name].target.layer

    def remove(self, name: str) -> None:
        """Take an example out of the folder. Its labels stay in the viewer."""
        assert self.folder is not None
        self.save()
        self.folder.remove(name)
        if (link := self._links.pop(name, None)) and link.done is not None:
            target = link.target
            link.done.data[target.indices(pixels_of(target.box, link.marks().complete))] = 0  # type: ignore[arg-type]
            link.done.refresh()

    def _name_of(self, target: Target) -> str | None:
        for name, link in self._links.items():
            if link.target.layer is target.layer and link.target.start == target.start:
                return name
        return None

    def _done_layer(self, viewer: ViewerModel, target: Target, done: Array | None = None) -> Labels:
        """The frames of one Labels layer share it."""
        for link in self._links.values():
            if link.target.layer is target.layer and link.done is not None:
                return link.done
        active = viewer.layers.selection.active
        data = np.zeros(target.whole.layout.shape_of("TZYX"), np.uint8)
        if done is not None:
            data[...] = done
        layer = add_labels(viewer, target.whole, "done", data, {INSPECTION_KEY: "done"})
        layer.colormap = CyclicLabelColormap(colors=["transparent", _DONE_COLOUR])
        layer.contour, layer.opacity = 3, 1.0
        viewer.layers.selection.active = active
        return layer

    def _on_removing(self, event: Any) -> None:
        layer = event.source[event.index]
        leaving = [name for name, link in self._links.items() if link.target.layer is layer]
        if leaving:
            self.save_on_leaving()
        for name in leaving:
            self._links.pop(name, None)


def add_labels(
    viewer: ViewerModel,
    source: Source,
    kind: str,
    labels: Array,
    metadata: dict[str, Any] | None = None,
) -> Labels:
    """Add a layer of ZYX or TZYX `labels` on the source's image."""
    labels = rearrange(labels, "TZYX"[-labels.ndim :], source.layout.label_axes)
    data, grid = source.place(np.ascontiguousarray(labels))
    metadata = metadata or {METADATA_KEY: {"image": source.title}}
    layer = Labels(data, name=f"{source.title} {kind}", opacity=0.5, metadata=metadata)
    grid.apply(layer)
    bind(layer, source.image)
    viewer.layers.append(layer)
    return layer


def same_frame(first: Source, second: Source) -> bool:
    """Whether both read the same pixels in the same way."""
    return (first.images, first.layout, first.start) == (second.images, second.layout, second.start)


_examples: WeakKeyDictionary[Workspace, Examples] = WeakKeyDictionary()


def examples_of(viewer: ViewerModel) -> Examples:
    """The examples of `viewer`, which outlast its Learn panel."""
    workspace = workspace_of(viewer)
    if workspace not in _examples:
        _examples[workspace] = Examples(unwrap(viewer))
    return _examples[workspace]


def _state(marks: Marks) -> object:
    return checksum(marks.labels), marks.complete is None or checksum(marks.complete), marks.classes


def _title(target: Target) -> str:
    whole, part = target.whole.layout, target.source
    fixed = [axis for axis in "TZ" if whole.shape_of(axis) != part.layout.shape_of(axis)]
    return "_".join([part.title, *(f"{axis.lower()}{part.start[axis]}" for axis in fixed)])


def _pixel_size(source: Source) -> tuple[Steps, str]:
    """As it is now, for the user may correct it after marking."""
    spacing, unit = layer_spacing(source.image, source.level, source.layout)
    return spacing, unit_symbol(unit)


def _record(source: Source) -> ImageRecord:
    spacing, unit = _pixel_size(source)
    steps = zip(source.layout.spatial_axes, spacing, strict=True)
    return ImageRecord(
        source.arguments()["image"],
        source.axes,
        steps={axis: step for axis, step in steps if step},
        unit=None if unit == "px" else unit,
    )
