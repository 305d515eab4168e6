import sqlite3
from contextlib import closing

import pytest

from metaevo.core.errors import BadInput, Halt
from metaevo.store import sqlite
from metaevo.store.sqlite import MIGRATIONS, SqliteStore


@pytest.fixture
def path(tmp_path):
    SqliteStore(tmp_path / "store.db").put("a", {"x": "0"})
    return tmp_path / "store.db"


def version(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0]


def append(text):
    return f"UPDATE records SET value = value || '{text}'"


def test_migrations_run_once_and_in_order(path, monkeypatch):
    assert version(path) == len(MIGRATIONS)
    monkeypatch.setattr(sqlite, "MIGRATIONS", [*MIGRATIONS, (append("a"), append("b")), (append("c"),)])
    assert [SqliteStore(path).get("a", ["x"]) for _ in range(2)] == [{"x": "0abc"}] * 2
    assert version(path) == len(MIGRATIONS) + 2


def test_a_migration_that_fails_changes_nothing(path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(Halt):
        patch.setattr(sqlite, "MIGRATIONS", [*MIGRATIONS, (append("a"), "not SQL")])
        SqliteStore(path)
    assert version(path) == len(MIGRATIONS) and SqliteStore(path).get("a", ["x"]) == {"x": "0"}


def test_a_newer_format_is_refused(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(BadInput, match="format 99.*Upgrade metaevo"):
        SqliteStore(path)
    assert version(path) == 99


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "store.db").write_text("notes " * 100)
    with pytest.raises(BadInput, match="store.db: the store cannot be opened"):
        SqliteStore(path)
    assert path.read_text() == "notes " * 100
