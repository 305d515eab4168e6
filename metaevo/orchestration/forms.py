"""The forms that the Prefect UI makes of a flow's parameters."""

from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.actions import DeploymentUpdate


async def simplify_form(deployment_id: UUID) -> None:
    """Replace the form of a deployment that is registered on the server with a simpler one."""
    async with get_client() as client:
        deployment = await client.read_deployment(deployment_id)
        schema = _simplify_schema(deployment.parameter_openapi_schema or {})
        await client.update_deployment(deployment_id, DeploymentUpdate(parameter_openapi_schema=schema))


def _simplify_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Leave out `program`, which is always the served one, and simplify every other field."""
    properties = schema.get("properties", {})
    properties.pop("program", None)
    schema["required"] = [name for name in schema.get("required", []) if name != "program"]
    nested = [model.get("properties", {}) for model in schema.get("definitions", {}).values()]
    for fields in [properties, *nested]:
        for name, field in fields.items():
            fields[name] = _simplify_field(name, field)
    return schema


def _simplify_field(name: str, field: dict[str, Any]) -> dict[str, Any]:
    """Title the field with its name, and show an optional value as one field that may stay empty."""
    types = [each for each in field.get("anyOf", []) if each != {"type": "null"}]
    if len(types) == 1:
        field = types[0] | {key: value for key, value in field.items() if key != "anyOf" and value is not None}
    return field | {"title": name}
