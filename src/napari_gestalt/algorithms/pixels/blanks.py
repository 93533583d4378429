"""Wide flat areas that are not specimen: margins, missing tiles, glass, and beyond a well's edge.

SciPy is imported where it is needed, so that a clean image does not wait for it.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats
from .intensity import quantiles

_SEGMENTS = 12
_THUMBNAIL = 100
_LEAST_SHARE, _LEAST_TISSUE = 0.2, 0.02  # Of the image, that is left as specimen.
_NARROWEST = 5  # Pixels. A dead column is filled in instead.
_WIDEST_OBJECT = 160  # Pixels. Anything smaller on a flat ground may be one nucleus.
_INTERPOLATED, _OUT_OF_FOCUS = 4, 24  # The widest rims of exact and of noisy blanks.


class Blank(NamedTuple):
    """Squares of `side` pixels within `tolerance` of `level`, and a soft `rim` round them."""

    level: float
    tolerance: float
    side: int
    rim: int = 0

    def covers(self, grey: Floats) -> Bools:
        """Its pixels in each plane. Squares may overhang the image, so thin margins count."""
        from scipy.ndimage import maximum_filter, minimum_filter

        reach, (rows, columns) = self.side // 2, grey.shape[-2:]
        is_flat = ~(np.abs(grey - self.level) > self.tolerance)
        pads = [(0, 0)] * (grey.ndim - 2) + [(reach, reach)] * 2
        padded = np.pad(is_flat, pads, constant_values=True)
        centres = minimum_filter(padded, 2 * reach + 1, mode="constant", cval=1, axes=(-2, -1))
        covered = maximum_filter(centres, 2 * (reach + self.rim) + 1, axes=(-2, -1))
        return np.asarray(covered[..., reach : reach + rows, reach : reach + columns])


def suspected_blanks(rows: Floats, columns: Floats) -> list[tuple[float, float]]:
    """The level and tolerance of what may be blank, from some lines that include the border's."""
    lows, highs = np.concatenate([_segments(rows), _segments(columns)], axis=1)
    least, most = float(lows.min()), float(highs.max())
    corners = rows[[0, 0, -1, -1], [0, -1, 0, -1]].tolist()
    flat = lows[lows == highs]
    found = [(level, 0.0) for level in {least, most, *corners} if len(flat) and level in flat]
    if least not in flat and (others := lows[lows > least]).size < lows.size - 8:
        found += [(least, 0.0)] * _is_apart(others - least, most - least)  # As between tiles.
    # With noise, it is at one end of the range, and leaves the middle or some side alone.
    ring = [0, len(rows) - 1, len(rows), -1]
    span, levels = most - least, (lows + highs) / 2
    is_quiet = highs[ring] - lows[ring] < span / 12
    if not is_quiet.any():
        return found
    rim, widths = levels[ring][is_quiet], (highs - lows)[ring][is_quiet]
    for is_end in (rim > most - span / 4, rim < least + span / 8):
        if np.count_nonzero(is_end) < 3:
            continue
        (level,), (width,) = quantiles(rim[is_end], 0.5), quantiles(widths[is_end], 0.5)
        is_bright = level > least + span / 2
        tolerance = max(1.3 * width, span / (25 if is_bright else 100))
        # A dark ground, as in fluorescence, shows between the objects too.
        is_ground = np.mean(lows[3 : len(rows) - 3, 3:-3] <= level + tolerance) > 0.2
        is_even = np.count_nonzero(np.abs(rim - level) < tolerance / 4) > 3
        if width > 0 and is_even and (is_bright or not is_ground):
            found.insert(0, (level, tolerance))  # Slight noise leaves some parts exactly flat.
    return found


def confirmed_blank(grey: Floats, level: float, tolerance: float, is_colour: bool) -> Blank | None:
    """The blank of this level in a plane; None if it is a background, or part of the picture."""
    stride = -(-max(grey.shape) // _THUMBNAIL)
    y, x = (np.append(np.arange(0, length - 1, stride), length - 1) for length in grey.shape)
    small = grey[y][:, x]
    least = _LEAST_TISSUE if is_colour and level > small.mean() else _LEAST_SHARE
    distances, is_noisy = np.abs(small - level), tolerance > 0
    if np.mean(distances > tolerance) < least:
        return None
    # Only what nothing else comes near can be told from the specimen when it is narrow.
    is_apart = not is_noisy and _is_apart((small - level)[distances > 0], float(np.ptp(small)))
    side = _NARROWEST if is_apart else min(max(min(grey.shape) // 6, 8), 64)
    # JPEG ripples a blank along its edge, by a little of the way to the specimen's values.
    tolerance = max(tolerance, quantiles(distances[distances > tolerance], 0.25)[0] / 5)
    covered = Blank(level, tolerance, 1 if is_apart else max(side // stride, 3)).covers(small)
    if not (0 if is_apart else 0.004) < covered.mean() < 1 - least:
        return None
    lines = grey[y]
    bends = np.abs(np.diff(lines, 2))[:, np.minimum(x, lines.shape[1] - 3)]
    if not _is_blank(small - level, covered, bends, stride, is_noisy, is_colour):
        return None
    blank = Blank(level, tolerance, side)
    covered = blank.covers(grey)
    if covered.all() or not covered.any():
        return None
    return blank._replace(rim=_rim(grey, covered, level, is_noisy))


def _is_apart(heights: Floats, span: float) -> bool:
    """Whether all other values, of these `heights` over a level, are well above it."""
    return bool(len(heights) and heights.min() > span / 16)


def _segments(lines: Floats) -> Floats:
    """The least and the greatest value in each part of each line."""
    starts = np.arange(_SEGMENTS) * lines.shape[1] // _SEGMENTS
    return np.array([each.reduceat(lines, starts, axis=1) for each in (np.minimum, np.maximum)])


def _is_blank(
    heights: Floats, covered: Bools, bends: Floats, stride: int, is_noisy: bool, is_colour: bool
) -> bool:
    """Judge a thumbnail of `heights` over the blank's level. `bends` are second differences."""
    from scipy.ndimage import binary_dilation, label

    rest = ~covered
    shore = binary_dilation(covered) & rest
    if not (inland := ~binary_dilation(covered, iterations=3)).any():
        return False
    low, middle, high = quantiles(heights[inland], 0.002, 0.5, 0.998)
    if np.mean(bends[rest] > 1e-4 * (high - low)) < 0.2 or high == low:
        return False  # A drawing, with no noise.
    (noise,) = quantiles(bends[rest], 0.6)
    areas = np.bincount(label(rest)[0].ravel())[1:]
    is_whole = areas.max() > 0.9 * areas.sum()
    is_wide = areas[areas * stride**2 > _WIDEST_OBJECT**2].sum() > 0.8 * areas.sum()
    is_scene = is_wide and high - low > 5 * noise
    steps = np.abs(np.diff(heights, append=heights[:, -2:-1]))
    is_quiet = quantiles(steps[covered], 0.6)[0] < 0.6 * quantiles(steps[rest], 0.6)[0]
    is_sharp = quantiles(heights[shore], 0.5)[0] > 0.3 * middle
    corners = np.count_nonzero(covered[[0, 0, -1, -1], [0, -1, 0, -1]])
    border = np.append(covered[[0, -1]], covered[:, [0, -1]]).mean()
    if middle < 0 and is_colour and is_scene and is_quiet and covered.mean() > 0.04:
        return True  # Glass, whatever the tissue's outline.
    if corners > 1 and is_scene and (is_noisy or middle < 0 or is_sharp) and _is_round(shore):
        return True
    if not (is_whole or is_scene) or (middle >= 0 and not is_sharp):
        return False  # Objects, or a background that fades out.
    if middle < 0 and not is_colour and not (corners and border > 0.1):
        return False  # A saturated object.
    if is_noisy and not (is_scene and is_quiet):
        return False
    return bool(_is_square(covered) or (is_scene and corners > 1 and (middle < 0 or not is_noisy)))


def _is_round(shore: Bools) -> bool:
    """Whether it lies on one circle, about as wide as the image."""
    y, x = np.nonzero(shore)
    terms = np.column_stack([2 * y, 2 * x, np.ones(len(y))])
    row, column, _ = np.linalg.lstsq(terms, y * y + x * x)[0]
    inner, radius, outer = quantiles(np.hypot(y - row, x - column), 0.1, 0.5, 0.9)
    return outer - inner < 2 and 0.35 * min(shore.shape) < radius < max(shore.shape)


def _is_square(covered: Bools) -> bool:
    """Whether its edges are straight and at right angles, however they are turned."""
    from scipy.ndimage import gaussian_filter

    down, across = np.gradient(gaussian_filter(covered.astype(np.float32), 1.2, mode="nearest"))
    slopes = (across + 1j * down)[np.hypot(down, across) > 0.05]
    return bool(len(slopes) and abs(np.sum(slopes**4)) > 0.7 * np.sum(np.abs(slopes) ** 4))


def _rim(grey: Floats, covered: Bools, level: float, is_noisy: bool) -> int:
    """How many pixels beside the blank are mixed with it, by blur or interpolation."""
    from scipy.ndimage import distance_transform_cdt

    widest = _OUT_OF_FOCUS if is_noisy else _INTERPOLATED
    y, x = (np.flatnonzero(covered.any(axis=axis)) for axis in (1, 0))
    box = tuple(slice(max(each[0] - widest, 0), each[-1] + widest + 1) for each in (y, x))
    grey, distances = grey[box], distance_transform_cdt(~covered[box])
    is_near = (distances > 0) & (distances <= widest)
    heights, distances = np.abs(grey[is_near] - level), distances[is_near]
    rings = [quantiles(heights[distances == each + 1], 0.5)[0] for each in range(distances.max())]
    lower, upper = quantiles(heights[distances == distances.max()], 0.25, 0.75)
    soft = int(np.argmax(np.array(rings) >= rings[-1] - max((upper - lower) / 2, rings[-1] / 100)))
    return soft + (soft > 0 or is_noisy)
