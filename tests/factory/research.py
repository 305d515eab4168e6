"""A small program with model-written research, for the tests of synthesis and of the factory."""

import json

import pytest

SEARCH_NOTES = {
    "Outage review": [
        "The retrieval pipeline silently returned empty results for 14% of questions during the index rebuild.",
        "Every assistant should retry an empty retrieval once before it answers.",
        "Nobody noticed for three days, since the dashboard only counts server errors.",
        "Four separate vector stores hold the same articles, and we should merge them into one.",
        "Moving the archive to cheaper disks saved about 200 dollars a month.",
    ],
    "Ranking trial": [
        "An assistant must retry the retrieval when it comes back empty, before answering.",
        "We should rerank search results with a cross-encoder on every query.",
        "Keyword matching found product codes that dense vectors missed in 31 of 40 queries.",
        "Chunks of about ninety words gave the most precise answers in our trial.",
        "We have not tested any language other than English.",
    ],
    "Latency diary": [
        "We should not rerank search results with a cross-encoder, as it doubles the waiting time.",
        "Caching the most frequent questions cut the median wait from 900 ms to 300 ms.",
        "Deleted articles stay in the graph for a week, so stale links break the evaluation.",
        "Editors should tag each article with an owner and a review date.",
        "Night-time batch jobs compete with live traffic for the same two machines.",
    ],
}
CUBES = [
    {"id": 1, "name": "Search", "scope": "Retrieval, ranking and indexes.", "question": "How is search made reliable?"},
    {"id": 2, "name": "Shop", "scope": "Checkout, invoices and customers.", "wave": 3},
    {"id": 3, "name": "Messaging", "scope": "Queues and delivery between agents."},
]
SUBSTRATES = {
    "retrieval": {"cube": 1, "terms": ["retrieval", "vector store"]},
    "transport": {"terms": ["message bus"]},
}


def waves(*criteria):
    return {"substrates": SUBSTRATES, "waves": [{"id": 0, "exit": list(criteria)}, {"id": 4, "activates": "factory"}]}


@pytest.fixture
def file_notes(cli, write):
    def file_notes(cube, notes):
        for title, lines in notes.items():
            row = {"id": f"{title.split()[0].lower()}{cube}", "title": title, "text": "\n\n".join(lines), "cube": cube}
            write(f"backlog/inbox/{row['id']}.jsonl", json.dumps(row))
        cli("ingest", "--no-prefect")

    return file_notes


@pytest.fixture
def researched(cli, write, file_notes):
    """Three notes under cube 1, which owns retrieval; and a gate that is open while ready.txt exists."""
    write("registry/cubes.yaml", {"cubes": CUBES})
    write("registry/waves.yaml", waves({"id": "ready", "kind": "file", "path": "ready.txt"}))
    write("ready.txt", "yes")
    file_notes(1, SEARCH_NOTES)
    cli("synthesis", "decide", "retrieval", "--owner", 1, "--primitive", "One hybrid index.", "--by", "tester")
