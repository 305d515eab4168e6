import itertools

import pytest

from metaevo.core.settings import StoreSettings
from metaevo.store.sqlite import SqliteStore
from metaevo.store.supabase import SupabaseStore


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
