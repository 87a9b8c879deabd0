"""COinCO's Table 4 on a dataset: which images are used, and how often each model names the replaced object."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from overpaint.context import predicting
from overpaint.context.objects import suggestions
from overpaint.dataset.records import Attempt, read_kept
from overpaint.imaging.boxes import SceneObject
from overpaint.imaging.classes import CLASSES, SUPERCATEGORY_OF
from overpaint.judges import statistical
from overpaint.output.tabular import MetricTable
from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings
from overpaint.storage.store import Partition


def usable_attempts(settings: Settings) -> dict[str, Attempt]:
    wanted = ("train", *settings.evaluation.splits)
    return {a.id: a for a in read_kept(settings.out) if a.original in SUPERCATEGORY_OF and a.split in wanted}


def fitted_and_tested(attempts: Sequence[Attempt], settings: Settings) -> tuple[list[Attempt], dict[str, Attempt]]:
    """The context model is not tested on photos that it was fitted on."""
    seen = statistical.load(settings.context_model).photos
    fitted = [attempt for attempt in attempts if attempt.split == "train"]
    tested = {a.id: a for a in attempts if a.split in settings.evaluation.splits and Path(a.photo).name not in seen}
    if not (fitted and tested):
        raise SetupError(
            f"{settings.out} needs train images, and in evaluation.splits some that the context model has not seen."
        )
    return fitted, tested


def load_neighbours(partition: Partition, ids: Iterable[str]) -> dict[str, list[SceneObject]]:
    return {id_: [SceneObject(name, tuple(box)) for name, box, _ in partition.load(id_)] for id_ in ids}


def table_4(
    fitted: Sequence[Attempt],
    tested: Sequence[Attempt],
    latents: Mapping[str, Path],
    detected: Mapping[str, list[SceneObject]],
    settings: Settings,
) -> MetricTable:
    """`latents` and the `detected` neighbours are by an attempt's id."""

    def stacked(attempts: Sequence[Attempt]) -> torch.Tensor:
        return torch.stack([load_file(latents[attempt.id])["latents"] for attempt in attempts])

    known, truth = ([attempt.original or "" for attempt in attempts] for attempts in (fitted, tested))
    annotated = [attempt.others or [] for attempt in tested]
    scores = predicting.baselines([(a.original or "", a.others or []) for a in fitted], annotated)
    scores["the paper's MLP"] = predicting.latent_mlp(stacked(fitted), known, stacked(tested))
    scores["ours, annotated neighbours"] = np.array([_ours(a, a.others or [], settings) for a in tested])
    scores["ours, detected neighbours"] = np.array([_ours(a, detected[a.id], settings) for a in tested])
    if all(attempt.others is None for attempt in tested):
        del scores["co-occurrence"], scores["ours, annotated neighbours"]
    return {name: {**predicting.accuracies(values, truth), "images": len(truth)} for name, values in scores.items()}


def _ours(attempt: Attempt, others: Sequence[SceneObject], settings: Settings) -> list[float]:
    assert attempt.box and attempt.width and attempt.height
    box = attempt.original_box or attempt.box  # an import has only the dilated box
    ranked = suggestions(box, others, (attempt.width, attempt.height), settings)
    return [ranked[name] for name in CLASSES]
