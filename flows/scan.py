"""Files in, verdicts out."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from prefect import flow

from overpaint.calibration import find_calibration
from overpaint.db import scans
from overpaint.db.connection import open_database, writing
from overpaint.errors import BadImage
from overpaint.flows.shards import RUNNER, fill_shelf
from overpaint.inputs import Source, discover, identify_all, path_text
from overpaint.records import MAPS, load_outcome, outcome_shelf
from overpaint.scoring import Outcome, configuration
from overpaint.settings import Settings
from overpaint.store import Store, fingerprint
from overpaint.summary import ScanReceipt
from overpaint.tasks.score import score_shard
from overpaint.verdicts import judge

_DELETED: tuple[BadImage, dict[str, Path]] = (
    BadImage("its stored result was deleted during the scan; scan it again"),
    {},
)


@flow(name="overpaint-scan", task_runner=RUNNER)
def scan(paths: list[Path], settings: Settings) -> ScanReceipt:
    inputs = discover(paths)
    described = configuration(settings)
    calibration, calibration_file = find_calibration(settings, described) or (None, None)
    shelf = outcome_shelf(Store.under(settings.out), described)

    def columns(outcome: Outcome | BadImage, maps: Mapping[str, Path]) -> dict[str, object]:
        paths = {f"{name}_path": shelf.relative(maps[name]) if name in maps else None for name in MAPS}
        return vars(judge(outcome, calibration, settings.fpr)) | paths

    with open_database(settings.out) as db:
        sources = identify_all(inputs.sources, scans.known_contents(db, inputs.sources))
        scan_id = scans.begin_scan(db, settings, described, calibration)
        scans.record(db, scan_id, [(source, columns(source.problem, {})) for source in sources if source.problem])

        copies: dict[str, list[Source]] = defaultdict(list)
        for source in sources:
            if source.sha256:
                copies[source.sha256].append(source)
        contents = {sha256: same[0] for sha256, same in copies.items()}
        settled = fill_shelf(
            score_shard, shelf, contents, lambda key: bool(load_outcome(shelf, key)), settings, "Scoring"
        )
        scored = 0
        for shard, (keys, problems) in enumerate(settled):
            stored = {
                key: (problems[key], {}) if key in problems else load_outcome(shelf, key) or _DELETED for key in keys
            }
            edits = {key: outcome.edits for key, (outcome, _) in stored.items() if isinstance(outcome, Outcome)}
            with writing(db):
                scans.add_edits(db, fingerprint(described), "original", edits)
            findings = {key: columns(*stored[key]) for key in keys}
            scans.record(db, scan_id, [(source, findings[key]) for key in keys for source in copies[key]])
            scored += len(keys) - len(problems) if shard else 0
        scans.finish_scan(db, scan_id)
    scanned = {path_text(source.path) for source in sources}
    return ScanReceipt(
        scan_id, scanned, scored, inputs.skipped, calibration_file, calibration.photos if calibration else 0
    )
