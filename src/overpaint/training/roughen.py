"""Latents as a weak inpainter leaves them: smeared, noisy or out of place."""

import torch
from torch import Tensor
from torch.nn import functional

VERSION = 1


def roughen(latents: Tensor, seed: int) -> Tensor:
    draw = torch.Generator().manual_seed(seed)
    kind, strength = torch.rand(2, generator=draw).tolist()
    smooth = functional.avg_pool2d(latents, 3, 1, 1, count_include_pad=False)
    if kind < 0.4:
        return latents.lerp(smooth, 0.15 + 0.4 * strength)
    if kind < 0.7:
        return latents + torch.randn(latents.shape, generator=draw) * (latents - smooth).std() * (0.2 + 0.5 * strength)
    shifts = torch.randn(len(latents), 2, 8, 8, generator=draw) * (0.02 + 0.04 * strength)
    grid = functional.affine_grid(torch.eye(2, 3).expand(len(latents), 2, 3), list(latents.shape), align_corners=False)
    grid += functional.interpolate(shifts, latents.shape[2:], mode="bicubic").permute(0, 2, 3, 1)
    return functional.grid_sample(latents, grid, "nearest", "border", align_corners=False)
