"""The range of values that a channel really uses, whatever its dtype, gain and faults."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .arrays import Array, Bools, Doubles, Longs

_TAIL = 0.002
_GOLDEN = (5**0.5 - 1) / 2
# Spans in standard deviations of the noise.
_NOISE_SPAN = 6.0  # What noise alone fills.
_LEAST_SPAN = 10.0  # The narrowest range: less would stretch noise into edges.


@dataclass(frozen=True)
class Range:
    """A channel's usual values. Without `has_signal` it is constant, or noise alone."""

    low: float = 0.0
    high: float = 0.0
    median: float = 0.0
    noise: float = 0.0
    has_signal: bool = False


def widest(ranges: Sequence[Range]) -> Range:
    """One range that serves several frames, or several channels."""
    live = [each for each in ranges if each.has_signal]
    if len(live) < 2:
        return live[0] if live else Range()
    return Range(
        low=min(each.low for each in live),
        high=max(each.high for each in live),
        median=float(np.median([each.median for each in live])),
        noise=float(np.median([each.noise for each in live])),
        has_signal=True,
    )


@lru_cache(maxsize=8)
def spread_indices(length: int, count: int) -> Longs:
    """Up to `count` sorted indices below `length`, evenly spread but on no lattice."""
    if length <= count:
        return np.arange(length)
    return np.sort((np.arange(count) * _GOLDEN % 1 * length).astype(np.int64))


def sample_pixels(shape: tuple[int, ...], inside: Bools | None, count: int) -> Longs:
    """The flat indices of about `count` pixels, at most, of the mask."""
    if inside is None:
        return spread_indices(int(np.prod(shape)), count)
    pixels = np.flatnonzero(inside)
    return pixels[spread_indices(len(pixels), count)]


def measure_range(channel: Array, inside: Bools | None, pixels: Longs) -> Range:
    """Measure a (Z, Y, X) channel from the sample `pixels`."""
    if not len(pixels):
        return Range()
    channel = np.ascontiguousarray(channel)
    centre = channel.reshape(-1)[pixels].astype(np.float64)
    axis = max((2, 1, 0), key=lambda axis: min(channel.shape[axis], 8))
    before, after = _neighbours_along(channel, inside, pixels, axis)
    before, after = (
        np.where(np.isnan(before), after, before),
        np.where(np.isnan(after), before, after),
    )
    paired = ~np.isnan(after)
    # A median of three leaves hot pixels out of the percentiles.
    values = np.sort(np.fmin(np.fmax(centre, np.fmin(before, after)), np.fmax(before, after)))
    noise, grain = _noise(before[paired], centre[paired], after[paired])
    values = _without_glare(values, noise)
    low, lower, median, upper, high = (
        float(values[round(share * (len(values) - 1))])
        for share in (_TAIL, 0.01, 0.5, 0.99, 1 - _TAIL)
    )
    has_signal = high > low and _is_correlated(
        np.clip(centre[paired], low, high), np.clip(after[paired], low, high)
    )
    if upper - lower <= max(_NOISE_SPAN * noise, (high - low) / 8):
        # Nearly all is background, so the sample may have missed the signal.
        least, most = _supported_extremes(channel, inside, low, high)
        reach = max(_NOISE_SPAN * noise, 4 * grain, 1.5 * (upper - lower))
        if most - median > reach:
            high, has_signal = most, True
        if median - least > reach:
            low, has_signal = least, True
    return Range(low, max(high, low + _LEAST_SPAN * noise), median, noise, has_signal)


def neighbour_extremes(
    channel: Array, inside: Bools | None, pixels: Longs
) -> tuple[Doubles, Doubles]:
    """The least and greatest value beside each of `pixels`; NaN where it has no neighbour."""
    beside = [
        side for axis in range(3) for side in _neighbours_along(channel, inside, pixels, axis)
    ]
    return np.fmin.reduce(beside), np.fmax.reduce(beside)


def _neighbours_along(
    channel: Array, inside: Bools | None, pixels: Longs, axis: int
) -> list[Doubles]:
    stride, length = int(np.prod(channel.shape[axis + 1 :])), channel.shape[axis]
    position = pixels // stride % length
    sides = []
    for step, exists in ((-stride, position > 0), (stride, position < length - 1)):
        if inside is not None:
            exists &= inside.take(pixels + step, mode="clip")
        sides.append(
            np.where(exists, channel.take(pixels + step, mode="clip").astype(float), np.nan)
        )
    return sides


def _noise(before: Doubles, centre: Doubles, after: Doubles) -> tuple[float, float]:
    """The deviation of noise; and where it is sparse, as single photons are, their height."""
    steps = np.sort(np.abs(after - centre))[: len(centre) * 9 // 10]
    if not len(steps):
        return 0.0, 0.0
    spikes = np.abs(centre - np.clip(centre, np.minimum(before, after), np.maximum(before, after)))
    spikes = spikes[spikes > 0]
    noise = float(steps.mean() / 0.93)  # 0.93 makes it exact for a Gaussian.
    if len(spikes) < len(centre) / 100 or steps[len(steps) // 2] > 0:
        return noise, 0.0
    grain = float(np.median(spikes))
    return max(noise, grain * (len(spikes) / len(centre)) ** 0.5), grain


def _without_glare(values: Doubles, noise: float) -> Doubles:
    """Drop a saturated patch or bright debris, which would flatten the other sorted values."""
    low, stride = values[int(_TAIL * len(values))], 1 + len(values) // 2000
    plateau = int(np.searchsorted(values, values[-1]))
    first = max(min(len(values) * 9 // 10, plateau - stride), len(values) // 2)
    below, above = values[first : len(values) - stride] - low, values[first + stride :] - low
    gaps = np.flatnonzero((above > 3 * below) & (below > 2 * _NOISE_SPAN * noise))
    return values[: first + gaps[0] + 1] if len(gaps) else values


def _is_correlated(first: Doubles, second: Doubles) -> bool:
    """Whether neighbours are more alike than noise allows; too few to tell counts as yes."""
    if len(first) < 256 or not (span := np.ptp(first)):
        return True
    first, second = (first - first.mean()) / span, (second - second.mean()) / span
    return bool(abs((first * second).sum()) > 4.5 * (first * first).sum() / np.sqrt(len(first)))


def _supported_extremes(
    channel: Array, inside: Bools | None, low: float, high: float
) -> tuple[float, float]:
    """The least and greatest values that two touching pixels reach, as a hot pixel does not."""
    beyond = (channel < np.float64(low)) | (channel > np.float64(high))
    pixels = np.flatnonzero(beyond if inside is None else beyond & inside)
    values = np.clip(channel.take(pixels), *neighbour_extremes(channel, inside, pixels))
    return float(np.fmin.reduce(values, initial=low)), float(np.fmax.reduce(values, initial=high))
