"""The checks that every cube must pass before a person may approve it, whoever wrote it."""

import itertools
import re
from collections.abc import Iterable, Iterator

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
from metaevo.research.synthesis.substrates import consumptions, load_substrates, owners, substrates_mentioned
from metaevo.retrieval.passages import ArchivePassage

MIN_WORDS = 15
SAME_TEXT = 0.8
"""A text repeats another when this share of its word trigrams is in the other."""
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
        tasks = draft.tasks(load_registry(program))
        _ = draft.claims  # raises if the plan's front matter cannot be read
    except BadInput as error:
        return [_check("complete", "", [str(error)])]
    cited = {name for text in draft.files.values() for name in citations(body(text))}
    passages = cited_passages(program, cited)
    return [
        _check("complete", f"nine files, and {plural(len(tasks), 'task')}", _missing_parts(draft, tasks)),
        _check("citations", f"{plural(len(cited), 'passage')} cited, all real", _citation_problems(draft, passages)),
        _check_applicable(tasks, passages),
        _check("fit", "invents no primitive that another cube owns", substrate_conflicts(program, draft, tasks)),
        _check("distinct", "repeats neither itself nor another cube", _repetitions(program, draft, tasks)),
    ]


def cited_passages(program: Program, names: set[str]) -> dict[str, ArchivePassage]:
    """Return every passage, by its id, of the archived documents that these passage ids point into."""
    documents = document_records(program).get_many(sorted({name.rpartition("#")[0] for name in names}))
    texts = texts_of(program, list(documents))
    return {passage.id: passage for key, text in texts.items() for passage in passages_of(documents[key], text)}


def _check(name: str, evidence: str, found: Iterable[str]) -> DraftCheck:
    """Build a check that passes with `evidence` when no problem was found, and otherwise shows the first problem."""
    problems = list(found)
    return DraftCheck(id=name, passed=not problems, evidence=problems[0] if problems else evidence, problems=problems)


def _check_applicable(tasks: _Tasks, passages: dict[str, ArchivePassage]) -> DraftCheck:
    tests_by_task = [applicability("\n".join([task.title, *_passage_texts(names, passages)])) for task, names in tasks]
    passed = ", ".join(sorted({test for tests in tests_by_task for test in tests}))
    applicable = sum(1 for tests in tests_by_task if tests)
    problems = []
    if not passed:
        problems.append(f"{PLAN}: no task, with what it cites, passes any of the four tests, so this stays reference")
    return _check("applicable", f"{applicable} of {len(tasks)} tasks: {passed}", problems)


def _passage_texts(names: list[str], passages: dict[str, ArchivePassage]) -> list[str]:
    return [passages[name].text for name in names if name in passages]


def _prose_words(text: str) -> list[str]:
    return words_of(plain(re.sub(r"(?m)^#.*", "", body(text))))


def _missing_parts(draft: Draft, tasks: _Tasks) -> Iterator[str]:
    for name in FILES:
        if name not in draft.files:
            yield f"{name} is missing"
        elif len(_prose_words(draft.files[name])) < MIN_WORDS:
            yield f"{name} has fewer than {MIN_WORDS} words"
    if PLAN in draft.files and not tasks:
        yield f'{PLAN} has no tasks. Write each as "- [ ] Do this [DOC#1] (2h)"'


def _citation_problems(draft: Draft, passages: dict[str, ArchivePassage]) -> Iterator[str]:
    for name, text in draft.files.items():
        cited = citations(body(text))
        if not cited:
            yield f"{name} cites nothing. Cite passages as [DOC#1]; `metaevo search` gives their ids"
        for missing in (each for each in cited if each not in passages):
            yield f"{name} cites [{missing}], which is not a passage in the archive"
        for quotation, sources in _quotations(body(text)):
            if _is_misquoted(quotation, _passage_texts(sources, passages)):
                yield f'{name} quotes "{clip(plain(quotation), 60)}", which is not in [{", ".join(sources)}]'


def _is_misquoted(quotation: str, sources: list[str]) -> bool:
    """Return whether a part of the quotation, between ellipses, is missing from the sources' words."""
    source_words = " ".join(words_of(" ".join(sources)))
    if not source_words:
        return False  # a passage that does not exist is reported separately
    parts = [" ".join(words_of(part)) for part in re.split(r"…|\.\.\.", plain(quotation))]
    return any(f" {part} " not in f" {source_words} " for part in parts if part)


def _quotations(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each quotation with the passages that it cites: block quotes, and quoted words before a citation."""
    for block in re.findall(r"(?m)(?:^>.*\n?)+", text):
        joined = re.sub(r"(?m)^> ?", "", block)
        if first := CITATION.search(joined):
            yield joined[: first.start()], citations(joined)
    unquoted = re.sub(r"(?m)^>.*", "", text)
    for match in re.finditer(rf'(?:“([^“”\n]+)”|"([^"\n]+)")[.,]?((?: ?{CITATION.pattern})+)', unquoted):
        yield match[1] or match[2], citations(match[3])


def substrate_conflicts(program: Program, draft: Draft, tasks: _Tasks) -> Iterator[str]:
    """Yield each way in which the plan contradicts the decisions about the substrates."""
    substrates = load_substrates(program)
    decided = owners(program)
    claims = draft.claims
    cube = str(draft.cube.id)
    other_owners = {name: each.owner for name, each in decided.items() if each.owner != cube}
    is_product = consumptions(program).get(cube) is not None
    for name in dict.fromkeys(claims.provides + claims.consumes):
        if name not in substrates:
            yield f'{PLAN} names "{name}", which is not a substrate.{did_you_mean(name, substrates)}'
        elif name not in decided:
            yield f"{PLAN} names {name}, which has no owner yet. Run `metaevo synthesis`, and decide"
        elif name in claims.provides and name in other_owners:
            yield f"{PLAN} provides {name}, which cube {other_owners[name]} owns. Consume it instead"
        elif name in claims.provides and is_product:
            yield f"{PLAN} provides {name}, and a product cube only consumes"
    for task, _ in tasks:
        for name in substrates_mentioned(task.title, substrates):
            if name not in other_owners:
                continue
            place = f'{PLAN}: the task "{clip(task.title, 50)}"'
            if re.search(_INVENTS + substrates[name].pattern, task.title, re.IGNORECASE):
                yield f"{place} invents a second {name}, which cube {other_owners[name]} owns"
            elif name not in claims.consumes + claims.provides:
                yield f"{place} touches {name}, which cube {other_owners[name]} owns. List it under `consumes`"


def _repetitions(program: Program, draft: Draft, tasks: _Tasks) -> Iterator[str]:
    paths = {name: _trigrams(_prose_words(draft.files[name])) for name in PATHS if name in draft.files}
    boilerplate = set.intersection(*paths.values()) if paths else set()  # a label or a form that every path has
    own = {name: (trigrams - boilerplate) or trigrams for name, trigrams in paths.items()}
    repeated = {}
    for first, second in itertools.combinations(own, 2):
        if _mostly_within(own[first], own[second]) and _mostly_within(own[second], own[first]):
            repeated[second] = first
    for second, first in repeated.items():
        yield f"{second} repeats {first}"
    registry = load_registry(program)
    planned = _task_trigrams(tasks)
    for other in all_drafts(program):
        if other.cube.id == draft.cube.id:
            continue
        try:
            if _mostly_within(planned, _task_trigrams(other.tasks(registry))):
                yield f"{PLAN} repeats the plan of cube {other.cube.id}. Merge the two"
        except BadInput:
            continue  # that draft's own check reports it


def _trigrams(words: list[str]) -> set[tuple[str, ...]]:
    return {tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))}


def _task_trigrams(tasks: _Tasks) -> set[tuple[str, ...]]:
    return {trigram for task, _ in tasks for trigram in _trigrams(words_of(task.title))}


def _mostly_within(trigrams: set[tuple[str, ...]], others: set[tuple[str, ...]]) -> bool:
    return bool(trigrams) and len(trigrams & others) / len(trigrams) >= SAME_TEXT
