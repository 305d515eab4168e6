"""Advice as it is stored and shown."""

from collections.abc import Iterator
from typing import Literal

from metaevo.core.base_models import Record
from metaevo.core.wording import plural
from metaevo.evolution.advisor.corrections import NewCase
from metaevo.evolution.stats.difference import Difference
from metaevo.evolution.workflow.patches import Patch
from metaevo.formats.blocks import Block, Code, Heading, Text
from metaevo.program import Program
from metaevo.store.records import Records


class Proposal(Record):
    id: str
    operation: Literal["add_node", "tune_param", "add_case"]
    confidence: Literal["stable", "low"]
    """Stable: the pattern is in two runs or more."""
    recurrence: int
    rationale: str
    evidence: list[str]
    """The runs or cases that show it."""
    diff: str
    patch: Patch | None = None
    cases: list[NewCase] = []
    effect: Difference | None = None
    """On the search side, with --test."""
    applied: bool = False


class Advice(Record):
    suite: str
    summary: str
    proposals: list[Proposal]
    refused: list[str] = []
    file: str | None = None
    workflow_digest: str
    """Of workflow.yaml as the proposals expect it."""


def advice_records(program: Program) -> Records[Advice]:
    """Keyed by suite: the latest."""
    return program.records("advice", Advice)


def advice_blocks(advice: Advice) -> Iterator[Block]:
    yield Text(advice.summary)
    for each in advice.proposals:
        heading = f"{each.id}: {each.operation.replace('_', ' ')}, {each.confidence}"
        if each.applied:
            heading += ", applied"
        yield Heading(heading)
        yield Text(each.rationale)
        yield Text(f"Evidence: {', '.join(each.evidence)}", "quiet")
        if effect := each.effect:
            yield Text(f"Measured: {effect.sentence(plural(effect.cases, 'search case'))}.")
        yield Code(each.diff, "diff")
    yield from (Text(f"Refused: {reason}", "quiet") for reason in advice.refused)
