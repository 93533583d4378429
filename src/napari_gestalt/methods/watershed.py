"""The watershed from markers."""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms.pixels.colour import light_axis
from ..algorithms.pixels.derivatives import gradients
from ..algorithms.pixels.filters import extend_past_mask, residual_noise, smooth
from ..algorithms.pixels.intensity import quantiles, sample_pixels
from ..algorithms.pixels.normalize import without_glare
from ..algorithms.regions.flooding import Landscape
from ..core.arrays import Floats, Ints, Longs
from ..core.frame import Frame
from ..core.options import Count, checked
from ..core.progress import checkpoint
from ..pipeline.fitting import counted
from ..pipeline.report import Findings, Report
from ..pipeline.stack import Spacing, Stack

# A basin is marked if it is deeper than this share of the relief, and than this much noise.
_SHARE_OF_RELIEF = 0.2
_EDGE_NOISES, _LEVEL_NOISES = 2.5, 5.0
_BLURRED_STEP = 1.25  # In sigmas: the spacing at which a sharp step has a blurred one's slope.
_ROUGHNESS_BLUR = 4.0  # In sigmas: the width over which slopes are averaged into roughness.
_ROUGHNESS_NOISES = 0.02  # The least depth there, as a share of that for edges.
_SPECKS = 0.02  # Regions that together cover less of the image may be specks on a specimen.
_WIDER = 4
_SAMPLE = 16_384


@checked
def watershed(
    image: ArrayLike,
    *,
    count: Count = None,
    borders: Literal["edges", "bright", "dark"] = "edges",
    smoothing: Annotated[float, {"min": 0.0, "max": 20.0}] = 1.5,
    axes: str | None = None,
    spacing: Spacing = None,
    mask: ArrayLike | None = None,
    per_plane: bool = False,
    report: Report | None = None,
) -> Ints:
    """Flood an image from its deepest basins, and draw borders where they meet (watershed).

    Parameters
    ----------
    image : array
        Grey, RGB or multichannel, in 2D or 3D, of any real dtype.
    count : int, optional
        How many regions to make, from the deepest and widest basins. By default, every basin
        that stands out from the image's contrast and noise makes one.
    borders : {"edges", "bright", "dark"}
        What parts the regions: changes of colour, bright lines such as stained membranes, or
        dark lines and gaps.
    smoothing : float
        The sigma, in pixels, of the Gaussian filter that comes first. 0 is none.
    {inputs}

    Returns
    -------
    labels : int32 array
        Connected regions from 1, with 0 outside the mask. There are fewer than `count` if
        there are fewer basins, and at least one for each separate piece of the mask.

    Examples
    --------
    >>> import numpy as np
    >>> watershed(np.repeat([[0, 9, 0]] * 4, 12, axis=1))[0, 6::12]
    array([1, 2, 3], dtype=int32)
    """

    def recipe(frame: Frame, _: Findings) -> Ints:
        checkpoint("Smoothing")
        surface = _surface(frame, borders, smoothing)
        checkpoint("Flooding")
        landscape = Landscape.of(surface, frame.inside)
        if count is not None:
            return landscape.flood(landscape.greatest(count))
        specimen = counted(frame)
        relief, noise = _relief(specimen, surface), _noise_depth(frame, borders, smoothing)
        labels = landscape.flood(landscape.dynamics > max(relief, noise))
        if borders != "edges" or noise <= relief:
            return labels
        enclosed = _enclosed(labels)
        if enclosed.sum() > _SPECKS * frame.pixel_count:
            return labels
        # No outline closes above the noise. An unstained specimen is still rougher than glass.
        sigma = max(smoothing, 1)
        slopes = Frame(surface[None], specimen.inside, frame.spacing)
        surface = _surface(slopes, borders, _ROUGHNESS_BLUR * sigma)
        landscape = Landscape.of(surface, frame.inside)
        least = max(_relief(specimen, surface), _ROUGHNESS_NOISES * noise / sigma)
        rough = landscape.flood(landscape.dynamics > least)
        # Blurring alone widens true spots, but not by as much as this.
        return rough if _enclosed(rough).max() > _WIDER**frame.ndim * enclosed.max() else labels

    return Stack.of(image, axes, spacing, mask, per_plane).segment(recipe, report)


def _enclosed(labels: Ints) -> Longs:
    """The regions' sizes, with 0 for the largest."""
    sizes = np.bincount(labels.ravel())[1:]
    sizes[sizes.argmax()] = 0
    return sizes


def _surface(frame: Frame, borders: str, sigma: float) -> Floats:
    """The (Z, Y, X) heights to flood, which are greatest on the `borders`."""
    features = extend_past_mask(frame.values, frame.inside, frame.spacing)
    features = without_glare(features)
    features, light = smooth(features, sigma, frame.spacing), light_axis(frame)
    if borders != "edges":
        return np.tensordot(light if borders == "bright" else -light, features, 1)
    slopes = np.empty((min(len(features), 2), *frame.shape), np.float32)
    # A step between far planes is as much a border as a blurred one within a plane.
    gradients(features, light, np.minimum(frame.spacing, max(_BLURRED_STEP * sigma, 1)), slopes)
    return np.asarray(slopes[0] if len(slopes) == 1 else np.sqrt(slopes[0] ** 2 + slopes[1] ** 2))


def _relief(frame: Frame, surface: Floats) -> float:
    """How deep a basin must be to stand out from the surface's relief."""
    sample = surface.take(sample_pixels(frame.shape, frame.inside, _SAMPLE))
    low, high = quantiles(sample, 0.01, 0.99)
    return _SHARE_OF_RELIEF * (high - low)


def _noise_depth(frame: Frame, borders: str, sigma: float) -> float:
    """How deep a basin must be to stand out from noise."""
    noise = residual_noise(frame.noise, sigma, frame.shape, frame.spacing)
    return noise * (_EDGE_NOISES / max(sigma, 1) if borders == "edges" else _LEVEL_NOISES)
