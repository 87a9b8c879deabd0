"""A dataset in, COinCO's Table 4 out: how well each model names the object that was replaced."""

from pathlib import Path

import numpy as np
import torch
from prefect import flow
from safetensors.torch import load_file

from overpaint.context import predicting
from overpaint.context.objects import suggestions
from overpaint.dataset.records import Attempt, read_kept
from overpaint.engine import hub
from overpaint.flows.execution.shards import cached_files
from overpaint.imaging.boxes import SceneObject
from overpaint.imaging.classes import CLASSES, SUPERCATEGORY_OF
from overpaint.judges import statistical
from overpaint.object_detectors import find_object_detector
from overpaint.output.tabular import MetricTable, write_metrics
from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings
from overpaint.storage.store import Store
from overpaint.tasks.context import latents_shard, neighbours_shard


@flow(name="overpaint-predict")
def predict(settings: Settings) -> MetricTable:
    """The dataset is `settings.out`. The paper's model and the baselines are fitted on its train split."""
    store, object_detector = Store.under(settings.out), settings.dataset.finder
    wanted = ("train", *settings.evaluation.splits)
    kept = {a.id: a for a in read_kept(settings.out) if a.original in SUPERCATEGORY_OF and a.split in wanted}
    partition = store.partition("latents", [hub.pin(settings.edits.autoencoder), predicting.SIDE])
    latents = cached_files(latents_shard, partition, ".safetensors", kept, settings, "Encoding")
    fitted = [kept[key] for key in latents if kept[key].split == "train"]
    tested = {key: kept[key] for key in latents if kept[key].split in settings.evaluation.splits}
    seen = statistical.load(settings.context_model).photos
    tested = {key: attempt for key, attempt in tested.items() if Path(attempt.photo).name not in seen}
    if not (fitted and tested):
        raise SetupError(
            f"{settings.out} needs train images, and in evaluation.splits some that the context model has not seen."
        )
    partition = store.partition("neighbours", find_object_detector(object_detector).describe(object_detector))
    files = cached_files(neighbours_shard, partition, ".json", tested, settings, "Finding objects")
    queries = [tested[key] for key in files]
    detected = [[SceneObject(name, tuple(box)) for name, box, _ in partition.load(key)] for key in files]

    def ours(attempt: Attempt, others: list[SceneObject]) -> list[float]:
        assert attempt.box and attempt.width and attempt.height
        # An import has only the dilated box.
        ranked = suggestions(attempt.original_box or attempt.box, others, (attempt.width, attempt.height), settings)
        return [ranked[name] for name in CLASSES]

    def rows(attempts: list[Attempt]) -> torch.Tensor:
        return torch.stack([load_file(latents[attempt.id])["latents"] for attempt in attempts])

    annotated = [attempt.others or [] for attempt in queries]
    scores = predicting.baselines([(a.original or "", a.others or []) for a in fitted], annotated)
    scores["the paper's MLP"] = predicting.latent_mlp(rows(fitted), [a.original or "" for a in fitted], rows(queries))
    for name, neighbours in (("annotated", annotated), ("detected", detected)):
        scores[f"ours, {name} neighbours"] = np.array(list(map(ours, queries, neighbours)))
    if all(attempt.others is None for attempt in queries):
        del scores["co-occurrence"], scores["ours, annotated neighbours"]
    truth = [attempt.original or "" for attempt in queries]
    table: MetricTable = {
        name: {**predicting.accuracies(values, truth), "images": len(truth)} for name, values in scores.items()
    }
    write_metrics(table, settings.out / "predictions.json")
    return table
