"""The checks that every cube must pass before a person may approve it, whoever wrote it."""

import itertools
import re
from collections.abc import Iterator

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.core.wording import clip, plural
from metaevo.program import Program
from metaevo.research.intake.archive import document_records, passages_of, texts_of
from metaevo.research.intake.findings import applicability
from metaevo.research.intake.passages import words_of
from metaevo.research.planning.registry import load_registry
from metaevo.research.planning.task import Task
from metaevo.research.synthesis.drafts import CITATION, FILES, PATHS, PLAN, Draft, all_drafts, body, citations, plain
from metaevo.research.synthesis.substrates import consumptions, load_substrates, owners, touched
from metaevo.retrieval.passages import ArchivePassage

MIN_WORDS = 15
SAME_TEXT = 0.8
"""The share of one text's three-word runs that another must have for the two to be one."""
_INVENTS = (
    r"\b(?:build|creat|writ|introduc|add|run|mak|design|implement|keep)\w* (?:\w+ ){0,2}?"
    r"(?:new|own|separate|second|private|custom|bespoke) (?:[\w-]+ ){0,2}?"
)
_Tasks = list[tuple[Task, list[str]]]


class DraftCheck(Record):
    id: str
    passed: bool
    evidence: str
    problems: list[str] = []


def check_draft(program: Program, draft: Draft) -> list[DraftCheck]:
    try:
        tasks, _ = draft.tasks(load_registry(program)), draft.claims
    except BadInput as error:
        return [_check("complete", "", [str(error)])]
    cited = {name for text in draft.files.values() for name in citations(body(text))}
    passages = resolve(program, cited)
    tests = [applicability("\n".join([task.title, *_texts(names, passages)])) for task, names in tasks]
    passed = ", ".join(sorted({test for each in tests for test in each}))
    inapplicable = f"{PLAN}: no task, with what it cites, passes any of the four tests, so this stays reference"
    return [
        _check("complete", f"nine files, and {plural(len(tasks), 'task')}", list(_gaps(draft, tasks))),
        _check("citations", f"{plural(len(cited), 'passage')} cited, all real", list(_miscited(draft, passages))),
        _check("applicable", f"{sum(map(bool, tests))} of {len(tasks)} tasks: {passed}", [inapplicable] * (not passed)),
        _check("fit", "invents no primitive that another cube owns", list(substrate_conflicts(program, draft, tasks))),
        _check("distinct", "repeats neither itself nor another cube", list(_repeats(program, draft, tasks))),
    ]


def resolve(program: Program, names: set[str]) -> dict[str, ArchivePassage]:
    """The passages of those documents in the archive that the ids name."""
    documents = document_records(program).get_many(sorted({name.rpartition("#")[0] for name in names}))
    texts = texts_of(program, list(documents))
    return {passage.id: passage for key, text in texts.items() for passage in passages_of(documents[key], text)}


def _check(name: str, evidence: str, problems: list[str]) -> DraftCheck:
    return DraftCheck(id=name, passed=not problems, evidence=problems[0] if problems else evidence, problems=problems)


def _texts(names: list[str], passages: dict[str, ArchivePassage]) -> list[str]:
    return [passages[name].text for name in names if name in passages]


def _prose(text: str) -> list[str]:
    return words_of(plain(re.sub(r"(?m)^#.*", "", body(text))))


def _gaps(draft: Draft, tasks: _Tasks) -> Iterator[str]:
    for name in FILES:
        if name not in draft.files:
            yield f"{name} is missing"
        elif len(_prose(draft.files[name])) < MIN_WORDS:
            yield f"{name} has fewer than {MIN_WORDS} words"
    if PLAN in draft.files and not tasks:
        yield f'{PLAN} has no tasks. Write each as "- [ ] Do this [DOC#1] (2h)"'


def _miscited(draft: Draft, passages: dict[str, ArchivePassage]) -> Iterator[str]:
    for name, text in draft.files.items():
        cited = citations(body(text))
        if not cited:
            yield f"{name} cites nothing. Cite passages as [DOC#1]; `metaevo search` gives their ids"
        for missing in (each for each in cited if each not in passages):
            yield f"{name} cites [{missing}], which is not a passage in the archive"
        for quotation, sources in _quotations(body(text)):
            held = f" {' '.join(words_of(' '.join(_texts(sources, passages))))} "
            parts = [" ".join(words_of(part)) for part in re.split(r"…|\.\.\.", plain(quotation))]
            if held.strip() and not all(f" {part} " in held for part in parts if part):
                yield f'{name} quotes "{clip(plain(quotation), 60)}", which is not in [{", ".join(sources)}]'


def _quotations(text: str) -> Iterator[tuple[str, list[str]]]:
    """A block quote up to its citation, and words in quotation marks just before one."""
    for block in re.findall(r"(?m)(?:^>.*\n?)+", text):
        joined = re.sub(r"(?m)^> ?", "", block)
        if first := CITATION.search(joined):
            yield joined[: first.start()], citations(joined)
    unquoted = re.sub(r"(?m)^>.*", "", text)
    for match in re.finditer(rf'(?:“([^“”\n]+)”|"([^"\n]+)")[.,]?((?: ?{CITATION.pattern})+)', unquoted):
        yield match[1] or match[2], citations(match[3])


def substrate_conflicts(program: Program, draft: Draft, tasks: _Tasks) -> Iterator[str]:
    """Where a plan goes against what has been decided about the substrates."""
    substrates, decided, claims, cube = load_substrates(program), owners(program), draft.claims, str(draft.cube.id)
    foreign = {name: each.owner for name, each in decided.items() if each.owner != cube}
    product = consumptions(program).get(cube) is not None
    for name in dict.fromkeys(claims.provides + claims.consumes):
        if name not in substrates:
            yield f'{PLAN} names "{name}", which is not a substrate.{did_you_mean(name, substrates)}'
        elif name not in decided:
            yield f"{PLAN} names {name}, which has no owner yet. Run `metaevo synthesis`, and decide"
        elif name in claims.provides and name in foreign:
            yield f"{PLAN} provides {name}, which cube {foreign[name]} owns. Consume it instead"
        elif name in claims.provides and product:
            yield f"{PLAN} provides {name}, and a product cube only consumes"
    for task, _ in tasks:
        for name in (name for name in touched(task.title, substrates) if name in foreign):
            place = f'{PLAN}: the task "{clip(task.title, 50)}"'
            if re.search(_INVENTS + substrates[name].pattern, task.title, re.IGNORECASE):
                yield f"{place} invents a second {name}, which cube {foreign[name]} owns"
            elif name not in claims.consumes + claims.provides:
                yield f"{place} touches {name}, which cube {foreign[name]} owns. List it under `consumes`"


def _repeats(program: Program, draft: Draft, tasks: _Tasks) -> Iterator[str]:
    paths = {name: _runs(_prose(draft.files[name])) for name in PATHS if name in draft.files}
    frame = set.intersection(*paths.values()) if paths else set()  # a label or a form that every path has
    own = {name: runs - frame or runs for name, runs in paths.items()}
    repeated = {b: a for a, b in itertools.combinations(own, 2) if _same(own[a], own[b]) and _same(own[b], own[a])}
    yield from (f"{second} repeats {first}" for second, first in repeated.items())
    registry, planned = load_registry(program), _task_runs(tasks)
    for other in (each for each in all_drafts(program) if each.cube.id != draft.cube.id):
        try:
            if _same(planned, _task_runs(other.tasks(registry))):
                yield f"{PLAN} repeats the plan of cube {other.cube.id}. Merge the two"
        except BadInput:
            continue  # that draft's own check reports it


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))}


def _task_runs(tasks: _Tasks) -> set[tuple[str, ...]]:
    return {run for task, _ in tasks for run in _runs(words_of(task.title))}


def _same(runs: set[tuple[str, ...]], others: set[tuple[str, ...]]) -> bool:
    return bool(runs) and len(runs & others) / len(runs) >= SAME_TEXT
