"""Real photos in, weights for `trace` out."""

from collections.abc import Sequence
from pathlib import Path

from prefect import Task, flow

from overpaint.flows.execution.shards import cached_files
from overpaint.flows.execution.workers import run
from overpaint.inputs.sources import by_content, discover_real
from overpaint.settings import Settings
from overpaint.storage.store import Partition
from overpaint.tasks import train as steps
from overpaint.training import plan


@flow(name="overpaint-train")
def train(paths: Sequence[Path | str], settings: Settings) -> Path:
    photos = plan.Photos(by_content(discover_real(paths, "train")))
    into = plan.Partitions(settings.open_store(), settings)

    def measure(pair_files: list[Path], count: int) -> list[Path]:
        names = [*steps.feature_files(count)]
        return run(
            steps.measure_structure, into.features(pair_files), names, settings, pair_files=pair_files, count=count
        )

    def fit(task: Task[..., None], partition: Partition, **parameters: object) -> Path:
        return run(task, partition, [steps.WEIGHTS], settings, **parameters)[0]

    files = _make_pairs(photos, into, settings)
    faithful, rough = (measure(*one) for one in plan.measurements(files, settings))
    structure = fit(steps.solve_structure, into.structure(faithful, rough), faithful=faithful, rough=rough)
    grain = fit(steps.train_grain, into.grain(files), pair_files=files.fitted)
    seams = fit(steps.train_seams, into.seams(grain), pair_files=files.fitted, grain=grain)
    region = fit(steps.train_region, into.region(structure, files), pair_files=files.often_rough, readouts=structure)
    parts = {"structure": structure, "grain": seams, "region": region}
    weights = fit(
        steps.assemble,
        into.trace(parts.values(), files),
        parts=parts,
        pair_files=files.unseen,
        photos=[*photos.held_out.values()],
        seen=[*photos.all],
    )
    return plan.export(weights, settings.out)


def _make_pairs(photos: plan.Photos, into: plan.Partitions, settings: Settings) -> plan.PairFiles:
    wanted, task = photos.to_rebuild(settings.train.rounds), steps.pairs_shard
    rebuilt = cached_files(task, into.pairs(), ".npz", wanted, settings, "Making pairs")
    rough = cached_files(task, into.rough_pairs(), ".npz", photos.to_roughen(), settings, "Making rough pairs", True)
    return photos.sort_pairs(rebuilt, rough)
