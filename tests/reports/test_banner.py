import json
import re

from making import forge, make_suite, python


def page(cli, program):
    cli("report")
    return (program.state / "report.html").read_text()


def test_the_banner_gives_the_gain_of_all_promotions_together(cli, program):
    code = "def run(text, a, b): return text if [a, b, 1][int(text) % 3] else 'no'"
    node = python(params={"a": 0, "b": 0}, tune={"a": [0, 1], "b": [0, 1]})
    make_suite(
        program, [node], [{"input": str(n), "expected": str(n)} for n in range(150)], code=code, proposers=["tuning"]
    )
    first = forge(cli, "--population", 1)["held_out"]
    forge(cli, "--population", 1)
    banner = re.search(r"From g0 to the champion g2: (\S+) → 1.00 on the holdout", page(cli, program))
    assert json.loads(banner[1]) == round(first["before"], 2)
    cli("rollback", "s")
    assert "From g0" not in page(cli, program)


def test_a_folder_with_only_a_suite_is_not_told_of_waves(cli, program):
    make_suite(program, [python()], code="def run(text): return text")
    assert "metaevo waves" not in page(cli, program) + cli("status").out
