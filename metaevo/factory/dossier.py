"""The four stages with no model: an extractive dossier, which quotes and arranges but claims nothing of its own."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from metaevo.core.wording import clip, plural
from metaevo.factory.evidence import Evidence, Statement, Theme
from metaevo.factory.pages import LETTERS, cited, front_matter, page, task_line
from metaevo.formats.blocks import Table, escape, markdown
from metaevo.research.intake.findings import TESTS
from metaevo.research.intake.passages import sentences
from metaevo.research.synthesis.drafts import COMPOUND, PATHS, RESEARCH, cite
from metaevo.research.synthesis.proposals import stance
from metaevo.research.synthesis.substrates import substrates_mentioned

LABEL = "Extractive dossier: quoted from the archive and arranged by rule. No language model wrote or weighed it."
SHOWN = 12
_FIGURE = re.compile(r"\d\s?(?:%|×|x\b|ms\b|percent|points?\b)|\d+ (?:of|to|in) \d|\d\.\d|\$\d|\d{2,} [a-z]+s\b")
_PREAMBLE = re.compile(r"(?:To|When|If|With|Since|Because|Before|After|Although|While|Once) [^,]*")
_CAUTION = re.compile(
    r"\b(?:however|caveats?|drawbacks?|risks?|untested|unclear|only (?:tested|tried|measured)|at the cost of|"
    r"(?:not|never) (?:yet )?(?:been )?(?:tested|measured|tried|known|checked)|(?:open|separate) question|trade-?offs?|"
    r"will not (?:catch|help|work|find)|does nothing for)\b",
    re.IGNORECASE,
)


def write(evidence: Evidence, name: str) -> str:
    if name == RESEARCH:
        return page(f"Research: {evidence.cube.name}", LABEL, _research(evidence))
    if name in PATHS:
        letter, theme = LETTERS[PATHS.index(name)], evidence.themes[PATHS.index(name)]
        return page(f"Path {letter}: {_name(theme)}", LABEL, _path(evidence, theme))
    if name == COMPOUND:
        return page(f"Compound synthesis: {evidence.cube.name}", LABEL, _compound(evidence))
    used = substrates_mentioned("\n".join(_action(theme) for _, theme in _chosen(evidence)), evidence.substrates)
    owned = {name: evidence.owners[name].owner == str(evidence.cube.id) for name in used if name in evidence.owners}
    claims = front_matter([name for name in owned if owned[name]], [name for name in owned if not owned[name]])
    return claims + page(f"Master plan: {evidence.cube.name}", LABEL, _plan(evidence))


def _research(evidence: Evidence) -> Iterator[str]:
    cube, statements = evidence.cube, evidence.statements
    yield from (f"**{k}:** {escape(v)}" for k, v in (("Key question", cube.question), ("Scope", cube.scope)) if v)
    yield "## Sources"
    rows = [[each.title, each.id, f"{each.words:,}"] for each in evidence.sources[:SHOWN]]
    yield markdown([Table(["title", "id", "words"], rows)]).strip()
    if len(evidence.sources) > SHOWN:
        yield f"And {len(evidence.sources) - SHOWN:,} more, of which the passages nearest the question were read."
    leads, rest = [theme.lead for theme in evidence.themes], statements
    kinds: dict[str, Callable[[Statement], object]] = {
        "What goes wrong": lambda each: each.is_problem,
        "What the sources advise": lambda each: each.advises and not each.is_trial,
        "What they measured": lambda each: _FIGURE.search(each.text),
        "How they would test it": lambda each: each.is_trial,
        "Limits that they name": lambda each: _CAUTION.search(each.text),
        "What else they found": lambda each: each.finding or each in leads,
    }
    for heading, belongs in kinds.items():
        yield from _section(heading, filter(belongs, rest))
        rest = [each for each in rest if not belongs(each)]
    if evidence.elsewhere:
        yield "## Near the question, but not filed under this cube"
        for passage in evidence.elsewhere:
            yield f"> {cited(passage.text, [passage.id])} ({escape(passage.title)})"


def _path(evidence: Evidence, theme: Theme) -> Iterator[str]:
    told = {each.lead.paragraph for each in evidence.themes} - {theme.lead.paragraph}
    parts: dict[str, Sequence[Statement | None]] = {
        "The problem": [theme.problem],
        "The proposal" if theme.lead.advises else "The finding": [theme.lead],
        "Found independently": theme.agreeing[:3],
        "Against it": theme.against,
        "How to test it": [theme.trial],
        "Also bears on it": theme.related,
    }
    for heading, statements in parts.items():
        if any(statements):
            yield f"## {heading}"
            yield from (_in_context(each, each.paragraph not in told) for each in statements if each)
    yield "## Standing"
    notes = [f"Support: {_support(theme)}.", f"Applicability: {_tests(theme)}."]
    notes += [
        f"Touches {_substrate(evidence, name)}"
        for name in substrates_mentioned(theme.lead.paragraph, evidence.substrates)
    ]
    yield "\n".join(f"- {escape(note)}" for note in notes)


def _compound(evidence: Evidence) -> Iterator[str]:
    ranked, chosen = _ranked(evidence), dict(_chosen(evidence))
    yield "## The six paths, ranked"
    yield "Paths that pass a test of applicability come first, then those that more sources support."
    verdicts = {letter: "answered by another" if theme.tests else "reference" for letter, theme in ranked}
    verdicts |= {key: f"the test of {', '.join(of)}" for key, theme in ranked if (of := _tested_by(evidence, theme))}
    verdicts |= dict.fromkeys(chosen, "a task")
    rows = [
        f"| [{letter}]({PATHS[LETTERS.index(letter)]}) | {cited(theme.lead.text, [theme.lead.passage])} "
        f"| {_support(theme)} | {verdicts[letter]} |"
        for letter, theme in ranked
    ]
    yield "\n".join(["| path | its point | support | verdict |", "|---|---|---|---|", *rows])
    for letter, theme in ranked:
        yield from _section(f"Sources converge on path {letter}", [theme.lead, *theme.agreeing] * bool(theme.agreeing))
        yield from _section(
            f"Sources may conflict on path {letter}", [theme.lead, *theme.against] * bool(theme.against)
        )
    touching = {
        letter: substrates_mentioned(theme.lead.paragraph, evidence.substrates)
        for letter, theme in sorted(chosen.items())
    }
    shared = {name: [key for key in touching if name in touching[key]] for name in evidence.substrates}
    if any(shared.values()):
        yield "## What must be one primitive"
        lines = (f"{_paths(keys)}: {_substrate(evidence, name)}" for name, keys in shared.items() if keys)
        yield "\n".join(f"- {escape(line)}" for line in lines)


def _plan(evidence: Evidence) -> Iterator[str]:
    chosen = _chosen(evidence)
    if evidence.cube.question:
        yield f"**Key question:** {escape(evidence.cube.question)}"
    yield "## Tasks"
    yield (
        f"In the order of the [compound synthesis]({COMPOUND}). Reword or delete any, and add an effort such as (2h): "
        "those that remain enter the backlog when the cube is approved."
    )
    lines = []
    for letter, theme in chosen:
        lines.append(task_line(_action(theme), [each.passage for each in theme.grounds[:5]]))
        lines.append(f"  - [Path {letter}]({PATHS[LETTERS.index(letter)]}): {_support(theme)}.")
        figures = (
            each for each in evidence.statements if each.paragraph == theme.lead.paragraph and each != theme.lead
        )
        figure = next((each for each in figures if _FIGURE.search(each.text)), None)
        notes = {"Why": theme.problem, "Measured": figure, "Test": theme.trial}
        lines += [f"  - {label}: {_quoted(each)}" for label, each in notes.items() if each]
    yield "\n".join(lines)
    yield from _section("Settle first", [each for _, theme in chosen for each in theme.against])
    yield from _section("What the sources leave open", [s for s in evidence.statements if _CAUTION.search(s.text)][:5])
    left = [theme.lead for letter, theme in _ranked(evidence) if letter not in dict(chosen) and not theme.tests]
    yield from _section("Left as reference, since their wording passes none of the four tests", left)


def _ranked(evidence: Evidence) -> list[tuple[str, Theme]]:
    lettered = zip(LETTERS, evidence.themes, strict=True)
    return sorted(lettered, key=lambda pair: (not pair[1].tests, len(pair[1].against) - len(pair[1].agreeing)))


def _chosen(evidence: Evidence) -> list[tuple[str, Theme]]:
    """The applicable paths, but for another's problem or test. Failing that, the best alone."""
    ranked, chosen = _ranked(evidence), dict[str, tuple[str, Theme]]()
    answered = [theme.problem for theme in evidence.themes]
    for letter, theme in ranked:
        if theme.tests and theme.lead not in answered and not _tested_by(evidence, theme):
            chosen.setdefault(_action(theme), (letter, theme))
    return list(chosen.values()) or ranked[:1]


def _tested_by(evidence: Evidence, trial: Theme) -> list[str]:
    """The applicable paths whose test this one is."""
    return [letter for letter, theme in _ranked(evidence) if theme.tests and theme.trial == trial.lead]


def _action(theme: Theme) -> str:
    """What the source says to do; where it only reports, the task is to answer the report."""
    advice = next((each for each in (theme.lead.text, *sentences(theme.lead.paragraph)) if stance(each)), None)
    if advice == theme.lead.text:
        advice = f"{theme.lead.before} {advice}".strip()
    return advice or f"{'Act on' if theme.tests else 'Check'} this finding: {theme.lead.text}"


def _name(theme: Theme) -> str:
    clauses = itertools.accumulate(re.split(r"(?=[,;:] | because | so that )", theme.lead.text))
    whole = (each for each in clauses if len(each.split()) >= 7 and not _PREAMBLE.fullmatch(each))
    return clip(next(whole, theme.lead.text).rstrip("."), 110)


def _support(theme: Theme) -> str:
    sources = plural(1 + len(theme.agreeing), "independent source") if theme.agreeing else "one source"
    return sources + (f", {len(theme.against)} against" if theme.against else "")


def _tests(theme: Theme) -> str:
    passed = "; ".join(text for test, text in TESTS.items() if test in theme.tests)
    return f"by its wording, it {passed}" if passed else "its wording passes none of the four tests"


def _substrate(evidence: Evidence, name: str) -> str:
    if not (decision := evidence.owners.get(name)):
        return f"{name}, which has no owner yet."
    owner = "this cube" if decision.owner == str(evidence.cube.id) else f"cube {decision.owner}"
    return f"{name}, which {owner} owns: {decision.primitive.rstrip('.')}."


def _paths(letters: list[str]) -> str:
    return f"Path{'s' * (len(letters) > 1)} {', '.join(letters)}"


def _quoted(statement: Statement) -> str:
    return f"“{escape(f'{statement.before} {statement.text}')}” {cite(statement.passage)}"


def _in_context(statement: Statement, whole: bool) -> str:
    """The sentence in bold, within its paragraph unless another path is about that."""
    before, _, after = statement.paragraph.partition(statement.text) if whole else (statement.before, "", "")
    quotation = " ".join(filter(None, [escape(before), f"**{escape(statement.text)}**", escape(after)]))
    return f"> {quotation} {cite(statement.passage)} ({escape(statement.title)})"


def _section(heading: str, statements: Iterable[Statement]) -> Iterator[str]:
    """Nothing, when the sources have nothing to put under the heading."""
    lines = list(dict.fromkeys(f"- {_quoted(each)}" for each in statements))
    if lines:
        yield f"## {heading}"
        yield "\n".join(lines[:SHOWN])
