"""Edited images and their masks in, the pixel metrics of our maps and of other tools' out."""

from pathlib import Path

from prefect import flow

from overpaint.db.connection import open_database
from overpaint.db.localizations import record_localization
from overpaint.flows.objects import find_objects
from overpaint.flows.outcomes import find_outcomes
from overpaint.inputs.sources import Source, identify_all, path_text
from overpaint.locating.measuring import checked, measure
from overpaint.locating.report import write_report
from overpaint.locating.results import Means, read_figures
from overpaint.locating.truths import read_truths
from overpaint.scanning.records import outcome_partition
from overpaint.scanning.scoring import configuration
from overpaint.settings import Settings

REPORT = "locate"


@flow(name="overpaint-locate")
def locate(dataset: Path, settings: Settings) -> Means:
    truths, settings = read_truths(dataset, settings), checked(settings)
    sources = identify_all([Source(truth.path) for truth in truths])

    partition = outcome_partition(settings.open_store(), configuration(settings))
    contents = {source.sha256: source for source in sources if source.sha256}
    scanned = {key: one for part, _ in find_outcomes(contents, partition, settings) for key, one in part.items()}
    objects = find_objects(sources, settings) if settings.evaluation.gammas else ((one, None) for one in sources)

    measured = (
        measure(truth, source, scanned, found, settings) for truth, (source, found) in zip(truths, objects, strict=True)
    )
    return write_report(measured, len(truths), settings.out / REPORT)


def record(dataset: Path, settings: Settings) -> None:
    with open_database(settings.out) as db:
        record_localization(db, path_text(dataset), read_figures(settings.out / REPORT), checked(settings))
