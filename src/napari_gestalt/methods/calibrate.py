"""One choice of what to look for, for images whose counts are to be compared."""

from collections.abc import Iterator, Sequence

from numpy.typing import ArrayLike

from ..core.options import Size, checked
from ..pipeline.calibrate import Calibration, LookFor
from ..pipeline.shared_calibration import MOST_VOTERS, Vote, poll, vote_of
from ..pipeline.stack import Spacing, Stack
from .dbscan import Channel


@checked
def calibrate(
    images: Sequence[ArrayLike],
    *,
    look_for: LookFor = "auto",
    size: Size = None,
    channel: Channel = None,
    axes: str | None = None,
    spacing: Spacing = None,
    per_plane: bool = False,
) -> Calibration:
    """Choose the kind of object, its channel and its size once, for all of `images`.

    Parameters
    ----------
    images : list of arrays
        The images of one acquisition. Only an evenly spread sample of them is read.
    look_for, size, channel, axes, spacing, per_plane
        As for `dbscan`, and for each image.

    Returns
    -------
    Calibration
        For ``dbscan(image, calibration=...)``. Each image keeps its own intensity scale.
    """
    if hasattr(images, "shape") or not len(images):
        raise ValueError("images must be a list of one or more images, such as [image].")
    asked = Calibration.asked(look_for, size, channel)

    def ask(indices: list[int]) -> Iterator[Vote | None]:
        for index in indices:
            yield vote_of(Stack(images[index], axes, spacing, None, per_plane), asked)

    vote = poll(len(images), MOST_VOTERS, ask)
    return vote.calibration if vote else asked
