"""Which model answers when a workflow, or an agent behind the gateway, asks for one."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from metaevo.core.settings import EMBEDDED, ModelEntry
from metaevo.evolution.calls.options import HarnessOptions
from metaevo.models.client import Models
from metaevo.program import Program


class HarnessModels(Models):
    def __init__(
        self,
        program: Program,
        options: HarnessOptions,
        *,
        folders: Sequence[Path],
        reuse: bool,
        ledger: str | None,
        in_flight: int,
    ) -> None:
        super().__init__(program, options, folders=folders, reuse=reuse, ledger=ledger, in_flight=in_flight)
        self.stand_in = options.harness_call_llm
        """A model that replaces all those that workflows name."""
        self.call_timeout = options.harness_call_timeout_ms / 1000
        self.configured = [name for name in program.settings.models if name != self.auxiliary]

    def resolve(self, name: str | None) -> str:
        """The model that answers when a workflow asks for `name`, or for the default."""
        default = "main" if "main" in self.configured else EMBEDDED
        return self.stand_in or name or default

    def resolve_all(self, names: Iterable[str | None]) -> list[str]:
        return sorted({self.resolve(name) for name in names})

    def upstream(self, asked: str) -> str:
        """The model behind the gateway: the entry of that name, else where the agent's call would have gone."""
        entries = self.program.settings.models
        if self.stand_in or asked in entries:
            return self.resolve(asked)
        if known := [name for name in self.configured if entries[name].model == asked]:
            return known[0]
        key = "OPENAI_API_KEY" if "OPENAI_API_KEY" in os.environ else None
        name = f"the agent's {asked.replace(':', ' ')}"
        entries.setdefault(name, ModelEntry(model=asked, base_url=os.environ.get("OPENAI_BASE_URL"), api_key_env=key))
        return name
