"""Trains the grain network."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from overpaint.engine.hardware import Hardware
from overpaint.tracer.grain import PATCH, PATCH_VALUES, GrainNet
from overpaint.training.descent import descend
from overpaint.training.pairs import Pair
from overpaint.training.samples import draw_batch

VERSION = 2
_PAIRS, _SIDE = 24, 80
SPARED = 0.35  # of the pairs; from degraded ones alone the network takes far longer to find the trace
_RATE = 3e-3


def fit_grain(
    pairs: Sequence[Pair], steps: int, seed: int, hardware: Hardware, checkpoint: Path, show: Callable[[int], None]
) -> dict[str, Tensor]:
    torch.manual_seed(seed)
    net = GrainNet()
    net.whitening.copy_(_whitening(draw_batch(pairs, 192, _SIDE, f"{seed}-whitening")[0]))
    net.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def loss(step: int) -> Tensor:
        pictures, rebuilt = draw_batch(pairs, _PAIRS, _SIDE, f"{seed}-grain-{step}", SPARED)
        logits = net(pictures.to(hardware.device), hardware)
        targets = functional.adaptive_avg_pool2d(rebuilt, logits.shape[-1]).to(hardware.device)
        return functional.binary_cross_entropy_with_logits(logits, targets)

    descend(net, loss, steps, _RATE, checkpoint, show)
    return {name: value.cpu().contiguous() for name, value in net.state_dict().items()}


def _whitening(pictures: Tensor) -> Tensor:
    """From Tyler's estimate of the patches' scatter, in which a strong edge counts no more than a calm patch."""
    patches = functional.unfold(pictures * 127.5, PATCH, stride=6).mT.reshape(-1, PATCH_VALUES).double()
    weights = torch.ones(len(patches), 1)
    for _ in range(6):
        variances, directions = torch.linalg.eigh((patches * weights).T @ patches / len(patches))
        weights = 1 / (((patches @ directions).square() / (variances + 1e-3)).mean(1, keepdim=True) + 0.05)
    return (127.5 * directions / (variances + 0.02).sqrt()).T.reshape(PATCH_VALUES, 3, PATCH, PATCH)
