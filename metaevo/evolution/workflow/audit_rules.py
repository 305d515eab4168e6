"""ruleset.yaml: the severity of each of the audit's rules, and a team's own rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from metaevo.core.base_models import StrictModel
from metaevo.core.errors import did_you_mean
from metaevo.formats.text import optional_file_exists
from metaevo.formats.yaml_reading import error_at, read_yaml

_ALWAYS_HARD = ("cycle", "unknown-tool", "missing-input")


class Rule(StrictModel):
    severity: Literal["HARD", "RISK", "ADVICE", "OFF"] = "RISK"
    fix: str = ""
    when: str | None = None
    """For a rule of your own: a condition on `node` and `workflow`, true when the rule is broken."""
    message: str = ""


class Ruleset(StrictModel):
    rules: dict[str, Rule] = {}


def load_rules(folders: Sequence[Path]) -> dict[str, Rule]:
    """The shipped rules, as changed by the program's ruleset.yaml and then by the suite's."""
    rules = read_yaml(Path(__file__).with_name("ruleset.yaml"), Ruleset).rules
    for folder in reversed(folders):
        path = folder / "ruleset.yaml"
        if not optional_file_exists(path):
            continue
        for name, rule in read_yaml(path, Ruleset).rules.items():
            if name not in rules and not rule.when:
                raise error_at(path, ("rules", name), f'the rule "{name}" needs "when".{did_you_mean(name, rules)}')
            if name in _ALWAYS_HARD and rule.severity != "HARD":
                raise error_at(path, ("rules", name), f'"{name}" stays HARD: such a workflow cannot run.')
            rules[name] = rules.get(name, rule).model_copy(update=rule.model_dump(exclude_unset=True))
    return rules
