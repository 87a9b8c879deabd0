"""Gradient descent with Muon. Every batch follows from the step's number, so a run can resume."""

import io
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from overpaint.storage.store import write_atomically

CHECKPOINT_STEPS = 250
_OTHER_RATE = 2e-3
_WARM_UP_STEPS, _COOL_DOWN_SHARE = 30, 0.7


def descend(
    net: nn.Module,
    loss: Callable[[int], Tensor],
    steps: int,
    rate: float,
    checkpoint: Path,
    show: Callable[[int], None],
) -> None:
    """`net` is channels-last, and `rate` is that of its matrices and kernels."""
    kernels = [weight for weight in net.parameters() if weight.ndim > 1 and len(weight) > 1]
    others = [weight for weight in net.parameters() if all(weight is not kernel for kernel in kernels)]
    matrices = [_as_matrix(kernel.detach()) for kernel in kernels]  # views, as Muon takes only matrices
    optimisers: dict[torch.optim.Optimizer, float] = {
        torch.optim.Muon(matrices, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"): rate,
        torch.optim.AdamW(others): _OTHER_RATE,
    }
    parts: list[nn.Module | torch.optim.Optimizer] = [net, *optimisers]

    start = 0
    if checkpoint.exists():
        start, states = torch.load(io.BytesIO(checkpoint.read_bytes()), kernels[0].device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    for step in range(start, steps):
        net.zero_grad()
        loss(step).backward()
        for kernel, matrix in zip(kernels, matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for optimiser, peak in optimisers.items():
            schedule = min(1, (step + 1) / _WARM_UP_STEPS, (1 - step / steps) / _COOL_DOWN_SHARE)
            optimiser.param_groups[0]["lr"] = peak * schedule
            optimiser.step()
        if (step + 1) % CHECKPOINT_STEPS == 0:
            buffer = io.BytesIO()
            torch.save((step + 1, [part.state_dict() for part in parts]), buffer)
            write_atomically(checkpoint, buffer.getvalue())
        show(step + 1)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.movedim(1, -1).view(len(kernel), -1)
