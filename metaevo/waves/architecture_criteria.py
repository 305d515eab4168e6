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
    outputs = list(_judge_outputs(program))
    if unmapped := [each for each in outputs if not each.passed]:
        return _summarise_unmet(unmapped)
    if not outputs:
        return CriterionResult(
            False, "no research, suite, draft or anchor is mapped to a cube", "metaevo ingest backlog/inbox"
        )
    kinds = [each.evidence for each in outputs]
    counts = ", ".join(plural(kinds.count(kind), kind) for kind in dict.fromkeys(kinds))
    return CriterionResult(True, f"mapped to cubes of the registry: {counts}")


def _judge_outputs(program: Program) -> Iterator[CriterionResult]:
    """Yield a result for each output that names a cube. When it passes, its evidence is the kind of output."""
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
        cube = registry.get(name)
        place = DRAFTS / folder.name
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
    substrates = load_substrates(program)
    decided = owners(program)
    registry = load_registry(program)
    approved = [draft for draft, _ in approved_drafts(program)]

    def judge_substrate(name: str) -> CriterionResult:
        step = decide_command(name, substrates[name])
        decision = decided.get(name)
        if decision is None:
            return CriterionResult(False, f"{name} has no accepted owner", step)
        if registry.get(decision.owner) is None:
            return CriterionResult(False, f"{name}'s owner, cube {decision.owner}, has left the registry", step)
        rivals = [each for each in approved if name in each.claims.provides and str(each.cube.id) != decision.owner]
        if rivals:
            problem = f"{name} has two stories: cube {decision.owner} owns it, and cube {rivals[0].cube.id} provides it"
            return CriterionResult(False, problem, _edit_plan_step(program, rivals[0]))
        owner = registry.label(decision.owner)
        return CriterionResult(True, f"{owner} owns {name}, as {decision.by} decided: {decision.primitive}")

    names = [criterion.substrate] if criterion.substrate else list(substrates)
    if not names:
        return CriterionResult(False, "no substrates are declared", edit_step(WAVES_FILE))
    return _combine([judge_substrate(name) for name in names])


def judge_consumes(program: Program, wave: Wave, criterion: ConsumesCriterion) -> CriterionResult:
    registry = load_registry(program)
    decided = owners(program)
    if criterion.cubes:
        cubes = [registry.find(name) for name in criterion.cubes]
    else:
        cubes = [cube for cube in registry.cubes if cube.wave == wave.id]
    if not cubes:
        return CriterionResult(False, f"no cube of the registry is in wave {wave.id}", edit_step("registry/cubes.yaml"))
    approved = {draft.cube.id: draft for draft, _ in approved_drafts(program)}
    return _combine([_judge_consumer(program, str(cube.id), approved.get(cube.id), decided) for cube in cubes])


def _judge_consumer(program: Program, cube: str, plan: Draft | None, decided: dict[str, Ownership]) -> CriterionResult:
    """Judge whether one product cube uses accepted primitives, and owns or provides none."""
    substrates = load_substrates(program)
    decision = consumptions(program).get(cube)
    if owned := [name for name, each in decided.items() if each.owner == cube]:
        step = decide_command(owned[0], substrates[owned[0]].model_copy(update={"cube": None}))
        return CriterionResult(False, f"cube {cube} owns {owned[0]}, which a product cube should only use", step)
    uses = []
    if plan:
        problems = [f"it provides {name}" for name in plan.claims.provides]
        problems += substrate_conflicts(program, plan, plan.tasks(load_registry(program)))
        if problems:
            step = _edit_plan_step(program, plan)
            return CriterionResult(False, f"cube {cube}'s approved plan does not fit: {problems[0]}", step)
        uses = plan.claims.consumes
    if decision:
        uses = list(decision.primitives)
    example = list(decided or substrates)[:1] or ["SUBSTRATE"]
    flags = " ".join(f"--uses {shlex.quote(name)}" for name in uses or example)
    step = f'metaevo synthesis consume {shlex.quote(cube)} {flags} --by "$(whoami)"'
    if not uses:
        return CriterionResult(False, f"nobody has said which primitives cube {cube} uses", step)
    if decision:
        for name, version in decision.primitives.items():
            if name not in decided or decided[name].version != version:
                return CriterionResult(False, f"{name} has changed since cube {cube} took it up", step)
    return CriterionResult(True, f"cube {cube} uses {', '.join(uses)}")


def _edit_plan_step(program: Program, draft: Draft) -> str:
    return edit_step(draft.folder.relative_to(program.root) / PLAN)


def _combine(results: list[CriterionResult]) -> CriterionResult:
    """Return one result that passes when all of these do."""
    if unmet := [each for each in results if not each.passed]:
        return _summarise_unmet(unmet)
    return CriterionResult(True, "; ".join(each.evidence for each in results))


def _summarise_unmet(unmet: list[CriterionResult]) -> CriterionResult:
    """Return one failure with the first one's evidence, and a line for each distinct next step."""
    more = f" (and {len(unmet) - 1:,} more)" if len(unmet) > 1 else ""
    steps = list(dict.fromkeys(each.next_step for each in unmet))[:MAX_STEPS]
    return CriterionResult(False, unmet[0].evidence + more, "\n".join(steps))
