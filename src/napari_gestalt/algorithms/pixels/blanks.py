"""Wide flat areas that are not specimen: margins, missing tiles, glass, and beyond a well's edge.

SciPy is imported where it is needed, so that a clean image does not wait for it.
"""

from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Floats
from .intensity import quantiles

_SEGMENTS = 12
_THUMBNAIL = 128
_LEAST_SHARE = 0.2  # Of the image, that is left as specimen.
_WIDEST_OBJECT = 160  # Pixels. Anything smaller on a flat ground may be one nucleus.
_SOFTEST = 6


class Blank(NamedTuple):
    """Squares of `side` pixels within `tolerance` of `level`, and a soft `rim` round them."""

    level: float
    tolerance: float
    side: int
    rim: int = 0

    def covers(self, grey: Floats) -> Bools:
        """Its pixels in each plane. Squares may overhang the image, so thin margins count."""
        from scipy.ndimage import maximum_filter, minimum_filter

        reach = self.side // 2
        is_flat = ~(np.abs(grey - np.float32(self.level)) > self.tolerance)
        pads = [(0, 0)] * (grey.ndim - 2) + [(reach, reach)] * 2
        padded = np.pad(is_flat, pads, constant_values=True)
        centres = minimum_filter(padded, 2 * reach + 1, mode="constant", cval=1, axes=(-2, -1))
        covered = maximum_filter(centres, 2 * (reach + self.rim) + 1, axes=(-2, -1))
        return np.asarray(covered[..., reach:-reach, reach:-reach])


def suspected_blanks(rows: Floats, columns: Floats) -> list[tuple[float, float]]:
    """The level and tolerance of what may be blank, from some lines that include the border's."""
    lows, highs = np.concatenate([_segments(rows), _segments(columns)], axis=1)
    least, most = float(lows.min()), float(highs.max())
    corners = rows[[0, 0, -1, -1], [0, -1, 0, -1]].tolist()
    flat = lows[lows == highs]
    found = [(level, 0.0) for level in {least, most, *corners} if len(flat) and level in flat]
    # With noise, it is at one end of the range, and leaves the middle or some side alone.
    ring = [0, len(rows) - 1, len(rows), -1]
    span, levels = most - least, (lows + highs) / 2
    is_quiet = highs[ring] - lows[ring] < span / 6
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
        is_ground = np.mean(np.abs(lows[:, 3:-3][3 : len(rows) - 3] - level) <= tolerance) > 0.45
        if width > 0 and (is_bright or not is_ground):
            found.append((level, tolerance))
    return found


def confirmed_blank(grey: Floats, level: float, tolerance: float, is_colour: bool) -> Blank | None:
    """The blank of this level in a plane; None if it is a background, or part of the picture."""
    stride = -(-max(grey.shape) // _THUMBNAIL)
    y, x = (np.append(np.arange(0, length - 1, stride), length - 1) for length in grey.shape)
    small = grey[y][:, x]
    side = min(max(min(grey.shape) // 6, 8), 64)
    if np.mean(np.abs(small - level) > tolerance) < _LEAST_SHARE:
        return None
    covered = Blank(level, tolerance, max(side // stride, 3)).covers(small)
    if not 0.004 < covered.mean() < 1 - _LEAST_SHARE:
        return None
    lines = grey[y]
    bends = np.abs(np.diff(lines, 2))[:, np.minimum(x, lines.shape[1] - 3)]
    if not _is_blank(small - level, covered, bends, stride, tolerance > 0, is_colour):
        return None
    blank = Blank(level, tolerance, side)
    return blank._replace(rim=_rim(grey, blank))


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
    low, middle, high = quantiles(heights[rest], 0.002, 0.5, 0.998)
    if np.mean(bends[rest] > 1e-4 * (high - low)) < 0.2 or high == low:
        return False  # A drawing, with no noise.
    (noise,), (own_noise,) = quantiles(bends[rest], 0.6), quantiles(bends[covered], 0.6)
    areas = np.bincount(label(rest)[0].ravel())[1:]
    is_whole = areas.max() > 0.9 * areas.sum()
    is_wide = areas[areas * stride**2 > _WIDEST_OBJECT**2].sum() > 0.8 * areas.sum()
    is_scene = is_wide and high - low > 5 * noise
    is_quiet = own_noise < 0.6 * noise
    corners = np.count_nonzero(covered[[0, 0, -1, -1], [0, -1, 0, -1]])
    border = np.append(covered[[0, -1]], covered[:, [0, -1]]).mean()
    if middle < 0 and is_colour and is_scene and is_quiet and covered.mean() > 0.04:
        return True  # Glass, whatever the tissue's outline.
    shore = binary_dilation(covered) & rest
    (step,) = quantiles(heights[shore], 0.5)
    if not (is_whole or is_scene) or step * middle < 0.3 * middle**2 or not middle:
        return False  # Objects, or a background that fades out.
    if middle < 0 and not is_colour and not (corners and border > 0.1):
        return False  # A saturated object.
    if corners > 1 and is_scene and _is_round(shore):
        return True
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


def _rim(grey: Floats, blank: Blank) -> int:
    """How many pixels beside the blank are mixed with it, by blur or interpolation."""
    from scipy.ndimage import distance_transform_cdt

    distances = distance_transform_cdt(~blank.covers(grey))
    is_near = (distances > 0) & (distances <= _SOFTEST + 1)
    heights, distances = np.abs(grey[is_near] - blank.level), distances[is_near]
    rings = [np.median(heights[distances == each]) for each in np.unique(distances)]
    if not rings:
        return 0
    lower, upper = quantiles(heights[distances == distances.max()], 0.25, 0.75)
    soft = int(np.argmax(np.array(rings) >= rings[-1] - (upper - lower) / 2))
    return soft + (soft > 0 or blank.tolerance > 0)
