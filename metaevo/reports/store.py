"""Views of setting up and copying a store."""

from collections.abc import Iterator

from metaevo.core.wording import plural
from metaevo.formats.blocks import Block, Code, Table, Text
from metaevo.operations.store_copy import CopyResult
from metaevo.operations.store_setup import SetupResult


def setup_view(result: SetupResult) -> Iterator[Block]:
    if result.written:
        yield Text(f"Wrote the migrations to {result.written}.")
    elif result.sql:
        yield Code(result.sql, "sql")
    if result.ready:
        checked = "The key works, the bucket is private, and a test file was written and read back."
        yield Text(f"The store at {result.url} is ready, at format {result.format}. {checked}", "good")
        return
    sql = result.written or "the SQL above (--sql FILE saves it)"
    if result.url:
        yield Text(f"The store at {result.url} answers, but lacks tables that this metaevo needs.", "bad")
    else:
        yield Text(
            "This program keeps its records in SQLite. To share them, add `store: {url: https://NAME.supabase.co}` to "
            "metaevo.yaml, and put the project's secret key in SUPABASE_KEY."
        )
    yield Text(f"Run {sql} in the project's SQL editor or with psql. Then check with: metaevo store setup")


def copy_view(result: CopyResult) -> Iterator[Block]:
    if result.kinds:
        rows = [(count.kind, f"{count.copied:,}", f"{count.same:,}", f"{count.kept:,}") for count in result.kinds]
        yield Table(("kind", "copied", "already there", "kept the target's"), rows)
    copied = plural(sum(count.copied for count in result.kinds), "record")
    yield Text(f"Copied {copied} from {result.source} to {result.target}, and read each one back.", "good")
