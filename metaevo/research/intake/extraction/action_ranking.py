"""The chance that a line of a report is an action item though no rule knows its form.

It goes by the wording of the line, of its neighbours and of what it is under, and by its place. The weights in
action_ranking.json are fitted to labelled reports by benchmarks/action_ranking.py.
"""

import functools
import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean

from scipy.special import expit

from metaevo.formats.text import read_text
from metaevo.research.intake.extraction.commitments import is_assigned, urges
from metaevo.research.intake.extraction.done import has_a_box, without_box
from metaevo.research.intake.extraction.outline import Line
from metaevo.research.intake.extraction.reports import Genre
from metaevo.research.intake.extraction.work_wording import load_wording
from metaevo.research.intake.vectors import Embed

WEIGHTS = Path(__file__).with_name("action_ranking.json")
_LOOKS_AHEAD = re.compile(r"\b(?:will|going to|needs? to|plan)|['’]ll\b", re.IGNORECASE)
_MOST_LOG_ODDS = 5
_MAX_WORDS_OF_A_LEAD_IN, _MAX_WORDS_OF_A_GROUP = 12, 5
Features = dict[str, float]


@functools.cache
def load_weights() -> Features:
    weights: Features = json.loads(read_text(WEIGHTS))
    return weights


def chance(features: Features, weights: Features) -> float:
    return float(expit(sum(weights[name] * value for name, value in features.items())))


def features_of(lines: Sequence[Line], title: str, genre: Genre, embed: Embed) -> dict[Line, Features]:
    """Of each of a document's lines that is no heading, in order."""
    texts = list(dict.fromkeys(each.text for each in lines))
    embeddings, wording = embed(texts), load_wording()
    as_heading = _limited(wording.headings.log_odds(texts, embeddings))
    as_work = _limited(wording.lines.log_odds(texts, embeddings))
    groups: dict[tuple[Line, ...], list[Line]] = defaultdict(list)
    for line in lines:
        if line.kind != "heading":
            groups[line.above].append(line)
    places = {line: index / len(lines) for index, line in enumerate(lines)}
    found = {}
    for above, group in groups.items():
        shared = _of_setting([each for each in above if each.text != title], as_heading) | {
            "neighbours' wording": fmean(as_work[each.text] for each in group),
            "neighbours' commands": fmean(map(_is_a_command, group)),
            "in minutes": genre.is_minutes,
            "in a doubtful report": not genre.is_a_report,
        }
        for line in group:
            own = _of_line(line) | {"wording": as_work[line.text], "place": places[line], "constant": 1}
            found[line] = shared | own | {f"{name}, under work": own[name] * shared["under work"] for name in own}
    return {line: found[line] for line in lines if line in found}


def _limited(log_odds: Mapping[str, float]) -> dict[str, float]:
    return {text: max(-_MOST_LOG_ODDS, min(value, _MOST_LOG_ODDS)) for text, value in log_odds.items()}


def _of_setting(above: Sequence[Line], as_heading: Mapping[str, float]) -> Features:
    leads = [as_heading[each.text] for each in above if _may_lead_in(each)] or [-_MOST_LOG_ODDS]
    headings = [as_heading[each.text] for each in above if each.kind == "heading"] or [-_MOST_LOG_ODDS]
    return {
        "lead-in": leads[-1],
        "heading": headings[-1],
        "under work": float(expit(max(leads[-3:]))),
        "part of an item": any(each.is_an_item and len(each.text.split()) > _MAX_WORDS_OF_A_GROUP for each in above),
    }


def _may_lead_in(line: Line) -> bool:
    return line.kind == "heading" or line.text.endswith(":") or len(line.text.split()) <= _MAX_WORDS_OF_A_LEAD_IN


def _of_line(line: Line) -> Features:
    return {
        "item": line.is_an_item,
        "row": line.kind == "row",
        "later sentence": line.kind == "later",
        "link": line.paragraph.is_link,
        "box": has_a_box(line.text),
        "command": _is_a_command(line),
        "assigned": is_assigned(line.text),
        "looks ahead": bool(_LOOKS_AHEAD.search(line.text)),
    }


def _is_a_command(line: Line) -> bool:
    return urges(without_box(line.text))
