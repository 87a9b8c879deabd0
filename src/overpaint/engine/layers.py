"""Faster layers for diffusers' autoencoders and for VGG, each of which computes what the one that it replaces does."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import conv_transpose2d, interpolate, pad, silu, unfold

# Row a says which taps of a 3-tap kernel meet one input pixel at offset a - 1 after nearest-neighbour doubling.
_DOUBLING_TAPS = torch.tensor([[0.0, 0, 1], [0, 1, 1], [1, 1, 0], [1, 0, 0]])
_WINOGRAD_CHANNELS = 64  # with fewer, transforming the tiles costs more than it saves
_WINOGRAD_PLACES = 24 * 24  # with fewer, transforming the kernel does
_TILE, _PATCH = 6, 8  # px; a tile of the output, and the patch of the input that it depends on
_STRIP_TILES = 160  # with fewer the matrix products are slow, and with more they leave the cache


def _evaluation(terms: int) -> Tensor:
    """From a polynomial's coefficients to its values at the points that round best. The last point is infinity."""
    points = torch.tensor([0, 1, -1, 2, -2, 0.5, -0.5], dtype=torch.float64)
    return torch.cat([points[:, None] ** torch.arange(terms), torch.eye(terms)[-1:]])


_FROM_KERNEL = torch.kron(_evaluation(3), _evaluation(3)).float()
_FROM_PATCH = _evaluation(_PATCH).inverse().T.float().contiguous()
_TO_TILE = _evaluation(_TILE).T.float().contiguous()


def _along_both_axes(transform: Tensor, patches: Tensor) -> Tensor:
    """The patches' rows and columns are the first two axes."""
    return transform @ (transform @ patches.reshape(_PATCH, -1)).view(len(transform), _PATCH, -1)


class WinogradConv(nn.Module):
    """A 3x3 convolution in a fifth of the multiplications (Lavin and Gray, 2016), for float32 on a CPU."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight, self.bias = conv.weight, conv.bias

    @staticmethod
    def can_replace(layer: nn.Module) -> bool:
        if type(layer) is not nn.Conv2d or min(layer.in_channels, layer.out_channels) < _WINOGRAD_CHANNELS:
            return False
        plain = layer.stride == layer.padding == layer.dilation == (1, 1) and layer.padding_mode == "zeros"
        return plain and layer.kernel_size == (3, 3) and layer.groups == 1

    def forward(self, features: Tensor, prepare: Callable[[Tensor], Tensor] = torch.positive, zoom: int = 1) -> Tensor:
        """`prepare` turns each place of the input into `zoom` by `zoom` places, and is given a strip at a time."""
        count, height, width = len(features), zoom * features.shape[2], zoom * features.shape[3]
        outputs, inputs = self.weight.shape[:2]
        bias = features.new_zeros(outputs) if self.bias is None else self.bias
        if count * height * width < _WINOGRAD_PLACES:
            # `conv2d` would spend longer on laying the weights out anew than on so few places.
            columns = unfold(prepare(features), 3, padding=1).transpose(0, 1).flatten(1)
            direct = torch.addmm(bias[:, None], self.weight.flatten(1), columns)
            return direct.view(outputs, count, height, width).transpose(0, 1)
        # Made anew each time, since it is seven times the size of the weights. One product for each output stays in
        # the cache, which makes it three times as fast as one product for all.
        kernel = (_FROM_KERNEL @ self.weight.flatten(2).mT).permute(1, 2, 0)
        down, across = math.ceil(height / _TILE), math.ceil(width / _TILE)
        rows = _TILE * math.ceil(down / math.ceil(count * down * across / _STRIP_TILES))
        result = features.new_empty(count, height, width, outputs)
        for top in range(0, height, rows):
            start, stop = max(top - 1, 0), top + rows + 1
            strip = prepare(features[:, :, start // zoom : math.ceil(stop / zoom)]).permute(0, 2, 3, 1)
            strip = strip[:, start % zoom : start % zoom + stop - start]
            below = max(min(stop, down * _TILE + 1) - height, 0)
            strip = pad(strip, (0, 0, 1, across * _TILE + 1 - width, int(top == 0), below))
            patches = strip.unfold(1, _PATCH, _TILE).unfold(2, _PATCH, _TILE).permute(4, 5, 0, 1, 2, 3)
            products = _along_both_axes(_FROM_PATCH, patches).view(len(kernel), -1, inputs) @ kernel
            tiles = _along_both_axes(_TO_TILE, products).view(_TILE, _TILE, count, -1, across, outputs)
            strip = tiles.permute(2, 3, 0, 4, 1, 5).reshape(count, -1, across * _TILE, outputs)
            torch.add(strip[:, : height - top, :width], bias, out=result[:, top : top + rows])
        return result.permute(0, 3, 1, 2)


def use_winograd(model: nn.Module) -> nn.Module:
    """In place of `Hardware.place`. The weights stay as they were loaded, which saves a copy of them."""
    for parent in list(model.modules()):
        for name, layer in parent.named_children():
            if WinogradConv.can_replace(layer):
                setattr(parent, name, WinogradConv(cast(nn.Conv2d, layer)))
    return nn.Module.float(model).eval().requires_grad_(False)


class FoldedUpsampler(nn.Module):
    """Nearest-neighbour doubling and a 3x3 convolution as one transposed convolution: 4/9 of the multiplications."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.einsum("ak,oikl,bl->ioab", _DOUBLING_TAPS, conv.weight, _DOUBLING_TAPS))
        self.bias = conv.bias

    def forward(self, features: Tensor) -> Tensor:
        return conv_transpose2d(features, self.weight, self.bias, stride=2, padding=1)


class WinogradUpsampler(WinogradConv):
    """Doubles the features a strip at a time. It is faster than the folded one."""

    def forward(self, features: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(features, partial(interpolate, scale_factor=2), 2)


def replace_upsamplers(model: Any, winograd: bool = False) -> None:
    for stage in model.decoder.up_blocks:
        if getattr(stage, "upsamplers", None):
            conv = stage.upsamplers[0].conv
            kind = WinogradUpsampler if winograd and WinogradConv.can_replace(conv) else FoldedUpsampler
            stage.upsamplers[0] = kind(conv)


class LeanBlock(nn.Module):
    """A residual block that makes at most four tensors of the features' size, where diffusers' makes eight."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        self.norm1, self.norm2, self.shortcut = block.norm1, block.norm2, block.conv_shortcut or nn.Identity()
        self.conv1, self.conv2 = block.conv1, block.conv2

    @staticmethod
    def can_replace(block: Any) -> bool:
        plain = type(block).__name__ == "ResnetBlock2D" and block.time_emb_proj is None
        return plain and isinstance(block.nonlinearity, nn.SiLU) and block.output_scale_factor == 1

    def forward(self, features: Tensor, temb: None = None) -> Tensor:
        change = _half_block(self.norm2, self.conv2, _half_block(self.norm1, self.conv1, features))
        return change.add_(self.shortcut(features))


def _half_block(norm: nn.GroupNorm, conv: nn.Module, features: Tensor) -> Tensor:
    """Where the convolution works in strips, so does the normalisation, and its result is never whole in memory."""
    if not isinstance(conv, WinogradConv):
        return conv(silu(norm(features), inplace=True))
    # Summed by row and then in float64, which is several times as fast as `var_mean`.
    rows = features.permute(0, 2, 3, 1)
    squares = torch.cat([some.square().mean(2) for some in rows.split(_TILE, 1)], 1)
    by_row = rows.mean(2).mT.double(), squares.mT.double()
    mean, power = (
        part.reshape(len(part), norm.num_groups, -1).mean(2).repeat_interleave(norm.num_channels // norm.num_groups, 1)
        for part in by_row
    )
    gain = norm.weight * ((power - mean**2).clamp(min=0) + norm.eps).rsqrt()
    scale, shift = (part.float()[..., None, None] for part in (gain, norm.bias - mean * gain))
    return conv(features, lambda strip: silu((strip * scale).add_(shift), inplace=True))
