"""The region head: from the structure features of a window to where in it something was repainted.

Repainted places are not only smoother than photos, as reconstructions are. They are also noisier, off in tone or out
of line with their surroundings, and no single linear readout points all of those ways.
"""

import torch
from torch import Tensor, nn

from overpaint.tracer.structure import BLOCKS, WIDTH, as_grids

INPUTS = BLOCKS.stop * WIDTH  # from the earliest blocks too, which see seams best
_READOUTS, _PROJECTIONS, _CHANNELS = 2, 126, 64


class RegionHead(nn.Module):
    centre: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(INPUTS))
        self.projection = nn.Linear(INPUTS, _PROJECTIONS)
        self.layers = nn.Sequential(
            *(nn.Conv2d(_PROJECTIONS + _READOUTS, _CHANNELS, 3, padding=1), nn.GELU()),
            *(nn.Conv2d(_CHANNELS, _CHANNELS, 3, padding=1), nn.GELU()),
            nn.Conv2d(_CHANNELS, 1, 1),
        )

    def forward(self, inputs: Tensor, readouts: Tensor, whitening: Tensor | None = None) -> Tensor:
        """From the results of `read_out`, of which it overwrites the first, to a grid of logits for each window."""
        weight = self.projection.weight if whitening is None else self.projection.weight @ whitening
        projected = nn.functional.gelu(nn.functional.linear(inputs.sub_(self.centre), weight, self.projection.bias))
        return self.layers(as_grids(torch.cat([projected, 2 * readouts.to(projected)], 2))).float()
