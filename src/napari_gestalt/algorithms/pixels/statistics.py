"""What is measured once on a frame, and must then be the same in all of its tiles."""

from dataclasses import dataclass

from ...core.arrays import Floats
from .normalize import Scaling


@dataclass(frozen=True)
class FrameStatistics:
    """A stage measures the fields that it needs and finds None, and returns them filled in.

    They are measured anew on each frame of a time-lapse, so that bleaching is followed.

    Attributes
    ----------
    has_eosin : bool
        Whether a stained image is pink between its nuclei.
    uses_luma : bool
        Whether an image of one colour is also read from its luma, in which JPEG keeps the detail.
    colour_scalings : tuple of Scaling
        The intensity scale of each colour, or of the stain, that a signal is made from.
    usual_level : float
        The signal's median, which it is given far outside the mask.
    signal_scalings : tuple of Scaling
        A second scale, for a signal that is faint; or none.
    contrast : float
        A typical object's height over its background.
    ridge_moments : tuple of float
        The mean square and the mean cube of the height of ridges.
    bins, stride : arrays, and int
        The centres of the colour and texture histograms, and the step between sampled pixels.
    """

    has_eosin: bool | None = None
    uses_luma: bool | None = None
    colour_scalings: tuple[Scaling, ...] | None = None
    usual_level: float | None = None
    signal_scalings: tuple[Scaling, ...] | None = None
    contrast: float | None = None
    ridge_moments: tuple[float, ...] | None = None
    bins: tuple[Floats, ...] | None = None
    stride: int | None = None


UNMEASURED = FrameStatistics()
