"""A small U-Net on the first three stages of ResNet-18, whose names its encoder keeps."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from .model import Model

OBJECT_MAPS = 3
"""Foreground, boundary and depth. Two more outputs, the way to the centre, only help to train."""


@cache
def device() -> torch.device:
    """CUDA or MPS if there is one, and else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def fast_arithmetic() -> AbstractContextManager[object]:
    """bfloat16, on processors that have instructions for it."""
    has = torch.cpu.get_capabilities()
    is_fast = device().type == "cpu" and bool(has.get("avx512_bf16") or has.get("amx_bf16"))
    return torch.autocast("cpu", torch.bfloat16, is_fast)


def _conv(inputs: int, outputs: int, dilation: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, 3, 1, dilation, dilation, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn1, self.bn2 = nn.BatchNorm2d(outputs), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        return torch.relu_(y + self.downsample(x))


class _Encoder(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(channels, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1 = nn.Sequential(_Block(64, 64), _Block(64, 64))
        self.layer2 = nn.Sequential(_Block(64, 128), _Block(128, 128))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        half = self.bn1(self.conv1(x)).relu_()
        quarter = self.layer1(functional.max_pool2d(half, 3, 2, 1))
        return half, quarter, self.layer2(quarter)


def read_resnet(path: Path) -> dict[str, Tensor]:
    """The weights in `path`, or a ValueError if they are not those that the encoder takes."""
    try:
        weights = load_file(path)
    except SafetensorError:
        raise ValueError(f"{path} is not a safetensors file, or is cut short.") from None
    with torch.device("meta"):
        wanted = _Encoder(3).state_dict()
    if any(name not in weights or weights[name].shape != it.shape for name, it in wanted.items()):
        raise ValueError(f"{path} does not hold the weights of ResNet-18.")
    return weights


class Network(nn.Module):
    """From (N, C, Y, X), with sides that are multiples of 8, to as many logits for each pixel."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.encoder = _Encoder(model.channel_count)
        self.narrow = nn.Conv2d(128, 64, 1)
        self.context = nn.ModuleList([_conv(64, 64), _conv(64, 64, 2)])
        self.skips = nn.ModuleList([nn.Conv2d(64, 64, 1), nn.Conv2d(64, 32, 1)])
        self.stages = nn.ModuleList([_conv(64, 32), _conv(32, 32)])
        # The last stage works on 2 x 2 blocks, which is far quicker than few channels at full size.
        self.detail = _conv(4 * model.channel_count, 32)
        self.head = nn.Conv2d(32, 4 * (len(model.classes) or OBJECT_MAPS + 2), 3, 1, 1)
        if model.weights:
            shapes = {name: it.shape for name, it in self.state_dict().items()}
            if shapes != {name: it.shape for name, it in model.weights.items()}:
                raise ValueError("The model's weights do not fit its network: learn it anew.")
            self.load_state_dict({name: torch.tensor(it) for name, it in model.weights.items()})
        self.to(device(), memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor) -> Tensor:
        """The logits."""
        half, quarter, eighth = self.encoder(x.contiguous(memory_format=torch.channels_last))
        y = self.narrow(eighth)
        for conv in self.context:
            y = y + conv(y)
        for stage, skip, features in zip(self.stages, self.skips, (quarter, half), strict=True):
            y = stage(functional.interpolate(y, scale_factor=2.0) + skip(features))
        blocks = functional.pixel_unshuffle(x, 2).contiguous(memory_format=torch.channels_last)
        return functional.pixel_shuffle(self.head(y + self.detail(blocks)).float().contiguous(), 2)

    def start_from(self, resnet: Mapping[str, Tensor], is_colour: bool) -> None:
        """Take the encoder from ResNet-18. Channels other than RGB share its grey filters."""
        state = {name: resnet[name] for name in self.encoder.state_dict()}
        if not is_colour:
            count = self.encoder.conv1.in_channels
            state["conv1.weight"] = (
                state["conv1.weight"].sum(1, True).repeat(1, count, 1, 1) / count
            )
        self.encoder.load_state_dict(state)
