"""Run a model on a frame, whole or in tiles."""

from dataclasses import replace
from os import PathLike

from ..algorithms.merging.rounds import Agglomeration, agglomerate, undivided
from ..algorithms.objects.learned import fragments, merging_of, size_factor
from ..algorithms.regions.region_graph import RegionGraph
from ..core.arrays import Ints
from ..core.frame import Frame
from ..core.progress import checkpoint
from ..learning.hub import require_extra
from ..learning.model import Model, Task
from ..learning.model_file import as_model
from .oversegment import is_constant
from .report import Findings
from .stack import Stack

USED_BY: dict[Task, str] = {"objects": "dbscan", "classes": "classify_pixels"}


def channels_of(stack: Stack) -> tuple[int, bool]:
    """The number of channels, and whether they are RGB. Grey that was saved as RGB is one."""
    return (3, True) if stack.scaling.is_colour else (len(stack.scaling.ranges), False)


def has_signal(stack: Stack) -> bool:
    """Whether any channel is more than noise."""
    return any(each.has_signal for each in stack.scaling.ranges)


def check_channels(model: Model, stack: Stack, name: str = "this image") -> None:
    """Raise a ValueError unless `stack` has the model's channels. A blank suits any model."""

    def in_words(count: int, is_colour: bool) -> str:
        return "RGB colour" if is_colour else f"{count} channel{'s' * (count > 1)}"

    wanted = model.channel_count, model.is_colour
    if channels_of(stack) != wanted and has_signal(stack):
        raise ValueError(
            f"The model takes images with {in_words(*wanted)}, but {name} has "
            f"{in_words(*channels_of(stack))} (axes {stack.layout.axes})."
        )


def load_for(model: Model | str | PathLike[str], task: Task | None) -> Model:
    """The model, read if it is a path, once it is known to suit `task`."""
    require_extra()
    model = as_model(model)
    if task not in (None, model.task):
        raise ValueError(f"This model learned {model.task}: use it with {USED_BY[model.task]}.")
    return model


def model_for(stack: Stack, model: Model | str | PathLike[str], task: Task | None) -> Model:
    """As `load_for`, once it is known to suit `stack` too."""
    model = load_for(model, task)
    check_channels(model, stack)
    return model


def merge_learned(
    frame: Frame, findings: Findings, model: Model, size: float | None, sensitivity: float
) -> Agglomeration:
    """Merge the model's fragments of `frame` up to its Eps, and fill `findings`."""
    if frame.superpixels is not None:
        raise ValueError("A model makes its own superpixels: give model or superpixels, not both.")
    checkpoint("Applying the model")
    if is_constant(frame):
        merged = agglomerate(undivided(frame, 0, model.eps, None))
    else:
        from ..learning.predict import zoom_for

        zoom = zoom_for(model, frame, size)
        is_fixed = bool(size) or frame.ndim == 3
        first = frame if is_fixed else frame.survey or frame
        merged = _merged(first, model, zoom)
        factor = 1.0 if is_fixed else size_factor(frame, merged)
        if factor != 1 or first is not frame:
            merged = _merged(frame, model, zoom / factor)
    merged, merging = merged.candidates.kept(-sensitivity), merged.merging
    findings.look_for, findings.size = "learned_objects", merging.size and merging.size * frame.unit
    findings.eps, findings.count = model.eps, merged.tree.leaf_count - merged.tree.steps()
    return merged


def _merged(frame: Frame, model: Model, zoom: float) -> Agglomeration:
    from ..learning.predict import REACH, lattice, maps
    from ..learning.validation import typical_of

    def stage(part: Frame) -> tuple[Ints, RegionGraph]:
        return fragments(part, maps(model, replace(part, survey=survey), zoom))

    sizes, survey = typical_of(model, zoom), frame.survey
    halo, cells = (REACH / zoom + sizes.size) * frame.spacing[2], lattice(model, frame, zoom)
    found = stage(frame) if frame.tiles is None else frame.tiles.gather(stage, halo, cells)
    return agglomerate(merging_of(frame, *found, sizes, model.eps))
