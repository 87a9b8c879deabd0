"""Trains the grain network by gradient descent. Every batch follows from the seed and the step, so a run can resume."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from overpaint.engine.grain import PATCH, PATCH_VALUES, GrainNet
from overpaint.engine.hardware import Hardware
from overpaint.store import write_atomically
from overpaint.training.pairs import Pair
from overpaint.training.samples import draw_batch

VERSION = 2
CHECKPOINT_STEPS = 250
_PAIRS, _SIDE = 24, 80
_SPARED = 0.35  # of the pairs; from degraded ones alone the network takes far longer to find the trace
_KERNEL_RATE, _OTHER_RATE = 3e-3, 2e-3
_WARM_UP_STEPS, _COOL_DOWN_SHARE = 30, 0.7


def fit_grain(
    pairs: Sequence[Pair], steps: int, seed: int, hardware: Hardware, checkpoint: Path, show: Callable[[int], None]
) -> dict[str, Tensor]:
    torch.manual_seed(seed)
    net = GrainNet()
    net.whitening.copy_(_whitening(draw_batch(pairs, 192, _SIDE, f"{seed}-whitening")[0]))
    net.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    kernels = [weight for weight in net.parameters() if weight.ndim == 4 and len(weight) > 1]
    others = [weight for weight in net.parameters() if all(weight is not kernel for kernel in kernels)]
    matrices = [_as_matrix(kernel.detach()) for kernel in kernels]  # views, as Muon takes only matrices
    optimisers: dict[torch.optim.Optimizer, float] = {
        torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"): _KERNEL_RATE,
        torch.optim.AdamW(others): _OTHER_RATE,
    }
    parts: list[GrainNet | torch.optim.Optimizer] = [net, *optimisers]

    start = 0
    if checkpoint.exists():
        start, states = torch.load(checkpoint, hardware.device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for step in range(start, steps):
        pictures, rebuilt = draw_batch(pairs, _PAIRS, _SIDE, f"{seed}-grain-{step}", _SPARED)
        logits = net(pictures.to(hardware.device), hardware.dtype)
        targets = functional.adaptive_avg_pool2d(rebuilt, logits.shape[-1]).to(hardware.device)
        net.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, targets).backward()
        for kernel, matrix in zip(kernels, matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for optimiser, rate in optimisers.items():
            optimiser.param_groups[0]["lr"] = rate * min(
                1, (step + 1) / _WARM_UP_STEPS, (1 - step / steps) / _COOL_DOWN_SHARE
            )
            optimiser.step()
        if (step + 1) % CHECKPOINT_STEPS == 0:
            buffer = io.BytesIO()
            torch.save((step + 1, [part.state_dict() for part in parts]), buffer)
            write_atomically(checkpoint, buffer.getvalue())
        show(step + 1)
    return {name: value.cpu().contiguous() for name, value in net.state_dict().items()}


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _whitening(pictures: Tensor) -> Tensor:
    """From Tyler's estimate of the patches' scatter, in which a strong edge counts no more than a calm patch."""
    patches = functional.unfold(pictures * 127.5, PATCH, stride=6).mT.reshape(-1, PATCH_VALUES).double()
    weights = torch.ones(len(patches), 1)
    for _ in range(6):
        variances, directions = torch.linalg.eigh((patches * weights).T @ patches / len(patches))
        weights = 1 / (((patches @ directions).square() / (variances + 1e-3)).mean(1, keepdim=True) + 0.05)
    return (127.5 * directions / (variances + 0.02).sqrt()).T.reshape(PATCH_VALUES, 3, PATCH, PATCH)
