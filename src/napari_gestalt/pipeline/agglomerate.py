"""From a frame to its tree of merges: calibrate, over-segment, agglomerate."""

from dataclasses import replace

from ..algorithms.merging.rounds import Agglomeration, agglomerate, undivided
from ..algorithms.objects.image_kind import ChannelChoice
from ..algorithms.pixels.channels import signal
from ..core.frame import Frame
from .calibrate import Calibration, calibrate, typical_size
from .oversegment import oversegment_regions, oversegment_signal
from .report import Findings


def merge_frame(
    frame: Frame,
    findings: Findings,
    asked: Calibration,
    shared: Calibration | None = None,
    superpixel_count: int | None = None,
    least_count: int | None = None,
    sensitivity: float = 0.0,
) -> Agglomeration:
    """Merge `frame` up to its default Eps, and fill `findings` for that level."""
    calibration, choice = calibrate(frame.survey or frame, asked, shared)
    kind, size = calibration.look_for, calibration.size and frame.length(calibration.size)
    if kind == "regions":
        merged = agglomerate(oversegment_regions(frame, size, superpixel_count, least_count))
    elif choice is None:
        merged = agglomerate(undivided(frame, int(kind.endswith("membranes")), 1.0, size))
    else:
        one = _signal(frame, kind, choice)
        merged = agglomerate(oversegment_signal(one, kind, size, choice.statistics))
    if sensitivity:
        merged = merged.candidates.kept(-sensitivity)

    tree, size = merged.tree, merged.merging.size
    if size is None and choice and tree.leaf_count:
        size = typical_size(frame, kind, merged)
    findings.look_for, findings.size = kind, size and size * frame.unit
    findings.eps, findings.count = tree.eps, tree.leaf_count - tree.steps()
    findings.confidence, findings.is_known = calibration.confidence, calibration.is_known
    findings.calibration = replace(calibration, scaling=None)
    is_judged = bool(shared and shared.is_measured) and frame.superpixels is None
    findings.is_misfit = is_judged and calibration.is_measured and calibration is not shared
    if choice and frame.channel_count > 1:
        findings.channels = choice.channels or None
    return merged


def _signal(frame: Frame, kind: str, choice: ChannelChoice) -> Frame:
    """The chosen signal over all of `frame`. A large frame's choice was made on its survey."""
    if frame.survey is None:
        return choice.signal

    def view(part: Frame) -> Frame:
        return signal(part, kind.startswith("dark"), choice.channels, choice.statistics)[0]

    if frame.tiles is None:
        return replace(view(frame), survey=choice.signal)
    tiles = frame.tiles.through(view)
    return replace(frame, noise=choice.signal.noise, survey=choice.signal, tiles=tiles)
