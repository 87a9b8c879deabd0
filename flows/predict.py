"""A dataset in, COinCO's Table 4 out: how well each model names the object that was replaced."""

from prefect import flow

from overpaint.context import comparing, predicting
from overpaint.engine import hub
from overpaint.flows.execution.shards import cached_files
from overpaint.object_detectors import find_object_detector
from overpaint.output.tabular import MetricTable, write_metrics
from overpaint.settings import Settings
from overpaint.storage.store import Store
from overpaint.tasks.context import latents_shard, neighbours_shard


@flow(name="overpaint-predict")
def predict(settings: Settings) -> MetricTable:
    """The dataset is `settings.out`. The paper's model and the baselines are fitted on its train split."""
    store, attempts = Store.under(settings.out), comparing.usable_attempts(settings)

    partition = store.partition("latents", [hub.pin(settings.edits.autoencoder), predicting.SIDE])
    latents = cached_files(latents_shard, partition, ".safetensors", attempts, settings, "Encoding")
    fitted, tested = comparing.fitted_and_tested([attempts[id_] for id_ in latents], settings)

    name = settings.dataset.finder
    partition = store.partition("neighbours", find_object_detector(name).describe(name))
    found = cached_files(neighbours_shard, partition, ".json", tested, settings, "Finding objects")
    detected = comparing.load_neighbours(partition, found)

    table = comparing.table_4(fitted, [tested[id_] for id_ in found], latents, detected, settings)
    write_metrics(table, settings.out / "predictions.json")
    return table
