"""Writes the per-image figures of a localization run."""

from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import Connection, insert

from overpaint.db.connection import insert_rows, writing
from overpaint.db.models import Localization, PixelMetric
from overpaint.db.scans import add_configuration
from overpaint.locating.results import Figures
from overpaint.scanning.scoring import configuration
from overpaint.settings import Settings


def record_localization(db: Connection, dataset: str, rows: Iterable[Figures], settings: Settings) -> None:
    with writing(db):
        key = add_configuration(db, configuration(settings))
        run = insert(Localization).values(
            finished_at=datetime.now(UTC), dataset=dataset, fingerprint=key, settings=settings.model_dump(mode="json")
        )
        owner = {"localization_id": db.execute(run.returning(Localization.id)).scalar_one()}
        insert_rows(db, PixelMetric, (owner | row.model_dump() for row in rows))
