"""What the runs of one command share: models, the corpus, worker processes and the gateway."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from metaevo.core.digests import digest
from metaevo.core.errors import BadInput
from metaevo.core.settings import EMBEDDED, ModelEntry
from metaevo.evolution.calls.options import HarnessOptions
from metaevo.evolution.gateway.server import Gateway
from metaevo.evolution.workflow.params import GATEWAY_MODEL
from metaevo.evolution.workflow.schema import CODE, Node, Workflow
from metaevo.formats.tables import read_table
from metaevo.models.client import Models
from metaevo.models.options import MAX_IN_FLIGHT
from metaevo.program import Program
from metaevo.retrieval.index import Index
from metaevo.retrieval.passages import Passage
from metaevo.usercode import source_files
from metaevo.usercode.dependencies import fingerprint, with_imports
from metaevo.usercode.opened_files import OpenedFiles
from metaevo.usercode.source_files import files_of_symbol
from metaevo.usercode.workers import WorkerPool


class Harness:
    def __init__(
        self,
        program: Program,
        folders: Sequence[Path],
        corpus: Sequence[Passage],
        options: HarnessOptions,
        *,
        workdir: Path,
        reuse: bool = True,
        ledger: str | None = None,
        parallelism: int = MAX_IN_FLIGHT,
    ) -> None:
        self.program, self.options = program, options
        self.folders = folders
        """Where the user's code and data are looked for. The first is the suite's."""
        self.corpus, self.workdir = corpus, workdir
        self.models = Models(program, options, folders=folders, reuse=reuse, ledger=ledger, in_flight=parallelism)
        self.gateway, self._reads = Gateway(), OpenedFiles(program, folders[0].name)
        self.workers = WorkerPool(self.folders, workdir, self.gateway.open_route, self._reads)
        self._configured = [name for name in program.settings.models if name != self.models.auxiliary]
        self._datasets: dict[str, list[dict[str, Any]]] = {}
        self._fingerprints: dict[str, str] = {}

    @cached_property
    def index(self) -> Index:
        return Index(self.corpus, self.program.store)

    def model(self, name: str | None) -> str:
        """The model that answers when a workflow asks for `name`."""
        return self.options.harness_call_llm or name or ("main" if "main" in self._configured else EMBEDDED)

    def upstream(self, asked: str) -> str:
        """The model behind the gateway: the entry of that name, else where the agent's call would have gone."""
        entries = self.program.settings.models
        if self.options.harness_call_llm or asked in entries:
            return self.model(asked)
        if known := [name for name in self._configured if entries[name].model == asked]:
            return known[0]
        key = "OPENAI_API_KEY" if "OPENAI_API_KEY" in os.environ else None
        name = f"the agent's {asked.replace(':', ' ')}"
        entries.setdefault(name, ModelEntry(model=asked, base_url=os.environ.get("OPENAI_BASE_URL"), api_key_env=key))
        return name

    def named_models(self, workflow: Workflow) -> list[str]:
        """The models that a workflow is known to call before it runs."""
        asked = [node.settings.model for node in workflow.nodes if node.kind in ("llm", "agent")]
        asked += [node.params[GATEWAY_MODEL] for node in workflow.nodes if node.params.get(GATEWAY_MODEL)]
        return sorted({self.model(name) for name in asked})

    def dataset(self, name: str) -> list[dict[str, Any]]:
        if name not in self._datasets:
            self._datasets[name] = [row.cells for row in read_table(self.folders[0] / name)]
        return self._datasets[name]

    def identity(self, workflow: Workflow) -> str:
        """A hash of all outside workflow.yaml that its results depend on: models, code and data."""
        models = self.named_models(workflow)
        code = [self._code(node) for node in workflow.nodes if node.kind in CODE]
        if code:  # user code may ask for any model
            models += [self.options.harness_call_llm] if self.options.harness_call_llm else self._configured
            code.append(os.environ.get("OPENAI_BASE_URL", ""))
        code += [self.fingerprint(tool.call) for tool in workflow.tools.values() if tool.call]
        if code and self.workdir != self.folders[0]:
            code.append(os.path.relpath(self.workdir, self.folders[0]))
        data = [self.dataset(node.settings.path) for node in workflow.nodes if node.kind == "dataset"]
        return digest([self.models.identity(name) for name in models], code, data, code and self._reads.seen.version)

    def fingerprint(self, symbol: str) -> str:
        return self._hashed(symbol, symbol, lambda: source_files.files_of_symbol(symbol, None, self.folders))

    def _code(self, node: Node) -> str:
        key = digest(node.call, node.run, node.venv, node.watch)
        return self._hashed(key, f'node "{node.id}"', lambda: files_of(node, self.folders, self.workdir))

    def _hashed(self, key: str, whose: str, files: Callable[[], list[Path]]) -> str:
        if key not in self._fingerprints:
            try:
                self._fingerprints[key] = fingerprint(files())
            except OSError as error:
                raise BadInput(f"the code of {whose} cannot be read: {error}.") from None
        return self._fingerprints[key]

    async def close(self) -> None:
        await self.workers.close()
        await self.gateway.close()


def files_of(node: Node, folders: Sequence[Path], workdir: Path) -> list[Path]:
    """The module or script, the user's modules that it imports, and the files under `watch`."""
    files = [path for folder in folders for pattern in node.watch for path in folder.glob(pattern) if path.is_file()]
    run = node.run or []
    for word in run:
        if len(word) < 200 and (script := workdir / word).is_file():
            files += with_imports([script], [script.parent]) if script.suffix == ".py" else [script]
    symbol = run[run.index("-m") + 1] if "-m" in run[:-1] else node.call
    return files + (files_of_symbol(symbol, node.venv, [workdir, *folders] if run else folders) if symbol else [])
