"""The results of judging criteria, waves and the factory's gate."""

import shlex
from datetime import datetime
from typing import Literal, NamedTuple

from metaevo.core.base_models import Record


class CriterionResult(NamedTuple):
    """Whether a criterion is met, before any waiver is applied."""

    passed: bool
    evidence: str
    next_step: str = ""


def edit_step(path: object) -> str:
    """Return the shell command that opens a file in the user's editor."""
    return f"${{EDITOR:-vi}} {shlex.quote(str(path))}"


class Attestation(Record):
    """A person's sign-off or waiver of one criterion. It is valid for a limited time."""

    kind: Literal["signoff", "waiver"]
    wave: int
    criterion: str
    fingerprint: str
    by: str
    grounds: str
    """A sign-off's evidence, or a waiver's reason."""
    file_digest: str | None = None
    """The SHA-256 of the evidence, when that is a file."""
    created: datetime
    expires: datetime
    revoked: bool = False


class CriterionVerdict(Record):
    id: str
    wave: int
    gate: Literal["entry", "exit"] = "exit"
    passed: bool
    evidence: str
    next_step: str = ""
    waiver: Attestation | None = None
    """Set when it passes only by a waiver."""


class WaveVerdict(Record):
    id: int
    name: str
    state: Literal["passed", "open", "waiting"]
    criteria: list[CriterionVerdict]
    targets: list[str] = []
    activates: str | None = None

    @property
    def unmet(self) -> list[CriterionVerdict]:
        return [criterion for criterion in self.criteria if not criterion.passed]


class Gated(Record):
    """The gate's verdict, as part of the result of any work that waits for the gate."""

    state: Literal["blocked", "completed"] = "completed"
    unmet: list[CriterionVerdict] = []
    waived: list[CriterionVerdict] = []

    @property
    def reason(self) -> str:
        return "Unmet: " + ", ".join(f"{criterion.wave}/{criterion.id}" for criterion in self.unmet)


class FactoryGate(Record):
    """The gate that blocks the factory, scheduled synthesis, scheduled export and automatic overrides."""

    open: bool
    unmet: list[CriterionVerdict]
    waived: list[CriterionVerdict]

    @property
    def verdict(self) -> Gated:
        return Gated(state="completed" if self.open else "blocked", unmet=self.unmet, waived=self.waived)


class WavesResult(Record):
    waves: list[WaveVerdict]
    gate: FactoryGate
    judged: datetime
    just_opened: bool = False
    """The gate is open, and was not at the previous wave check."""
    overrides_adopted: int = 0

    @property
    def passed(self) -> bool:
        """There are waves, and no criterion of any is unmet."""
        return bool(self.waves) and not any(wave.unmet for wave in self.waves)
