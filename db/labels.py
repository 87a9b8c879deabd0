"""The truth about contents, from manifests and from people."""

from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, case, func
from sqlalchemy.dialects.sqlite import insert

from overpaint.db.models import Label


def add_labels(db: Connection, rows: Iterable[Mapping[str, str | None]], by_person: bool = False) -> None:
    """Each row has `sha256`, `label` and `generator`. What a person said is replaced only by a person."""
    statement = insert(Label)
    new = statement.excluded
    agrees = new.label == Label.label
    generator = func.coalesce(new.generator, case((agrees, Label.generator)))
    changes = {"label": new.label, "generator": generator, "by_person": new.by_person | Label.by_person}
    upsert = statement.on_conflict_do_update(set_=changes, where=new.by_person | ~Label.by_person | agrees)
    if listed := [{**row, "by_person": by_person} for row in rows]:
        db.execute(upsert, listed)
