"""The forms that the Prefect UI makes of a flow's parameters."""

from typing import Any

from prefect.deployments.runner import RunnerDeployment


def tidy_form(deployment: RunnerDeployment) -> RunnerDeployment:
    """Leave out `program`, which is the served one; and show an optional value as one field that may stay empty."""
    schema = deployment._parameter_openapi_schema  # Prefect has no public way to give a form of one's own
    schema.properties.pop("program", None)
    schema.required = [name for name in schema.required if name != "program"]
    for fields in (schema.properties, *(model.get("properties", {}) for model in schema.definitions.values())):
        fields.update({name: _field(name, field) for name, field in fields.items()})
    return deployment


def _field(name: str, field: dict[str, Any]) -> dict[str, Any]:
    kinds = [kind for kind in field.get("anyOf", []) if kind != {"type": "null"}]
    if len(kinds) == 1:
        field = kinds[0] | {key: value for key, value in field.items() if key != "anyOf" and value is not None}
    return field | {"title": name}
