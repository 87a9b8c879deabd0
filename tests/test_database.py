import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from overpaint.db.connection import open_database, writing
from overpaint.db.models import Base
from overpaint.runtime.errors import SetupError


def test_the_migrations_build_what_the_models_describe(tmp_path):
    with open_database(tmp_path) as db:
        assert compare_metadata(MigrationContext.configure(db), Base.metadata) == []
        assert db.exec_driver_sql("PRAGMA foreign_keys").scalar() == 1
        assert db.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_failed_transaction_leaves_nothing(tmp_path, query):
    with open_database(tmp_path) as db, pytest.raises(KeyboardInterrupt), writing(db):
        db.exec_driver_sql("INSERT INTO labels (sha256, label) VALUES ('a', 'real')")
        raise KeyboardInterrupt
    assert query(tmp_path, "SELECT * FROM labels") == []


def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path, query):
    with open_database(tmp_path):
        pass
    query(tmp_path, "UPDATE alembic_version SET version_num = '9999'")
    before = (tmp_path / "scores.db").read_bytes()
    with pytest.raises(SetupError, match="newer Overpaint"), open_database(tmp_path):
        pass
    assert (tmp_path / "scores.db").read_bytes() == before


def test_a_file_that_is_no_database_is_named(tmp_path):
    (tmp_path / "scores.db").write_text("my notes, and rather a lot of them")
    with pytest.raises(SetupError, match=r"scores\.db .*not a database"), open_database(tmp_path):
        pass
