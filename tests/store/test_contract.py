"""What every store promises. Each test runs on SQLite and on Supabase."""

import random
from concurrent.futures import ThreadPoolExecutor

from metaevo.core.base_models import Record
from metaevo.store.records import Records

ODD = [
    *["", " ", "a", "A", "a\0", "a\0b", "a\1", "a\1\1", "a\2", "\1s", "\1blobs", "a%", "a_", "a*", "a\\", "\\u0000"],
    *["a,b", "(a)", 'a"b', "a'; drop table records; --", "a/../b", "a\nb", "null", "007", "1e5", "{}", "é", "\uffff"],
    *["😀", "12345678901234567890123", '{"n": NaN, "big": 12345678901234567890123}', "k" * 900],
]


class Count(Record):
    value: int


def test_put_get_overwrite_and_delete(store, connect):
    store.put("a", {"x": "1", "y": "2"})
    store.put("b", {"x": "3"})
    store.put("a", {"y": "4"})
    assert connect().get("a", ["x", "y", "x", "absent"]) == {"x": "1", "y": "4"}
    assert store.kinds() == ["a", "b"]
    store.delete("b", ["x", "absent"])
    assert store.kinds() == ["a"] and store.get("a", ["x"]) == {"x": "1"}


def test_nothing_is_fine(store):
    store.put("a", {})
    store.delete("a", [])
    assert (store.get("a", []), list(store.scan("a")), store.kinds(), store.blobs()) == ({}, [], [], [])


def test_odd_kinds_keys_and_values_come_back_exactly_and_in_order(store):
    store.put("a", {text: text for text in ODD})
    assert store.get("a", ODD) == {text: text for text in ODD}
    for prefix in ODD:
        assert list(store.scan("a", prefix)) == [(text, text) for text in sorted(ODD) if text.startswith(prefix)]
    store.delete("a", ODD)
    for text in ODD:
        assert store.swap(text, text, None, text) and store.swap(text, text, text, "new")
    assert store.kinds() == sorted(ODD)


def test_more_rows_than_one_reply_holds(store):
    rows = {f"row/{number:04}": str(number) for number in range(2500)}
    store.put("a", rows | {"rox": "other"})
    assert list(store.scan("a", "row/")) == list(rows.items())
    assert store.get("a", list(rows)) == rows
    store.delete("a", list(rows))
    assert list(store.scan("a")) == [("rox", "other")]


def test_large_values(store):
    large = "é\0" * 200_000
    store.put("a", {"x": large})
    assert not store.swap("a", "x", large + "!", "small") and store.swap("a", "x", large, large + "?")
    assert list(store.scan("a")) == [("x", large + "?")]


def test_swap_needs_the_value_that_is_there(store):
    assert not store.swap("a", "x", "", "1")
    assert store.swap("a", "x", None, "1") and not store.swap("a", "x", None, "1")
    assert not store.swap("a", "x", "0", "2") and store.swap("a", "x", "1", "1") and store.swap("a", "x", "1", "2")
    assert store.get("a", ["x"]) == {"x": "2"}


def test_of_racing_swaps_exactly_one_wins(connect):
    stores = [connect() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        for turn in range(10):
            old = stores[0].get("a", ["champion"]).get("champion")
            # Equal new values too: a writer cannot tell that it won by reading the value back.
            news = [f"{turn}-{number % 2}" for number in range(4)]
            wins = list(pool.map(lambda store, new, old=old: store.swap("a", "champion", old, new), stores, news))
            assert sum(wins) == 1 and stores[0].get("a", ["champion"])["champion"] == news[wins.index(True)]


def test_racing_updates_lose_nothing(connect):
    counts = [Records(connect(), "a", Count) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: each.update("n", lambda old: Count(value=old.value + 1 if old else 1)), counts * 20))
    assert counts[0].get("n").value == 40


def test_blobs(store, connect):
    blobs = {"empty": b"", "a/../é\0 ?#": bytes(range(256)), "large": random.Random(0).randbytes(5_500_000)}
    store.put_blob("empty", b"replaced")
    for name, data in blobs.items():
        store.put_blob(name, data)
    other = connect()
    assert other.blobs() == sorted(blobs) and all(other.get_blob(name) == data for name, data in blobs.items())
    assert other.get_blob("absent") is None and other.kinds() == []
