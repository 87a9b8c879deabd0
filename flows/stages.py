"""The stages of `dvc.yaml`. Each calls the flow that a command calls, with its files in fixed places.

The store in that folder outlives the stages. DVC deletes a stage's outputs before it runs it, and the store then
gives back all that the change did not touch.
"""

import json
import shutil
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

from overpaint.bench.scores import Scores
from overpaint.runtime.errors import SetupError
from overpaint.settings import Settings
from overpaint.storage.store import Store, write_atomically

FOLDER = Path("pipeline")
MANIFEST = FOLDER / "data" / "manifest.csv"
DATASET = FOLDER / "dataset"
WEIGHTS, CALIBRATION, SCORES = FOLDER / "trace.safetensors", FOLDER / "calibration.json", FOLDER / "scores.json"


def _ingest(settings: Settings) -> None:
    from overpaint.flows.ingest import ingest

    ingest(MANIFEST, settings)


def _score(settings: Settings) -> None:
    from overpaint.flows.bench import score_dataset

    write_atomically(SCORES, score_dataset(MANIFEST, settings).model_dump_json().encode())


def _evaluate(settings: Settings) -> None:
    from overpaint.flows.bench import report

    report(_scores(), settings)


def _edit(settings: Settings) -> None:
    from overpaint.flows import bench

    bench.edit_dataset(MANIFEST, settings)
    (FOLDER / "store" / "edits").mkdir(exist_ok=True)  # DVC wants its output even if nothing needs edits


def _train(settings: Settings) -> None:
    from overpaint.flows.train import train

    train([MANIFEST], settings).replace(WEIGHTS)


def _calibrate(settings: Settings) -> None:
    from overpaint.flows.calibrate import calibrate

    calibrate([MANIFEST], settings)


def _dataset(settings: Settings) -> None:
    from overpaint.flows import dataset
    from overpaint.flows.ingest import PHOTOS

    dataset.build(MANIFEST.with_name(PHOTOS), settings.pipeline.annotations, _in_dataset(settings))


def _label(settings: Settings) -> None:
    from overpaint.flows.label import label_context
    from overpaint.flows.publish import publish

    label_context(_in_dataset(settings))
    publish(DATASET)


def _students(settings: Settings) -> None:
    from overpaint.flows.students import distil

    distil(_in_dataset(settings))


def _predict(settings: Settings) -> None:
    from overpaint.flows.predict import predict

    predict(_in_dataset(settings))


def _in_dataset(settings: Settings) -> Settings:
    Store.under(DATASET, ours=True)
    return settings.changed({"out": DATASET})


def _database(settings: Settings) -> None:
    from overpaint.bench.evaluation import evaluate
    from overpaint.flows import bench, locate, publish
    from overpaint.flows.scan import scan

    scan([MANIFEST], settings)
    scores = _scores()
    bench.record(scores, evaluate(scores, settings.bench), settings)
    publish.record(DATASET, FOLDER)
    locate.record(DATASET, settings)


def _locate(settings: Settings) -> None:
    """With a store of its own, since that of the scan is the output of another stage."""
    from overpaint.flows import locate

    work = FOLDER / "locating"
    locate.locate(DATASET, settings.changed({"out": work}))
    shutil.copytree(work / locate.REPORT, FOLDER / locate.REPORT, dirs_exist_ok=True)


def _scores() -> Scores:
    return Scores.model_validate_json(SCORES.read_bytes())


STAGES: dict[str, Callable[[Settings], object]] = {
    "ingest": _ingest,
    "dataset": _dataset,
    "label": _label,
    "students": _students,
    "predict": _predict,
    "edit": _edit,
    "train": _train,
    "calibrate": _calibrate,
    "score": _score,
    "evaluate": _evaluate,
    "locate": _locate,
    "database": _database,
}


_METRICS = {
    "students": DATASET / "students.json",
    "predict": DATASET / "predictions.json",
    "locate": FOLDER / "locate" / "metrics.json",
}


def _small(settings: Settings) -> Settings:
    overrides = settings.pipeline.small.overrides()
    for name in overrides:
        if attrgetter(name)(settings) != attrgetter(name)(Settings()):
            namesake = f"pipeline.small.{name.rpartition('.')[2]}"
            raise SetupError(f"{name} has no effect while the data is embedded. Set {namesake} instead.")
    return settings.changed(overrides)


def run_stage(name: str, settings: Settings) -> None:
    if name not in STAGES:
        raise SetupError(f"there is no stage {name!r}; choose one of {', '.join(STAGES)}")
    if settings.pipeline.is_embedded:
        settings = _small(settings)
    Store.under(FOLDER, ours=True)
    STAGES[name](settings.changed({"out": FOLDER, "store": None, "trace.weights": WEIGHTS, "calibration": CALIBRATION}))
    if settings.pipeline.is_embedded and (file := _METRICS.get(name)):
        noted = {"note": "No measure of accuracy", **json.loads(file.read_bytes())}
        write_atomically(file, json.dumps(noted, indent=2).encode() + b"\n")
