"""Sign-offs and waivers on record, and whether each still stands."""

import shlex
from hashlib import sha256

from metaevo.core.clock import now
from metaevo.core.errors import BadInput
from metaevo.formats.text import MEGABYTE, read_bytes
from metaevo.program import Program
from metaevo.store.records import Records
from metaevo.waves.schema import Criterion, SignoffCriterion, Wave
from metaevo.waves.verdicts import Attestation, CriterionResult

BLANK = "FILE OR LINK"


def waiver_for(program: Program, wave: Wave, criterion: Criterion) -> Attestation | None:
    record = latest(program, "waiver", wave, criterion)
    return record if record and not _lapse(program, record, criterion) else None


def judge_signoff(program: Program, wave: Wave, criterion: SignoffCriterion) -> CriterionResult:
    by = shlex.quote(criterion.by[0]) if criterion.by else '"$(whoami)"'
    step = f"metaevo signoff {shlex.quote(f'{wave.id}/{criterion.id}')} --by {by} --evidence '{BLANK}'"
    record = latest(program, "signoff", wave, criterion)
    if record is None:
        return CriterionResult(
            False, f"nobody has signed{': ' + criterion.statement if criterion.statement else ''}", step
        )
    if lapse := _lapse(program, record, criterion):
        return CriterionResult(False, f"the sign-off {lapse}", step)
    return CriterionResult(
        True, f"signed by {record.by} until {record.expires:%Y-%m-%d}, on the evidence of {record.grounds}"
    )


def _lapse(program: Program, record: Attestation, criterion: Criterion) -> str:
    if record.revoked:
        return f"was revoked by {record.by}"
    if record.expires <= now():
        return f"by {record.by} expired on {record.expires:%Y-%m-%d}"
    if record.fingerprint != criterion.fingerprint:
        return f"by {record.by} was given before the criterion changed"
    if record.file_digest and record.file_digest != content_of(program, record.grounds):
        return f"by {record.by} rests on {record.grounds}, which has changed since"
    return ""


def content_of(program: Program, evidence: str) -> str | None:
    path = program.root / evidence
    try:
        if not path.is_file():
            return None
    except OSError:  # a sentence too long to be a file's name
        return None
    data = read_bytes(path, 500 * MEGABYTE)
    if not data.strip():
        raise BadInput("is empty, so it is no evidence.", path)
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def keep(program: Program, record: Attestation) -> None:
    key = f"{record.kind}/{record.wave}/{record.criterion}"
    _attestations(program).put_many({key: record, f"history/{record.created.isoformat()}/{key}": record})


def latest(program: Program, kind: str, wave: Wave, criterion: Criterion) -> Attestation | None:
    return _attestations(program).get(f"{kind}/{wave.id}/{criterion.id}")


def _attestations(program: Program) -> Records[Attestation]:
    return program.records("attestations", Attestation)
