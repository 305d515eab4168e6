"""Judge the waves in order, on the current evidence, and say whether the factory's gate is open."""

from collections.abc import Iterator
from typing import Literal

from metaevo.core.base_models import Options, Record
from metaevo.core.clock import now
from metaevo.core.errors import MetaevoError
from metaevo.core.wording import clip
from metaevo.program import Program
from metaevo.research.planning.backlog_views import WaveProgress
from metaevo.research.planning.priorities import adopt_proposals
from metaevo.research.synthesis.substrates import WAVES_FILE
from metaevo.store.records import Records
from metaevo.waves.attestations import waiver_for
from metaevo.waves.criteria import judge
from metaevo.waves.log_rows import LogCache
from metaevo.waves.schema import Criterion, LogCriterion, Wave, load_waves
from metaevo.waves.verdicts import CriterionResult, CriterionVerdict, FactoryGate, WavesResult, WaveVerdict, edit_step


class WavesOptions(Options):
    check: bool = False
    """Exit with 1 when a criterion is unmet, and change no file."""


class _Announced(Record):
    """Whether the user has been told that the gate is open."""

    open: bool


def judge_waves(program: Program, options: WavesOptions) -> WavesResult:
    """Judge every criterion. If the gate is open, adopt the priority overrides that intake proposed."""
    result = judge_and_record(program)
    if options.check:
        return result
    if result.gate.open:
        result.overrides_adopted = len(adopt_proposals(program))

    def announce(before: _Announced | None) -> _Announced:
        result.just_opened = result.gate.open and not (before and before.open)
        return _Announced(open=result.gate.open)

    program.records("gate", _Announced).update("factory", announce)
    return result


def judge_and_record(program: Program) -> WavesResult:
    """Judge every wave on the current evidence, and store the result for `last_waves_result`."""
    waves = list(_judge_in_order(program, thorough=True))
    result = WavesResult(waves=waves, gate=_gate(waves), judged=now())
    _judgements(program).put("last", result)
    if not result.gate.open:  # so that the next wave check that finds it open reports `just_opened`
        program.records("gate", _Announced).put("factory", _Announced(open=False))
    return result


def current_wave(program: Program) -> WaveProgress:
    """Return the first wave that has not passed. Judging stops at the first unmet criterion."""
    waived: list[str] = []
    for wave in _judge_in_order(program, thorough=False):
        waived += [f"{wave.id}/{each.id}" for each in wave.criteria if each.waiver]
        if wave.state != "passed":
            return WaveProgress(wave.id, wave.state == "open", waived)
    return WaveProgress(waived=waived)


def last_waves_result(program: Program) -> WavesResult | None:
    """Return the stored result, for display only. The gate is never opened on an earlier result."""
    return _judgements(program).get("last")


def _judgements(program: Program) -> Records[WavesResult]:
    return program.records("judgements", WavesResult)


def _judge_in_order(program: Program, *, thorough: bool) -> Iterator[WaveVerdict]:
    earlier_passed = True
    for wave in load_waves(program).waves:
        criteria = []
        logs = LogCache()
        for criterion in wave.criteria:
            criteria.append(_verdict(program, wave, criterion, logs))
            if not thorough and not criteria[-1].passed:
                break
        if not wave.exit and not wave.activates:
            criteria.append(_missing_criterion(wave.id, "exit", "The wave has no exit criteria."))
        state = _wave_state(wave, criteria) if earlier_passed else "waiting"
        earlier_passed = state == "passed"
        yield WaveVerdict(
            id=wave.id, name=wave.name, state=state, criteria=criteria, targets=wave.targets, activates=wave.activates
        )


def _wave_state(wave: Wave, criteria: list[CriterionVerdict]) -> Literal["passed", "open", "waiting"]:
    """Return the state of a wave whose earlier waves have all passed."""
    unmet = {criterion.gate for criterion in criteria if not criterion.passed}
    if "entry" in unmet:
        return "waiting"
    return "open" if unmet or not wave.exit else "passed"


def _verdict(program: Program, wave: Wave, criterion: Criterion, logs: LogCache) -> CriterionVerdict:
    try:
        judged = judge(program, wave, criterion, logs)
    except Exception as error:  # whatever stops a criterion from being judged leaves it unmet
        cause = str(error) if isinstance(error, MetaevoError) else f"{type(error).__name__}: {error}"
        judged = CriterionResult(False, f"cannot be judged: {clip(cause, 300)}", _fix_step(criterion))
    evidence = judged.evidence
    if not judged.passed and criterion.problem:
        evidence = f"{criterion.problem}: {evidence}"
    waiver = None if judged.passed else waiver_for(program, wave, criterion)
    if waiver:
        evidence = f"WAIVED by {waiver.by} until {waiver.expires:%Y-%m-%d} ({waiver.grounds}). Unmet: {evidence}"
    return CriterionVerdict(
        id=criterion.id,
        wave=wave.id,
        gate="entry" if criterion in wave.entry else "exit",
        passed=judged.passed or waiver is not None,
        evidence=evidence,
        next_step="" if judged.passed else criterion.next_step or judged.next_step,
        waiver=waiver,
    )


def _fix_step(criterion: Criterion) -> str:
    """Return the next step for a criterion that could not be judged."""
    if isinstance(criterion, LogCriterion) and criterion.source and not criterion.source.startswith("store:"):
        return f"Fix what writes {criterion.source}, then: metaevo waves"
    return "metaevo validate"


def _gate(waves: list[WaveVerdict]) -> FactoryGate:
    index = next((index for index, wave in enumerate(waves) if wave.activates), None)
    needed = [criterion for wave in waves[:index] for criterion in wave.criteria]
    if index is None:
        needed.append(
            _missing_criterion(waves[-1].id + 1 if waves else 0, "activates", "No wave has `activates: factory`.")
        )
    else:
        needed += [criterion for criterion in waves[index].criteria if criterion.gate == "entry"]
    if not needed:
        needed.append(_missing_criterion(waves[0].id, "entry", "No wave with criteria comes before the factory."))
    unmet = [criterion for criterion in needed if not criterion.passed]
    return FactoryGate(open=not unmet, unmet=unmet, waived=[criterion for criterion in needed if criterion.waiver])


def _missing_criterion(wave: int, name: str, evidence: str) -> CriterionVerdict:
    """Return an unmet verdict for something that waves.yaml should have and does not."""
    return CriterionVerdict(id=name, wave=wave, passed=False, evidence=evidence, next_step=edit_step(WAVES_FILE))
