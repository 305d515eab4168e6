"""The four stages with no model: an extractive dossier, which quotes and arranges but claims nothing of its own."""

import itertools
import re
from collections.abc import Iterable, Iterator

from metaevo.factory.evidence import Evidence, Statement, Theme
from metaevo.factory.pages import LETTERS, cited, front_matter, page, task_line
from metaevo.files.blocks import Table, escape, markdown
from metaevo.files.text import clip, plural
from metaevo.intake.findings import TESTS, applicability
from metaevo.intake.passages import sentences
from metaevo.synthesis.drafts import COMPOUND, PATHS, RESEARCH
from metaevo.synthesis.proposals import stance
from metaevo.synthesis.substrates import touched

LABEL = "Extractive dossier: quoted from the archive and arranged by rule. No language model wrote or weighed it."
SHOWN = 12
_FIGURE = re.compile(r"\d\s?(?:%|×|x\b|ms\b|percent|points?\b)|\d+ (?:of|to|in) \d|\d\.\d|\$\d|\d{2,} [a-z]+s\b")
_CAUTION = re.compile(
    r"\b(?:however|caveats?|drawbacks?|risks?|untested|unclear|only (?:one|tested|tried|measured)|at the cost of|"
    r"(?:not|never) (?:yet )?(?:been )?(?:tested|measured|tried|know\w*|checked)|open question|trade-?offs?)\b",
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
    used = touched("\n".join(_action(theme) for _, theme in _chosen(evidence)), evidence.substrates)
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
    leads = [theme.lead for theme in evidence.themes]
    claims = [each for each in statements if each in leads or each.finding or stance(each.text)]
    advice = [each for each in claims if stance(each.text)]
    figures = [each for each in statements if _FIGURE.search(each.text) and each not in advice]
    doubts = [each for each in statements if _CAUTION.search(each.text) and each not in advice + figures]
    yield from _section("What they advise", advice)
    yield from _section("What they measured", figures)
    yield from _section("What else they found", [each for each in claims if each not in advice + figures + doubts])
    yield from _section("What they doubt", doubts)
    if evidence.elsewhere:
        yield "## Near the question, but not filed under this cube"
        for passage in evidence.elsewhere:
            yield f"> {cited(passage.text, [passage.id])} ({escape(passage.title)})"


def _path(evidence: Evidence, theme: Theme) -> Iterator[str]:
    lead = theme.lead
    before, _, after = theme.context.partition(lead.text)
    quotation = " ".join(filter(None, [escape(before), f"**{escape(lead.text)}**", escape(after)]))
    yield f"From {escape(lead.title)}:"
    yield f"> {quotation} [{lead.passage}]"
    yield from _section("Found independently", theme.agreeing)
    yield from _section("Against it", theme.against)
    yield from _section("Also bears on it", theme.related)
    yield "## Standing"
    notes = [f"Support: {_support(theme)}.", f"Applicability: {_tests(theme)}."]
    notes += [f"Touches {_substrate(evidence, name)}" for name in touched(theme.context, evidence.substrates)]
    yield "\n".join(f"- {escape(note)}" for note in notes)


def _compound(evidence: Evidence) -> Iterator[str]:
    ranked, chosen = _ranked(evidence), dict(_chosen(evidence))
    yield "## The six paths, ranked"
    yield "Paths that pass a test of applicability come first, then those that more sources support."
    rows = [
        f"| [{letter}]({PATHS[LETTERS.index(letter)]}) | {cited(theme.lead.text, [theme.lead.passage])} "
        f"| {_support(theme)} | {'goes into the plan' if letter in chosen else 'stays reference'} |"
        for letter, theme in ranked
    ]
    yield "\n".join(["| path | its point | support | verdict |", "|---|---|---|---|", *rows])
    for letter, theme in ranked:
        yield from _section(f"Sources converge on path {letter}", [theme.lead, *theme.agreeing] * bool(theme.agreeing))
        yield from _section(
            f"Sources may conflict on path {letter}", [theme.lead, *theme.against] * bool(theme.against)
        )
    touching = {letter: touched(theme.context, evidence.substrates) for letter, theme in sorted(chosen.items())}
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
        lines.append(task_line(_action(theme), [each.passage for each in (theme.lead, *theme.agreeing)]))
        lines.append(f"  - [Path {letter}]({PATHS[LETTERS.index(letter)]}): {_support(theme)}.")
        if figure := next((each for each in sentences(theme.context) if _FIGURE.search(each)), None):
            lines += [f"  - Measured: “{escape(figure)}” [{theme.lead.passage}]"] * (figure not in _action(theme))
    yield "\n".join(lines)
    yield from _section("Settle first", [each for _, theme in chosen for each in theme.against])
    yield from _section("What the sources leave open", [s for s in evidence.statements if _CAUTION.search(s.text)][:5])
    left = [theme.lead for letter, theme in _ranked(evidence) if letter not in dict(chosen)]
    yield from _section("Left as reference", left)


def _ranked(evidence: Evidence) -> list[tuple[str, Theme]]:
    lettered = zip(LETTERS, evidence.themes, strict=True)
    return sorted(lettered, key=lambda pair: (not pair[1].tests, len(pair[1].against) - len(pair[1].agreeing)))


def _chosen(evidence: Evidence) -> list[tuple[str, Theme]]:
    """The paths that are applicable or advise something, one for each action; failing that, the best alone."""
    ranked, chosen = _ranked(evidence), dict[str, tuple[str, Theme]]()
    for letter, theme in ranked:
        if theme.tests or stance(theme.lead.text):
            chosen.setdefault(_action(theme), (letter, theme))
    return list(chosen.values()) or ranked[:1]


def _action(theme: Theme) -> str:
    """What the source says to do; where it only reports, the task is to answer the report."""
    advice = next((each for each in (theme.lead.text, *sentences(theme.context)) if stance(each)), None)
    return advice or f"{'Act on' if applicability(theme.lead.text) else 'Check'} this finding: {theme.lead.text}"


def _name(theme: Theme) -> str:
    clauses = itertools.accumulate(re.split(r"(?=[,;:] | because | so that )", theme.lead.text))
    return clip(next((each for each in clauses if len(each.split()) >= 7), theme.lead.text).rstrip("."), 110)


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


def _section(heading: str, statements: Iterable[Statement]) -> Iterator[str]:
    """Nothing, when the sources have nothing to put under the heading."""
    lines = list(dict.fromkeys(f"- “{escape(each.text)}” [{each.passage}]" for each in statements))
    if lines:
        yield f"## {heading}"
        yield "\n".join(lines[:SHOWN])
