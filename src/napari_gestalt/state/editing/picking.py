"""The object at a pixel, found and parted at a cost that follows its size."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools
from ...core.axes import rearrange
from ...core.progress import checkpoint
from ...methods.split import MARGIN, box_around, split
from .target import Box, Pixels, Target, pixels_of

_FIRST_REACH = 16


@dataclass(frozen=True)
class Piece:
    """Some pixels of a frame: those of `box` where `mask` is true."""

    box: Box
    mask: Bools

    @property
    def pixels(self) -> Pixels:
        """Their coordinates."""
        return pixels_of(self.box, self.mask)


def object_at(target: Target, pixel: tuple[int, ...], whole_label: bool = False) -> Piece:
    """The pixels joined to `pixel` by its label, also at corners, or all with that label."""
    from scipy import ndimage

    label = target.values(tuple(np.array([at]) for at in pixel))[0]
    if whole_label:
        return _trimmed(target, target.box, target.read(target.box) == label)
    centre, shape = np.array(pixel), np.array(target.shape)
    before, after = np.full(3, _FIRST_REACH), np.full(3, _FIRST_REACH)
    while True:
        checkpoint()
        low, high = np.maximum(centre - before, 0), np.minimum(centre + after + 1, shape)
        box = tuple(map(slice, low.tolist(), high.tolist()))
        pieces, _ = ndimage.label(target.read(box) == label, np.ones((3, 3, 3)))
        mask = pieces == pieces[tuple(centre - low)]
        at_low = (low > 0) & [mask.take(0, axis).any() for axis in range(3)]
        at_high = (high < shape) & [mask.take(-1, axis).any() for axis in range(3)]
        if not (at_low.any() or at_high.any()):
            return _trimmed(target, box, mask)
        before[at_low] *= 2
        after[at_high] *= 2


def _trimmed(target: Target, box: Box, mask: Bools) -> Piece:
    """The same pixels in their own box, with the margin that `split` looks at."""
    # The search box may end closer to the object than the margin.
    starts, stops = np.array([(span.start, span.stop) for span in box]).T
    before, after = np.minimum(starts, MARGIN), np.minimum(target.shape - stops, MARGIN)
    mask = np.pad(mask, np.column_stack([before, after]))
    own, origin = box_around(mask), (starts - before).tolist()
    box = tuple(
        slice(at + span.start, at + span.stop) for at, span in zip(origin, own, strict=True)
    )
    return Piece(box, mask[own])


def _drawn(box: Box, pixels: Pixels) -> Bools:
    mask = np.zeros([span.stop - span.start for span in box], bool)
    places = np.column_stack(pixels) - [span.start for span in box]
    mask[tuple(places[((places >= 0) & (places < mask.shape)).all(axis=1)].T)] = True
    return mask


def leaving_part(target: Target, piece: Piece, strokes: tuple[Pixels, Pixels] | None) -> Piece:
    """The part that a split takes from `piece`: the smaller, or that of the second stroke."""
    if np.count_nonzero(piece.mask) < 2:
        raise ValueError("This object is too small to split.")
    source = target.source.part(dict(zip("ZYX", piece.box, strict=True)))
    axes, guides = source.layout.label_axes, None
    if strokes is not None:
        stay, leave = (_drawn(piece.box, each) & piece.mask for each in strokes)
        if not ((stay & ~leave).any() and (leave & ~stay).any()):
            raise ValueError("Draw both strokes on one object, one on each part. Start again.")
        guides = rearrange(np.where(stay == leave, 0, 1 + leave), "ZYX", axes)
    labels = rearrange(piece.mask.astype(np.uint8), "ZYX", axes)
    image = np.asarray(source.pixels())
    parted = split(image, labels, 1, guides=guides, axes=source.axes, spacing=source.spacing)
    return Piece(piece.box, rearrange(parted, axes, "ZYX") == 2)
