import json
import shutil
from pathlib import Path

from metaevo.research.intake.ingest import IngestOptions
from metaevo.research.intake.ingest import ingest as ingest_with
from metaevo.research.planning.registry import load_registry

ROOT = Path(__file__).parents[3]
GARDEN = [
    "Tomato plants need full sun and deep watering in the vegetable garden.",
    "Dig compost into the garden soil before planting tomatoes and beans.",
    "Mulch keeps the soil of a vegetable garden moist around young plants.",
]


def test_the_starter_inbox(program, ingest):
    for name in ("registry", "backlog"):
        shutil.copytree(ROOT / name, program.root / name)
    result = ingest()
    assert sorted(each["cube"] or 0 for each in result["documents"]) == [0, 6, 14, 14, 14, 18, 18, 18]
    assert [len(each["findings"]) for each in result["outlook"]["converging"]] == [3]
    assert "blind" in result["tasks"][0]["title"]


def test_ids_keep_their_type_and_each_cube_has_its_passage(cubes, ingest):
    text = "We rotate passwords and API keys, and review access control. " * 9 + "\nInvoices and refunds are late."
    document = ingest("--text", text, "--title", "Mine")["documents"][0]
    assert (document["title"], document["decision"], document["cube"]) == ("Mine", "filed", "keys")
    assert [each["id"] for each in document["cubes"]][:2] == ["keys", 2] and len(document["cubes"]) == 3
    assert "Invoices" in document["cubes"][1]["passage"] and "Invoices" not in document["cubes"][0]["passage"]


def test_a_long_document_is_read_to_its_end(cubes, ingest):
    opening = "Please choose a strong password and keep your API keys safe. " * 12
    rest = "\n".join(f"Invoice {n} was refunded, and the subscription payment was taken again." for n in range(60))
    assert ingest("--text", opening + rest)["documents"][0]["cube"] == 2


def test_a_correction_teaches_later_routing(cubes, rows, ingest, cli):
    later = ("--text", "Heron jobs stall at night when the heron queue is long.", "--dry-run")
    assert ingest(*later)["documents"][0]["cube"] != 2
    texts = ["The heron queue stalls every night.", "Restart heron when its jobs pile up.", "Heron jobs are slow."]
    ids = [each["id"] for each in ingest(rows(*texts))["documents"]]
    confirmed = cli("confirm", ids[0], ids[1][:5], "--cube", "billing", "--json").json["documents"]
    assert [(each["cube"], each["decided_by"]) for each in confirmed] == [(2, "person")] * 2
    assert ingest(*later)["documents"][0]["cubes"][0]["id"] == 2
    assert ingest("rows.jsonl")["documents"][2]["cubes"][0]["id"] == 2


def test_a_correction_outlasts_the_cube_in_the_row(cubes, rows, ingest, cli):
    path = rows({"id": "a", "text": "Refunds.", "cube": "keys"})
    assert ingest(path)["documents"][0]["cube"] == "keys"
    cli("confirm", "a", "--cube", 2)
    assert ingest(path)["documents"][0]["cube"] == 2


def test_confirm_changes_nothing_when_one_id_is_wrong(cubes, rows, ingest, cli, stored):
    ingest(rows({"id": "note-1", "text": "Hm."}, {"id": "note-2", "text": "Ha."}))
    before = stored()
    assert "Type more" in cli("confirm", "note-1", "note", "--cube", 1, code=2).err
    assert 'Did you mean "Billing"' in cli("confirm", "note-1", "--cube", "Biling", code=2).err
    assert stored() == before


def test_a_document_whose_cube_is_removed_is_routed_again(cubes, rows, ingest, write):
    ingest(rows({"text": "Refund the invoice.", "cube": 2}))
    write("registry/cubes.yaml", {"cubes": [{"id": 7, "name": "Money", "scope": "Invoices and refunds."}]})
    assert ingest()["documents"] == []
    write("rows.jsonl", json.dumps({"text": "Refund the invoice."}))
    assert ingest("rows.jsonl")["documents"][0]["cube"] == 7


def test_a_cube_is_only_proposed_and_only_when_several_agree(cubes, rows, ingest, cli):
    before = cubes.read_text()
    result = ingest(rows(*GARDEN[:2], "The violin concerto has a slow second movement."))
    assert {each["decision"] for each in result["documents"]} == {"no_fit"} and result["outlook"]["cubes"] == []
    (proposed,) = ingest("--text", GARDEN[2])["outlook"]["cubes"]
    assert proposed["titles"] == GARDEN and "Garden" in proposed["name"] and cubes.read_text() == before
    cli("registry", "add", "Gardening", "--scope", proposed["scope"])
    result = ingest()
    assert [each["cube"] for each in result["refiled"]] == [5] * 3 and result["outlook"]["cubes"] == []


def test_a_team_with_no_registry_gets_one_from_its_archive(program, rows, ingest, cli):
    keys = ["Rotate passwords and API keys.", "Leaked passwords let intruders in.", "Store secret keys in a vault."]
    assert {each["decision"] for each in ingest(rows(*GARDEN, *keys))["documents"]} == {"no_fit"}
    assert [each["titles"] for each in cli("registry", "collapse", "--json").json["cubes"]] == [GARDEN, keys]
    assert load_registry(program).cubes == []
    cli("registry", "collapse", "--write")
    assert [each["cube"] for each in ingest("rows.jsonl")["documents"]] == [1, 1, 1, 2, 2, 2]
    assert ingest("--text", "Change your password after a leak.")["documents"][0]["cube"] == 2
    assert "Garden" in (program.root / "registry/mega-cube-registry.md").read_text()


def test_collapse_places_each_candidate_once_in_groups_of_3_to_8(write, cli):
    subjects = ["invoice"] * 60 + ["camera"] * 30 + ["garden"] * 22 + ["violin", "volcano"]
    write("c.csv", "Name;Description\n" + "".join(f"c{n};A tool for {word} work\n" for n, word in enumerate(subjects)))
    groups = [each["members"] for each in cli("registry", "collapse", "c.csv", "--write", "--json").json["cubes"]]
    assert sorted(name for group in groups for name in group) == sorted(f"c{n}" for n in range(114))
    assert all(3 <= len(group) <= 8 for group in groups)
    assert sum(len({subjects[int(name[1:])] for name in group}) > 1 for group in groups) <= 2
    assert "0 candidates" in cli("registry", "collapse", "c.csv", "--write", code=2).err


def test_the_embedding_step_can_be_replaced(program, cubes):
    from metaevo.retrieval.embeddings import embed

    seen = []
    ingest_with(program, IngestOptions(text="Refunds."), embed=lambda texts: seen.extend(texts) or embed(texts))
    assert seen.count("Refunds.") == 1


def test_with_no_cubes_ingest_says_how_to_get_some(cli, write):
    write("registry/cubes.yaml", "cubes: []")
    assert "metaevo registry collapse" in cli("ingest", "--text", "Rank the passages again.", "--no-prefect").out
