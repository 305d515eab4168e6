"""Stored sign-offs and waivers, and whether each is still valid."""

import shlex
from hashlib import sha256

from metaevo.core.clock import now
from metaevo.core.errors import BadInput
from metaevo.formats.text import MEGABYTE, read_bytes
from metaevo.program import Program
from metaevo.store.records import Records
from metaevo.waves.schema import Criterion, SignoffCriterion, Wave
from metaevo.waves.verdicts import Attestation, CriterionResult

EVIDENCE_PLACEHOLDER = "FILE OR LINK"
_MAX_EVIDENCE_BYTES = 500 * MEGABYTE


def waiver_for(program: Program, wave: Wave, criterion: Criterion) -> Attestation | None:
    record = latest_attestation(program, "waiver", wave, criterion)
    return record if record and not _why_invalid(program, record, criterion) else None


def judge_signoff(program: Program, wave: Wave, criterion: SignoffCriterion) -> CriterionResult:
    by = shlex.quote(criterion.by[0]) if criterion.by else '"$(whoami)"'
    name = shlex.quote(f"{wave.id}/{criterion.id}")
    step = f"metaevo signoff {name} --by {by} --evidence '{EVIDENCE_PLACEHOLDER}'"
    record = latest_attestation(program, "signoff", wave, criterion)
    if record is None:
        evidence = f"nobody has signed: {criterion.statement}" if criterion.statement else "nobody has signed"
        return CriterionResult(False, evidence, step)
    if reason := _why_invalid(program, record, criterion):
        return CriterionResult(False, f"the sign-off {reason}", step)
    return CriterionResult(
        True, f"signed by {record.by} until {record.expires:%Y-%m-%d}, on the evidence of {record.grounds}"
    )


def _why_invalid(program: Program, record: Attestation, criterion: Criterion) -> str:
    """Return why a sign-off or waiver is no longer valid, as the end of a sentence, or "" if it is valid."""
    if record.revoked:
        return f"was revoked by {record.by}"
    if record.expires <= now():
        return f"by {record.by} expired on {record.expires:%Y-%m-%d}"
    if record.fingerprint != criterion.fingerprint:
        return f"by {record.by} was given before the criterion changed"
    if record.file_digest and record.file_digest != evidence_digest(program, record.grounds):
        return f"by {record.by} rests on {record.grounds}, which has changed since"
    return ""


def evidence_digest(program: Program, evidence: str) -> str | None:
    """Return the SHA-256 of the evidence if it names a file, and otherwise None."""
    path = program.root / evidence
    try:
        if not path.is_file():
            return None
    except OSError:  # a sentence too long to be a file's name
        return None
    data = read_bytes(path, _MAX_EVIDENCE_BYTES)
    if not data.strip():
        raise BadInput("is empty, so it is no evidence.", path)
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def save_attestation(program: Program, record: Attestation) -> None:
    key = f"{record.kind}/{record.wave}/{record.criterion}"
    _attestations(program).put_many({key: record, f"history/{record.created.isoformat()}/{key}": record})


def latest_attestation(program: Program, kind: str, wave: Wave, criterion: Criterion) -> Attestation | None:
    return _attestations(program).get(f"{kind}/{wave.id}/{criterion.id}")


def _attestations(program: Program) -> Records[Attestation]:
    return program.records("attestations", Attestation)
