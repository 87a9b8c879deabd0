"""A scan's rows in, its page out."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from sqlalchemy import Connection

from overpaint import previews, report, urls
from overpaint.calibration import Calibration
from overpaint.db import scans
from overpaint.flows.shards import ensure
from overpaint.inputs import Source, path_text
from overpaint.settings import Settings
from overpaint.store import Store, fingerprint, write_atomically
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
) -> report.Batch:
    by_path = {path_text(source.path): source for source in sources}
    batch = report.Batch.of(scans.results(db, by_path, scan_id))
    objects = scans.marked_objects(db, scan_id)
    odd_first = sorted(batch.rows, key=lambda row: not (row["flagged"] or row["sha256"] in objects))
    shown = {fingerprint([row["sha256"], row["map_path"]]): row for row in odd_first[: report.MOST_PICTURES]}
    shelf = store.shelf("previews", previews.VERSION)
    wanted = {
        key: (by_path[row["path"]], row["map_path"] and store.find(row["map_path"])) for key, row in shown.items()
    }
    drawn = ensure(preview_shard, shelf, ".json", wanted, settings.changed({"shard_size": 256}), "Drawing the report")
    contents = (shown[key]["sha256"] for key in drawn)
    pictures = dict(zip(contents, urls.each(shelf.load, drawn, store.is_remote), strict=True))
    page = report.page(batch, named, pictures, objects, configuration, calibration, settings)
    write_atomically(settings.out / report.FILENAME, page.encode())
    return batch
