"""Fits the readouts of the structure features by ridge regression.

The trace lies in directions of very small variance. Solving for them in closed form finds in minutes what
fine-tuning by gradient descent does not.
"""

import random
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import torch
from safetensors.torch import load
from torch import Tensor
from torch.nn import functional

from overpaint.engine.hardware import Hardware
from overpaint.tracer.structure import BLOCKS, HIDDEN, TOKEN, WINDOW, WINDOW_TOKENS, load_backbone
from overpaint.training.pairs import Pair
from overpaint.training.samples import draw_batch

VERSION = 2
AREAS = ("whole", "local")
_PAIRS = 16  # in a step
_CELL = 3  # tokens; the side of the area that the local readout is fitted on
_RIDGE = 0.1  # of each feature's variance


@torch.inference_mode()
def measure(pairs: Sequence[Pair], steps: range, seed: int, hardware: Hardware) -> dict[str, Tensor]:
    """Over whole windows and over small cells: rows of mean activations, with the rebuilt share in the last column."""
    rows: dict[str, list[Tensor]] = {name: [] for name in AREAS}
    for step in steps:
        pictures, rebuilt = draw_batch(pairs, _PAIRS, WINDOW, f"{seed}-structure-{step}")
        targets = functional.avg_pool2d(rebuilt, TOKEN).permute(0, 2, 3, 1)
        blocks = [hidden for _, hidden in load_backbone(hardware).activations(pictures)][BLOCKS.start :]
        grids = [*(hidden[:, 1:].unflatten(1, (WINDOW_TOKENS, WINDOW_TOKENS)) for hidden in blocks), targets]
        top, left = random.Random(f"{seed}-{step}").choices(range(WINDOW_TOKENS - _CELL + 1), k=2)
        cells = [grid[:, top : top + _CELL, left : left + _CELL] for grid in grids]
        for name, areas in zip(AREAS, (grids, cells), strict=True):
            rows[name].append(torch.cat([area.mean((1, 2), dtype=torch.float32).cpu() for area in areas], 1).half())
    return {name: torch.cat(parts) for name, parts in rows.items()}


def solve(faithful: Sequence[Path], rough: Sequence[Path]) -> dict[str, Tensor]:
    """From files of measurements. `weight` is blocks x 2 x HIDDEN and `bias` blocks x 2: `whole`, then `local`.

    A readout is the sum over blocks. Only `local` learns from rough pairs, which stand for a weak generator's work.
    """
    whole = _ridge(rows for file in faithful for rows in load(file.read_bytes()).values())
    local = _ridge(load(file.read_bytes())["local"] for file in (*faithful[: 2 * len(rough)], *rough))
    weights, means = zip(whole, local, strict=True)
    # The bias is taken after rounding, so that it centres the weights which really run.
    weight = torch.stack(weights).view(-1, len(BLOCKS), HIDDEN).bfloat16().float()
    bias = -(weight * torch.stack(means).view_as(weight)).sum(2)
    return {"weight": weight.transpose(0, 1).contiguous(), "bias": bias.T.contiguous()}


def _ridge(chunks: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """The weights that predict the last column from the others, and those others' means."""
    covariance, mean = _moments(chunks)
    deviation = covariance.diagonal()[:-1].clamp(min=0).sqrt() + 1e-3
    system = covariance[:-1, :-1].div(deviation).div_(deviation[:, None])
    system.diagonal().add_(_RIDGE)
    solution = torch.cholesky_solve((covariance[:-1, -1] / deviation)[:, None], torch.linalg.cholesky(system))
    return solution[:, 0] / deviation, mean[:-1]


def _moments(chunks: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """The covariance and mean of all rows, a chunk at a time."""
    stream = map(Tensor.float, chunks)
    first = next(stream)
    origin = first.mean(0)  # sums about a point near the mean keep float32 exact enough
    products, sums, count = torch.zeros(len(origin), len(origin)), torch.zeros(len(origin)), 0
    for rows in (chunk - origin for chunk in chain([first], stream)):
        products.addmm_(rows.T, rows)
        sums += rows.sum(0)
        count += len(rows)
    return products.div_(count).addr_(sums / count, sums / count, alpha=-1), origin + sums / count
