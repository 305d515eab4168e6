"""`store setup`: check a shared store, and give the SQL that it lacks."""

from pathlib import Path

from metaevo.core.base_models import Options, Record
from metaevo.core.errors import BadInput, Halt, display_path
from metaevo.formats.text import write_text
from metaevo.program import Program
from metaevo.store.supabase_client import BUCKET, MIGRATIONS, SupabaseClient


class SetupOptions(Options):
    sql: Path | None = None
    """Write all the migrations to this file, in place of printing those that are missing."""


class SetupResult(Record):
    url: str | None
    """None while metaevo.yaml names no shared store."""
    format: int = 0
    ready: bool = False
    sql: str = ""
    """What still has to be run in the project's database."""
    written: str | None = None


def migration_sql(after: int = 0) -> str:
    """Return one transaction that takes a database from format `after` to the latest."""
    return "\n".join(["begin;\n", *(path.read_text(encoding="utf-8") for path in MIGRATIONS[after:]), "commit;\n"])


def setup_store(program: Program, options: SetupOptions) -> SetupResult:
    """Check the shared store, make its bucket, and give the SQL that it lacks: an API key cannot create tables."""
    shared = program.settings.store
    result = SetupResult(url=shared.url if shared else None)
    if shared:
        client = SupabaseClient(shared)
        result.format = client.format()
        if not client.make_bucket():
            raise BadInput(f'The bucket "{BUCKET}" at {client.url} is public. Make it private, under Storage.')
        probe = b"written by metaevo store setup"
        client.upload("probe", probe)
        if client.download("probe") != probe:
            raise Halt("A test file in the bucket does not read back as it was written. Try again.")
        result.ready = result.format == len(MIGRATIONS)
    if not result.ready:
        result.sql = migration_sql(result.format)
    if options.sql:
        write_text(options.sql, migration_sql())
        result.written = display_path(options.sql)
    return result
