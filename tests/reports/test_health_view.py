import io

import pytest

from metaevo.evolution.forge.health import Health, HealthCheck
from metaevo.reports.forge import health_view
from metaevo.reports.terminal import render


@pytest.mark.parametrize(
    ("check", "ok", "line"),
    [
        ("saturated", True, "ok  not saturated"),
        ("flat", True, "ok  not flat"),
        ("noise", True, "ok  noise"),
        ("saturated", False, "WARN  saturated"),
        ("flat", False, "WARN  flat"),
    ],
)
def test_a_check_that_is_named_after_its_problem_is_negated_when_it_passes(check, ok, line):
    checks = [HealthCheck(id=check, ok=ok, finding="The finding.")]
    out = io.StringIO()
    render(health_view(Health.model_construct(suite="s", champion="g0", checks=checks)), out)
    assert out.getvalue().splitlines()[-1].strip() == f"{line}  The finding."
    assert checks[0].id == check
