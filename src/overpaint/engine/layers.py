"""Faster layers for diffusers' autoencoders, each of which computes what the one that it replaces does."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import conv_transpose2d, silu

# Row a says which taps of a 3-tap kernel meet one input pixel at offset a - 1 after nearest-neighbour doubling.
_DOUBLING_TAPS = torch.tensor([[0.0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])


class FoldedUpsampler(nn.Module):
    """Nearest-neighbour doubling and a 3x3 convolution as one transposed convolution: 4/9 of the multiplications."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.einsum("ak,oikl,bl->ioab", _DOUBLING_TAPS, conv.weight, _DOUBLING_TAPS))
        self.bias = conv.bias

    def forward(self, features: Tensor) -> Tensor:
        return conv_transpose2d(features, self.weight, self.bias, stride=2, padding=1)


class LeanBlock(nn.Module):
    """A residual block that makes four tensors of the features' size, where diffusers' makes eight."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.norm1, self.norm2, self.shortcut = block.norm1, block.norm2, block.conv_shortcut or nn.Identity()
        self.conv1, self.conv2 = block.conv1, block.conv2

    @staticmethod
    def can_replace(block: Any) -> bool:
        plain = type(block).__name__ == "ResnetBlock2D" and block.time_emb_proj is None
        return plain and isinstance(block.nonlinearity, nn.SiLU) and block.output_scale_factor == 1

    def forward(self, features: Tensor, temb: None = None) -> Tensor:
        change = self.conv1(silu(self.norm1(features), inplace=True))
        return self.conv2(silu(self.norm2(change), inplace=True)).add_(self.shortcut(features))
