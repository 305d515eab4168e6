"""Action items in forms that no rule knows, and the lines that are only shown as possible ones."""

import pytest

from metaevo.research.intake.archive import documents
from metaevo.research.intake.extraction import work_wording
from metaevo.research.intake.extraction.action_lists import with_lines_apart
from metaevo.research.intake.extraction.outline import lines_of
from metaevo.research.intake.readers.structure import paragraphs_of_markdown
from metaevo.research.planning.backlog import load_tasks

POST_MORTEM = (
    "# Post-mortem of the checkout outage\n\n## Summary\n\nA certificate expired. Checkout was down for an hour.\n\n"
)
WORK = ["Renew certificates automatically", "Add an alert on the queue's depth"]
LISTED = "".join(f"- {each}\n" for each in WORK)
TALK = "Lee: we need to think about the client's retries"
MINUTES = (
    f"---\ncube: 2\n---\n# Cart meeting, 3 March\n\nPresent: Kim, Lee\n\n- The builds were slow all week\n- {TALK}\n"
)


@pytest.mark.parametrize("heading", ["Hardening we still owe", "Planned for sprint 9", "To make sure it never recurs"])
def test_a_list_under_a_heading_that_means_open_work_is_work(items_of, heading):
    assert items_of(f"{POST_MORTEM}## {heading}\n\n{LISTED}") == WORK


@pytest.mark.parametrize(
    "heading", ["Steps to reproduce", "Timeline", "How we recovered", "Continue doing", "Actions taken"]
)
def test_the_same_list_under_another_heading_is_not(items_of, heading):
    assert items_of(f"{POST_MORTEM}## {heading}\n\n{LISTED}") == []


def test_a_guide_is_not_ranked(items_of, program):
    assert items_of(f"# A guide to incidents\n\nYou may be paged.\n\n## Planned for sprint 9\n\n{LISTED}") == []
    assert documents(program)[0].possible_actions == []


def test_what_is_done_is_not_ranked(items_of, program):
    done = "- [x] Rotate the keys again\n  - Update the staging hosts\n- ~~Buy a second line~~\n- Added a probe for carts\n"
    assert items_of(f"{POST_MORTEM}## Planned for sprint 9\n\n{done}{LISTED}") == WORK
    assert documents(program)[0].possible_actions == []


@pytest.mark.parametrize(
    "section",
    [
        "## Planned for sprint 9\n\n" + "\n".join(WORK),
        f"<h2>Action items</h2>\n<ul><li>{WORK[0]}</li><li><input type=checkbox checked> Pin the client</li><li>{WORK[1]}</li></ul>",
    ],
    ids=["lines", "html"],
)
def test_a_list_needs_no_markdown_bullets(items_of, section):
    assert items_of(f"{POST_MORTEM}{section}\n") == WORK


def lines_in(markdown):
    return list(lines_of(list(with_lines_apart(paragraphs_of_markdown(markdown)))))


def test_a_line_that_ends_in_a_colon_leads_in_to_the_lines_below_it():
    lines = lines_in("It was slow.\nStill to fix:\n" + "\n".join(WORK))
    assert [(each.above[-1].text, each.text) for each in lines[2:]] == [("Still to fix:", each) for each in WORK]


def test_talk_under_a_heading_that_looks_ahead_is_no_work(items_of):
    talk = "- Opinions differ on this\n- The survey had few answers\n"
    assert items_of(f"{POST_MORTEM}## What is our next big feature?\n\n{talk}") == []


def test_a_wrapped_line_is_one_line():
    wrapped = "We will move the whole of the checkout service and its queue over to\nKubernetes in May."
    assert [each.text for each in lines_in(wrapped)] == [wrapped.replace("\n", " ")]


def test_a_doubtful_line_is_shown_and_a_label_makes_it_a_task(cli, program, cubes, write):
    said = cli("ingest", write("notes.md", MINUTES), "--no-prefect").out
    [document] = documents(program)
    assert "1 possible action item in 1 report" in said and f"metaevo archive {document.id}" in said
    assert document.possible_actions == [TALK] and TALK not in [task.title for task in load_tasks(program)]
    assert TALK in cli("archive", document.id).out.partition("Possible action items")[2].partition("Text")[0]

    said = cli("ingest", write("notes.md", MINUTES.replace(TALK, f"TODO: {TALK}")), "--no-prefect").out
    assert TALK in [task.title for task in load_tasks(program)] and "possible action" not in said


def test_talk_far_below_an_action_heading_is_only_shown(items_of, program):
    talk = "The old client no longer exists"
    notes = f"## Action items\n\n- {WORK[1]}\n\n### The proposal on links\n\n- {talk}\n- It was a long debate\n"
    assert items_of(f"# Cart meeting, 3 March\n\n{notes}\n## Other business\n\nThere was none.\n") == [WORK[1]]
    assert talk in documents(program)[0].possible_actions


def test_a_near_copy_that_adds_a_ranked_item_is_no_duplicate(items_of):
    shared = POST_MORTEM + " ".join(f"Check {number} was read and noted." for number in range(90))
    items_of(f"{shared}\n\n## Planned for sprint 9\n\n- {WORK[0]}\n", "one.md")
    assert set(items_of(f"{shared}\n\n## Planned for sprint 9\n\n{LISTED}", "other.md")) == set(WORK)


def test_a_box_beside_a_name_is_no_task_under_any_heading(items_of):
    listed = "- [ ] Bo Chen (BC)\n- [ ] Pin The Client\n"
    assert items_of(f"# Cart meeting, 3 March\n\n## Core team\n\n{listed}") == ["Pin The Client"]


def test_the_wording_is_fitted_to_the_examples():
    assert work_wording.load_wording().examples == work_wording.examples_digest(), "Run `make weights`."
