"""Objects and regions by adaptive DBSCAN over superpixels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.merging import single_pass
from ..algorithms.merging.merge_tree import MergeTree
from ..algorithms.merging.rounds import Agglomeration
from ..algorithms.pixels.filters import bilateral
from ..algorithms.regions.components import relabel
from ..algorithms.regions.region_graph import region_graph
from ..core.arrays import Ints
from ..core.axes import Layout
from ..core.frame import Frame
from ..core.options import Count, Size, checked
from ..core.progress import checkpoint
from ..learning.model import Model
from ..pipeline.agglomerate import merge_frame
from ..pipeline.calibrate import Calibration, LookFor
from ..pipeline.learned import merge_learned, model_for
from ..pipeline.oversegment import oversegment
from ..pipeline.report import Details, Findings, Report
from ..pipeline.schedule import each_frame
from ..pipeline.shared_calibration import calibrate_stack, vote_of
from ..pipeline.stack import Spacing, Stack

Channel = Annotated[int | None, {"min": 0, "max": 10_000}]
Eps = Annotated[float | None, {"min": 0.0, "max": 1e6}]
Sensitivity = Annotated[float, {"min": -8.0, "max": 8.0}]

_PAPER_COUNT, _PAPER_COMPACTNESS = 400, 20.0


@checked
def dbscan(
    image: ArrayLike,
    *,
    model: Path | Model | None = None,
    look_for: LookFor = "auto",
    size: Size = None,
    channel: Channel = None,
    sensitivity: Sensitivity = 0.0,
    count: Count = None,
    eps: Eps = None,
    variant: Literal["rounds", "published", "plain"] = "rounds",
    min_points: Annotated[int, {"min": 1, "max": 100}] = 2,
    keep_noise: bool = False,
    superpixel_count: Count = None,
    calibration: Calibration | None = None,
    superpixels: ArrayLike | None = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Find an image's objects or regions, by adaptive DBSCAN over its superpixels.

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    model : Model or path, optional
        From `learn`: find the objects that it learned, in all channels. It takes the place of
        `look_for`, `channel` and `calibration`.
    look_for : str
        "bright_objects", such as fluorescent nuclei; "dark_objects", such as stained ones;
        cells within "dark_membranes" or "bright_membranes"; or the "regions" of a photo or
        tissue. "auto" chooses among objects and regions.
    size : float, optional
        The typical diameter of an object, in the unit of the pixel spacing. By default it is
        estimated. Raise it if objects are cut up, and lower it if they clump.
    channel : int, optional
        The channel, from 0, that shows the objects or membranes. By default, the clearest.
    sensitivity : float
        Above 0 brings in fainter and smaller objects, and below 0 drops them. It has no effect
        on regions or on cells within membranes.
    count : int, optional
        Merge until this many regions are left, in place of stopping at Eps.
    eps : float, optional
        The distance up to which touching regions merge; higher gives fewer. By default it
        is chosen for you.
    variant : {"rounds", "published", "plain"}
        "rounds" merges a little at a time, by colour, texture and edges. The others are one
        pass over mean colours: "published" gives each superpixel its own Eps, and "plain"
        uses one for all.
    min_points : int
        MinPts of a single pass: how many superpixels, itself included, must be within Eps of
        one for a cluster to grow from it.
    keep_noise : bool
        Leave superpixels that fit no cluster of a single pass as labels of their own.
    superpixel_count : int, optional
        How many superpixels regions are built from. More follow finer detail.
    calibration : Calibration, optional
        What to look for, from `calibrate`, so that the counts of several images compare. An
        image that plainly does not fit it gets its own, and the `report` says so.
    {inputs}

    Returns
    -------
    labels : int32 array
        In the image's shape less its channels; numbered from 1, with 0 outside the mask.
        Among objects, 0 is also the background. The `report` gets the Eps, the size and what
        was looked for.

    Examples
    --------
    >>> import numpy as np
    >>> y, x = np.mgrid[:60, :90]
    >>> touching = (np.hypot(y - 30, x - 35) < 11) | (np.hypot(y - 30, x - 55) < 11)
    >>> dbscan(touching)[30, ::10]
    array([0, 0, 0, 1, 1, 2, 2, 0, 0], dtype=int32)
    """
    if count is not None and variant != "rounds":
        raise ValueError(f'count needs variant "rounds": "{variant}" finds its own.')
    if eps is not None and variant == "published":
        raise ValueError('Variant "published" fits its own eps: use "plain" to give one.')

    if variant != "rounds" and (look_for not in ("auto", "regions") or size or channel is not None):
        raise ValueError(
            f'Variant "{variant}" finds only regions: look_for, size and channel need "rounds".'
        )
    if variant != "rounds" and model is not None:
        raise ValueError(f'A model needs variant "rounds", not "{variant}".')
    if count and superpixel_count and count > superpixel_count:
        raise ValueError(f"{count} regions cannot be made of {superpixel_count} superpixels.")
    stack = Stack.of(image, axes, spacing, mask, per_plane, superpixels)
    asked = _asked(look_for, size, channel, calibration)
    if variant == "rounds":
        merge = _merger(stack, model, asked, calibration, superpixel_count, sensitivity, report)

    def in_rounds(frame: Frame, findings: Findings) -> Ints:
        merged = merge(frame, findings, count)
        whole_tree = cache(merged.whole_tree)
        tree = whole_tree() if eps or count else merged.tree
        steps = tree.steps(eps, count)
        findings.eps = tree.height(steps) if count else tree.eps if eps is None else eps
        findings.explain(lambda: _details(merged, whole_tree(), steps))
        return tree.labels(steps)

    def in_one_pass(frame: Frame, findings: Findings) -> Ints:
        if frame.tiles is not None:
            raise ValueError(f'Variant "{variant}" cannot work in tiles: use "rounds".')
        frame = replace(frame, values=bilateral(frame.values, 1.5, frame.noise, frame.spacing))
        wanted = superpixel_count or (_PAPER_COUNT if superpixels is None else None)
        labels = oversegment(frame, wanted, compactness=_PAPER_COMPACTNESS)
        checkpoint("Clustering")
        graph = region_graph(frame, labels)
        if variant == "published":
            reach = single_pass.adaptive_eps(graph)
        else:
            reach = np.full(len(graph), single_pass.global_eps(graph) if eps is None else eps)
        findings.eps = float(np.median(reach))
        findings.explain(lambda: Details(None, 0, graph.edges, single_pass.colour_distances(graph)))
        clusters, is_noise = single_pass.cluster(graph, reach, min_points)
        if variant == "published" or not keep_noise:
            clusters = single_pass.absorb_noise(
                graph, clusters, is_noise, 1 if keep_noise else np.inf
            )
        return relabel(labels, clusters + 1)

    return stack.segment(in_rounds if variant == "rounds" else in_one_pass, report)


def _merger(
    stack: Stack,
    model: Path | Model | None,
    asked: Calibration,
    given: Calibration | None,
    superpixel_count: int | None,
    sensitivity: float,
    report: Report | None,
) -> Callable[[Frame, Findings, int | None], Agglomeration]:
    """The way to merge a frame of `stack`, into at least so many regions."""
    if model is not None:
        learned = model_for(stack, model, "objects")
        return lambda frame, found, _: merge_learned(frame, found, learned, asked.size, sensitivity)
    shared = _shared(stack, asked, given, report)
    return lambda frame, found, count: merge_frame(
        frame, found, asked, shared, superpixel_count, count, sensitivity
    )


def _asked(
    look_for: LookFor, size: float | None, channel: int | None, given: Calibration | None
) -> Calibration:
    """What the options say. A calibration that was written by hand fills what they leave open."""
    asked = Calibration.asked(look_for, size, channel)
    if given is None or given.is_measured:
        return asked
    kind = given.look_for if look_for == "auto" else look_for
    return Calibration(kind, asked.channels or given.channels, size or given.size)


def _shared(
    stack: Stack, asked: Calibration, given: Calibration | None, report: Report | None
) -> Calibration | None:
    """What the frames of `stack` share. A frame by itself is calibrated as it is merged."""
    if given is not None and given.scaling is not None:
        stack.scaling = given.scaling
        return given
    if len(stack) == 1 or asked.look_for == "regions":
        return given
    if given is None or not given.is_measured:
        return calibrate_stack(stack, asked, report)
    # The frames of a movie that does not fit still share one of their own.
    vote = vote_of(stack, asked, given, report)
    return vote.calibration if vote else given


def _details(merged: Agglomeration, tree: MergeTree, steps: int) -> Details:
    graph = merged.graph
    distances = merged.merging.distance(graph) if len(graph.edges) else np.zeros(0)
    candidates = None if merged.candidates.odds is None else merged.candidates
    return Details(tree, steps, graph.edges, distances, candidates)


@dataclass(frozen=True)
class Hierarchy:
    """Every level of `dbscan` for an image: a tree for each frame, None for an empty one."""

    layout: Layout
    trees: tuple[MergeTree | None, ...]

    @checked
    def cut(self, *, eps: Eps = None, count: Count = None) -> Ints:
        """The labels at `eps`, or with `count` regions in each frame, or else `dbscan`'s own.

        A count that no level has gives the nearest. The cost is one pass over the pixels.
        """
        return self.layout.join_frames(
            tree.labels(tree.steps(eps, count)) if tree else None for tree in self.trees
        )


@checked
def hierarchy(
    image: ArrayLike,
    *,
    model: Path | Model | None = None,
    look_for: LookFor = "auto",
    size: Size = None,
    channel: Channel = None,
    sensitivity: Sensitivity = 0.0,
    superpixel_count: Count = None,
    calibration: Calibration | None = None,
    superpixels: ArrayLike | None = None,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Hierarchy:
    """Compute every level of `dbscan` at once.

    Parameters
    ----------
    image, model, look_for, size, channel, sensitivity, superpixel_count, calibration
        As for `dbscan`.
    {inputs}

    Returns
    -------
    Hierarchy
        Its ``cut(eps=...)`` or ``cut(count=...)`` gives labels. The levels are nested.
    """
    stack = Stack(image, axes, spacing, mask, per_plane, superpixels)
    asked = _asked(look_for, size, channel, calibration)
    merge = _merger(stack, model, asked, calibration, superpixel_count, sensitivity, report)

    def build(frame: Frame, findings: Findings) -> MergeTree:
        merged = merge(frame, findings, None)
        tree = merged.whole_tree()
        findings.explain(lambda: _details(merged, tree, tree.steps()))
        return tree

    return Hierarchy(stack.layout, tuple(each_frame(build, stack, report)))
