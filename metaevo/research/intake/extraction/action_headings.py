"""The headings under which a document lists its action items."""

import re

from metaevo.research.intake.extraction.reports import TO_THE_READER, Genre
from metaevo.research.intake.readers.structure import Paragraph

ACTION_HEADING = re.compile(
    r"\b(?:action (?:items?|points?|plan|list)|next actions|"
    r"(?:corrective|prevent\w+|follow[- ]?up|remedia\w+|open|outstanding) "
    r"(?:\w+ )?(?:actions?|tasks?|items?|measures?|work))\b|"
    r"\btodos\W*$|^\W*(?:[\d.]+ )?(?:(?:things |work )?(?:still |left )?to[- ]?dos?|follow[- ]?ups?)\W*$",
    re.IGNORECASE,
)
_ACTION_HEADING_OF_A_REPORT = re.compile(
    r"\b(?:(?<!GitHub )actions|required action|next steps|follow[- ]?ups?|remediations?|prevent\w+|"
    r"improvements|recommendations|tasks|(?:going|moving|looking|path) (?:forward|ahead)|"
    r"what\b.{0,25} next(?: time| steps?| week)?(?=\W*$)|to[- ]?dos? (?:in|for|before|by|after|next)|still open|"
    r"(?:habits|plans?|goals?|targets?|priorities|changes?|work) (?:for|of) (?:the )?(?:next|this week)|"
    r"changes to make|(?:stop|keep|avoid) .{1,20}(?:repeating|recurring|happening again)|"
    r"next \w+ (?:priorities|goals|plans?)|"
    r"start doing|^start(?=\W*$)|work items|remaining (?:work|items|steps)|"
    r"implementation (?:plan|order)|course.corrections|not yet (?:done|implemented)|"
    r"future (?:work|plans?|steps|changes|fixes|mitigations?|considerations|safeguards)|"
    r"(?:we(?:['’]re| are)|are we) (?:doing|changing))\b",
    re.IGNORECASE,
)
"""In a tutorial, "Next steps" is further reading."""
_LOOKS_BACK = re.compile(
    r"(?<!to )(?<!be )(?<!not )(?<!n['’]t )(?<!yet )"
    r"\b(?:completed|complete(?=\W*$)|done|taken|finished|implemented|applied|performed|executed|already)\b|"
    r"^\W*(?:rejected|declined|dropped|cancell?ed|won['’]t (?:do|fix))\W*$|what didn['’]t\b|"
    r"what (?:went|happened)|got lucky|^problems\b|\bcontainment\b|\bresolving actions\W*$|"
    r"\bafter remediation\b|\bcauses?\W*$|"
    r"\b(?:added (?:by|in)|pre-?existing|out.of.scope|to continue|(?:continue|keep) doing)\b|"
    r"^\W*(?:related|references|refs|see also)\b|^\W*(?:agenda|notes|discussion)\W*$",
    re.IGNORECASE,
)
_HEADS_THE_NOTES = re.compile(r"\W*(?:agenda(?: points| items)?|(?:meeting )?notes|minutes)(?:,| and| &|/)", re.I)
"""Under "Notes and actions" is the whole discussion."""
_NEXT_STEPS = re.compile(r"^\W*(?:[\d.]+ )?(?:next steps|what we\b.{0,20} next)\W*$", re.IGNORECASE)


class ActionHeadings:
    """Which headings count depends on the kind of document."""

    def __init__(self, genre: Genre) -> None:
        self.genre = genre
        self._patterns = [ACTION_HEADING]
        if genre.is_a_report:
            self._patterns.append(_ACTION_HEADING_OF_A_REPORT)
        elif not genre.is_a_guide:
            self._patterns.append(_NEXT_STEPS)

    def include(self, heading: str) -> bool:
        return any(pattern.search(heading) for pattern in self._patterns) and not _HEADS_THE_NOTES.match(heading)

    def are_above(self, paragraph: Paragraph) -> bool:
        """A plan that is headed "Your action plan" is advice, and not work that its author owes."""
        if self.genre.is_about_reports or any(map(TO_THE_READER.search, paragraph.headings[1:] or paragraph.headings)):
            return False
        is_listed = False
        for heading in paragraph.headings:
            is_listed = is_listed or self.include(heading)
            if is_listed and _LOOKS_BACK.search(heading):
                return False
        return is_listed


def names_actions(heading: str) -> bool:
    """In any kind of document."""
    return bool(ACTION_HEADING.search(heading) or _ACTION_HEADING_OF_A_REPORT.search(heading))


def looks_back(paragraph: Paragraph) -> bool:
    """Whether its section tells what was done or what happened."""
    return any(map(_LOOKS_BACK.search, paragraph.headings[-1:]))
