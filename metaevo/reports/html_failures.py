"""Failing cases with their traces, read from the stored units of a suite's last run."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from metaevo.evolution.case import Case
from metaevo.evolution.suites.suite import Suite
from metaevo.evolution.suites.sweeps import SweepPoint
from metaevo.evolution.windtunnel.report import FailingUnit
from metaevo.evolution.windtunnel.session_files import RunRecord
from metaevo.evolution.windtunnel.units import UNITS, Unit, unit_key

_PER_SIDE = 4
"""Examples of one cause from the search side, and as many from the holdout."""
_BATCH_SIZE = 1000
_MAX_UNITS = 20_000


@dataclass(frozen=True)
class FailureExample:
    failing: FailingUnit
    held_out: bool


def examples(suite: Suite, evidence: RunRecord, reveal: bool) -> dict[str, list[FailureExample]]:
    """Return a few failing cases for each cause. Holdout cases are left out unless `reveal` is set."""
    if not evidence.report.clusters:
        return {}
    found: dict[tuple[str, bool], dict[str, FailingUnit]] = defaultdict(dict)
    for case, point, replication, unit in _stored_units(suite, evidence, reveal):
        if not unit.cause:
            continue
        kept = found[unit.cause, case.held_out]
        if len(kept) < _PER_SIDE and case.id not in kept:
            kept[case.id] = FailingUnit.of(case, point, replication, unit)
    by_cause: dict[str, list[FailureExample]] = defaultdict(list)
    for (cause, held_out), kept in sorted(found.items()):
        by_cause[cause] += [FailureExample(each, held_out) for each in kept.values()]
    return dict(by_cause)


def _stored_units(suite: Suite, evidence: RunRecord, reveal: bool) -> Iterator[tuple[Case, SweepPoint, int, Unit]]:
    """Yield the run's units, each after its case, point and replication.

    The report's own examples may be from the holdout, so they only decide which cases are read first.
    """
    spec = evidence.spec
    records = suite.program.records(UNITS, Unit)
    in_report = {each.case for cluster in evidence.report.clusters for each in cluster.examples}
    cases = [case for case in suite.cases if reveal or not case.held_out]
    cases.sort(key=lambda case: case.id not in in_report)
    places = itertools.islice(itertools.product(cases, spec.points, range(spec.replications)), _MAX_UNITS)
    while batch := list(itertools.islice(places, _BATCH_SIZE)):
        keys = [unit_key(spec.unit_prefix, *place) for place in batch]
        units = records.get_many(keys)
        for (case, point, replication), key in zip(batch, keys, strict=True):
            if key in units:
                yield case, point, replication, units[key]
