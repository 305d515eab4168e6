"""The α that all the tests on a suite's holdout share. Each test uses up some of it."""

from collections.abc import Callable

from metaevo.core.base_models import Record
from metaevo.evolution.as_text import input_key
from metaevo.evolution.forge.session import HoldoutVerdict
from metaevo.evolution.stats import gaffke
from metaevo.evolution.suites.suite import Suite

_SAMPLED_INPUTS = 2000
_ABOVE_EVERY_HASH = "g"
"""Sorts after any hexadecimal string."""


class HoldoutUse(Record):
    """A suite's holdout tests. It outlives edits, epochs, sessions and --reset."""

    spent: int = 0
    """Tests since the count last began."""
    inputs: list[str] = []
    """The holdout when the count began: the lowest hashes of its inputs, which are a fair sample."""
    verdicts: dict[str, HoldoutVerdict] = {}
    smallest_share: float = 1.0
    """The smallest `holdout` that a forge has run with. Beyond it, proposers have seen the cases."""

    def next_test(self, suite: Suite) -> int:
        """The number of the next test, from 1. The count starts again when half of the holdout is new."""
        highest_sampled = self.inputs[-1] if len(self.inputs) == _SAMPLED_INPUTS else _ABOVE_EVERY_HASH
        current = {each for each in _holdout_inputs(suite) if each <= highest_sampled}
        new = current - set(self.inputs)
        if new and 2 * len(new) >= len(current):
            return 1
        return self.spent + 1

    def spend(self, suite: Suite, key: str, test: Callable[[float], HoldoutVerdict]) -> None:
        """Run `test` at the next test's α and record its verdict. A key that has a verdict already spends nothing."""
        if key in self.verdicts:
            return
        number = self.next_test(suite)
        verdict = test(alpha_for_test(number))
        self.verdicts[key] = verdict
        self.spent = 0 if verdict.decision == "promoted" else number
        if number == 1:
            self.inputs = _holdout_inputs(suite)[:_SAMPLED_INPUTS]


def alpha_for_test(test: int) -> float:
    """The α of the test with that number. Over all tests these add up to ALPHA."""
    return gaffke.ALPHA / (test * (test + 1))


def holdout_use(suite: Suite) -> HoldoutUse:
    return suite.program.records("holdout", HoldoutUse).get(suite.name) or HoldoutUse()


def _update(suite: Suite, change: Callable[[HoldoutUse], None]) -> HoldoutUse:
    def changed(use: HoldoutUse | None) -> HoldoutUse:
        use = use or HoldoutUse()
        change(use)
        return use

    return suite.program.records("holdout", HoldoutUse).update(suite.name, changed)


def next_test(suite: Suite) -> int:
    return holdout_use(suite).next_test(suite)


def run_test_once(suite: Suite, key: str, test: Callable[[float], HoldoutVerdict]) -> HoldoutVerdict:
    """The verdict that is recorded under `key`. If there is none, `test` runs and uses up some of α."""
    return _update(suite, lambda use: use.spend(suite, key, test)).verdicts[key]


def searched_holdout_warning(suite: Suite) -> str:
    """A warning, if cases that are now held out were once searched."""
    share = holdout_use(suite).smallest_share
    if share >= suite.file.holdout:
        return ""
    return f"a forge ran with holdout {share:g}, so some cases that are now held out have been searched"


def record_holdout_share(suite: Suite) -> None:
    def lower(use: HoldoutUse) -> None:
        use.smallest_share = min(use.smallest_share, suite.file.holdout)

    _update(suite, lower)


def holdout_groups(suite: Suite) -> int:
    return len({suite.cases[number].group for number in suite.holdout})


def _holdout_inputs(suite: Suite) -> list[str]:
    return sorted({input_key(suite.cases[number].text) for number in suite.holdout})
