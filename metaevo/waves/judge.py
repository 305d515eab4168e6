"""Judge the waves afresh, in order, and say whether the factory's gate is open."""

from collections.abc import Iterator
from typing import Literal

from metaevo.core.base_models import Options, Record
from metaevo.core.clock import now
from metaevo.core.errors import MetaevoError
from metaevo.core.wording import clip
from metaevo.program import Program
from metaevo.research.planning.agenda import Position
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
    open: bool


def judge_waves(program: Program, options: WavesOptions) -> WavesResult:
    """Judge every criterion. Behind an open gate, the priority overrides that intake proposed take effect."""
    result = judgement(program)
    if options.check:
        return result
    if result.gate.open:
        result.overrides_adopted = len(adopt_proposals(program))

    def announce(before: _Announced | None) -> _Announced:
        result.just_opened = result.gate.open and not (before and before.open)
        return _Announced(open=result.gate.open)

    program.records("gate", _Announced).update("factory", announce)
    return result


def judgement(program: Program) -> WavesResult:
    """The waves as the evidence stands now."""
    waves = list(_in_order(program, thorough=True))
    result = WavesResult(waves=waves, gate=_gate(waves), judged=now())
    _judgements(program).put("last", result)
    if not result.gate.open:  # whoever sees it shut, the next wave check that finds it open has news
        program.records("gate", _Announced).put("factory", _Announced(open=False))
    return result


def current_wave(program: Program) -> Position:
    """How far the waves have come, judging no more than it takes to know."""
    waived: list[str] = []
    for wave in _in_order(program, thorough=False):
        waived += [f"{wave.id}/{each.id}" for each in wave.criteria if each.waiver]
        if wave.state != "passed":
            return Position(wave.id, wave.state == "open", waived)
    return Position(waived=waived)


def last_judgement(program: Program) -> WavesResult | None:
    """For display only: a gate is never opened by what was true earlier."""
    return _judgements(program).get("last")


def _judgements(program: Program) -> Records[WavesResult]:
    return program.records("judgements", WavesResult)


def _in_order(program: Program, *, thorough: bool) -> Iterator[WaveVerdict]:
    earlier_passed = True
    for wave in load_waves(program).waves:
        criteria, read = [], LogCache()
        for criterion in wave.criteria:
            criteria.append(_verdict(program, wave, criterion, read))
            if not thorough and not criteria[-1].passed:
                break
        if not wave.exit and not wave.activates:
            criteria.append(_lacking(wave.id, "exit", "The wave has no exit criteria."))
        unmet = {criterion.gate for criterion in criteria if not criterion.passed}
        state: Literal["passed", "open", "waiting"] = (
            "waiting" if not earlier_passed or "entry" in unmet else "open" if unmet or not wave.exit else "passed"
        )
        earlier_passed = state == "passed"
        yield WaveVerdict(
            id=wave.id, name=wave.name, state=state, criteria=criteria, targets=wave.targets, activates=wave.activates
        )


def _verdict(program: Program, wave: Wave, criterion: Criterion, read: LogCache) -> CriterionVerdict:
    try:
        judged = judge(program, wave, criterion, read)
    except Exception as error:  # whatever stops a criterion from being judged leaves it unmet
        cause = str(error) if isinstance(error, MetaevoError) else f"{type(error).__name__}: {error}"
        judged = CriterionResult(False, f"cannot be judged: {clip(cause, 300)}", _repair(criterion))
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


def _repair(criterion: Criterion) -> str:
    if isinstance(criterion, LogCriterion) and criterion.source and not criterion.source.startswith("store:"):
        return f"Mend what writes {criterion.source}, then: metaevo waves"
    return "metaevo validate"


def _gate(waves: list[WaveVerdict]) -> FactoryGate:
    index = next((index for index, wave in enumerate(waves) if wave.activates), None)
    needed = [criterion for wave in waves[:index] for criterion in wave.criteria]
    if index is None:
        needed.append(_lacking(waves[-1].id + 1 if waves else 0, "activates", "No wave has `activates: factory`."))
    else:
        needed += [criterion for criterion in waves[index].criteria if criterion.gate == "entry"]
    if not needed:
        needed.append(_lacking(waves[0].id, "entry", "No wave with criteria comes before the factory."))
    unmet = [criterion for criterion in needed if not criterion.passed]
    return FactoryGate(open=not unmet, unmet=unmet, waived=[criterion for criterion in needed if criterion.waiver])


def _lacking(wave: int, name: str, evidence: str) -> CriterionVerdict:
    return CriterionVerdict(id=name, wave=wave, passed=False, evidence=evidence, next_step=edit_step(WAVES_FILE))
