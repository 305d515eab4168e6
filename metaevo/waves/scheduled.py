"""Cross-synthesis and export. A person can run them at any time, and a scheduled run waits for the factory's gate."""

from metaevo.core.base_models import Options
from metaevo.export.sft import Exported, SampleOptions, write_rows
from metaevo.program import Program
from metaevo.research.synthesis.review import Review, review
from metaevo.waves.judge import judge_and_record
from metaevo.waves.verdicts import Gated


class _Schedulable(Options):
    scheduled: bool = False
    """Nobody started this run by hand, so it waits for the waves."""


class SynthesisOptions(_Schedulable):
    pass


class ExportOptions(_Schedulable, SampleOptions):
    pass


class SynthesisResult(Review, Gated):
    pass


class ExportResult(Exported, Gated):
    pass


def synthesize(program: Program, options: SynthesisOptions) -> SynthesisResult:
    gated = judge_and_record(program).gate.verdict if options.scheduled else Gated()
    if gated.unmet:
        return SynthesisResult(**dict(gated))
    return SynthesisResult(**dict(gated), **dict(review(program)))


def export(program: Program, options: ExportOptions) -> ExportResult:
    gated = judge_and_record(program).gate.verdict if options.scheduled else Gated()
    if gated.unmet:
        return ExportResult(**dict(gated))
    return ExportResult(**dict(gated), **dict(write_rows(program, options)))
