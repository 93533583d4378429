"""The range of values that a channel really uses, whatever its dtype, gain and faults."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from statistics import median

import numpy as np

from ...core.arrays import Array, Bools, Doubles, Longs

GOLDEN = (5**0.5 - 1) / 2
"""Its multiples, less their whole parts, spread evenly and never repeat."""

_TAIL = 0.002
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
        median=median(each.median for each in live),
        noise=median(each.noise for each in live),
        has_signal=True,
    )


@lru_cache(maxsize=8)
def spread_indices(length: int, count: int) -> Longs:
    """Up to `count` sorted indices below `length`, evenly spread but on no lattice."""
    if length <= count:
        return np.arange(length)
    return np.sort((np.arange(count) * GOLDEN % 1 * length).astype(np.int64))


def sample_pixels(shape: tuple[int, ...], inside: Bools | None, count: int) -> Longs:
    """The flat indices of about `count` pixels, at most, of the mask."""
    if inside is None:
        return spread_indices(prod(shape), count)
    pixels = np.flatnonzero(inside)
    return pixels[spread_indices(len(pixels), count)]


def quantiles(values: Array, *shares: float) -> list[float]:
    """The values at these shares of their order. On a sample it is 5 times as fast as NumPy's."""
    return _at_shares(np.sort(values, axis=None), *shares)


def _at_shares(ordered: Array, *shares: float) -> list[float]:
    return [float(ordered[round(share * (len(ordered) - 1))]) for share in shares]


def measure_ranges(channels: Array, inside: Bools | None, count: int) -> list[Range]:
    """Measure each of (C, Z, Y, X) `channels` from a sample of about `count` pixels."""
    shape = channels.shape[1:]
    pixels = sample_pixels(shape, inside, count)
    if not len(pixels):
        return [Range()] * len(channels)
    axis = max((2, 1, 0), key=lambda axis: min(shape[axis], 8))
    before, after = _flanks(shape, inside, pixels, axis)
    triples = np.array([before, pixels, after])
    is_paired = after != pixels
    paired = slice(None) if is_paired.all() else is_paired
    return [_measure(np.ascontiguousarray(each), inside, triples, paired) for each in channels]


def _measure(channel: Array, inside: Bools | None, triples: Longs, paired: Bools | slice) -> Range:
    """From the (3, N) indices of pixels between their neighbours, if they are `paired`."""
    # float32 holds what cameras record exactly, and sorts faster.
    is_short = channel.dtype.kind != "f" and channel.dtype.itemsize <= 2
    before, centre, after = channel.take(triples).astype(np.float32 if is_short else np.float64)
    # A median of three leaves hot pixels out of the percentiles.
    values = np.minimum(np.maximum(centre, np.minimum(before, after)), np.maximum(before, after))
    centre, after = centre[paired], after[paired]
    noise, grain = _noise(centre, after, values[paired])
    values.sort()
    values = _without_glare(values, noise)
    low, lower, middle, upper, high = _at_shares(values, _TAIL, 0.01, 0.5, 0.99, 1 - _TAIL)
    has_signal = high > low and _is_correlated(centre.clip(low, high), after.clip(low, high))
    if upper - lower <= max(_NOISE_SPAN * noise, (high - low) / 8):
        # Nearly all is background, so the sample may have missed the signal.
        least, most = _supported_extremes(channel, inside, low, high)
        reach = max(_NOISE_SPAN * noise, 4 * grain, 1.5 * (upper - lower))
        if most - middle > reach:
            high, has_signal = most, True
        if middle - least > reach:
            low, has_signal = least, True
    return Range(low, max(high, low + _LEAST_SPAN * noise), middle, noise, has_signal)


def neighbour_extremes(
    channel: Array, inside: Bools | None, pixels: Longs
) -> tuple[Doubles, Doubles]:
    """The least and greatest value beside each of `pixels`; NaN where it has no neighbour."""
    beside = [
        np.where(side == pixels, np.nan, channel.take(side).astype(float))
        for axis in range(3)
        if axis == 2 or channel.shape[axis] > 1
        for side in _flanks(channel.shape, inside, pixels, axis)
    ]
    return np.fmin.reduce(beside), np.fmax.reduce(beside)


def _flanks(
    shape: tuple[int, ...], inside: Bools | None, pixels: Longs, axis: int
) -> tuple[Longs, Longs]:
    """The pixels before and after. One stands in for the other, and a pixel itself for both."""
    stride, span = prod(shape[axis + 1 :]), prod(shape[axis:])
    offsets = pixels - pixels // span * span
    has_before, has_after = offsets >= stride, offsets < span - stride
    if inside is not None:
        has_before &= inside.take(pixels - stride, mode="clip")
        has_after &= inside.take(pixels + stride, mode="clip")
    before, after = pixels - stride, pixels + stride
    before[~has_before] = np.where(has_after[~has_before], after[~has_before], pixels[~has_before])
    after[~has_after] = before[~has_after]
    return before, after


def _noise(centre: Array, after: Array, medians: Array) -> tuple[float, float]:
    """The deviation of noise; and where it is sparse, as single photons are, their height."""
    if not (count := len(centre) * 9 // 10):
        return 0.0, 0.0
    steps = np.sort(np.abs(after - centre))[:count]
    noise = float(steps.sum(dtype=float)) / count / 0.93  # 0.93 makes it exact for a Gaussian.
    if steps[count // 2] > 0:
        return noise, 0.0
    spikes = np.abs(centre - medians)[centre != medians]
    if len(spikes) < len(centre) / 100:
        return noise, 0.0
    grain = float(np.median(spikes))
    return max(noise, grain * (len(spikes) / len(centre)) ** 0.5), grain


def _without_glare(values: Array, noise: float) -> Array:
    """Drop a saturated patch or bright debris, which would flatten the other sorted values."""
    low, stride = values[int(_TAIL * len(values))], 1 + len(values) // 2000
    plateau = int(np.searchsorted(values, values[-1]))
    first = max(min(len(values) * 9 // 10, plateau - stride), len(values) // 2)
    below, above = values[first : len(values) - stride] - low, values[first + stride :] - low
    gaps = np.flatnonzero((above > 3 * below) & (below > 2 * _NOISE_SPAN * noise))
    return values[: first + gaps[0] + 1] if len(gaps) else values


def _is_correlated(first: Array, second: Array) -> bool:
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
