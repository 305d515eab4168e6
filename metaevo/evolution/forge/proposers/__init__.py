"""The proposers that ship with metaevo. Each is a function from a briefing to patches."""

from metaevo.evolution.forge.briefing import Proposer
from metaevo.evolution.forge.proposers import combine, examples, reflection, repair, tuning

BUILT_IN: dict[str, Proposer] = {
    "combine": combine.propose,
    "repair": repair.propose,
    "reflection": reflection.propose,
    "tuning": tuning.propose,
    "examples": examples.propose,
}
