"""Failing cases with their traces, read from the stored units of a suite's last run."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

from metaevo.windtunnel.report import Failing
from metaevo.windtunnel.rig import UNITS, unit_key
from metaevo.windtunnel.session_files import Evidence
from metaevo.windtunnel.suite import Suite
from metaevo.windtunnel.units import Unit

_PER_SIDE, _BATCH, _MAX_UNITS = 4, 1000, 20_000


@dataclass(frozen=True)
class Example:
    failing: Failing
    held_out: bool


def examples(suite: Suite, evidence: Evidence, reveal: bool) -> dict[str, list[Example]]:
    """A few for each cause. The report's own may be from the holdout, so they only say where to look first."""
    spec, records = evidence.spec, suite.program.records(UNITS, Unit)
    named = {each.case for cluster in evidence.report.clusters for each in cluster.examples}
    cases = sorted((case for case in suite.cases if reveal or not case.held_out), key=lambda case: case.id not in named)
    places = itertools.islice(itertools.product(cases, spec.points, range(spec.replications)), _MAX_UNITS)
    found: dict[tuple[str, bool], dict[str, Failing]] = defaultdict(dict)
    while evidence.report.clusters and (batch := list(itertools.islice(places, _BATCH))):
        keys = [unit_key(spec.unit_prefix, *place) for place in batch]
        units = records.get_many(keys)
        for (case, point, replication), unit in zip(batch, map(units.get, keys), strict=True):
            if unit and unit.cause and len(kept := found[unit.cause, case.held_out]) < _PER_SIDE:
                about = {"case": case.id, "input": unit.mistyped or case.text, "expected": list(case.expected)}
                kept.setdefault(case.id, Failing(**about, point=point, replication=replication, unit=unit))
    by_cause: dict[str, list[Example]] = defaultdict(list)
    for (cause, held_out), kept in sorted(found.items()):
        by_cause[cause] += [Example(each, held_out) for each in kept.values()]
    return dict(by_cause)
