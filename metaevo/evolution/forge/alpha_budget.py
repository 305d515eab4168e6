"""The budget of error that all the tests on a suite's holdout share."""

from collections.abc import Callable

from metaevo.core.base_models import Record
from metaevo.evolution.as_text import input_key
from metaevo.evolution.forge.session import HoldoutVerdict
from metaevo.evolution.stats import gaffke
from metaevo.evolution.suites.suite import Suite

_REMEMBERED = 2000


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
        """The k of the next test. A holdout that is half new begins the count again."""
        horizon = self.inputs[-1] if len(self.inputs) == _REMEMBERED else "g"
        current = [each for each in _holdout_inputs(suite) if each <= horizon]
        return 1 if 2 * len(set(current) - set(self.inputs)) >= max(1, len(current)) else self.spent + 1

    def spend(self, suite: Suite, key: str, test: Callable[[float], HoldoutVerdict]) -> None:
        """Record what `test` says at the next test's α. One that is on record spends nothing."""
        if key not in self.verdicts:
            number = self.next_test(suite)
            self.verdicts[key] = verdict = test(alpha_of(number))
            self.spent = 0 if verdict.decision == "promoted" else number
            self.inputs = _holdout_inputs(suite)[:_REMEMBERED] if number == 1 else self.inputs


def alpha_of(test: int) -> float:
    return gaffke.ALPHA / (test * (test + 1))


def use_of(suite: Suite) -> HoldoutUse:
    return suite.program.records("holdout", HoldoutUse).get(suite.name) or HoldoutUse()


def _update(suite: Suite, change: Callable[[HoldoutUse], None]) -> HoldoutUse:
    def changed(use: HoldoutUse | None) -> HoldoutUse:
        change(use := use or HoldoutUse())
        return use

    return suite.program.records("holdout", HoldoutUse).update(suite.name, changed)


def next_test(suite: Suite) -> int:
    return use_of(suite).next_test(suite)


def tested_once(suite: Suite, key: str, test: Callable[[float], HoldoutVerdict]) -> HoldoutVerdict:
    return _update(suite, lambda use: use.spend(suite, key, test)).verdicts[key]


def exposure(suite: Suite) -> str:
    """A warning, if cases that are now held out were once searched."""
    share = use_of(suite).smallest_share
    seen = f"a forge ran with holdout {share:g}, so some cases that are now held out have been searched"
    return seen if share < suite.file.holdout else ""


def note_share(suite: Suite) -> None:
    def lower(use: HoldoutUse) -> None:
        use.smallest_share = min(use.smallest_share, suite.file.holdout)

    _update(suite, lower)


def holdout_groups(suite: Suite) -> int:
    return len({suite.cases[number].group for number in suite.holdout})


def _holdout_inputs(suite: Suite) -> list[str]:
    return sorted({input_key(suite.cases[number].text) for number in suite.holdout})
