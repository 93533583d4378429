"""Apply a model to a frame, at the scale at which it learned."""

from functools import lru_cache, reduce
from itertools import product
from threading import Lock

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..algorithms.pixels.intensity import sample_pixels
from ..algorithms.pixels.normalize import FULL_SCALE
from ..core.arrays import Floats, Longs
from ..core.frame import Frame
from ..core.progress import checkpoint
from .model import Model
from .network import OBJECT_MAPS, Network, device, fast_arithmetic

CELL = 32
"""The network's pixels across one cell of the `lattice`."""
REACH = 96
"""The network's pixels around a pixel that can sway its result."""

_BLOCK = 768
_SAMPLE = 16_384
_PIXELS_AT_ONCE = 2**18
_GAIN = 4.0  # Gives the inputs about the spread of those that the encoder was trained on.
_LEAST_RGB_SPREAD = 16.0
_MOST_PLANE_GAP = 3.0  # In the network's pixels. Beyond it, side views are too coarse to help.
_ZOOMS = 1 / 64, 8.0
_ONE_AT_A_TIME = Lock()  # PyTorch uses every core by itself.


def zoom_for(model: Model, frame: Frame, size: float | None = None) -> float:
    """The network's pixels for one of the frame's, by pixel size, or by its objects' `size`."""
    step = frame.pixel_size
    if size:
        zoom, cause = model.zoom * model.size * (step or 1) / size, f"size is {size:g}"
    elif step and model.pixel_size:
        zoom = model.zoom * step / model.pixel_size
        cause = f"The pixel size is {step:g}, where the model learned at {model.pixel_size:g}"
    else:
        return model.zoom
    if not _ZOOMS[0] <= zoom <= _ZOOMS[1]:
        raise ValueError(f"{cause}: too far to rescale. Check the unit.")
    return zoom


def lattice(model: Model, frame: Frame, zoom: float) -> Longs:
    """The pixels on each axis that make one `CELL`; 1 for planes that are read one by one."""
    zooms = zoom * frame.spacing / frame.spacing[2]
    cells = np.maximum(np.rint(CELL / zooms), 1).astype(np.int64)
    planes = (frame.full_shape or frame.shape)[0]
    if model.task == "classes" or zooms[0] > _MOST_PLANE_GAP or planes < max(cells[0] / 2, 2):
        cells[0] = 1
    return np.asarray(cells)


def inputs(model: Model, frame: Frame) -> Tensor:
    """The (C, Z, Y, X) values that the network takes. A channel with no signal is 0."""
    small = frame.survey or frame
    pixels = np.unravel_index(sample_pixels(small.shape, small.inside, _SAMPLE), small.shape)
    if frame.rgb is not None and small.rgb is not None:
        # By its own middle and spread, since stain and lamp differ from slide to slide.
        sample = np.stack([it[pixels] for it in small.rgb])[..., None, None]
        middle = np.median(sample, axis=1, keepdims=True).astype(np.float32)
        spread = np.float32(max((sample - middle).std(), _LEAST_RGB_SPREAD))
        return torch.from_numpy((frame.rgb - middle) / spread)
    values = np.zeros((model.channel_count, *frame.shape), np.float32)
    gain = np.float32(_GAIN / FULL_SCALE * len(frame.channels) ** 0.5)
    for channel, own, sample in zip(frame.channels, frame.values, small.values, strict=True):
        values[channel] = (own - np.median(sample[pixels])) * gain
    return torch.from_numpy(values)


def resized(planes: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Resample the last two axes of four."""
    is_shrunk = any(new < old for new, old in zip(shape, planes.shape[2:], strict=True))
    return functional.interpolate(planes, shape, mode="bilinear", antialias=is_shrunk)


def maps(model: Model, frame: Frame, zoom: float | None = None) -> Floats:
    """(K, Z, Y, X) chances of each class; or of foreground and boundary, and the relative depth.

    A volume of objects is seen from three sides. Windows that start on the `lattice` agree.
    """
    cells = lattice(model, frame, zoom or zoom_for(model, frame))
    is_volume = bool(cells[0] > 1)
    padded = -(-np.array(frame.shape) // cells) * cells
    z, y, x = (padded // cells * CELL).tolist()
    planes, rows, columns = padded.tolist()
    after = (padded - frame.shape).tolist()
    with _ONE_AT_A_TIME, torch.inference_mode():
        values = inputs(model, frame)
        values = functional.pad(values, (0, after[2], 0, after[1], 0, after[0]), "replicate")
        values, network = resized(values, (y, x)), _network(model)
        if is_volume:
            values = resized(values.transpose(1, 2), (z, x)).transpose(1, 2)
            views = (chances(network, model, values.transpose(1, it)) for it in (1, 2, 3))
            found = reduce(torch.add, (it.transpose(1, n) for n, it in enumerate(views, 1))) / 3
            found = resized(found.transpose(1, 2), (planes, x)).transpose(1, 2)
        else:
            found = chances(network, model, values)
        found = resized(found[:, : frame.shape[0]], (rows, columns))
    return np.ascontiguousarray(found[..., : frame.shape[1], : frame.shape[2]].numpy())


def chances(network: Network, model: Model, values: Tensor) -> Tensor:
    """The (K, N, Y, X) maps of (C, N, Y, X) planes, made in blocks to bound the memory."""
    _, count, rows, columns = values.shape
    values = functional.pad(values, (0, -columns % 8, 0, -rows % 8), "replicate")
    found = torch.empty(len(model.classes) or OBJECT_MAPS, *values.shape[1:])
    batch = max(_PIXELS_AT_ONCE // (rows * columns), 1)
    for n, (read_y, y), (read_x, x) in product(
        range(0, count, batch), _blocks(values.shape[2]), _blocks(values.shape[3])
    ):
        checkpoint()
        with fast_arithmetic():
            logits = network(values[:, n : n + batch, read_y, read_x].transpose(0, 1).to(device()))
        block = logits.softmax(1) if model.classes else logits[:, :OBJECT_MAPS].sigmoid()
        found[:, n : n + batch, read_y, read_x][..., y, x] = block[..., y, x].transpose(0, 1).cpu()
    return found[..., :rows, :columns]


def _blocks(length: int) -> list[tuple[slice, slice]]:
    """What each block reads of an axis, and which part of that is its own."""
    step = _BLOCK if length > _BLOCK + 2 * REACH else length
    spans = [(start, min(start, REACH)) for start in range(0, length, step)]
    return [(slice(at - halo, at + step + REACH), slice(halo, halo + step)) for at, halo in spans]


@lru_cache(maxsize=2)
def _network(model: Model) -> Network:
    with torch.random.fork_rng(devices=[]):
        return Network(model).eval()
