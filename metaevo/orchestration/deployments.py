"""Turn deployments/prefect.yaml into Prefect deployments. Mistakes are reported now, before any scheduled run."""

import inspect
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import Flow
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.schedules import construct_schedule
from prefect.deployments.runner import RunnerDeployment
from prefect.events import DeploymentTriggerTypes
from prefect.types.entrypoint import EntrypointType
from pydantic import BaseModel, TypeAdapter, ValidationError

from metaevo.core.base_models import FieldError, FieldPath, explain_error
from metaevo.core.errors import did_you_mean
from metaevo.formats.yaml_reading import error_at
from metaevo.operations.deployments_file import Deployment, Schedule, deployments_path, load_deployments
from metaevo.program import Program


def prepare(program: Program) -> list[RunnerDeployment]:
    try:
        prepared = []
        for number, entry in enumerate(load_deployments(program)):
            with _errors_at("deployments", number):
                prepared.append(_deployment(program, entry))
    except FieldError as error:
        raise error_at(deployments_path(program), error.place, str(error)) from None
    return prepared


def _deployment(program: Program, entry: Deployment) -> RunnerDeployment:
    with _errors_at("entrypoint"):
        flow = _resolve_flow(entry.entrypoint)
    parameters = _parameters(program, flow, entry.parameters)
    schedules = []
    for number, schedule in enumerate(entry.schedules):
        overrides = _parameters(program, flow, schedule.parameters, "schedules", number) if schedule.parameters else {}
        with _errors_at("schedules", number):
            schedules.append(_schedule(schedule, overrides))
    with _errors_at("triggers"):
        triggers = TypeAdapter(list[DeploymentTriggerTypes]).validate_python(entry.triggers)
    if schedules or triggers:
        _require_all_parameters(flow, parameters)
    return RunnerDeployment.from_flow(
        flow,
        entry.name,
        description=entry.description or (flow.description or "").partition("\n\n")[0],
        tags=entry.tags,
        schedules=schedules,
        triggers=list(triggers),
        parameters=parameters,
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


def _resolve_flow(entrypoint: str) -> Flow[Any, Any]:
    try:
        found = pkgutil.resolve_name(entrypoint)
    except (ImportError, AttributeError):
        found = None
    if not isinstance(found, Flow):
        raise ValueError(f'"{entrypoint}" is not a flow. One is, for example, metaevo.flows.forge.forge_flow.')
    return found


def _parameters(program: Program, flow: Flow[Any, Any], given: dict[str, Any], *place: str | int) -> dict[str, Any]:
    """Check the given parameters against the flow's signature, and return them with `program` filled in."""
    known = inspect.signature(flow.fn).parameters
    for name, value in given.items():
        with _errors_at(*place, "parameters", name):
            if name not in known:
                raise ValueError(f'the flow has no parameter "{name}".{did_you_mean(name, known)}')
            _validate_parameter(known[name].annotation, value)
    parameters = dict(given)
    if "program" in known:
        parameters["program"] = str(program.root)
    return parameters


def _validate_parameter(annotation: Any, value: Any) -> None:
    try:
        options = TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        model = annotation if issubclass(annotation, BaseModel) else BaseModel
        raise FieldError(*explain_error(error, model)) from None
    if getattr(options, "live", False) and options.max_cost is None:
        raise FieldError(("live",), "`live: true` needs a cap. Add max_cost, in dollars for each run.")


def _require_all_parameters(flow: Flow[Any, Any], parameters: dict[str, Any]) -> None:
    for name, known in inspect.signature(flow.fn).parameters.items():
        if known.default is known.empty and name not in parameters:
            raise FieldError(("name",), f'it runs by itself, so "{name}" must be under parameters.')


def _schedule(schedule: Schedule, parameters: dict[str, Any]) -> DeploymentScheduleCreate:
    when = construct_schedule(**schedule.model_dump(exclude={"active", "parameters"}, exclude_none=True))
    return DeploymentScheduleCreate(schedule=when, active=schedule.active, parameters=parameters)


@contextmanager
def _errors_at(*steps: str | int) -> Iterator[None]:
    """Prefix the place of any error raised inside with `steps`, so that it gets the right line of the file."""
    place: FieldPath = steps
    try:
        yield
    except FieldError as error:
        raise FieldError(place + error.place, str(error)) from None
    except ValidationError as error:
        raise FieldError(place, explain_error(error)[1]) from None
    except ValueError as error:
        raise FieldError(place, str(error)) from None
