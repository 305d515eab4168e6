"""Criteria about the architecture: outputs map to cubes, substrates have one owner, products only consume."""

import shlex
from collections.abc import Iterator

from metaevo.core.wording import plural
from metaevo.formats.text import read_text
from metaevo.formats.yaml_reading import load_yaml
from metaevo.program import Program
from metaevo.research.intake.archive import documents
from metaevo.research.planning.registry import load_registry
from metaevo.research.synthesis.approval import approved_drafts
from metaevo.research.synthesis.decisions import decide_command
from metaevo.research.synthesis.draft_checks import substrate_conflicts
from metaevo.research.synthesis.drafts import DRAFTS, PLAN, Draft, draft_folders, folder_of
from metaevo.research.synthesis.substrates import WAVES_FILE, Ownership, consumptions, load_substrates, owners
from metaevo.waves.schema import ConsumesCriterion, OwnerCriterion, Wave
from metaevo.waves.verdicts import CriterionResult, edit_step

MAX_STEPS = 10


def judge_mapping(program: Program) -> CriterionResult:
    outputs = list(_outputs(program))
    if lost := [each for each in outputs if not each.passed]:
        return _first(lost)
    if not outputs:
        return CriterionResult(
            False, "no research, suite, draft or anchor is mapped to a cube", "metaevo ingest backlog/inbox"
        )
    kinds = [each.evidence for each in outputs]
    counts = ", ".join(plural(kinds.count(kind), kind) for kind in dict.fromkeys(kinds))
    return CriterionResult(True, f"mapped to cubes of the registry: {counts}")


def _outputs(program: Program) -> Iterator[CriterionResult]:
    """One verdict for each output. The evidence of one that is mapped is its kind."""
    registry = load_registry(program)

    def mapped(kind: str, name: object, cube: object, step: str) -> CriterionResult:
        if registry.get(cube):
            return CriterionResult(True, kind)
        return CriterionResult(False, f'the {kind} {name} names the cube "{cube}", which is not in the registry', step)

    for document in documents(program):
        if document.cube is not None:
            yield mapped("document", document.id, document.cube, f"metaevo confirm {document.id} --cube CUBE")
    for path in sorted(program.root.glob("suites/*/workflow.yaml")):
        workflow = load_yaml(read_text(path), path)
        if isinstance(workflow, dict) and workflow.get("cube") is not None:
            yield mapped("suite", path.parent.name, workflow["cube"], edit_step(path.relative_to(program.root)))
    for folder, name in draft_folders(program).items():
        cube, place = registry.get(name), DRAFTS / folder.name
        if cube and folder == folder_of(program, cube.id):
            yield CriterionResult(True, "draft")
        else:
            step = f"mv {shlex.quote(str(place))} {DRAFTS}/cube-{cube.id if cube else 'ID'}"
            yield CriterionResult(False, f"{place} is not named for a cube of the registry", step)
    for cube in registry.cubes:
        for anchor in cube.anchors:
            if "://" in anchor or (program.root / anchor).exists():
                yield CriterionResult(True, "anchor")
            else:
                yield CriterionResult(
                    False, f"cube {cube.id}'s anchor {anchor} does not exist", edit_step("registry/cubes.yaml")
                )


def judge_owner(program: Program, criterion: OwnerCriterion) -> CriterionResult:
    substrates, decided, registry = load_substrates(program), owners(program), load_registry(program)
    approved = [draft for draft, _ in approved_drafts(program)]
    verdicts = []
    for name in [criterion.substrate] if criterion.substrate else substrates:
        step, decision = decide_command(name, substrates[name]), decided.get(name)
        if decision is None:
            verdicts.append(CriterionResult(False, f"{name} has no accepted owner", step))
        elif registry.get(decision.owner) is None:
            verdicts.append(
                CriterionResult(False, f"{name}'s owner, cube {decision.owner}, has left the registry", step)
            )
        elif rivals := [
            each for each in approved if name in each.claims.provides and str(each.cube.id) != decision.owner
        ]:
            problem = f"{name} has two stories: cube {decision.owner} owns it, and cube {rivals[0].cube.id} provides it"
            verdicts.append(
                CriterionResult(False, problem, edit_step(rivals[0].folder.relative_to(program.root) / PLAN))
            )
        else:
            owner = registry.label(decision.owner)
            verdicts.append(
                CriterionResult(True, f"{owner} owns {name}, as {decision.by} decided: {decision.primitive}")
            )
    if not verdicts:
        return CriterionResult(False, "no substrates are declared", edit_step(WAVES_FILE))
    unmet = [each for each in verdicts if not each.passed]
    return _first(unmet) if unmet else CriterionResult(True, "; ".join(each.evidence for each in verdicts))


def judge_consumes(program: Program, wave: Wave, criterion: ConsumesCriterion) -> CriterionResult:
    registry, decided = load_registry(program), owners(program)
    cubes = [registry.find(name) for name in criterion.cubes] or [c for c in registry.cubes if c.wave == wave.id]
    if not cubes:
        return CriterionResult(False, f"no cube of the registry is in wave {wave.id}", edit_step("registry/cubes.yaml"))
    approved = {draft.cube.id: draft for draft, _ in approved_drafts(program)}
    verdicts = [_consumer(program, str(cube.id), approved.get(cube.id), decided) for cube in cubes]
    unmet = [each for each in verdicts if not each.passed]
    return _first(unmet) if unmet else CriterionResult(True, "; ".join(each.evidence for each in verdicts))


def _consumer(program: Program, cube: str, plan: Draft | None, decided: dict[str, Ownership]) -> CriterionResult:
    substrates, decision = load_substrates(program), consumptions(program).get(cube)
    for name in (name for name, each in decided.items() if each.owner == cube):
        step = decide_command(name, substrates[name].model_copy(update={"cube": None}))
        return CriterionResult(False, f"cube {cube} owns {name}, which a product cube should only use", step)
    if plan:
        invented = [f"it provides {name}" for name in plan.claims.provides]
        for problem in [*invented, *substrate_conflicts(program, plan, plan.tasks(load_registry(program)))]:
            step = edit_step(plan.folder.relative_to(program.root) / PLAN)
            return CriterionResult(False, f"cube {cube}'s approved plan does not fit: {problem}", step)
    uses = list(decision.primitives) if decision else plan.claims.consumes if plan else []
    flags = " ".join(f"--uses {shlex.quote(name)}" for name in uses or list(decided or substrates)[:1] or ["SUBSTRATE"])
    step = f'metaevo synthesis consume {shlex.quote(cube)} {flags} --by "$(whoami)"'
    if not uses:
        return CriterionResult(False, f"nobody has said which primitives cube {cube} uses", step)
    for name, version in decision.primitives.items() if decision else ():
        if name not in decided or decided[name].version != version:
            return CriterionResult(False, f"{name} has changed since cube {cube} took it up", step)
    return CriterionResult(True, f"cube {cube} uses {', '.join(uses)}")


def _first(unmet: list[CriterionResult]) -> CriterionResult:
    """The first one's evidence, and a line for each step."""
    more = f" (and {len(unmet) - 1:,} more)" if len(unmet) > 1 else ""
    steps = list(dict.fromkeys(each.next_step for each in unmet))[:MAX_STEPS]
    return CriterionResult(False, unmet[0].evidence + more, "\n".join(steps))
