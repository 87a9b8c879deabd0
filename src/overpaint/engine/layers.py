"""Faster layers for diffusers' autoencoders, each of which computes what the one that it replaces does."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv_transpose2d, pad, silu

from overpaint.engine.hardware import Hardware

# Row a says which taps of a 3-tap kernel meet one input pixel at offset a - 1 after nearest-neighbour doubling.
_DOUBLING_TAPS = torch.tensor([[0.0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])
_WINOGRAD_TAPS = torch.tensor([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]])
_WINOGRAD_CHANNELS = 256  # with fewer, its additions cost what its multiplications save
_STRIP_VALUES = 2**22  # at a time, to stay in the processor's cache


class FoldedUpsampler(nn.Module):
    """Nearest-neighbour doubling and a 3x3 convolution as one transposed convolution: 4/9 of the multiplications."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.einsum("ak,oikl,bl->ioab", _DOUBLING_TAPS, conv.weight, _DOUBLING_TAPS))
        self.bias = conv.bias

    def forward(self, features: Tensor) -> Tensor:
        return conv_transpose2d(features, self.weight, self.bias, stride=2, padding=1)


class Winograd:
    """A 3x3 convolution by F(2x2, 3x3) (Lavin and Gray, 2016): 16 multiplications for four pixels, in place of 36."""

    def __init__(self, conv: nn.Conv2d, hardware: Hardware) -> None:
        assert conv.bias is not None
        taps = torch.kron(_WINOGRAD_TAPS, _WINOGRAD_TAPS) @ conv.weight.flatten(0, 1).flatten(1).T
        weights = taps.to(hardware.dtype).view(4, 4, conv.out_channels, conv.in_channels)
        bias = conv.bias.to(hardware.dtype)  # product (1, 1) is the one that is added to each of the four pixels
        self.products = [
            [hardware.linear(weights[a, b], bias if a == b == 1 else None) for b in range(4)] for a in range(4)
        ]

    def __call__(self, features: Tensor) -> Tensor:
        _, channels, height, width = features.shape
        padded = pad(features.permute(0, 2, 3, 1), (0, 0, 1, 1 + width % 2, 1, 1 + height % 2))
        rows = 2 * max(1, _STRIP_VALUES // (2 * width * channels))
        strips = [self._convolve(padded[:, top : top + rows + 2]) for top in range(0, height, rows)]
        whole = torch.cat(strips, 1) if len(strips) > 1 else strips[0]
        return whole[:, :height, :width].contiguous().permute(0, 3, 1, 2)

    def _convolve(self, strip: Tensor) -> Tensor:
        lines = [
            _gather([product(part) for product, part in zip(products, _spread(line, 2), strict=True)], 2)
            for products, line in zip(self.products, _spread(strip, 1), strict=True)
        ]
        return _gather(lines, 1)


def _spread(values: Tensor, axis: int) -> list[Tensor]:
    first, second, third, fourth = values.unfold(axis, 4, 2).unbind(-1)
    return [first - third, second + third, third - second, second - fourth]


def _gather(products: Sequence[Tensor], axis: int) -> Tensor:
    first, second, third, fourth = products
    pair = first.add_(second).add_(third), second.sub_(third).sub_(fourth)
    return torch.stack(pair, axis + 1).flatten(axis, axis + 1)


def _convolution(conv: nn.Conv2d, hardware: Hardware) -> Callable[[Tensor], Tensor]:
    if hardware.device.type == "cpu" and conv.out_channels >= _WINOGRAD_CHANNELS:
        return Winograd(conv, hardware)
    return hardware.convolution(hardware.place(conv))


class LeanBlock(nn.Module):
    """A residual block that makes four tensors of the features' size, where diffusers' makes eight."""

    def __init__(self, block: Any, hardware: Hardware) -> None:
        super().__init__()
        self.norm1, self.norm2, self.shortcut = block.norm1, block.norm2, block.conv_shortcut or nn.Identity()
        self.conv1, self.conv2 = _convolution(block.conv1, hardware), _convolution(block.conv2, hardware)

    @staticmethod
    def can_replace(block: Any) -> bool:
        plain = type(block).__name__ == "ResnetBlock2D" and block.time_emb_proj is None
        return plain and isinstance(block.nonlinearity, nn.SiLU) and block.output_scale_factor == 1

    def forward(self, features: Tensor, temb: None = None) -> Tensor:
        change = self.conv1(silu(self.norm1(features), inplace=True))
        return self.conv2(silu(self.norm2(change), inplace=True)).add_(self.shortcut(features))
