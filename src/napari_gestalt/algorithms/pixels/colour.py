"""sRGB to CIE Lab (D65)."""

import numpy as np

from ...core.arrays import Bytes, Floats
from ...core.frame import Frame
from ...core.kernels import in_chunks, kernel

_ENCODED = np.arange(256) / 255
_LINEAR = np.where(
    _ENCODED > 0.04045, ((_ENCODED + 0.055) / 1.055) ** 2.4, _ENCODED / 12.92
).astype(np.float32)
_XYZ_OVER_WHITE = (
    np.array(
        [
            [0.412453, 0.35758, 0.180423],
            [0.212671, 0.71516, 0.072169],
            [0.019334, 0.119193, 0.950227],
        ]
    )
    / np.array([[0.95047], [1.0], [1.08883]])
).astype(np.float32)
_BLOCK = 2048  # Pixels that stay in the first-level cache between the kernel's two loops.


def light_axis(frame: Frame) -> Floats:
    """The unit vector in feature space along which lightness rises. The rest is chroma."""
    channels = len(frame.values)
    return (np.eye(3)[0] if frame.is_colour else np.full(channels, channels**-0.5)).astype(
        np.float32
    )


def rgb_to_lab(rgb: Bytes) -> Floats:
    """Convert (3, ...) 8-bit sRGB to Lab of the same shape, to within 0.1."""
    samples = np.ascontiguousarray(np.moveaxis(rgb, 0, -1)).reshape(-1)
    samples.flags.writeable = False  # So that read-only input needs no second compilation.
    count = samples.size // 3
    lab = np.empty((3, count), np.float32)
    in_chunks(_convert, count, count, samples, _LINEAR, lab)
    return lab.reshape(rgb.shape)


@kernel
def _convert(start: int, stop: int, samples: Bytes, linear: Floats, lab: Floats) -> None:
    m = _XYZ_OVER_WHITE
    for low in range(start, stop, _BLOCK):
        high = min(low + _BLOCK, stop)
        rgb = samples[3 * low : 3 * high]
        first, second, third = lab[0, low:high], lab[1, low:high], lab[2, low:high]
        for i in range(high - low):
            first[i] = linear[rgb[np.uint64(3 * i)]]
            second[i] = linear[rgb[np.uint64(3 * i + 1)]]
            third[i] = linear[rgb[np.uint64(3 * i + 2)]]
        for i in range(high - low):
            red, green, blue = first[i], second[i], third[i]
            x = _lab_curve(m[0, 0] * red + m[0, 1] * green + m[0, 2] * blue)
            y = _lab_curve(m[1, 0] * red + m[1, 1] * green + m[1, 2] * blue)
            z = _lab_curve(m[2, 0] * red + m[2, 1] * green + m[2, 2] * blue)
            first[i] = np.float32(116) * y - np.float32(16)
            second[i] = np.float32(500) * (x - y)
            third[i] = np.float32(200) * (y - z)


@kernel
def _lab_curve(t: np.float32) -> np.float32:
    # A cubic fitted to the cube root over the fourth root: it vectorises, as cbrt does not.
    s = np.sqrt(np.sqrt(t))
    root = (
        (np.float32(-0.109308) * s + np.float32(0.517843)) * s + np.float32(0.620559)
    ) * s + np.float32(-0.029210)
    return root if t > np.float32(0.008856) else np.float32(7.787) * t + np.float32(16 / 116)
