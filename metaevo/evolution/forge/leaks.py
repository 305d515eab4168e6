"""Refuse a proposed text that quotes a case or its answer: it would score well and generalise to nothing."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from metaevo.evolution.as_text import input_key
from metaevo.evolution.case import Case
from metaevo.evolution.workflow.patches import AddNode, Patch, Refused, SetParam, SetPolicy
from metaevo.evolution.workflow.schema import Workflow

_RUN = 8
"""So many words in a row from one case are a quotation."""
_SHARED = 3
"""Words that so many cases share are the task's own: a label, or a standing instruction."""


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _runs(words: Sequence[str], length: int) -> set[str]:
    return {" ".join(words[at : at + length]) for at in range(len(words) - length + 1)}


def _telling(text: str) -> bool:
    """Whether an input or answer is unlikely to turn up in a prompt by chance."""
    words = _words(text)
    return len(words) > 1 or len(text) >= 9 or len(text) >= 3 and any(letter.isdigit() for letter in text)


class Leaks:
    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = cases

    @cached_property
    def _quotations(self) -> set[str]:
        counts = Counter(run for case in self._cases for run in self._of_case(case))
        return {run for run, count in counts.items() if count < _SHARED}

    @cached_property
    def _names(self) -> set[str]:
        """Short answers such as Paris count only with their capital."""
        counts = Counter(
            answer for case in self._cases for answer in case.expected if answer.istitle() and len(answer) > 3
        )
        return {answer for answer, count in counts.items() if count < _SHARED}

    @staticmethod
    def _of_case(case: Case) -> set[str]:
        texts = [_words(text) for text in (case.text, *case.expected) if _telling(text)]
        return {run for words in texts if words for run in _runs(words, min(_RUN, len(words)))}

    def _found(self, text: str) -> set[str]:
        words = _words(text)
        runs = {run for length in range(1, _RUN + 1) for run in _runs(words, length)}
        return runs & self._quotations | set(re.findall(r"(?<![.!?:] )(?<!^)\b\w+", text, re.MULTILINE)) & self._names

    def check(self, workflow: Workflow, patch: Patch) -> None:
        """Raises Refused. The message never says which case, since it may be on the holdout."""
        for new, old in self._written(workflow, patch):
            if self._found(new) - self._found(old):
                raise Refused("it quotes a case or its answer")

    def _written(self, workflow: Workflow, patch: Patch) -> Iterator[tuple[str, str]]:
        """Each text that the proposer wrote, with the text that it replaces."""
        nodes = {node.id: node for node in workflow.nodes}
        for edit in patch.edits:
            if isinstance(edit, SetParam) and edit.node in nodes:
                space = nodes[edit.node].tune.get(edit.param)
                if space == "rewrite":
                    yield edit.value, str(nodes[edit.node].value(edit.param) or "")
                elif space == "pick":
                    self._check_examples(edit.value)
            elif isinstance(edit, AddNode):
                yield " ".join(map(str, edit.params.values())), ""
            elif isinstance(edit, SetPolicy):
                yield edit.fallback or "", ""

    def _check_examples(self, examples: Sequence[Any]) -> None:
        answers = {input_key(case.text): case.expected for case in self._cases if not case.held_out}
        for example in examples:
            fields = example if isinstance(example, dict) else {}
            if fields.get("output") not in answers.get(input_key(str(fields.get("input"))), ()):
                raise Refused("an example is not a case of the search side")
