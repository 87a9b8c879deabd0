"""Opens `scores.db`, creating or migrating it as needed."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine, insert, inspect
from sqlalchemy.exc import DatabaseError

from overpaint.db import FILENAME, REVISION
from overpaint.db.models import Base
from overpaint.runtime.errors import SetupError
from overpaint.runtime.streams import batched

CHUNK = 1000  # rows or paths in one statement, well within SQLite's limit on parameters
_WAIT_FOR_WRITER_S = 120
_VERSIONS = "alembic_version"


@contextmanager
def writing(db: Connection) -> Iterator[None]:
    """One transaction. It takes the write lock first: a reader that turns writer fails at once, without waiting."""
    db.exec_driver_sql("BEGIN IMMEDIATE")
    try:
        yield
    except BaseException:
        db.rollback()
        raise
    db.commit()


def insert_rows(
    db: Connection, table: type[Base], rows: Iterable[Mapping[str, object]], on_conflict: str = "REPLACE"
) -> None:
    for chunk in batched(rows, CHUNK):
        db.execute(insert(table).prefix_with(f"OR {on_conflict}"), chunk)


@contextmanager
def open_database(out: Path) -> Iterator[Connection]:
    path = out / FILENAME
    # With isolation_level None the driver starts no transactions of its own, so schema changes are atomic too.
    options = {"timeout": _WAIT_FOR_WRITER_S, "isolation_level": None}
    engine = create_engine(URL.create("sqlite", database=str(path)), connect_args=options, poolclass=NullPool)
    try:
        with engine.connect() as db:
            _migrate(db, path)
            db.exec_driver_sql("PRAGMA journal_mode = WAL")
            # Only now: with foreign keys on, a migration that copies a table would touch its children.
            db.exec_driver_sql("PRAGMA foreign_keys = ON")
            yield db
    except DatabaseError as error:
        if getattr(error.orig, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
            raise OSError(f"cannot write {path} ({error.orig})") from error
        raise SetupError(f"cannot use {path} ({error.orig}). Fix that, or choose another folder with --out.") from error


def _migrate(db: Connection, path: Path) -> None:
    if inspect(db).has_table(_VERSIONS) and db.exec_driver_sql(f"SELECT * FROM {_VERSIONS}").all() == [(REVISION,)]:
        return
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", "overpaint.db:migrations")
    try:
        with writing(db):
            command.upgrade(config, "head")
    except CommandError as error:
        raise SetupError(f"{path} was written by a newer Overpaint. Upgrade, or choose another --out.") from error
