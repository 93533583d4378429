"""What a method tells its caller besides the labels."""

from collections.abc import Callable
from dataclasses import dataclass, field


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
    """

    count: int = 0
    ncut: float | None = None
    eps: float | None = None


@dataclass
class Report:
    """Pass one as a method's `report`, to follow its progress and read its findings.

    Attributes
    ----------
    on_progress : callable, optional
        Called often, on the caller's thread, with the stage's name and the share of the
        work that is done. An exception that it raises stops the method.
    frames : list of Findings
        One for each frame of the last run; an image without a T axis is one frame.
    """

    on_progress: Callable[[str, float], None] | None = None
    frames: list[Findings] = field(default_factory=list)
