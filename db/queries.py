"""Read-only queries, through the standard library alone so that they start at once."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from overpaint.db import FILENAME, REVISION
from overpaint.runtime.errors import SetupError

# Each starts from a partial index, where the view `results` would have to be read whole.
NAMED = {
    "flagged": """
        SELECT f.path, verdict, score, p_value, declared, reason
        FROM findings AS f INDEXED BY ix_findings_flagged CROSS JOIN files ON files.path = f.path AND finding_id = f.id
        WHERE (verdict IN ('generated', 'edited') OR declared_ai) ORDER BY score DESC""",
    "errors": """
        SELECT f.path, status, reason
        FROM findings AS f INDEXED BY ix_findings_failed CROSS JOIN files ON files.path = f.path AND finding_id = f.id
        WHERE status != 'ok' ORDER BY f.path""",
    "generators": """
        SELECT generator, label, count(*) AS images, sum(verdict IN ('generated', 'edited')) AS caught
        FROM labels CROSS JOIN findings AS f USING (sha256)
        CROSS JOIN files ON files.path = f.path AND finding_id = f.id
        GROUP BY generator, label""",
    "changed": """
        SELECT f.path, earlier_verdict, coalesce(verdict, status) AS verdict, f.scan_id, reason
        FROM findings AS f INDEXED BY ix_findings_changed
        WHERE earlier_verdict IS NOT NULL ORDER BY f.id DESC""",
}


@contextmanager
def reading(out: Path) -> Iterator[sqlite3.Connection]:
    """An older database is migrated first, which is the only time that this writes."""
    path = out / FILENAME
    if not path.is_file():
        raise SetupError(f"there is no {path}. Name the --out of an earlier scan.")
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            if db.execute("SELECT version_num FROM alembic_version").fetchall() != [(REVISION,)]:
                from overpaint.db.connection import open_database

                with open_database(out):
                    pass
            # Read-only does not cover other files, which ATTACH and VACUUM INTO would create.
            db.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action == sqlite3.SQLITE_ATTACH))
            yield db
    except (sqlite3.Error, sqlite3.Warning) as error:
        raise SetupError(f"the query failed ({error}). Give one SELECT, or one of: {', '.join(NAMED)}.") from error


def rows(db: sqlite3.Connection, sql: str) -> tuple[list[str], Iterator[dict[str, Any]]]:
    """The columns, numbered where a name comes twice, and the rows. Bytes come as hexadecimal."""
    cursor = db.execute(NAMED.get(sql.strip().lower(), sql))
    names = [column[0] for column in cursor.description or []]
    columns = [f"{name}:{before}" if (before := names[:n].count(name)) else name for n, name in enumerate(names)]
    cells = ((cell.hex() if isinstance(cell, bytes) else cell for cell in row) for row in cursor)
    return columns, (dict(zip(columns, row, strict=True)) for row in cells)


def path_of(db: sqlite3.Connection, sha256: str) -> list[str]:
    """Where a content was when it was last scanned."""
    query = "SELECT f.path FROM findings AS f JOIN files ON files.path = f.path AND finding_id = f.id WHERE sha256 = ?"
    return [path for (path,) in db.execute(query, [sha256])]


def current_contents(db: sqlite3.Connection) -> Iterator[tuple[str, str | None, str]]:
    """For each row of `results` that has one: its content, its map, and its configuration as JSON."""
    return db.execute(
        "SELECT sha256, coalesce(map_path, error_map_path), description FROM results "
        "JOIN scans ON scans.id = scan_id JOIN configurations USING (fingerprint) WHERE sha256 IS NOT NULL"
    )


def labelled(db: sqlite3.Connection) -> Iterator[tuple[str, str, str, str | None]]:
    """The path, content, label and generator of each row of `results` that is known to be real or generated."""
    return db.execute(
        "SELECT path, sha256, labels.label, labels.generator FROM results JOIN labels USING (sha256) "
        "WHERE labels.label IN ('real', 'generated') ORDER BY path"
    )
