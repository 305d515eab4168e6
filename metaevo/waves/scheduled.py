"""Cross-synthesis and export work by hand at any time. On a schedule, the factory's gate holds them too."""

from metaevo.core.base_models import Options
from metaevo.export.sft import Exported, SampleOptions, write_rows
from metaevo.program import Program
from metaevo.research.synthesis.review import Review, review
from metaevo.waves.judge import judgement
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
    gated = judgement(program).gate.verdict if options.scheduled else Gated()
    return SynthesisResult(**dict(gated), **({} if gated.unmet else dict(review(program))))


def export(program: Program, options: ExportOptions) -> ExportResult:
    gated = judgement(program).gate.verdict if options.scheduled else Gated()
    return ExportResult(**dict(gated), **({} if gated.unmet else dict(write_rows(program, options))))
