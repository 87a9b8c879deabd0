"""Goes on training the grain network together with its seam branch, on reconstructions and on repaints."""

import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from overpaint.engine.hardware import Hardware
from overpaint.tracer.grain import STRIDE, SeamNet
from overpaint.training.descent import descend
from overpaint.training.fit_grain import SPARED
from overpaint.training.pairs import Pair
from overpaint.training.repaint import draw_repaints
from overpaint.training.samples import draw_batch

VERSION = 1
_PLAIN, _REPAINTS, _UNTOUCHED, _SIDE = 10, 12, 2, 112
_RATE = 2e-3


def fit_seams(
    pairs: Sequence[Pair],
    start: Mapping[str, Tensor],
    steps: int,
    seed: int,
    hardware: Hardware,
    checkpoint: Path,
    show: Callable[[int], None],
) -> dict[str, Tensor]:
    """`start` holds the weights of the grain network alone."""
    torch.manual_seed(seed)
    net = SeamNet()
    net.load_state_dict(net.state_dict() | dict(start))
    net.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(step: int) -> Tensor:
        plain = draw_batch(pairs, _PLAIN, _SIDE, f"{seed}-plain-{step}", SPARED)
        repaints = draw_repaints(pairs, _REPAINTS, _UNTOUCHED, _SIDE, random.Random(f"{seed}-seams-{step}"))
        pictures, rebuilt = (torch.cat(both).to(hardware.device) for both in zip(plain, repaints, strict=True))
        targets = functional.avg_pool2d(rebuilt, STRIDE).expand(-1, 2, -1, -1)
        losses = functional.binary_cross_entropy_with_logits(net(pictures, hardware), targets, reduction="none")
        # The first output judges whole images, so it must not learn to lean on seams.
        return losses[: 2 * _PLAIN, 0].mean() + losses[:, 1].mean()

    descend(net, loss, steps, _RATE, checkpoint, show)
    return {name: value.cpu().contiguous() for name, value in net.state_dict().items()}
