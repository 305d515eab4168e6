"""The labels, tags, headings and boxes with which authors mark their action items."""

import pytest

from metaevo.research.intake.findings import findings

MINUTES = "# Cart meeting, 3 March 2027\n\nPresent: Kim, Lee\n\n"
POST_MORTEM = "# Post-mortem of the checkout outage\n\n## What went badly\n\n"


@pytest.mark.parametrize("start", [MINUTES, POST_MORTEM], ids=["minutes", "post-mortem"])
@pytest.mark.parametrize(
    ("line", "item"),
    [
        ("[Action Item] A probe for the queue", "A probe for the queue"),
        ("#todo a probe for the queue", "a probe for the queue"),
        ("Action item 2: A probe for the queue", "A probe for the queue"),
        ("Action for Kim: a probe for the queue", "a probe for the queue"),
        ("Nobody saw it. Follow-up: a probe for the queue", "a probe for the queue"),
        ("A probe for the queue (action item)", "A probe for the queue"),
        ("Lee has an action to ask the vendor", "Lee has an action to ask the vendor"),
        ("Future fix: a probe for the queue", "a probe for the queue"),
        ("ACTION Kim to ask the vendor", "Kim to ask the vendor"),
        ("ACTION KP to thank the vendor", "KP to thank the vendor"),
        ("Written with Robo (AI Assistant)", None),
        ("Action item from last week was dropped", None),
    ],
)
def test_a_label_or_a_tag_makes_a_line_of_a_report_an_action_item(items_of, start, line, item):
    assert items_of(f"{start}- {line}\n") == ([item] if item else [])


def test_the_notes_under_a_heading_that_also_names_actions_are_not_all_actions(items_of):
    notes = "## Agenda points & Actions\n\n### Funding\n\n- Sponsors are scarce\n- ACTION: Ask the foundation\n"
    assert items_of(MINUTES + notes) == ["Ask the foundation"]


def test_minutes_known_by_their_file_are_no_duplicate_if_they_add_work(program, cubes, write, ingest):
    shared = "# Group reports\n\n" + " ".join(f"Report {number} was read and noted." for number in range(60))
    ingest(write("march-minutes.md", f"{shared}\n\nKim will add a cache.\n"))
    ingest(write("april-minutes.md", f"{shared}\n\nLee will pin the client.\n"))
    found = {each.quotation for each in findings(program) if each.kind == "action_item"}
    assert found == {"Kim will add a cache.", "Lee will pin the client."}


@pytest.mark.parametrize(
    ("section", "count"),
    [
        ("## What's still open", 1),
        ("## Next week priorities", 1),
        ("## TODO in the next sprint", 1),
        ("## Things still to do", 1),
        ("## How do we stop it from repeating?", 1),
        ("## One change for next sprint", 1),
        ("## Work items", 1),
        ("## Start doing", 1),
        ("## Actions that we haven't completed", 1),
        ("## Tasks performed", 0),
        ("## Resolving actions", 0),
        ("## Next steps\n\n### Related documents", 0),
        ("## Prevention\n\n### Defences added by this fix", 0),
    ],
)
def test_a_reports_heading_says_whether_its_list_is_work(items_of, section, count):
    assert len(items_of(f"{POST_MORTEM}It was slow.\n\n{section}\n\n- A probe for the queue\n")) == count


@pytest.mark.parametrize(
    ("start", "count"),
    [
        ("# Chain halt\n\n- [x] Export the state\n", 1),
        ("# Queues\n\n- [ ] Exports\n", 0),
        ("# A guide to queues\n\n- [x] Export the state\n", 0),
        (f"{POST_MORTEM}It was slow.\n\n## Deployment checklist\n\n", 0),
    ],
)
def test_a_box_is_work_in_a_list_that_is_being_ticked_off_and_not_in_a_checklist(items_of, start, count):
    assert len(items_of(f"{start}- [ ] A probe for the queue\n")) == count


def test_a_post_mortem_may_address_its_reader_now_and_then(items_of):
    told = "You may have seen errors. " + "The queue was full for an hour. " * 20
    assert items_of(f"# Checkout post-mortem\n\n{told}\n\n## Remediation\n\n- A second queue\n") == ["A second queue"]


def test_a_tables_fix_is_the_action_though_its_effect_is_longer(items_of):
    table = "| Fix | Effect |\n|---|---|\n| A second queue | Far fewer orders are lost at night |\n"
    assert items_of(f"{POST_MORTEM}It was slow.\n\n## Implementation order\n\n{table}") == ["A second queue"]


def test_a_retrospective_is_a_report_and_only_its_commands_are_work(items_of):
    listed = "- The reviews were slow\n- Add a second reviewer\n"
    assert items_of(f"# Sprint retrospective\n\n## What should be improved\n\n{listed}") == ["Add a second reviewer"]


def test_what_was_kept_or_run_is_done(items_of):
    listed = "- Kept the hosts private\n- Reran the job\n- Keep a spare host\n"
    assert items_of(f"{POST_MORTEM}It was slow.\n\n## Remediation\n\n{listed}") == ["Keep a spare host"]


def test_a_box_without_a_bullet_counts_under_an_action_heading(items_of):
    assert items_of(f"{MINUTES}## Action items\n\n[] Kim: a probe for the queue.\n") == ["Kim: a probe for the queue."]


def test_only_the_whole_word_says_that_there_is_no_item(items_of):
    listed = "- N/A for now\n- Narrow the token's scope\n- @nadia to ask the vendor\n"
    assert items_of(f"## Action items\n\n{listed}") == ["Narrow the token's scope", "@nadia to ask the vendor"]


@pytest.mark.parametrize(
    "done", ["A full audit was performed", "Disk alerts: Added a dashboard", "To be safe, we launched a training"]
)
def test_a_measure_that_is_told_in_the_past_is_done(items_of, done):
    work = "A runbook for when a disk was wiped"
    assert items_of(f"## Action items\n\n- {done}\n- {work}\n") == [work]
