"""Generated and real images in, weights and calibrations for `likeness` out."""

from pathlib import Path

from prefect import flow

from overpaint.flows.execution.shards import cached_files
from overpaint.inputs.sources import Source
from overpaint.likeness import weights
from overpaint.scanning.calibration import require_photos
from overpaint.settings import Settings
from overpaint.tasks.learn import view_shard
from overpaint.training import held_out, labelled, learning, views


def learn(sources: list[Source], settings: Settings, from_scratch: bool = False) -> learning.LearningSummary:
    """Adapts the weights that the settings name, unless it starts from scratch."""
    labelled.require_both_classes((source.label for source in sources), "there are")
    if from_scratch:
        labelled.require_origins(sources)
        # The views also make the calibration, in which a picture may count only once.
        old, wanted = [], labelled.views(labelled.distinct(sources), 1, 0)
    else:
        weights.check(start := weights.weights_path(settings))
        old = weights.read_examples(start)
        require_photos(held_out.calibration(old, "likeness", {}).photos, settings.fpr, str(start))
        wanted = labelled.views(labelled.new_to(old, labelled.distinct(sources)), settings.likeness.views, len(old))

    @flow(name="overpaint-learn")  # without parameters, since Prefect would store all of the images' rows
    def measure() -> dict[str, Path]:
        files: dict[str, Path] = {}
        for label in labelled.CLASSES:
            calibrates = from_scratch and label == "real"
            partition = settings.open_store().partition("views", views.describe(calibrates))
            some = {seed: source for seed, source in wanted.items() if source.label == label}
            files |= cached_files(view_shard, partition, ".npz", some, settings, f"Measuring {label}", calibrates)
        return files

    return learning.learn(measure(), wanted, old, settings)
