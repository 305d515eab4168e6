"""Failing cases with their traces, read from the stored units of a suite's last run."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

from metaevo.evolution.suites.suite import Suite
from metaevo.evolution.windtunnel.report import FailingUnit
from metaevo.evolution.windtunnel.session_files import RunRecord
from metaevo.evolution.windtunnel.units import UNITS, Unit, unit_key

_PER_SIDE, _BATCH, _MAX_UNITS = 4, 1000, 20_000


@dataclass(frozen=True)
class FailureExample:
    failing: FailingUnit
    held_out: bool


def examples(suite: Suite, evidence: RunRecord, reveal: bool) -> dict[str, list[FailureExample]]:
    """A few for each cause. The report's own may be from the holdout, so they only say where to look first."""
    spec, records = evidence.spec, suite.program.records(UNITS, Unit)
    named = {each.case for cluster in evidence.report.clusters for each in cluster.examples}
    cases = sorted((case for case in suite.cases if reveal or not case.held_out), key=lambda case: case.id not in named)
    places = itertools.islice(itertools.product(cases, spec.points, range(spec.replications)), _MAX_UNITS)
    found: dict[tuple[str, bool], dict[str, FailingUnit]] = defaultdict(dict)
    while evidence.report.clusters and (batch := list(itertools.islice(places, _BATCH))):
        keys = [unit_key(spec.unit_prefix, *place) for place in batch]
        units = records.get_many(keys)
        for (case, point, replication), unit in zip(batch, map(units.get, keys), strict=True):
            if unit and unit.cause and len(kept := found[unit.cause, case.held_out]) < _PER_SIDE:
                about = {"case": case.id, "input": unit.mistyped or case.text, "expected": list(case.expected)}
                kept.setdefault(case.id, FailingUnit(**about, point=point, replication=replication, unit=unit))
    by_cause: dict[str, list[FailureExample]] = defaultdict(list)
    for (cause, held_out), kept in sorted(found.items()):
        by_cause[cause] += [FailureExample(each, held_out) for each in kept.values()]
    return dict(by_cause)
