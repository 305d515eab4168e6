"""Cross-synthesis: what converges, what conflicts, and what touches one substrate and must become one primitive."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from metaevo.core.base_models import Record
from metaevo.core.clock import now
from metaevo.core.digests import digest
from metaevo.core.wording import plural
from metaevo.formats.blocks import Block, Code, Table, Text, markdown
from metaevo.formats.text import write_text
from metaevo.program import Program
from metaevo.research.intake.agreement import converging
from metaevo.research.planning.registry import Registry, load_registry
from metaevo.research.synthesis.approval import DraftStatus, check_drafts
from metaevo.research.synthesis.decisions import decide_command
from metaevo.research.synthesis.proposals import SynthesisProposal, opposed, proposals
from metaevo.research.synthesis.substrates import Consumption, Ownership, consumptions, load_substrates, owners
from metaevo.research.synthesis.template import fill, load_template

REVIEWS = Path("registry/reviews")
SHOWN = 20
"""The most groups, and rows of a table, that a review's file shows. The result holds them all."""


class Merge(Record):
    substrate: str
    proposals: list[SynthesisProposal]
    """Those that touch it, and that no decision has merged yet."""
    decision: Ownership | None
    command: str


class Review(Record):
    file: str = ""
    unchanged: bool = False
    """Nothing has happened since that file was written."""
    new: list[SynthesisProposal] = []
    converges: list[list[SynthesisProposal]] = []
    conflicts: list[tuple[SynthesisProposal, SynthesisProposal]] = []
    """One for and one against, by their wording."""
    merges: list[Merge] = []
    drafts: list[DraftStatus] = []
    consumers: list[Consumption] = []


class _Held(Record):
    file: str
    seen: list[str]


def review(program: Program) -> Review:
    """Fill the template into registry/reviews/. An earlier review, and any notes in it, are left alone."""
    template, held = load_template(program), program.records("reviews", _Held)
    with program.lock("synthesis"):
        result, every = _gather(program, {name for each in held.all() for name in each.seen})
        subjects = [(each.id, each.cube) for each in every]
        key = digest(template, subjects, [each.decision for each in result.merges], result.drafts, result.consumers)
        earlier = held.get(key)
        result.file = earlier.file if earlier else (REVIEWS / f"{now():%Y-%m-%d}-{key[:6]}.md").as_posix()
        result.unchanged = earlier is not None
        if not (program.root / result.file).exists():
            write_text(program.root / result.file, fill(template, _parts(result, load_registry(program))))
        if earlier is None:
            held.put(key, _Held(file=result.file, seen=[each.id for each in result.new]))
    return result


def _gather(program: Program, seen: set[str]) -> tuple[Review, list[SynthesisProposal]]:
    every, drawn = proposals(program)
    for each in every:
        each.new = each.id not in seen
    by_id, decided = {each.id: each for each in every}, owners(program)
    pairs = [(every[first], every[second]) for first, second in opposed(program, [each.text for each in every])]
    conflicts = [(first, second) for first, second in pairs if first.source != second.source]
    dissent = {against.id for _, against in conflicts}
    groups = converging(program, [finding for finding in drawn if finding.id not in dissent])
    merges = []
    for name, substrate in load_substrates(program).items():
        decision = decided.get(name)
        merged = set(decision.merged if decision else ())
        waiting = [each for each in every if name in each.substrates and each.applicable and each.id not in merged]
        likely = substrate.model_copy(update={"cube": decision.owner}) if decision else substrate
        merges.append(Merge(substrate=name, proposals=waiting, decision=decision, command=decide_command(name, likely)))
    result = Review(
        new=[each for each in every if each.new],
        converges=sorted(([by_id[finding.id] for finding in group] for group in groups), key=_old),
        conflicts=sorted(conflicts, key=_old),
        merges=merges,
        drafts=check_drafts(program).drafts,
        consumers=consumptions(program).all(),
    )
    return result, every


def _old(group: Iterable[SynthesisProposal]) -> bool:
    return not any(each.new for each in group)


def _parts(result: Review, registry: Registry) -> dict[str, str]:
    applicable = [each for each in result.new if each.applicable]
    reference = len(result.new) - len(applicable)
    new = f"{plural(len(applicable), 'new proposal')}, and {plural(reference, 'finding')} kept as reference."
    blocks: dict[str, Iterable[Block]] = {
        "new": [Text(new), *_table(applicable, registry)],
        "converges": _groups(result.converges, registry, "{} independent sources agree:", "No two sources agree yet."),
        "conflicts": _groups(result.conflicts, registry, "One for, one against:", "None seen in the wording."),
        "merges": _merges(result.merges, registry),
        "drafts": _drafts(result.drafts),
        "decisions": _decisions(result, registry),
    }
    return {"date": f"{now():%Y-%m-%d}"} | {name: markdown(each) for name, each in blocks.items()}


def _table(rows: Sequence[SynthesisProposal], registry: Registry) -> Iterator[Block]:
    if rows:
        cells = [
            [registry.label(each.cube) or "not filed", each.text, f"{each.source} ({each.passage})"]
            for each in rows[:SHOWN]
        ]
        yield Table(["cube", "says", "source"], cells)
    if len(rows) > SHOWN:
        yield Text(f"And {len(rows) - SHOWN:,} more.")


def _groups(groups: Sequence[Sequence[SynthesisProposal]], registry: Registry, lead: str, none: str) -> Iterator[Block]:
    for group in groups[:SHOWN]:
        yield Text(("Seen before. " if _old(group) else "New. ") + lead.format(len(group)))
        yield from _table(group, registry)
    if not groups or len(groups) > SHOWN:
        yield Text(f"And {len(groups) - SHOWN:,} more." if groups else none)


def _merges(merges: Sequence[Merge], registry: Registry) -> Iterator[Block]:
    for merge in merges:
        count = plural(len(merge.proposals), "proposal")
        if merge.decision is None:
            yield Text(f"{merge.substrate} has no owner" + (f": {count} to merge." if merge.proposals else "."))
        elif merge.proposals:
            yield Text(f"{merge.substrate} belongs to {registry.label(merge.decision.owner)}: {count} to merge in.")
        else:
            continue
        yield from _table(merge.proposals, registry)
        yield Code(merge.command, "sh")
    if all(merge.decision and not merge.proposals for merge in merges):
        yield Text("Nothing is left to merge." if merges else "registry/waves.yaml declares no substrates.")


def _drafts(drafts: Sequence[DraftStatus]) -> Iterator[Block]:
    rows = [
        [f"{each.cube} {each.name}", each.state, "; ".join(check.evidence for check in each.checks if not check.passed)]
        for each in drafts
    ]
    yield Table(["cube", "state", "fails"], rows) if rows else Text("There are no drafts.")


def _decisions(result: Review, registry: Registry) -> Iterator[Block]:
    rows = [
        [registry.label(each.owner), f"owns {each.substrate}: {each.primitive}", each.by, f"{each.created:%Y-%m-%d}"]
        for merge in result.merges
        if (each := merge.decision)
    ] + [
        [registry.label(each.cube), f"uses {', '.join(each.primitives)}", each.by, f"{each.created:%Y-%m-%d}"]
        for each in result.consumers
    ]
    yield Table(["cube", "decision", "by", "on"], rows) if rows else Text("None yet.")
