"""From what `dbscan` is to look for, to each frame's tree of merges."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ..algorithms.merging.merge_tree import MergeTree
from ..algorithms.merging.region_distance import RegionDistance
from ..algorithms.merging.rounds import Merging, build_tree, undivided
from ..algorithms.objects.blobs import prepare_objects
from ..algorithms.objects.image_kind import Kind, Scene, Sighting, recognise, sight
from ..algorithms.objects.membranes import is_space, prepare_membranes
from ..algorithms.pixels.channels import Channels, signal
from ..algorithms.regions.region_graph import RegionGraph, add_rows
from ..algorithms.regions.shapes import typical_diameter
from ..core.frame import Frame
from ..core.progress import checkpoint
from .oversegment import MOST_STEP, described
from .report import Findings

LookFor = Literal["auto", Kind]

_IMAGE_IN_REGIONS = 3.0  # An image's area over the square of its typical region's diameter.
_SUPERPIXELS_ACROSS = 6
_SIZE_TOLERANCE = 1.4


class _Target(NamedTuple):
    """What to look for in a frame, where it was `seen` if at all, and at what size."""

    kind: Kind
    seen: Sighting | None
    size: float | None


class _Built(NamedTuple):
    merging: Merging
    tree: MergeTree
    graph: RegionGraph


@dataclass
class Trees:
    """Builds the trees of one image, for `count` regions or more if that is given.

    What is left open is carried from frame to frame for as long as it fits, so that a
    time-lapse does not flicker.
    """

    look_for: LookFor
    size: float | None
    channel: int | None
    superpixel_count: int | None
    count: int | None = None
    _scene: Scene | None = None
    _first_guess: float = 1.0  # Of the size, from which the scene's was refined.

    def build(self, frame: Frame, findings: Findings, past_eps: bool = True) -> MergeTree:
        """The frame's tree, as for `build_tree`. Fills `findings` for its default level."""
        checkpoint("Looking at the image")
        survey = frame.whole.survey
        frame.turn.wait()
        target, built = self._decide(survey or frame, past_eps)
        frame.turn.pass_on()
        if survey and target.seen:
            if built is None:
                self._prepare(survey, target)  # Which settles the constants for the whole.
            signal = _signal_of_whole(frame, target.kind, target.seen)
            target, built = target._replace(seen=target.seen._replace(signal=signal)), None
        built = built or self._merge(frame, target, past_eps)
        _describe(frame, target, built, findings)
        return built.tree

    def _decide(self, frame: Frame, past_eps: bool) -> tuple[_Target, _Built | None]:
        """This frame's target; and its tree, if checking a new guess at the size made that."""
        former = self._scene
        kind, seen, size = target = self._look(frame)
        if not (seen and size) or self.size is not None or self._scene is former:
            return target, None
        built = self._merge(frame, target, past_eps)
        if not built.tree.leaf_count or _alike(found := _typical(frame, kind, built), size):
            return target, built
        # The objects themselves tell their size better than the first look did.
        self._scene = Scene(kind, seen.channels, max(found, 2))
        return _Target(kind, seen, self._scene.size), None

    def _look(self, frame: Frame) -> _Target:
        """What to look for in this frame, where, and at what size."""
        size = None if self.size is None else frame.length(self.size)
        if size is not None and size < 2:
            raise ValueError(f"size is {self.size:g}, less than two pixels of {frame.unit:g}.")
        if self.channel is not None and self.channel >= frame.channel_count:
            raise ValueError(
                f"channel is {self.channel}, but the last is {frame.channel_count - 1}."
            )
        channels: Channels | None = None if self.channel is None else (self.channel,)
        kind = self.look_for
        if frame.superpixels is not None:
            if kind not in ("auto", "regions"):
                raise ValueError(f'Given superpixels merge into "regions", and not "{kind}".')
            return _Target("regions", None, size)
        if self._scene:
            kind = self._scene.kind
            seen = sight(frame, kind, self._scene.channels, size)
            if (
                seen is None
                or self._scene.size is None
                or _alike(seen.blobs.size, self._first_guess)
            ):
                return _Target(kind, seen, self._scene.size)
        if kind == "auto":
            kind, seen = recognise(frame, channels, size)
        else:
            seen = None if kind == "regions" else sight(frame, kind, channels, size)
        if seen:
            self._first_guess = seen.blobs.size
            size = size if kind.endswith("membranes") else seen.blobs.size
            self._scene = Scene(kind, seen.channels, size)
        return _Target(kind, seen, size)

    def _merge(self, frame: Frame, target: _Target, past_eps: bool) -> _Built:
        merging = self._prepare(frame, target)
        checkpoint("Merging")
        return _Built(merging, *build_tree(merging, past_eps))

    def _prepare(self, frame: Frame, target: _Target) -> Merging:
        kind, seen, size = target
        if kind == "regions":
            return self._regions(frame, size)
        if seen is None:
            return undivided(frame, int(kind.endswith("membranes")), 1.0, size)
        if kind.endswith("membranes"):
            return prepare_membranes(seen.signal, size)
        return prepare_objects(seen.signal, size or seen.blobs.size)

    def _regions(self, frame: Frame, size: float | None) -> Merging:
        pixels, volume = frame.pixel_count, frame.pixel_count * frame.pixel_volume
        size = size or float(f"{(volume / _IMAGE_IN_REGIONS) ** (1 / frame.ndim):.3g}")
        # 1,000 for a small photo, and more for a larger one or for smaller regions.
        wanted = max(
            2.55 * pixels**0.5, volume / min(size / _SUPERPIXELS_ACROSS, MOST_STEP) ** frame.ndim
        )
        count = max(round(min(wanted, pixels / 9)), 2 * (self.count or 0), 1)
        labels, graph = described(
            frame, self.superpixel_count or (count if frame.superpixels is None else None)
        )
        distance = RegionDistance(
            frame, graph, _IMAGE_IN_REGIONS * size**frame.ndim / frame.pixel_volume
        )
        return Merging(labels, distance.graph, distance, distance.eps, size)


def _describe(frame: Frame, target: _Target, built: _Built, findings: Findings) -> None:
    (kind, seen, _), (merging, tree, graph) = target, built
    size = merging.size or (_typical(frame, kind, built) if seen and tree.leaf_count else None)
    findings.look_for, findings.size = kind, size and size * frame.unit
    findings.eps, findings.count = tree.eps, tree.leaf_count - tree.steps()
    if seen and frame.channel_count > 1:
        findings.channels = seen.channels or None
    if details := findings.details:
        details.tree, details.steps, details.edges = tree, tree.steps(), graph.edges
        details.distances = merging.distance(graph) if len(graph.edges) else np.zeros(0)


def _typical(frame: Frame, kind: Kind, built: _Built) -> float:
    _, tree, graph = built
    sizes = add_rows(graph.sizes, tree.regions(tree.steps()), tree.leaf_count)
    if kind.endswith("membranes"):
        sizes[is_space(sizes)] = 0
    return float(f"{typical_diameter(frame, sizes):.3g}")


def _signal_of_whole(frame: Frame, kind: Kind, seen: Sighting) -> Frame:
    """The signal that was `seen` in a large frame's survey."""
    view = partial(signal, dark=kind.startswith("dark"), channels=seen.channels)
    if frame.whole.tiles is None:
        return view(frame)
    return replace(
        frame,
        noise=seen.signal.noise,
        whole=replace(frame.whole, tiles=frame.whole.tiles.through(view)),
    )


def _alike(one: float, other: float) -> bool:
    return 1 / _SIZE_TOLERANCE < one / other < _SIZE_TOLERANCE
