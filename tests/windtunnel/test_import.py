from making import facts, windtunnel

from metaevo.windtunnel.suite import load_suite


def imported(cli, *arguments):
    return cli("suite", "import", *arguments, "--name", "s", "--json").json


def test_labelled_rows_become_a_classifier_whose_cases_cannot_find_themselves(program, cli, write):
    write(
        "t.csv",
        "Message;Intent\n"
        + "".join(f"{topic} question {topic}{n};{topic}\n" for topic in ("billing", "login") for n in range(20)),
    )
    assert imported(cli, "t.csv")["template"] == "classification"
    suite = load_suite(program, "s")
    assert len(suite.cases) + len(suite.corpus) == 40
    assert not {case.text for case in suite.cases} & {passage["text"] for passage in suite.corpus}
    assert windtunnel(cli)["score"] == 1


def test_squad_questions_are_grouped_by_their_paragraph(program, cli, write):
    cases, corpus = facts(3)
    paragraphs = [
        {
            "context": passage["text"],
            "qas": [
                {"question": f"{case['input']} {n}", "answers": [{"text": case["expected"]}] * n} for n in range(3)
            ],
        }
        for case, passage in zip(cases, corpus, strict=True)
    ]
    result = imported(cli, write("squad.json", {"version": "1.1", "data": [{"paragraphs": paragraphs}]}))
    assert (result["template"], result["cases"], result["passages"]) == ("question_answering", 6, 3)
    assert len({case.group for case in load_suite(program, "s").cases}) == 3


def test_an_agent_outside_the_program_is_used_where_it_is(program, cli, tmp_path):
    (tmp_path / "cases.csv").write_text("Ticket,Reply\nab,AB\ncd,CD\n")
    (tmp_path / "shout.py").write_text("def answer(text):\n    return text.upper()")
    assert "Say --input NAME" in cli("suite", "import", tmp_path / "cases.csv", code=2).err
    imported(cli, tmp_path / "cases.csv", "--call", "shout:answer", "--input", "Ticket", "--expected", "Reply")
    assert windtunnel(cli)["score"] == 1
    (tmp_path / "shout.py").write_text("def answer(text):\n    return '?'")
    assert windtunnel(cli)["score"] == 0


def test_a_refused_import_leaves_nothing_and_overwrites_nothing(program, cli, write):
    write("t.csv", "input,expected\na,b\n")
    assert "not a number" in cli("suite", "import", "t.csv", "--scorer", "numeric", code=2).err
    assert "cannot name a suite" in cli("suite", "import", "t.csv", "--name", "../up", code=2).err
    assert list((program.root / "suites").iterdir()) == []
    cli("suite", "import", "t.csv")
    assert "exists already" in cli("suite", "import", "t.csv", code=2).err


def test_banking77(cli, data):
    imported(cli, data / "banking77/test.csv", "--corpus", data / "banking77/train.csv")
    report = windtunnel(cli)
    assert report["cases"] == 3080 and report["score"] > 0.7


def test_hotpotqa_with_the_embedded_model(cli, data, write):
    rows = (data / "hotpotqa/dev_subsampled.jsonl").read_text().split("\n")[:16]
    assert imported(cli, write("hotpot.jsonl", "\n".join(rows)))["template"] == "question_answering"
    report = windtunnel(cli, "--perturb-sweep", "")
    assert (report["cases"], report["failures"]) == (16, 0) and report["score"] > 0.1
