"""Suites whose truth is known, and the agent that answers them.

A case has a difficulty on the logit scale, drawn from N(0.4, sd 2). Each variant of the agent has a true gain over
variant 0, and passes a case with the matching probability. Draws are repeatable, and independent between variants.
"""

import functools
import hashlib
import json
import math
import shutil
from pathlib import Path
from statistics import NormalDist

NORMAL = NormalDist(0.4, 2)


def uniform(*parts: object) -> float:
    return (int.from_bytes(hashlib.blake2b(repr(parts).encode(), digest_size=6).digest()) + 0.5) / 2**48


def chance(difficulty: float, shift: float) -> float:
    return 1 / (1 + math.exp(-difficulty - shift))


@functools.cache
def shift_for(gain: float) -> float:
    """The shift on the logit scale that raises the mean pass rate by `gain`."""
    spread = [NORMAL.inv_cdf((step + 0.5) / 400) for step in range(400)]
    low, high = -10.0, 10.0
    while gain and high - low > 1e-4:
        middle = (low + high) / 2
        reached = sum(chance(each, middle) - chance(each, 0) for each in spread) / 400
        low, high = (middle, high) if reached < gain else (low, middle)
    return low if gain else 0.0


def outcome(case: str, variant: int, gain: float = 0.0, kind: str = "plain") -> float:
    """A case is "WORLD GROUP NUMBER"."""
    world, group, _ = case.split()
    if kind == "skewed":  # a variant gains a little almost always, and rarely loses all: its mean is unchanged
        return 0.9 if variant == 0 else 0.0 if uniform(case, variant) < 0.1 else 1.0
    difficulty = NORMAL.inv_cdf(uniform(world, group))
    if kind == "nested":  # the same luck for all, so that a worse variant fails only a few more cases
        return float(uniform(case) < chance(difficulty, shift_for(gain)))
    return float(uniform(world, group, variant) < chance(difficulty, shift_for(gain)))


def run(case, variant=0, gains=None, kind="plain", words=None, ctx=None):
    if words:
        ctx.model("word " * words[str(variant)], model="truth:echo")
    return outcome(case, variant, (gains or {}).get(str(variant), 0.0), kind)


def score(output, expected):
    return output


def echo(prompt):
    return "ok"


def rows(world: int, cases: int, group_size: int = 1) -> list[dict[str, object]]:
    """All the cases of a group pass or fail together."""
    return [
        {"input": f"w{world} g{number // group_size} n{number}", "expected": "1.0"}
        | ({"group": f"w{world} g{number // group_size}"} if group_size > 1 else {})
        for number in range(cases)
    ]


def write_cases(root: Path, cases: list[dict[str, object]]) -> None:
    (root / "suites/truth/cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in cases))


def write_suite(root: Path, cases: list[dict[str, object]], variants: int, **params: object) -> None:
    """A suite named `truth`, whose one knob chooses among variant 0 and `variants` challengers."""
    folder = root / "suites" / "truth"
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(__file__, folder / "truth.py")
    node = {"id": "agent", "kind": "python", "call": "truth:run", "params": {"variant": 0, **params}}
    node["tune"] = {"variant": list(range(variants + 1))}
    scorer = "truth:score" if params.get("kind") == "skewed" else "exact"
    (folder / "workflow.yaml").write_text(json.dumps({"name": "truth", "nodes": [node]}, indent=1))
    (folder / "suite.yaml").write_text(json.dumps({"cases": "cases.jsonl", "scorer": scorer}))
    write_cases(root, cases)
