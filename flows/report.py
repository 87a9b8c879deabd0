"""A scan's rows in, its page out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import Connection

from overpaint.db import scans
from overpaint.flows.execution.shards import run_missing
from overpaint.inputs.sources import Source, path_text
from overpaint.output import previews
from overpaint.runtime.streams import each
from overpaint.scanning import report
from overpaint.scanning.calibration import Calibration
from overpaint.scanning.summary import Batch
from overpaint.settings import Settings
from overpaint.storage.store import Store, write_atomically
from overpaint.tasks.preview import preview_shard


def write_report(
    db: Connection,
    scan_id: int,
    named: Sequence[Path | str],
    sources: Sequence[Source],
    configuration: Mapping[str, object],
    calibration: Calibration | None,
    store: Store,
    settings: Settings,
) -> Batch:
    by_path = {path_text(source.path): source for source in sources}
    batch = Batch(scans.results(db, by_path, scan_id))
    objects = scans.marked_objects(db, scan_id)
    odd_first = sorted(batch.rows, key=lambda row: not (row["flagged"] or row["sha256"] in objects))
    shown = {previews.key(row["sha256"], row["map_path"]): row for row in odd_first[: report.MOST_PICTURES]}
    wanted = {
        key: (by_path[row["path"]], row["map_path"] and store.find(row["map_path"])) for key, row in shown.items()
    }
    partition, in_bulk = previews.partition(store), settings.changed({"shard_size": 256})
    files = (source for source, _ in wanted.values())
    failed = run_missing(
        preview_shard, partition, wanted, partition.holds(".json"), in_bulk, "Drawing the report", sources=files
    )
    drawn = {row["sha256"]: key for key, row in shown.items() if key not in failed}
    pictures = dict(zip(drawn, each(partition.load, drawn.values(), store.is_remote), strict=True))
    page = report.page(batch, named, pictures, objects, configuration, calibration, settings)
    write_atomically(settings.out / report.FILENAME, page.encode())
    return batch
