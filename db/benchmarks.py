"""Writes benchmarks."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

from sqlalchemy import Connection
from sqlalchemy.dialects.sqlite import insert

from overpaint.bench.evaluation import Evaluated
from overpaint.bench.report import metric_rows
from overpaint.bench.scores import Scores
from overpaint.db.connection import insert_rows, writing
from overpaint.db.labels import add_labels
from overpaint.db.models import BenchImage, Benchmark, BenchMetric, BenchRow, BenchScore
from overpaint.db.scans import add_configuration, add_edits
from overpaint.settings import Settings


def record_benchmark(db: Connection, scores: Scores, results: Sequence[Evaluated], settings: Settings) -> None:
    """All of it or nothing."""
    subjects, store = scores.subjects, settings.open_store()
    with writing(db):
        run = insert(Benchmark).values(
            finished_at=datetime.now(UTC),
            version=version("overpaint"),
            dataset=scores.dataset,
            settings=settings.model_dump(mode="json"),
        )
        owner = {"benchmark_id": db.execute(run.returning(Benchmark.id)).scalar_one()}
        insert_rows(db, BenchImage, (owner | subject.model_dump() for subject in subjects))
        add_labels(db, (s.model_dump(include={"sha256", "label", "generator"}) for s in subjects if s.format))
        for result in results:
            row = result.row
            key = add_configuration(db, row.configuration) if row.configuration else None
            columns = {"comparison": row.table, "name": row.name, "condition": row.condition, "fingerprint": key}
            added = insert(BenchRow).values(**owner, **columns, unscored=result.unscored).returning(BenchRow.id)
            parent = {"row_id": db.execute(added).scalar_one()}
            insert_rows(db, BenchMetric, (parent | metric for metric in metric_rows(result)))
            pairs = zip(subjects, row.scores, strict=True)
            scored = {subject.sha256: score for subject, score in pairs if subject.format and score is not None}
            insert_rows(
                db, BenchScore, (parent | {"sha256": sha256, "score": score} for sha256, score in scored.items())
            )
            if key:
                add_edits(
                    db, key, row.condition, {str(subjects[n].sha256): edits for n, edits in row.edits.items()}, store
                )
