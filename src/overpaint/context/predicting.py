"""Objects-from-context (COinCO's Table 4): the paper's MLP on latents, the baselines, and top-k accuracy."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from overpaint.imaging.boxes import SceneObject
from overpaint.imaging.classes import CLASSES, SUPERCATEGORY_OF

SIDE = 256  # px of the image and the mask
TOPS = (1, 3, 5)
_STEPS_AT_LEAST, _EPOCHS, _BATCH = 100, 20, 64
_SUPERCATEGORIES = np.unique([SUPERCATEGORY_OF[name] for name in CLASSES], return_inverse=True)[1]

Scores = NDArray[np.floating]
"""Queries x classes: probabilities, or counts in proportion to them."""


def accuracies(scores: Scores, truth: Sequence[str]) -> dict[str, float]:
    """Ties count by their expected share, so a model that knows nothing gets exactly chance."""
    classes = np.array([CLASSES.index(name) for name in truth])
    summed = np.stack([scores[:, number == _SUPERCATEGORIES].sum(1) for number in np.unique(_SUPERCATEGORIES)], 1)
    figures: dict[str, float] = {}
    for level, values, right in (("instance", scores, classes), ("supercategory", summed, _SUPERCATEGORIES[classes])):
        own = values[np.arange(len(values)), right, None]
        above, tied = (values > own).sum(1), (values == own).sum(1)
        figures |= {f"{level} top-{top}": float(((top - above) / tied).clip(0, 1).mean()) for top in TOPS}
    return figures


def baselines(
    fitted: Sequence[tuple[str, Sequence[SceneObject]]], tested: Sequence[Sequence[SceneObject]]
) -> dict[str, Scores]:
    """`fitted` holds objects with their neighbours, and `tested` neighbours alone."""

    def presence(objects: Sequence[SceneObject]) -> NDArray[np.bool_]:
        return np.isin(CLASSES, [obj.name for obj in objects])

    prior, together = np.zeros(len(CLASSES)), np.zeros((len(CLASSES), len(CLASSES)))
    for name, others in fitted:
        prior[CLASSES.index(name)] += 1
        together[presence(others), CLASSES.index(name)] += 1
    return {
        "random": np.zeros((len(tested), len(CLASSES))),
        "class prior": np.tile(prior, (len(tested), 1)),
        "co-occurrence": np.array([presence(others) for others in tested]) @ together,
    }


def latent_mlp(fitted: Tensor, names: Sequence[str], tested: Tensor) -> Scores:
    """Rows are the latents of an inpainted image and of its mask."""
    torch.manual_seed(0)
    widths, layers = (fitted.shape[1], 512, 256, 128), []
    for before, after in pairwise(widths):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(0.3)]
    net = nn.Sequential(*layers, nn.Linear(widths[-1], len(CLASSES)))
    sample, truth = fitted[:4096].float(), torch.tensor([CLASSES.index(name) for name in names])
    mean, deviation = sample.mean(0), sample.std() + 1e-6
    optimiser = torch.optim.AdamW(net.parameters(), 3e-4, fused=True)
    for _ in range(max(_STEPS_AT_LEAST, _EPOCHS * len(fitted) // _BATCH)):
        drawn = torch.randint(len(fitted), (_BATCH,))
        optimiser.zero_grad()
        nn.functional.cross_entropy(net((fitted[drawn] - mean) / deviation), truth[drawn]).backward()
        optimiser.step()
    with torch.no_grad():
        return net.eval()((tested - mean) / deviation).softmax(1).numpy()
