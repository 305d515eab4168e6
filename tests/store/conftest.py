import itertools
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock

from metaevo.files.settings import StoreSettings
from metaevo.store.link import Link
from metaevo.store.sqlite import SqliteStore
from metaevo.store.supabase import SupabaseStore


@dataclass
class Project:
    url: str
    key: str
    anon: str
    database: str

    def sql(self, statements):
        command = ["psql", self.database, "--no-psqlrc", "-qtA", "--set", "ON_ERROR_STOP=1"]
        done = subprocess.run(command, input=statements, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


@pytest.fixture
def supabase(monkeypatch):
    """The test project, emptied, with its secret key in SUPABASE_KEY."""
    given = [os.environ.get(f"METAEVO_TEST_SUPABASE_{name}") for name in ("URL", "KEY", "ANON", "DATABASE")]
    if not all(given):
        stop = pytest.fail if os.environ.get("METAEVO_REQUIRE_SUPABASE") == "1" else pytest.skip
        stop("no test Supabase is running: start one with .ci/supabase")
    project = Project(*given)
    monkeypatch.setenv("SUPABASE_KEY", project.key)
    with FileLock(Path(tempfile.gettempdir()) / f"metaevo-supabase-{project.url.rpartition(':')[2]}.lock"):
        project.sql("truncate metaevo_records")
        Link(StoreSettings(url=project.url)).make_bucket()
        yield project


@pytest.fixture(params=["sqlite", "supabase"])
def connect(request, tmp_path):
    """Opens the same store anew each time, as another process or machine would."""
    if request.param == "sqlite":
        return lambda: SqliteStore(tmp_path / "store.db")
    settings, machines = StoreSettings(url=request.getfixturevalue("supabase").url), itertools.count()
    return lambda: SupabaseStore(settings, tmp_path / str(next(machines)))


@pytest.fixture
def store(connect):
    return connect()
