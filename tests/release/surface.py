"""Everything that the installed metaevo offers to other programs, by name. It reads only released entry points."""

import asyncio
import collections.abc
import dataclasses
import inspect
import json
import pkgutil
import typing
from pathlib import Path

from pydantic import BaseModel

FLOWS = (
    "approve.approve_flow",
    "compare.compare_flow",
    "export.export_flow",
    "factory.factory_flow",
    "forge.forge_flow",
    "forge.forge_all_flow",
    "ingest.ingest_flow",
    "ingest.intake_flow",
    "ingest.confirm_flow",
    "program.program_flow",
    "synthesis.synthesis_flow",
    "waves.waves_flow",
    "windtunnel.windtunnel_flow",
)
_KEYED_BY_DATA = ("files.", "first.", "overlaps.", "evidence.", "held.", "strata.", "dropped.")
REQUIRED = " requires"
"""Ends the name of a list that may shrink but not grow. Every other list may grow but not shrink."""


def broken(released, current):
    """What a program that was written against `released` would miss in `current`."""
    problems = []
    for owner, members in released.items():
        now = current.get(owner, [])
        if owner.endswith(REQUIRED):
            problems += [f"{owner} {name}, which it did not" for name in now if name not in members]
        elif owner not in current:
            problems.append(f"{owner} is gone")
        else:
            problems += [f"{owner} has lost {name}" for name in members if name not in now]
    return problems


def commands():
    from metaevo.cli.commands import app

    found = {}
    for words, command in leaf_commands(app):
        arguments = [each for each in command.assemble_argument_collection() if each.parse and not each.children]
        members = []
        for argument in arguments:
            members += [name for name in argument.names if name.startswith("-")]
            if argument.index is not None:
                members.append(f"argument {argument.index}")
            members += [f"{argument.name}={choice}" for choice in argument.get_choices() or ()]
        found[f"metaevo {words}"] = members
        found[f"metaevo {words}{REQUIRED}"] = [each.name for each in arguments if each.required]
    return found


def leaf_commands(app, words=()):
    if words and app.default_command:
        yield " ".join(words), app
    for name in app:
        if not name.startswith("-"):
            yield from leaf_commands(app[name], (*words, name))


def api_names():
    """Each name with its arguments, and the attributes of all that it takes and returns, by path."""
    from metaevo import api

    found = {"api": list(api.__all__)}
    for name in api.__all__:
        value = getattr(api, name)
        if inspect.isclass(value):
            found |= _attributes(f"api.{name}", value, ())
            found[f"api.{name} is a"] = [each for each in api.__all__ if _is_subclass(value, getattr(api, each))]
        if not (inspect.isclass(value) and issubclass(value, BaseModel | Exception)):
            found |= _arguments(f"api.{name}", value)
        if inspect.isfunction(value):
            found |= _attributes(f"api.{name}()", inspect.get_annotations(value)["return"], ())
    found |= _attributes("api.Champion.run()", inspect.get_annotations(api.Champion.run)["return"], ())
    return found


def api_objects(root, suite):
    """Attributes that only an instance has."""
    from metaevo import api

    program = api.Program(root)
    with api.Champion(program, api.ChampionOptions(suite=suite)) as champion:
        return {"a Program": _public(dir(program)), "a Champion": _public(dir(champion))}


def flows():
    found = {}
    for name in FLOWS:
        flow = pkgutil.resolve_name(f"metaevo.flows.{name}")
        found[f"flow {name} is named"] = [flow.name]
        found |= _arguments(f"flow {name}", flow.fn)
        options = inspect.signature(flow.fn).parameters.get("options")
        if options:
            found |= _attributes(f"flow {name} options", options.annotation, ())
    return found


def mcp_tools(root):
    from metaevo.mcp import server

    found = {}
    for tool in asyncio.run(server(Path(root)).list_tools()):
        found[f"tool {tool.name}"] = list(tool.input_schema.get("properties", {}))
        found[f"tool {tool.name}{REQUIRED}"] = tool.input_schema.get("required", [])
        found[f"tool {tool.name} returns"] = list(tool.output_schema["properties"])
    return found


def file_keys(root):
    """The keys and choices of the YAML files, from the schemas that `metaevo schemas` wrote."""
    found = {}
    for path in sorted(Path(root, ".metaevo/schemas").glob("*.json")):
        schema = json.loads(path.read_text())
        found[f"{path.stem}.yaml"] = sorted(set(_schema_keys(schema, schema.get("$defs", {}), "")))
    return found


def outputs(results):
    """The exit status and the JSON keys of each command line."""
    return {line: [f"exit status {ran['status']}", *sorted(json_keys(ran["json"]))] for line, ran in results.items()}


def json_keys(value, path=""):
    """Each key of a JSON document, by its path."""
    if isinstance(value, list):
        return {key for item in value for key in json_keys(item, path)}
    if not isinstance(value, dict) or path in _KEYED_BY_DATA:
        return set()
    return {key for name, item in value.items() for key in {f"{path}{name}", *json_keys(item, f"{path}{name}.")}}


def _schema_keys(schema, definitions, path):
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        yield from _schema_keys(definitions[schema["$ref"].rpartition("/")[2]], definitions, path)
    yield from (f"{path}={choice}" for choice in schema.get("enum", []))
    if "const" in schema:
        yield f"{path}={schema['const']}"
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}/{name}"
        yield from _schema_keys(inner, definitions, f"{path}/{name}")
    for inner in [*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])]:
        yield from _schema_keys(inner, definitions, path)
    for key in ("items", "additionalProperties", "then"):
        yield from _schema_keys(schema.get(key), definitions, path)


def _arguments(owner, function):
    parameters = inspect.signature(function).parameters.values()
    positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    return {
        f"{owner} takes": [each.name for each in parameters] + [f"{n}: {name}" for n, name in enumerate(positional)],
        f"{owner}{REQUIRED}": [each.name for each in parameters if each.default is each.empty],
    }


def _attributes(owner, annotation, above):
    found = {}
    for kind in _our_classes(annotation):
        if kind in above:
            continue
        fields = _fields(kind)
        own = [name for base in kind.__mro__ if base.__module__.startswith("metaevo") for name in vars(base)]
        names = [name for name in _public([*fields, *own]) if not name.startswith("model_")]
        found[owner] = sorted({*found.get(owner, []), *names})
        if issubclass(kind, BaseModel) and not above and not owner.endswith(")"):
            found[f"{owner}{REQUIRED}"] = [name for name, field in kind.model_fields.items() if field.is_required()]
        for name, inner in fields.items():
            found |= _attributes(f"{owner}.{name}", inner, (*above, kind))
    return found


def _fields(kind):
    if issubclass(kind, BaseModel):
        return {name: field.annotation for name, field in kind.model_fields.items()}
    return typing.get_type_hints(kind) if dataclasses.is_dataclass(kind) or issubclass(kind, tuple) else {}


def _our_classes(annotation):
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is collections.abc.Callable:
        arguments = arguments[-1:]
    if inspect.isclass(annotation) and annotation.__module__.startswith("metaevo"):
        return [annotation]
    return [kind for inner in arguments for kind in _our_classes(inner)]


def _is_subclass(one, other):
    return inspect.isclass(other) and other in one.__mro__


def _public(names):
    return [name for name in names if not name.startswith("_")]
