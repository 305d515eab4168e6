"""deployments/prefect.yaml: Prefect's own format, of which `serve` reads the part that matters on one machine."""

import zoneinfo
from pathlib import Path
from typing import Any, Self

from croniter import croniter
from pydantic import Field, field_validator, model_validator

from metaevo.core.base_models import FieldError, StrictModel, described_pattern
from metaevo.core.errors import did_you_mean
from metaevo.formats.yaml_reading import read_yaml
from metaevo.operations.init import STARTER
from metaevo.program import Program

FILE = "deployments/prefect.yaml"


class Schedule(StrictModel):
    cron: str | None = None
    interval: float | None = Field(None, gt=0)
    """Seconds."""
    rrule: str | None = None
    timezone: str | None = None
    active: bool = True
    parameters: dict[str, Any] = {}
    """Used in place of the deployment's parameters."""

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str | None) -> str | None:
        if cron is not None and not croniter.is_valid(cron):
            raise ValueError(
                f'"{cron}" is not a schedule. Give minute, hour, day, month and weekday, as in "0 2 * * *".'
            )
        return cron

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str | None) -> str | None:
        if name is None:
            return None
        known = zoneinfo.available_timezones()
        if name not in known:
            raise ValueError(f'"{name}" is not a time zone.{did_you_mean(name, sorted(known))}')
        return name

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(each is not None for each in (self.cron, self.interval, self.rrule)) != 1:
            raise ValueError("a schedule takes one of cron, interval and rrule.")
        return self


class Deployment(StrictModel):
    name: str = Field(pattern=described_pattern(r"^[\w -]+$", "letters, digits, spaces and dashes"))
    entrypoint: str = Field(
        pattern=described_pattern(r"^\w+(\.\w+)+$", "a flow, such as metaevo.flows.forge.forge_flow")
    )
    """The flow, as a module and its name there."""
    description: str | None = None
    tags: list[str] = []
    schedules: list[Schedule] = []
    triggers: list[dict[str, Any]] = []
    parameters: dict[str, Any] = {}
    work_pool: Any = None


class Deployments(StrictModel):
    deployments: list[Deployment] = Field(min_length=1)
    # Only `prefect deploy` reads the rest.
    name: Any = None
    prefect_version: Any = Field(None, alias="prefect-version")
    definitions: Any = None
    build: Any = None
    push: Any = None
    pull: Any = None

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        for number, each in enumerate(self.deployments):
            if each.name in [earlier.name for earlier in self.deployments[:number]]:
                raise FieldError(
                    ("deployments", number, "name"), f'two deployments are named "{each.name}". Rename one.'
                )
        return self


def deployments_path(program: Program) -> Path:
    """Return the program's deployments file, or the starter's if it has none."""
    return program.root / FILE if (program.root / FILE).exists() else STARTER / FILE


def load_deployments(program: Program) -> list[Deployment]:
    return read_yaml(deployments_path(program), Deployments).deployments
