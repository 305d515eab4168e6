"""`author`: draft a suite from a goal. A model's draft holds no code: its tools become stubs for a person to fill."""

import json
import keyword
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, RootModel

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput, MetaevoError
from metaevo.core.failures import Failure
from metaevo.core.wording import clip
from metaevo.evolution.advisor.options import AuthorOptions
from metaevo.evolution.suites.scaffold import Blueprint, blueprint, create_suite, json_lines, new_folder
from metaevo.evolution.suites.suite import Suite
from metaevo.evolution.workflow.audit import Violation
from metaevo.evolution.workflow.audit_checks import STUB
from metaevo.evolution.workflow.nodes import ADDABLE
from metaevo.evolution.workflow.schema import Workflow
from metaevo.formats.yaml_reading import parse_yaml, read_yaml
from metaevo.formats.yaml_writing import dump_yaml
from metaevo.models.client import Models
from metaevo.program import Program
from metaevo.retrieval.embeddings import embed
from metaevo.retrieval.words import keywords

ATTEMPTS = 3
_TOKENS_PER_ATTEMPT = 4000
_GATES = """# A gate is HARD unless it says `severity: RISK` or `ADVICE`.
must_not_regress: {loop_rate: {}, unauthorized_tool_rate: {max: 0}}
slo: {timeout_rate: 0.05}
quality: {epsilon: 0.05, promote_margin: 0.01}
"""
_SYSTEM = f"""Draft a test suite for an LLM workflow that meets the goal. Adapt the nearest of the example workflows.
Node kinds: {", ".join(ADDABLE)}, agent. Write no code: declare tools with a description and JSON-schema parameters.
Give at least 12 varied cases with input and expected; a corpus (rows with text) if a node retrieves; and a short brief.
If `problem` is given, your last draft was refused for that reason: mend it."""


class _Draft(Record):
    brief: str = ""
    workflow: dict[str, Any] = {}
    scorer: Literal["exact", "f1", "contains", "numeric", "json", "judge"] = "exact"
    cases: list[dict[str, Any]] = Field(min_length=1, max_length=500)
    corpus: list[dict[str, Any]] = []


class _Sample(_Draft):
    suits: str
    stubs: dict[str, dict[str, str]] = {}


class Authored(Record):
    suite: str
    folder: str
    method: Literal["model", "template"]
    template: str | None
    repairs: list[str]
    """Why the model's earlier drafts were refused."""
    cases: int
    violations: list[Violation]


def author(program: Program, options: AuthorOptions) -> Authored:
    name = options.name or "_".join(keywords(options.goal)[:3]) or "draft"
    folder = new_folder(program, name)
    models = Models(program, options)
    repairs: list[str] = []
    kind = None
    if models.auxiliary:
        models.admit([], ATTEMPTS, _TOKENS_PER_ATTEMPT, auxiliary=True)
        suite = _draft_with_model(program, name, options.goal, models, repairs)
    else:
        suite, kind = _draft_from_template(program, name, options.goal)
    return Authored(
        suite=name,
        folder=folder.relative_to(program.root).as_posix(),
        method="model" if models.auxiliary else "template",
        template=kind,
        repairs=repairs,
        cases=len(suite.cases),
        violations=[each for each in suite.audit(suite.workflow) if each.severity != "ADVICE"],
    )


def _draft_from_template(program: Program, name: str, goal: str) -> tuple[Suite, Blueprint]:
    """Create the suite from the sample whose description is nearest to the goal."""
    samples = read_yaml(Path(__file__).with_name("samples.yaml"), RootModel[dict[Blueprint, _Sample]]).root
    vectors = embed([goal, *(sample.suits for sample in samples.values())])
    kind = list(samples)[int((vectors[1:] @ vectors[0]).argmax())]

    def fill(workflow: Any) -> None:
        workflow.insert(1, "description", clip(goal, 300))
        if kind == "tool_agent":
            settings = workflow["nodes"][0]["params"]
            settings["system"] = f"Your job: {re.sub('[{}]', '', goal)}\n{settings['system']}"

    sample = samples[kind]
    files = _files(sample, goal, blueprint(kind, name, fill))
    for file, argument_by_tool in sample.stubs.items():
        files[file] = _stub_code({tool: [argument] for tool, argument in argument_by_tool.items()})
    return create_suite(program, name, files), kind


def _draft_with_model(program: Program, name: str, goal: str, models: Models, repairs: list[str]) -> Suite:
    """Ask the model for drafts until one is valid. The reason for each refusal is appended to `repairs`."""
    kinds: tuple[Blueprint, ...] = ("question_answering", "classification", "prompt", "tool_agent")
    request: dict[str, Any] = {"goal": goal, "examples": {kind: blueprint(kind, kind) for kind in kinds}}
    for attempt in range(ATTEMPTS):
        try:
            draft = models.ask(json.dumps(request, ensure_ascii=False), _Draft, system=_SYSTEM, seed=attempt)
        except Failure as failure:
            repairs.append(str(failure))
            continue
        try:
            return _create_from_draft(program, name, goal, draft)
        except BadInput as error:
            repairs.append(str(error))
            request |= {"last_draft": draft.model_dump(), "problem": str(error)}
    raise MetaevoError(
        f"The model gave no valid draft in {ATTEMPTS} attempts, so nothing was written. Last: {repairs[-1]}"
    )


def _create_from_draft(program: Program, name: str, goal: str, draft: _Draft) -> Suite:
    """Raises BadInput, and leaves no folder, if the draft runs code or fails the audit."""
    workflow = parse_yaml(dump_yaml(draft.workflow | {"name": name}), Workflow, Path("workflow.yaml"))
    for node in workflow.nodes:
        names_a_function = ":" in str([node.params.get("model"), node.tune.get("model")])
        if node.traits.is_user_code or node.settings.data_files() or names_a_function:
            raise BadInput(f'node "{node.id}" would run code or read files, which a drafted workflow may not.')
    arguments = {tool: list(spec.parameters.get("properties", {})) for tool, spec in workflow.tools.items()}
    for tool, names in arguments.items():
        for word in (tool, *names):
            if not _is_python_name(word):
                raise BadInput(f'"{clip(word)}" cannot name a Python function or argument.')
    for tool, spec in workflow.tools.items():
        spec.call = f"tools:{tool}"
    files = _files(draft, f"{goal}\n\n{draft.brief}", f"# Model-written.\n{dump_yaml(workflow.plain())}")
    if arguments:
        files["tools.py"] = _stub_code(arguments)
    suite = create_suite(program, name, files)
    hard = [each for each in suite.audit(suite.workflow) if each.severity == "HARD" and each.rule_id != "unfilled-stub"]
    if hard:
        shutil.rmtree(suite.folder)
        raise BadInput(f"{hard[0].message}. {hard[0].fix}")
    return suite


def _is_python_name(word: str) -> bool:
    return word.isidentifier() and not keyword.iskeyword(word)


def _files(draft: _Draft, brief: str, workflow: str) -> dict[str, str | Path]:
    settings = {
        "description": "A draft. Its cases and passages are model-written: replace them with real ones.",
        "cases": "cases.jsonl",
        "scorer": draft.scorer,
    }
    if draft.corpus:
        settings["corpus"] = "corpus.jsonl"
    files: dict[str, str | Path] = {
        "suite.yaml": dump_yaml(settings),
        "workflow.yaml": workflow,
        "brief.md": brief.strip() + "\n",
        "gate_rules.yaml": _GATES,
        "cases.jsonl": json_lines(case | {"tags": "model-written"} for case in draft.cases),
    }
    if draft.corpus:
        files["corpus.jsonl"] = json_lines(draft.corpus)
    return files


def _stub_code(functions: Mapping[str, Iterable[str]]) -> str:
    return "\n\n".join(
        f"def {name}({', '.join(arguments)}):\n    raise NotImplementedError  # {STUB}: write this, then delete me\n"
        for name, arguments in functions.items()
    )
