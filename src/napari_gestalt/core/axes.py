"""What an array's axes mean, and its one standard arrangement, TCZYX."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Doubles, Ints
from .progress import checkpoint

DASK_CHECKPOINTS = ((None, None, lambda *_: checkpoint(), None, None),)
"""Pass as `callbacks` to one dask computation, so that it can be cancelled between tasks."""

_MOST_CHANNELS = 4


def guess_axes(
    shape: Sequence[int],
    known: str | None = None,
    *,
    refuse: bool = True,
    has_channels: bool = True,
    lengths: Collection[int] = (),
    skip: Collection[int] = (),
) -> str:
    """A letter for each axis of `shape`. `known` has those that are stated, and "?" for the rest.

    Scripts and files `refuse`, with a ValueError, a shape that a guess could misread. Panels show
    the guess for users to correct, so they pass ``refuse=False``, and may add what a layer tells:
    `has_channels` is False for labels, `lengths` are the axes whose unit is a length, and those
    in `skip` stay "?", as does any axis for which no letter is left.
    """
    known = known or "?" * len(shape)
    if refuse:
        return _certain_axes(tuple(shape), known)
    letters = list(known)

    def unknown() -> list[int]:
        return [axis for axis, letter in enumerate(letters) if letter == "?" and axis not in skip]

    def give(letter: str, candidates: list[int]) -> None:
        if candidates and letter not in "".join(letters).replace("S", "C") + "C" * (
            not has_channels
        ):
            letters[candidates[-1]] = letter

    if len(unknown()) > 2 and shape[-1] <= _MOST_CHANNELS < min(shape[-3:-1]):
        give("C", [axis for axis in unknown() if axis == len(shape) - 1])
    give("X", unknown())
    give("Y", unknown())
    if len(depths := [axis for axis in unknown() if axis in lengths]) == 1:
        give("Z", depths)
    if len(unknown()) > 2:  # TCZYX or TZCYX
        give("C", [min(unknown()[-2:], key=lambda axis: shape[axis])])
    give("C", [axis for axis in unknown() if 1 < shape[axis] <= _MOST_CHANNELS])
    for letter in "ZTC":
        give(letter, unknown())
    return "".join(letters)


def _certain_axes(shape: tuple[int, ...], known: str) -> str:
    if len(shape) < 2:
        raise ValueError(f"An image needs at least 2 dimensions, but this has {len(shape)}.")
    if len(shape) == 2:
        return "YX"
    if known == "YX?" and shape[-1] == 1:
        return "YXC"
    is_long = len(shape) == 3 and shape[0] > _MOST_CHANNELS
    if known == "?YXS" or (known == "?YX" and is_long):
        return known.replace("?", "Z")
    if is_long:
        if shape[-1] <= 2 and shape[1] > _MOST_CHANNELS:
            return "YXC"
        return "YXS" if shape[-1] in (3, 4) else "ZYX"
    examples = {3: '"CYX", "ZYX" or "YXS"', 4: '"ZCYX" or "TZYX"'}.get(len(shape), '"TZCYX"')
    raise ValueError(
        f"An image of shape {tuple(shape)} can be read in several ways: "
        f"give its axes, such as {examples}."
    )


@dataclass(frozen=True)
class Layout:
    """An image's axis letters and shape, checked against each other.

    With `per_plane`, each plane is segmented as a frame of its own.
    """

    axes: str
    shape: tuple[int, ...]
    per_plane: bool = False

    def __post_init__(self) -> None:
        axes, letters = self.axes, set(self.axes)
        if not letters <= set("TZCYXS") or len(letters) < len(axes):
            raise ValueError(f"axes takes each of T, Z, C, Y, X and S once at most, not {axes!r}.")
        if len(axes) != len(self.shape):
            raise ValueError(
                f"axes {axes!r} names {len(axes)} dimensions, but the image has shape {self.shape}."
            )
        if not letters >= {"Y", "X"}:
            raise ValueError(f"axes needs both Y and X, but is {axes!r}.")
        if letters >= {"C", "S"}:
            raise ValueError(f"axes takes C (channels) or S (RGB samples), not both: {axes!r}.")
        if "S" in letters and self.shape[axes.index("S")] not in (3, 4):
            raise ValueError("An S axis holds 3 or 4 RGB(A) samples: name other channels C.")
        if 0 in self.shape:
            raise ValueError(f"The image is empty: its shape is {self.shape}.")

    @classmethod
    def of(cls, shape: Sequence[int], axes: str | None, per_plane: bool = False) -> "Layout":
        """The layout that `axes` names, or else the guessed one."""
        if not isinstance(per_plane, bool | np.bool_):
            raise ValueError(f"per_plane must be True or False, not {per_plane!r}.")
        axes = guess_axes(shape) if axes is None else str(axes).upper()
        return cls(axes, tuple(shape), bool(per_plane))

    @property
    def slabs(self) -> int:
        """How many frames one time point is segmented as."""
        return self.shape_of("Z")[0] if self.per_plane else 1

    def locate(self, index: int) -> tuple[int, slice]:
        """The time point and the planes of the frame at `index`."""
        time, plane = divmod(index, self.slabs)
        return time, slice(plane, plane + 1) if self.per_plane else slice(None)

    @property
    def label_axes(self) -> str:
        """The axes of the labels: the image's, less its channels."""
        return "".join(axis for axis in self.axes if axis not in "CS")

    @property
    def spatial_axes(self) -> str:
        """Z, Y and X, in the image's order."""
        return self.label_axes.replace("T", "")

    def shape_of(self, axes: str) -> tuple[int, ...]:
        """The lengths of `axes`; 1 for an axis that the image lacks."""
        lengths = dict(zip(self.axes, self.shape, strict=True))
        return tuple(lengths.get(axis, 1) for axis in axes)

    def frame(self, image: Any, time: int) -> Array:
        """Load one time point of `image` as CZYX."""
        return load(self.channels(image, time))

    def channels(self, image: Any, time: int, box: tuple[slice, ...] = (slice(None),) * 3) -> Any:
        """The ZYX `box` of one time point as CZYX, without alpha. A dask array stays lazy."""
        where = {"T": time, "S": slice(3), **dict(zip("ZYX", box, strict=True))}
        part = image[tuple(where.get(axis, slice(None)) for axis in self.axes)]
        part = part if hasattr(part, "dask") else np.asarray(part)
        return rearrange(part, self.axes.replace("T", "").replace("S", "C"), "CZYX")

    def join_frames(self, frames: Iterable[Ints | None], number_on: bool = True) -> Ints:
        """Put each frame's ZYX labels, or None for all 0, into the arrangement of the image.

        With `number_on`, planes that were segmented alone get labels that no other plane has.
        """
        shape = self.shape_of("TZYX")
        if shape[0] == self.slabs == 1:
            (only,) = frames
            labels = np.zeros(shape, np.int32) if only is None else only[None]
        else:
            labels, used = np.zeros(shape, np.int32), [0] * shape[0]
            for index, frame in enumerate(frames):
                time, planes = self.locate(index)
                if frame is not None and number_on and self.slabs > 1:
                    np.add(frame, used[time], out=labels[time, planes], where=frame > 0)
                    used[time] += int(frame.max())
                elif frame is not None:
                    labels[time, planes] = frame
        return np.ascontiguousarray(rearrange(labels, "TZYX", self.label_axes))

    def standard_mask(self, mask: ArrayLike, name: str = "mask") -> Array:
        """View as TZYX a mask of the labels' shape, of one frame's or of one plane's."""
        mask = np.asarray(mask)
        axes = self.mask_axes(mask.shape, name)
        return np.broadcast_to(rearrange(mask, axes, "TZYX"), self.shape_of("TZYX"))

    def mask_axes(self, shape: tuple[int, ...], name: str = "mask") -> str:
        """The axes of a mask of this `shape`."""
        for axes in (self.label_axes, self.spatial_axes, self.spatial_axes.replace("Z", "")):
            if shape == self.shape_of(axes):
                return axes
        raise ValueError(
            f"The {name} array has shape {shape}, but this image needs "
            f"{self.shape_of(self.label_axes)}."
        )

    def standard_spacing(self, spacing: Sequence[float | None] | None) -> tuple[Doubles, float]:
        """The ZYX spacing as multiples of the finest, and the finest itself.

        An axis whose step is None counts as the finest, as all do in an image with no spacing.
        """
        if spacing is None:
            return np.ones(3), 1.0
        given = np.asarray(spacing, dtype=np.float64)
        is_known = np.not_equal(np.asarray(spacing, object), None)  # type: ignore[call-overload]
        is_fit = (np.isfinite(given) & (given > 0)) | ~is_known
        if given.shape != (len(self.spatial_axes),) or not is_fit.all():
            raise ValueError(
                f"spacing needs one positive number for each of {', '.join(self.spatial_axes)}, "
                f"not {spacing!r}."
            )
        steps = dict(zip(self.spatial_axes, given.tolist(), strict=True))
        steps = {
            axis: step for axis, step in steps.items() if self.shape_of(axis) > (1,) and step > 0
        }
        if self.per_plane:
            steps.pop("Z", None)
        finest = min(steps.values(), default=1.0)
        # Rounded, because the same ratio differs in its last digits from unit to unit.
        return np.round([steps.get(axis, finest) / finest for axis in "ZYX"], 5), finest


def load(image: Any) -> Array:
    """`image` in memory. A dask array passes a checkpoint before each of its tasks."""
    if hasattr(image, "dask"):
        image = image.compute(callbacks=DASK_CHECKPOINTS)
    return np.asarray(image)


def rearrange(array: Array, axes: str, wanted: str) -> Array:
    """View `array` with the `wanted` axes. Those added or dropped have length 1."""
    every = axes + "".join(axis for axis in wanted if axis not in axes)
    dropped = [axis for axis in axes if axis not in wanted]
    array = array[(..., *[None] * (len(every) - len(axes)))]
    array = array.transpose([every.index(axis) for axis in (*dropped, *wanted)])
    return array.squeeze(tuple(range(len(dropped))))
