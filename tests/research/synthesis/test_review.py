import pytest

pytestmark = pytest.mark.usefixtures("researched")


def review(cli):
    return cli("synthesis", "--no-prefect", "--json").json


def test_a_review_finds_agreement_and_conflict(cli, program):
    result = review(cli)
    [agreeing] = result["converges"]
    assert sorted(each["source"] for each in agreeing) == ["Outage review", "Ranking trial"]
    assert all("retry" in each["text"] for each in agreeing)
    [(pro, contra)] = result["conflicts"]
    assert pro["text"].startswith("We should rerank") and contra["text"].startswith("We should not rerank")
    text = (program.root / result["file"]).read_text()
    assert pro["text"] in text and "One hybrid index." in text and "{{" not in text


def test_proposals_wait_until_a_decision_merges_them(cli, program, write, file_notes):
    first = review(cli)
    assert first["merges"][0]["proposals"] == []
    write(first["file"], "Our notes.")
    again = review(cli)
    assert (again["unchanged"], again["new"], again["file"]) == (True, [], first["file"])
    file_notes(2, {"Shop note": ["TODO: merge the vector stores of {{ date }} <b>shops</b>."]})
    later = review(cli)
    assert [each["cube"] for each in later["new"]] == [each["cube"] for each in later["merges"][0]["proposals"]] == [2]
    text = (program.root / later["file"]).read_text()
    assert "{{ date }}" in text and "<b>" not in text
    assert (program.root / first["file"]).read_text() == "Our notes."
    cli("synthesis", "decide", "retrieval", "--owner", 1, "--primitive", "One index for shops too.", "--by", "tester")
    assert review(cli)["merges"][0]["proposals"] == []


def test_drafts_are_reviewed_too(cli):
    review(cli)
    cli("factory", "--no-prefect")
    result = review(cli)
    assert {each["source"] for each in result["new"]} == {"draft of cube 1"}
    assert [each["state"] for each in result["drafts"]] == ["ready"]


def test_the_template_is_the_teams_own(cli, program, write):
    write("registry/cross-synthesis-template.md", "Weekly\n{{ converges }}\n{{ conflicts }}\n{{ merge }}")
    assert 'line 4: a review has no part "merge"' in cli("synthesis", "--no-prefect", code=2).err
    write("registry/cross-synthesis-template.md", "Weekly\n{{ converges }}\n{{ conflicts }}\n{{merges}}")
    assert (program.root / review(cli)["file"]).read_text().startswith("Weekly\nNew. 2 independent sources agree")


def test_a_review_says_how_much_it_leaves_out(cli, program, monkeypatch):
    monkeypatch.setattr("metaevo.research.synthesis.review.SHOWN", 1)
    result = review(cli)
    [(pro, contra)] = result["conflicts"]
    conflict = (program.root / result["file"]).read_text().partition("One for, one against:")[2]
    shown, notice, _ = conflict.partition("And 1 more.")
    assert notice and pro["text"] in shown and contra["text"] not in shown
