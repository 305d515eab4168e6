"""Record a release: what it offers, and a program that it made. Never run this to make a failing test pass.

With that release installed and a test Supabase up (see CONTRIBUTING.md):

    PYTHONPATH=tests python -m release.record COMMIT
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import httpx
from release import scenario, surface


def record(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, packed, names = Path(scratch, "program"), Path(scratch, "packed"), {}
        results = {"init": scenario.start(root)} | scenario.play(root, scenario.STEPS, names)
        views = scenario.play(root, scenario.VIEWS, names)
        _pack_files(root, packed / "program")
        copied = _pack_supabase(root, packed / "supabase")
        (packed / "views.json").write_text(json.dumps({"names": names, "views": views, "copied": copied}, indent=1))
        offered = surface.commands() | surface.api_names() | surface.api_objects(root, "ladder")
        offered |= surface.flows() | surface.mcp_tools(root) | surface.file_keys(root)
        results |= views | scenario.play(root, scenario.LAST_STEPS, names)
        folder.mkdir(exist_ok=True)
        _write_lines(folder / "surface.json", offered)
        _write_lines(folder / "json_keys.json", surface.outputs(results))
        shutil.make_archive(str(folder / "program"), "gztar", packed)


def _write_lines(path, lists):
    path.write_text(
        "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(each)}" for key, each in lists.items()) + "\n}\n"
    )


def _pack_files(root, target):
    shutil.copytree(root, target, ignore=shutil.ignore_patterns("store.db*", "store.lock", "locks", "schemas"))
    with closing(sqlite3.connect(root / ".metaevo/store.db")) as store:
        store.execute("VACUUM INTO ?", [str(target / ".metaevo/store.db")])


def _pack_supabase(root, target):
    """The same records as the release writes them to Supabase: its schema, its rows and its objects.

    Returns what `store copy` printed.
    """
    url, key, database = (os.environ[f"METAEVO_TEST_SUPABASE_{name}"] for name in ("URL", "KEY", "DATABASE"))
    os.environ["SUPABASE_KEY"] = key

    def sql(statement):
        return subprocess.check_output(["psql", database, "--no-psqlrc", "-qtA", "-c", statement], text=True)

    sql("truncate metaevo_records")
    (root / "metaevo.yaml").write_text(f"store: {{url: '{url}'}}\n")
    scenario.run(root, f"store setup --sql {target}/schema.sql")
    copied = scenario.run(root, "store copy --to shared")["json"]
    (root / "metaevo.yaml").unlink()
    (target / "records.tsv").write_text(sql("copy metaevo_records (kind, key, value) to stdout"))
    (target / "objects").mkdir()
    for name in sql(r"select substr(value, 4) from metaevo_records where value like E'\001s %'").split():
        headers = {"apikey": key, "Authorization": f"Bearer {key}"}
        reply = httpx.get(f"{url}/storage/v1/object/metaevo/{name}", headers=headers).raise_for_status()
        (target / "objects" / name).write_bytes(reply.content)
    return copied


if __name__ == "__main__":
    record(Path(__file__).with_name(sys.argv[1]))
