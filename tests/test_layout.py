"""What docs/architecture.md says of the source, where import-linter cannot check it."""

import ast
import importlib.metadata
import re
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def nodes():
    files = {path.resolve() for folder in ("metaevo", "flows", "tasks") for path in (ROOT / folder).rglob("*.py")}
    return [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]


def test_no_class_name_is_defined_twice(nodes):
    counts = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert counts and [name for name, count in counts.items() if count > 1] == []


def test_every_package_that_is_imported_is_declared(nodes):
    def spelling(requirement):
        return re.sub("[_.]", "-", re.match(r"[\w.-]+", requirement)[0].lower())

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [each for name, extra in project["optional-dependencies"].items() if name != "dev" for each in extra]
    declared = {spelling(each) for each in project["dependencies"] + extras}
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    imported = {name.partition(".")[0] for name in modules} - {*sys.stdlib_module_names, "metaevo"}
    providers = importlib.metadata.packages_distributions()
    assert "httpx" in imported
    assert [name for name in sorted(imported) if declared.isdisjoint(map(spelling, providers[name]))] == []
