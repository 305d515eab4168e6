import pytest
from making import make_suite, python

LEVELS = """
    def run(input, level=0, extra=0, unused=0):
        return "yes" if int(input) % 10 < 3 + 2 * level + 2 * extra else "no"
"""


@pytest.fixture
def ladder(program):
    """Three cases in ten pass; each step of `level` or `extra` adds two more."""

    def ladder(tune=None, count=300, code=LEVELS, cases=None, **more):
        cases = cases or [{"input": str(number), "expected": "yes"} for number in range(count)]
        node = python(params={"level": 0}, tune={"level": [0, 1, 2]} if tune is None else tune)
        return make_suite(program, [node], cases, code=code, **more)

    return ladder
