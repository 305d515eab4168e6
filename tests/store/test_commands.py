import pytest
from servers import ModelServer, Raw

from metaevo.core.errors import BadInput, Halt
from metaevo.operations.store_copy import copy
from metaevo.operations.store_setup import migration_sql
from metaevo.program import Program
from metaevo.store import supabase_client
from metaevo.store.sqlite import SqliteStore


def contents(store):
    records = {kind: dict(store.scan(kind)) for kind in store.kinds()}
    return records, {name: store.get_blob(name) for name in store.blobs()}


@pytest.fixture
def shared(supabase, write):
    write("metaevo.yaml", {"store": {"url": supabase.url}})


def test_setup_gives_the_sql_before_there_is_a_project(cli, program):
    assert "enable row level security" in cli("store", "setup").out
    cli("store", "setup", "--sql", "schema.sql")
    assert (program.root / "schema.sql").read_text() == migration_sql()


def test_setup_gives_what_is_missing_and_then_finds_the_store_ready(cli, program, supabase, shared):
    supabase.sql("drop function metaevo_format; drop table metaevo_migrations")
    try:
        with pytest.raises(BadInput, match="no tables yet. Run: metaevo store setup"):
            Program(program.root).store.kinds()
        missing = cli("store", "setup", "--json", code=1).json["sql"]
    finally:
        supabase.sql(migration_sql())
    assert missing == migration_sql() and "is ready, at format 1" in cli("store", "setup").out


def test_setup_refuses_a_public_bucket(cli, supabase, shared):
    supabase.sql("update storage.buckets set public = true")
    try:
        assert "is public" in cli("store", "setup", code=2).err
    finally:
        supabase.sql("update storage.buckets set public = false")


def test_mistakes_in_the_settings_are_named(cli, write, monkeypatch):
    monkeypatch.setattr(supabase_client, "FIRST_CONTACT_SECONDS", 0)
    assert "names no shared store" in cli("store", "copy", "--to", "shared", code=2).err
    write("metaevo.yaml", {"store": {"url": "postgres://me:hunter2@127.0.0.1/db"}})
    ran = cli("store", "setup", code=2)
    assert "should be the project's URL" in ran.err and "hunter2" not in ran.err
    with ModelServer(lambda _: Raw(200, "<html>Welcome</html>")) as server:
        write("metaevo.yaml", {"store": {"url": server.origin}})
        assert "Put it in the variable SUPABASE_KEY" in cli("store", "setup", code=2).err
        monkeypatch.setenv("SUPABASE_KEY", "sb_secret_x")
        assert "not a reply from Supabase" in cli("store", "setup", code=3).err
    assert "does not answer" in cli("store", "setup", code=3).err


def test_copy_moves_a_program_there_and_back(cli, program, shared, tmp_path):
    local = program.store
    local.put("unit", {str(number): f'{{"score": {number}}}' for number in range(1200)})
    local.put("odd", {"a\0": "b\0" * 50_000})
    local.put_blob("original", b"\0\xff")
    assert "Copied 1,202 records" in cli("store", "copy", "--to", "shared").out
    assert "Copied 0 records" in cli("store", "copy", "--to", "shared").out
    (other := tmp_path / "other").mkdir()
    (other / "metaevo.yaml").write_bytes((program.root / "metaevo.yaml").read_bytes())
    assert "no local store" in cli("store", "copy", "--to", "shared", "--program", other, code=2).err
    cli("store", "copy", "--to", "local", "--program", other)
    (other / "metaevo.yaml").unlink()
    assert contents(Program(other).store) == contents(local)


@pytest.mark.parametrize(("conflicts", "winner"), [("keep", "theirs"), ("overwrite", "mine")])
def test_a_copy_overwrites_only_when_told_to(store, tmp_path, conflicts, winner):
    source = SqliteStore(tmp_path / "source.db")
    source.put("a", {"new": "mine"})
    for each, word in ((source, "mine"), (store, "theirs")):
        each.put("champion", {"x": word})
        each.put_blob("b", word.encode())
    with pytest.raises(BadInput, match='2 records, such as champion "x".*Nothing was copied'):
        copy(source, store, "stop")
    assert store.kinds() == ["champion"]
    copy(source, store, conflicts)
    assert contents(store) == ({"a": {"new": "mine"}, "champion": {"x": winner}}, {"b": winner.encode()})


def test_a_copy_that_does_not_read_back_fails(tmp_path, monkeypatch):
    source, target = SqliteStore(tmp_path / "a.db"), SqliteStore(tmp_path / "b.db")
    source.put("a", {"x": "1"})
    monkeypatch.setattr(target, "put", lambda *_: None)
    with pytest.raises(Halt, match="does not read back"):
        copy(source, target, "stop")
