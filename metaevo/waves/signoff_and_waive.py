"""Record a sign-off, which meets a criterion, or a waiver, which excuses it. Both expire."""

from datetime import timedelta
from typing import Literal

from pydantic import Field

from metaevo.core.base_models import NOT_BLANK, Options
from metaevo.core.clock import now
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.program import Program
from metaevo.waves.attestations import EVIDENCE_PLACEHOLDER, evidence_digest, latest_attestation, save_attestation
from metaevo.waves.judge import judge_and_record
from metaevo.waves.schema import Criterion, SignoffCriterion, Wave, load_waves
from metaevo.waves.verdicts import Attestation

MAX_WAIVER_DAYS = 90


class _Attesting(Options):
    criterion: str
    """The criterion's id, or WAVE/ID."""
    by: str = Field(pattern=NOT_BLANK, kw_only=True)
    """Your name."""
    revoke: bool = False
    """Withdraw the one that stands."""


class SignoffOptions(_Attesting):
    evidence: str = ""
    """A file in the program (the sign-off lapses when it changes), a link, or what you saw."""
    days: float | None = Field(None, gt=0)
    """How long it holds. By default, as long as the criterion allows."""


class WaiveOptions(_Attesting):
    reason: str = ""
    """Why the wave may pass without it."""
    days: float = Field(14, gt=0, le=MAX_WAIVER_DAYS)
    """How long it holds."""


def signoff(program: Program, options: SignoffOptions) -> Attestation:
    wave, criterion = _find_criterion(program, options.criterion)
    if not isinstance(criterion, SignoffCriterion):
        raise BadInput(
            f'"{criterion.id}" is a {criterion.kind} criterion, so only its evidence can meet it. '
            "`metaevo waves` gives the next step, and `metaevo waive` records an exception."
        )
    if options.revoke:
        return _revoke(program, "signoff", wave, criterion, options.by)
    if criterion.by and options.by.strip().casefold() not in map(str.casefold, criterion.by):
        raise BadInput(f'"{options.by}" may not sign "{criterion.id}". It needs {" or ".join(criterion.by)}.')
    if options.evidence.strip() in ("", EVIDENCE_PLACEHOLDER):
        raise BadInput("A sign-off needs --evidence: a file in the program, a link, or what you saw.")
    days = options.days or criterion.max_age_days
    if days > criterion.max_age_days:
        raise BadInput(
            f'--days is {days:g}, and a sign-off of "{criterion.id}" lasts {criterion.max_age_days:g} at most.'
        )
    record = _new_attestation("signoff", wave, criterion, options.by, options.evidence, days)
    record.file_digest = evidence_digest(program, record.grounds)
    return _save_and_rejudge(program, record)


def waive(program: Program, options: WaiveOptions) -> Attestation:
    wave, criterion = _find_criterion(program, options.criterion)
    if options.revoke:
        return _revoke(program, "waiver", wave, criterion, options.by)
    if not options.reason.strip():
        raise BadInput("A waiver needs --reason. It is shown wherever the wave is.")
    return _save_and_rejudge(
        program, _new_attestation("waiver", wave, criterion, options.by, options.reason, options.days)
    )


def _find_criterion(program: Program, name: str) -> tuple[Wave, Criterion]:
    by_key = {f"{wave.id}/{each.id}": (wave, each) for wave in load_waves(program).waves for each in wave.criteria}
    found = [key for key, (_, criterion) in by_key.items() if name in (key, criterion.id)]
    if not found:
        raise BadInput(f'No wave has a criterion "{name}".{did_you_mean(name, by_key)}')
    if len(found) > 1:
        raise BadInput(f'Several waves have a criterion "{name}". Say which: {", ".join(found)}.')
    return by_key[found[0]]


def _new_attestation(
    kind: Literal["signoff", "waiver"], wave: Wave, criterion: Criterion, by: str, grounds: str, days: float
) -> Attestation:
    return Attestation(
        kind=kind,
        wave=wave.id,
        criterion=criterion.id,
        fingerprint=criterion.fingerprint,
        by=by.strip(),
        grounds=grounds.strip(),
        created=now(),
        expires=now() + timedelta(days=days),
    )


def _revoke(program: Program, kind: str, wave: Wave, criterion: Criterion, by: str) -> Attestation:
    record = latest_attestation(program, kind, wave, criterion)
    if record is None or record.revoked:
        raise BadInput(f'"{criterion.id}" has no {kind} to revoke.')
    return _save_and_rejudge(program, record.model_copy(update={"revoked": True, "by": by.strip(), "created": now()}))


def _save_and_rejudge(program: Program, record: Attestation) -> Attestation:
    save_attestation(program, record)
    judge_and_record(program)  # so that `status` and the report show it at once
    return record
