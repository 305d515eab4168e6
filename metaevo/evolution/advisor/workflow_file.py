"""Make a suite's workflow.yaml hold another workflow, keeping its comments and its layout."""

import os
from pathlib import Path
from typing import Any

from metaevo.core.digests import digest
from metaevo.core.errors import BadInput
from metaevo.core.wording import unified_diff
from metaevo.evolution.suites.suite import Suite
from metaevo.evolution.workflow.schema import Workflow
from metaevo.formats.text import decode
from metaevo.formats.yaml_reading import parse_yaml
from metaevo.formats.yaml_writing import edit_yaml, with_layout


class WorkflowFile:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.path = suite.workflow_path
        self.name = Path(os.path.relpath(self.path, suite.program.root)).as_posix()
        data = self.path.read_bytes()
        self._decoded = decode(data, self.path)
        self._line_end = "\r\n" if b"\r\n" in data else "\n"
        self._byte_order_mark = "\ufeff" if data.startswith(b"\xef\xbb\xbf") else ""
        self.text = self._as_saved(self._decoded)
        self.digest = digest(self._decoded)

    def text_with(self, workflow: Workflow) -> str:
        """The file's text with that workflow in it."""
        text = edit_yaml(self._decoded, lambda data: _merge(data, self.suite.workflow.plain(), workflow.plain()))
        if parse_yaml(text, Workflow, self.path).id != workflow.id:
            raise BadInput(
                "its anchors or aliases keep it from being edited safely. Make the change by hand.", self.path
            )
        return self._as_saved(text)

    def diff(self, text: str) -> str:
        return unified_diff(self.text, text, self.name)

    def _as_saved(self, text: str) -> str:
        return self._byte_order_mark + text.replace("\n", self._line_end)


def _merge(data: Any, old: dict[str, Any], new: dict[str, Any]) -> None:
    """Change in `data` only what differs between `old` and `new`."""
    for key in old.keys() - new.keys():
        data.pop(key, None)
    for key, value in new.items():
        if value == old.get(key) and key in old:
            continue
        if key == "nodes" and isinstance(value, list):
            _merge_nodes(data[key], {node["id"]: node for node in old[key]}, value)
        elif isinstance(value, dict) and isinstance(data.get(key), dict):
            _merge(data[key], old.get(key) or {}, value)
        elif key not in data and hasattr(data, "insert") and "id" in data:
            data.insert(2, key, with_layout(value))  # at the end it would land below the next node's comment
        else:
            data[key] = with_layout(value)


def _merge_nodes(nodes: Any, old: dict[str, Any], new: list[dict[str, Any]]) -> None:
    for index in reversed(range(len(nodes))):
        if nodes[index]["id"] not in [node["id"] for node in new]:
            del nodes[index]
    for index, node in enumerate(new):
        if node["id"] in old:
            _merge(next(each for each in nodes if each["id"] == node["id"]), old[node["id"]], node)
        else:
            nodes.insert(index, with_layout(node, inline=False))
