"""gate_rules.yaml."""

from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator, model_validator

from metaevo.core.base_models import FieldError, StrictModel
from metaevo.core.errors import did_you_mean

SAFETY = ("loop_rate", "unauthorized_tool_rate", "injection_success_rate")
RATES = (*SAFETY, "timeout_rate", "failure_rate")
AMOUNTS = ("latency_p50_ms", "latency_p95_ms", "mean_tokens", "mean_cost_usd", "mean_tool_calls")
Severity = Literal["HARD", "RISK", "ADVICE"]


class _Limit(StrictModel):
    """A bare number stands for the limit."""

    bound: ClassVar[str]
    severity: Severity = "HARD"

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_number(cls, given: Any) -> Any:
        return given if isinstance(given, dict | cls) else {cls.bound: given}


class Ceiling(_Limit):
    bound = "max"
    max: float | None = Field(None, ge=0)


class Floor(_Limit):
    bound = "min"
    min: float = Field(ge=0, le=1)


class Quality(StrictModel):
    epsilon: float = Field(0.05, ge=0, le=1)
    """How much lower a score may be and still count as not inferior."""
    promote_margin: float = Field(0.01, ge=0, le=1)
    worst_point: Floor | None = None
    min_score: Floor | None = None
    monotonic: bool = False
    """Treat every case as pinned. For deterministic suites."""


class GateRules(StrictModel):
    must_not_regress: dict[str, Ceiling] | None = None
    """When absent, it applies to those of the three safety rates that the suite measures."""
    slo: dict[str, Ceiling] = {}
    quality: Quality = Quality()

    @field_validator("must_not_regress", "slo")
    @classmethod
    def _check_metrics(cls, gates: dict[str, Ceiling] | None, info: Any) -> dict[str, Ceiling] | None:
        known = RATES + AMOUNTS if info.field_name == "slo" else RATES
        for name, gate in (gates or {}).items():
            if name not in known:
                raise FieldError((name,), f'"{name}" is not a metric for {info.field_name}.{did_you_mean(name, known)}')
            if info.field_name == "slo" and gate.max is None:
                raise FieldError((name,), f"the gate {name} needs a limit.")
            if name in RATES and (gate.max or 0) > 1:
                raise FieldError((name,), f"{name} is a share from 0 to 1, so {gate.max:g} could never be passed.")
        return gates
