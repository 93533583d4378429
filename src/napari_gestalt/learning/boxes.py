"""SAM 2.1 (Ravi et al. 2024): a slow look at a picture, and then a quick outline for each box."""

from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from transformers import Sam2Config, Sam2Model

from ..core.arrays import Bools, Floats
from ..core.frame import Frame
from ..core.progress import checkpoint
from .hub import SAM

THRESHOLD = -1.0
"""Chosen by benchmarks/boxes.py --fit. SAM's own, 0, leaves out the faint rims of cells."""

_SIDE = 1024
_MOST_STRETCH = 1.5  # SAM learned from photos that were stretched to squares.
_MEAN, _DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]


_loading = Lock()


def load_sam(folder: Path) -> Any:
    """The network in `folder`. An OSError says why there is none."""
    with _loading:
        return _loaded(folder)


@lru_cache(maxsize=1)
def _loaded(folder: Path) -> Any:
    checkpoint(f"Loading {SAM.name}")
    try:
        network, found = Sam2Model.from_pretrained(
            folder,
            config=Sam2Config.from_json_file(folder / "config.json"),
            use_safetensors=True,
            output_loading_info=True,
        )
    except Exception as error:  # JSON, safetensors and transformers each have their own.
        raise OSError(f"The files in {folder} are damaged, or not {SAM.name}: {error}") from error
    if found["missing_keys"]:
        raise OSError(f"The weights in {folder} are not those of {SAM.name}.")
    for block in network.vision_encoder.backbone.blocks:
        block.register_forward_pre_hook(lambda *_: checkpoint())
    return network.eval()


class Embedding:
    """What SAM sees in a frame of one plane."""

    def __init__(self, network: Any, frame: Frame) -> None:
        checkpoint("Preparing the view")
        extents = frame.shape[1:] * frame.spacing[1:]
        shares = np.minimum(_MOST_STRETCH * extents / extents.max(), 1)
        rows, columns = np.ceil(_SIDE * shares).astype(int).tolist()
        self._network, self._zoom = network, np.divide((rows, columns), frame.shape[1:])
        picture = functional.interpolate(
            torch.from_numpy(_picture(frame))[None],
            (rows, columns),
            mode="bilinear",
            antialias=True,
        )
        picture = functional.pad(
            (picture - _MEAN) / _DEVIATION, (0, _SIDE - columns, 0, _SIDE - rows)
        )
        able = torch.cpu.get_capabilities()
        is_fast = bool(able.get("avx512_bf16") or able.get("amx_bf16"))
        with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=is_fast):
            self._maps = [each.float() for each in network.get_image_embeddings(picture)]

    def outline(self, box: tuple[slice, slice]) -> Bools:
        """The object's pixels within `box`."""
        from scipy.ndimage import affine_transform

        start, stop = np.array([(span.start, span.stop) for span in box]).T
        corners = (np.array([start, stop]) * self._zoom - 0.5)[:, ::-1].reshape(1, 1, 4)
        with torch.inference_mode():  # Not in bfloat16, which would move the corners.
            odds = self._network(
                image_embeddings=self._maps,
                input_boxes=torch.tensor(corners.tolist()),
                multimask_output=False,
            ).pred_masks.numpy()[0, 0, 0]
        step = self._zoom * len(odds) / _SIDE
        offset = (start + 0.5) * step - 0.5
        odds = affine_transform(odds, step, offset, tuple(stop - start), order=1, mode="nearest")
        return np.asarray(odds > THRESHOLD)


def _picture(frame: Frame) -> Floats:
    """RGB or grey, from 0 to 1. SAM outlines cells better in grey than in false colours."""
    if frame.rgb is not None:
        return np.asarray(frame.rgb[:, 0] / np.float32(255))
    values = frame.values[:, 0]
    low, high = np.percentile(values, (0.1, 99.9), axis=(1, 2), keepdims=True).astype(np.float32)
    stretched = np.clip((values - low) / np.maximum(high - low, np.float32(1)), 0, 1)
    return np.asarray(stretched.mean(axis=0, keepdims=True))
