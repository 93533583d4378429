"""What a method tells its caller besides the labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..algorithms.merging.merge_tree import MergeTree
from ..algorithms.merging.rounds import Candidates
from ..core.arrays import Array, Ints
from .calibrate import Calibration
from .remarks import MISFIT, misfits, no_kind


@dataclass
class Details:
    """How a frame's labels came about.

    Attributes
    ----------
    tree : MergeTree
        Every level, where the method has levels.
    steps : int
        The number of merges of `tree` that give the labels.
    edges, distances : (E, 2) and (E,) arrays
        The nodes of `tree`, or else the superpixels, that touch, and how unlike they are.
    candidates : Candidates
        Among objects, those that were dropped too, for another sensitivity.
    """

    tree: MergeTree | None = None
    steps: int = 0
    edges: Ints | None = None
    distances: Array | None = None
    candidates: Candidates | None = None


@dataclass
class Findings:
    """What a method found in one frame. A field that does not apply to it stays None.

    Attributes
    ----------
    count : int
        The number of labels.
    ncut : float
        The Ncut value of the partition.
    eps : float
        The Eps at which merging stopped; the median where each superpixel has its own.
    look_for : str
        What `dbscan` looked for.
    size : float
        The typical diameter of the objects or regions, in the unit of the spacing.
    channels : tuple of int
        The channels in which it looked for objects or membranes, if there was a choice.
    confidence : float
        The chance that `look_for` is right, if it was chosen from the image.
    is_known : bool
        False if no built-in kind fits, so that the labels are only a guess.
    is_misfit : bool
        True if the frame plainly does not fit the shared calibration, and got its own.
    calibration : Calibration
        What was used.
    bandwidth : float
        The bandwidth of `mean_shift`, in the unit of its option.
    details : Details
        Only if the report is to `keep_details`.
    """

    count: int = 0
    ncut: float | None = None
    eps: float | None = None
    look_for: str | None = None
    size: float | None = None
    channels: tuple[int, ...] | None = None
    confidence: float | None = None
    is_known: bool | None = None
    is_misfit: bool | None = None
    calibration: Calibration | None = field(default=None, repr=False)
    bandwidth: float | None = None
    details: Details | None = field(default=None, repr=False)

    def plain(self) -> dict[str, Any]:
        """What is saved with the labels."""
        return {
            name: it for name, it in vars(self).items() if name not in ("calibration", "details")
        }

    def explain(self, find: Callable[[], Details]) -> None:
        """Take the details from `find`, which is called only if they are to be kept."""
        if self.details is not None:
            self.details = find()


@dataclass
class Report:
    """Pass one as a method's `report`, to follow its progress and read its findings.

    Attributes
    ----------
    on_progress : callable, optional
        Called often, on the caller's thread, with the stage's name and the share of the
        work that is done. An exception that it raises stops the method.
    keep_details : bool
        Keep each frame's `Details` too, which take as much memory as its labels.
    frames : list of Findings
        One for each frame of the last run; an image without a T axis is one frame. With
        `per_plane` there is one for each plane of each frame.
    """

    on_progress: Callable[[str, float], None] | None = None
    keep_details: bool = False
    frames: list[Findings] = field(default_factory=list)

    @property
    def calibration(self) -> Calibration | None:
        """What `dbscan` used for the frames that fit it, less their intensity scale."""
        used = (frame.calibration for frame in self.frames if not frame.is_misfit)
        return next((it for it in used if it and it.is_measured), None)

    @property
    def remarks(self) -> list[str]:
        """A remark for each reason to doubt the labels."""
        return remarks_on(self.frames)


def remarks_on(frames: Sequence[Findings], per_plane: bool = False) -> list[str]:
    """That no built-in kind fits, and which frames do not fit the others."""
    noun = "plane" if per_plane else "frame"
    unknown = [index for index, it in enumerate(frames) if it.is_known is False]
    unlike = [index for index, it in enumerate(frames) if it.is_misfit]
    remarks = [no_kind(unknown, len(frames), noun)] if unknown else []
    if unlike:
        remarks.append(misfits(unlike, noun) if len(frames) > 1 else MISFIT)
    return remarks
