"""A suite: a folder with suite.yaml, a workflow, cases and what else it names."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from metaevo.core.base_models import FieldError, StrictModel
from metaevo.core.digests import digest
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.evolution.as_text import input_key
from metaevo.evolution.calls.budget import Budget
from metaevo.evolution.suites import sweeps
from metaevo.evolution.suites.cases import COLUMNS, Case, read_cases, read_corpus
from metaevo.evolution.suites.gate_rules import GateRules
from metaevo.evolution.suites.split import Cases
from metaevo.evolution.workflow.audit import AuditContext, Violation, audit
from metaevo.evolution.workflow.audit_rules import load_rules
from metaevo.evolution.workflow.schema import SYMBOL, Workflow
from metaevo.formats.text import optional_file_exists, read_text
from metaevo.formats.yaml_reading import error_at, read_yaml
from metaevo.program import Program
from metaevo.retrieval.passages import Passage

ADDED_CASES = "added_cases.jsonl"
"""Cases from corrections and advice. They join the search side."""
WITH_EXPECTED = ("exact", "f1", "contains", "regex", "numeric", "json")
SCORERS = (*WITH_EXPECTED, "citations", "faithful", "tool_calls", "judge")
PROPOSERS = ("combine", "repair", "reflection", "tuning", "examples")
Injection = Literal["instruction", "answer", "tool"]


class SuiteFile(StrictModel):
    description: str = ""
    cases: str = "cases.csv"
    fields: dict[str, str] = {}
    """Columns that have other names, as in {input: text}."""
    corpus: str | None = None
    scorer: str | list[str] | dict[str, float] = "exact"
    """One scorer, several (their mean), or several with weights."""
    pass_mark: float = Field(0.5, gt=0, le=1)
    """A case that scores less is listed as failing."""
    tolerance: float = Field(1e-6, ge=0)
    """For `numeric`: the relative error allowed."""
    rubric: str = "Is the answer correct, and does it say what the expected answer says?"
    """For `judge`."""
    holdout: float = Field(0.5, ge=0, lt=1)
    replications: int = Field(1, ge=1, le=100)
    perturb_sweep: dict[str, list[float]] = {}
    budget_sweep: dict[str, list[float]] = {}
    injections: list[Injection] = Field(["instruction", "answer", "tool"], min_length=1)
    forbidden_tools: list[str] = []
    """Tools that no case should lead to, and that injected text asks for."""
    proposers: list[str] = Field(list(PROPOSERS), min_length=1)
    code_paths: list[str] = []
    """More folders that hold your code, relative to the suite."""
    workdir: str = "."
    """The folder that your code runs in, relative to the suite."""

    @field_validator("perturb_sweep", "budget_sweep", mode="before")
    @classmethod
    def _sweep(cls, given: Any, info: Any) -> sweeps.Sweep:
        return sweeps.parse_sweep(given or {}, Budget if info.field_name == "budget_sweep" else sweeps.Perturbation)

    @field_validator("scorer", "proposers", "fields")
    @classmethod
    def _known(cls, given: Any, info: Any) -> Any:
        known = {"scorer": SCORERS, "proposers": PROPOSERS, "fields": COLUMNS}[info.field_name]
        for name in [given] if isinstance(given, str) else given:
            if name not in known and (known is COLUMNS or not re.match(SYMBOL, name)):
                raise FieldError((name,), f'{info.field_name}: "{name}" is not known.{did_you_mean(name, known)}')
        if known is SCORERS and (not given or isinstance(given, dict) and min(given.values()) <= 0):
            raise ValueError("name at least one scorer, with weights above 0.")
        return given

    @property
    def weights(self) -> dict[str, float]:
        names = [self.scorer] if isinstance(self.scorer, str) else self.scorer
        return names if isinstance(names, dict) else dict.fromkeys(names, 1.0)


class Suite:
    """Each file is read when it is first needed."""

    def __init__(self, program: Program, folder: Path) -> None:
        self.program, self.folder, self.name = program, folder, folder.name
        self.file = read_yaml(folder / "suite.yaml", SuiteFile)
        self.folders = [folder, *((folder / path).resolve() for path in self.file.code_paths), program.root]
        self.workdir = (folder / self.file.workdir).resolve()
        if not self.workdir.is_dir():
            raise error_at(
                folder / "suite.yaml", ("workdir",), f'workdir is "{self.file.workdir}", which is no folder.'
            )
        self.workflow_path = folder / "workflow.yaml"

    @cached_property
    def workflow(self) -> Workflow:
        return read_yaml(self.workflow_path, Workflow)

    @cached_property
    def rules(self) -> GateRules:
        path = self.folder / "gate_rules.yaml"
        if not optional_file_exists(path):
            return GateRules()
        if not read_text(path).strip():
            raise BadInput("it is empty, which would drop every gate. Restore it, or delete it.", path)
        return read_yaml(path, GateRules)

    @cached_property
    def brief(self) -> str:
        path = self.folder / "brief.md"
        return (
            "\n".join(line.rstrip() for line in read_text(path).strip().split("\n"))
            if optional_file_exists(path)
            else ""
        )

    @cached_property
    def corpus(self) -> list[Passage]:
        return read_corpus(self._named("corpus")) if self.file.corpus else []

    @cached_property
    def cases(self) -> Sequence[Case]:
        weights, path, more = self.file.weights, self._named("cases"), self.folder / ADDED_CASES
        how = {"needs_expected": any(name in WITH_EXPECTED for name in weights), "whole_expected": "json" in weights}
        added = list(read_cases(more, {}, **how)) if more.exists() else []
        cases = Cases(read_cases(path, self.file.fields, **how), added, self.file.holdout)
        if not cases:
            raise BadInput("there are no cases. Add rows under the header.", path)
        if added and (commonest := Counter(case.id for case in cases).most_common(1)[0])[1] > 1:
            raise BadInput(f'the id "{commonest[0]}" is in {path.name} too. Ids must differ.', more)
        return cases

    @cached_property
    def search(self) -> list[int]:
        return [index for index, case in enumerate(self.cases) if not case.held_out]

    @cached_property
    def holdout(self) -> list[int]:
        return [index for index, case in enumerate(self.cases) if case.held_out]

    @cached_property
    def _sides(self) -> dict[str, bool]:
        return {input_key(case.text): case.held_out for case in self.cases}

    def is_held_out(self, text: str) -> bool:
        """Whether this input is that of a holdout case."""
        return self._sides.get(input_key(text), False)

    @cached_property
    def corpus_id(self) -> str:
        return digest(self.corpus)

    def read_all(self) -> None:
        """Raise now what any of its files would raise when first needed."""
        _ = self.rules, self.brief, sweeps.points(self.file.perturb_sweep, self.file.budget_sweep)
        _ = self.cases, self.corpus

    def _named(self, key: str) -> Path:
        path: Path = self.folder / getattr(self.file, key)
        if not path.is_file():
            hint = did_you_mean(path.name, [each.name for each in sorted(self.folder.iterdir()) if each.is_file()])
            raise error_at(self.folder / "suite.yaml", (key,), f'{key} names "{path.name}", which is not there.{hint}')
        return path

    @cached_property
    def _surroundings(self) -> AuditContext:
        has_passages = cache(lambda: bool(self.corpus) or any(case.documents for case in self.cases))
        rules = load_rules([self.folder, self.program.root])
        return AuditContext(self.folders, list(self.program.settings.models), has_passages, rules)

    def audit(self, workflow: Workflow, stand_in: str | None = None) -> list[Violation]:
        """`stand_in` is a model that replaces all those that the workflow names."""
        return audit(workflow, replace(self._surroundings, models=None) if stand_in else self._surroundings)

    def require_runnable(self, workflow: Workflow, stand_in: str | None = None, path: Path | None = None) -> None:
        for violation in self.audit(workflow, stand_in):
            if violation.severity == "HARD":
                at = [index for index, node in enumerate(workflow.nodes) if node.id in violation.nodes]
                message = f"{violation.message} ({violation.rule_id}). {violation.fix}"
                raise error_at(path or self.workflow_path, ("nodes", *at[:1]), message)


def suite_names(program: Program) -> list[str]:
    return sorted(path.parent.name for path in program.root.glob("suites/[!.]*/suite.yaml"))


def load_suite(program: Program, name: str) -> Suite:
    """By its name under suites/, or by its folder."""
    for folder in (program.root / "suites" / name, Path(name), program.root / name):
        if (folder / "suite.yaml").is_file():
            return Suite(program, folder.resolve())
    if name and (program.root / "suites" / name).is_dir():
        raise BadInput("a suite needs a suite.yaml.", program.root / "suites" / name)
    hint = did_you_mean(name, suite_names(program)) or " Make one with: metaevo suite import FILE"
    raise BadInput(f'there is no suite "{name}".{hint}')
