"""JSON Schemas of the YAML files that people write."""

from typing import Any

from docstring_parser import parse_from_object
from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema

from metaevo.core.base_models import Record
from metaevo.core.settings import Settings
from metaevo.evolution.suites.gate_rules import GateRules
from metaevo.evolution.suites.suite_file import SuiteFile
from metaevo.evolution.workflow.audit_rules import Ruleset
from metaevo.evolution.workflow.nodes import NODE_KINDS
from metaevo.evolution.workflow.schema import Workflow
from metaevo.formats.text import write_json
from metaevo.operations.deployments_file import Deployments
from metaevo.program import Program
from metaevo.research.planning.registry import Registry
from metaevo.waves.schema import Waves

FILES: dict[str, type[BaseModel]] = {
    "metaevo.yaml": Settings,
    "registry/cubes.yaml": Registry,
    "registry/waves.yaml": Waves,
    "suites/*/suite.yaml": SuiteFile,
    "suites/*/workflow.yaml": Workflow,
    "suites/*/gate_rules.yaml": GateRules,
    "deployments/prefect.yaml": Deployments,
    "ruleset.yaml": Ruleset,
}


class Schemas(Record):
    files: dict[str, str]
    """Each schema's file, and the files that it describes."""


class _Documented(GenerateJsonSchema):
    """Describes each key by the docstring under its field. Reading those at import would slow every command."""

    def model_schema(self, schema: Any) -> dict[str, Any]:
        made = super().model_schema(schema)
        ours = [cls for cls in reversed(schema["cls"].__mro__) if cls.__module__.startswith("metaevo.")]
        for field in (field for cls in ours for field in parse_from_object(cls).params):
            if field.description and field.arg_name in made.get("properties", {}):
                made["properties"][field.arg_name]["description"] = field.description
        return made


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    """With the parameters of each kind of node, and the short forms of gates and sweeps."""
    schema = model.model_json_schema(schema_generator=_Documented)
    parts = schema.get("$defs", {})
    if model is Workflow:
        for name, kind in NODE_KINDS.items():
            if kind.traits.is_user_code:
                continue
            own = kind.model_json_schema(schema_generator=_Documented)
            parts |= own.pop("$defs", {})
            rule = {"if": {"properties": {"kind": {"const": name}}}, "then": {"properties": {"params": own}}}
            parts["Node"].setdefault("allOf", []).append(rule)
    for name in {"Ceiling", "Floor"} & set(parts):
        parts[name] = {"anyOf": [parts[name], {"type": ["number", "null"]}]}
    for name in {"perturb_sweep", "budget_sweep"} & set(schema["properties"]):
        schema["properties"][name] = {
            "type": ["object", "string"],
            "additionalProperties": {"type": ["array", "number"]},
        }
    _allow_numbers(schema)
    return schema


def _allow_numbers(part: Any) -> None:
    """A number is taken wherever free text is."""
    if isinstance(part, dict) and part.get("type") == "string" and not {"enum", "const", "pattern"} & set(part):
        part["type"] = ["string", "number"]
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        _allow_numbers(inner)


def write_schemas(program: Program) -> Schemas:
    files = {}
    for pattern, model in FILES.items():
        name = f".metaevo/schemas/{pattern.rpartition('/')[2].removesuffix('.yaml')}.json"
        write_json(program.root / name, schema_of(model))
        files[name] = pattern
    return Schemas(files=files)
