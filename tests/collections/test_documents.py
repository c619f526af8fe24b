"""Kept text, fields, patches, filters and reindexing, against a dict that is kept in step."""

import threading
from collections import Counter
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearwise as nw

WORDS = ["tanker", "tankers", "crème", "creme", "oil", "running", "runs", "北京", "🎉"]
STEMS = nw.Analyzer(stem="english")


class Model:
    """Ids with their text and metadata."""

    def __init__(self):
        self.random, self.items = np.random.default_rng(0), {}

    def text(self):
        return " ".join(self.random.choice(WORDS, self.random.integers(5)))

    def fields(self):
        number = int(self.random.integers(4))
        values = {
            "shop": f"s{number}",
            "price": [1, 2, 2.5, 7][number],
            "tags": ["a", "b"][:number],
        }
        values["day"] = date(2024, 1, 1 + number)
        return {name: value for name, value in values.items() if self.random.random() < 0.6}

    def write(self, collection, action):
        count = self.random.choice([1, 5, 150])
        stored = self.random.permutation(sorted(self.items))[:count].tolist()
        if action == "upsert":
            ids = [f"d{n}" for n in self.random.permutation(400)[: 2 * count]]
            rows = [(self.text(), self.fields()) for _ in ids]
            collection.upsert(ids, *map(list, zip(*rows, strict=True)))
            self.items.update(zip(ids, rows, strict=True))
        elif action == "patch":
            patches = [dict.fromkeys(self.fields()) | self.fields() for _ in stored]
            collection.patch_metadata(stored, patches)
            for key, patch in zip(stored, patches, strict=True):
                text, held = self.items[key]
                kept = {name: value for name, value in (held | patch).items() if value is not None}
                self.items[key] = text, kept
        elif action == "set":
            rows = [self.fields() for _ in stored]
            collection.set_metadata(stored, rows)
            self.items |= {k: (self.items[k][0], row) for k, row in zip(stored, rows, strict=True)}
        else:
            doomed = [key for key, (_, held) in self.items.items() if held.get("shop") == "s1"]
            assert collection.delete(where={"shop": "s1"}) == len(doomed)
            self.items = {key: row for key, row in self.items.items() if key not in doomed}

    def check(self, collection):
        assert {each.id: (each.text, each.metadata) for each in collection.scan()} == self.items
        where = {"price": {"lt": 3}}
        cheap = {key: held for key, (_, held) in self.items.items() if held.get("price", 9) < 3}
        assert collection.count(where) == len(cheap)
        assert {each.id for each in collection.scan(where)} == cheap.keys()
        for field in ("shop", "price", "day", "tags"):
            values = [held[field] for held in cheap.values() if field in held]
            counts = Counter(
                [tag for tags in values for tag in tags] if field == "tags" else values
            )
            expected = sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))
            assert list(collection.count_by(field, where).items()) == expected
            assert collection.count_by(field, where, k=1) == dict(expected[:1])
        for k in (5, 500):
            hits = collection.search("oil", k, where=where, with_text=True)
            assert hits.texts == [self.items[key][0] for key in hits.ids]
        assert set(hits.ids) == {key for key in cheap if "oil" in self.items[key][0]}


def test_writes_restarts_and_backups_keep_text_and_metadata(client, name, tmp_path):
    model = Model()
    with nw.local(tmp_path / "store", timeout=120) as first:
        collection = first.create_collection(name, measure="bm25")
        for step, action in enumerate(["upsert", "patch", "upsert", "set", "delete", "patch"] * 2):
            model.write(collection, action)
            model.check(collection)
            if step == 7:
                collection.reindex(STEMS)
        expected = list(collection.search("tankers run", k=50))
    with nw.local(tmp_path / "store", timeout=120) as second:
        model.check(second.collection(name))
        second.backup(tmp_path / "backup")
    client.restore(tmp_path / "backup")
    restored = client.collection(name)
    model.check(restored)
    assert restored.info().analyzer.stem == "english"
    assert dict(restored.search("tankers run", k=50)) == pytest.approx(dict(expected))


def test_overwritten_text_is_reclaimed_and_long_text_comes_back(client, name):
    collection = client.create_collection(name, ids=["set"], items=[{"a"}])
    for letter in "abcd":
        texts = [f"{letter} é" + "." * 5_000_000, "", f"{letter}!"]
        collection.upsert(["long", "empty", "short"], texts)
    assert collection.get(["long", "empty", "short", "set"]).texts == [*texts, None]
    assert collection.search("d", with_text=True).texts == [texts[2], texts[0]]
    assert collection.info().text_bytes == sum(len(text.encode()) for text in texts)


def test_items_without_text_say_so(client, name):
    bare = client.create_collection(name, store_text=False, ids=[1], items=["red fox"])
    assert bare.search("fox", with_text=True).texts == bare.get([1]).texts == [None]
    kept = client.create_collection(name, replace=True, ids=[1, 2], items=["red fox", "hen"])
    kept.update([1], [{"owl": 1}])
    assert kept.get([1, 2]).to_polars()["text"].to_list() == [None, "hen"]
    with pytest.raises(nw.InvalidInput, match="none for 1 of them, such as id 1"):
        kept.reindex(STEMS)


@pytest.mark.parametrize(
    "given",
    [
        lambda rows: rows,
        lambda rows: [(row["title"], row.get("body")) for row in rows],
        lambda rows: pl.DataFrame(rows).select("body", "title", price=1),
        lambda rows: pd.DataFrame(rows),
    ],
)
def test_fields_weigh_their_tokens(client, name, given):
    rows = [{"title": "Red fox", "body": "a fox runs"}, {"title": "Hen"}]
    client.create_collection(name, fields={"title": 3, "body": 0.5})
    docs = client.collection(name)
    docs.upsert([1, 2], given(rows))
    assert docs.get([1, 2]).items == [{"red": 3, "fox": 3.5, "a": 0.5, "runs": 0.5}, {"hen": 3}]
    assert docs.search("fox hen", with_text=True).texts == rows[::-1]
    assert list(docs.search(rows[0], k=1)) == [(1, pytest.approx(1))]
    docs.reindex(nw.Analyzer(max_n=2), fields={"body": 0})
    assert docs.get([1]).items == [{"red": 3, "fox": 3, "red fox": 3}]
    assert (docs.get([1, 2]).texts, docs.info().fields) == (rows, {"title": 3, "body": 0})


def test_bad_documents_are_refused(client, name):
    docs = client.create_collection(name, fields=["title", "body"])
    for item, cause in [
        ({"titel": "a"}, "'titel' .* not one of"),
        ({"title": 5, "body": "a"}, "an integer, not text"),
        (("a",), "has 1 texts"),
        ("a", "has fields"),
    ]:
        with pytest.raises(nw.InvalidInput, match=cause):
            docs.upsert([1], [item])
    with pytest.raises(nw.InvalidInput, match="weight of field 'a'"):
        client.create_collection(name, fields={"a": -1}, replace=True)
    with pytest.raises(nw.AlreadyExists, match="`fields`, `store_text`"):
        client.create_collection(name, fields=["title"], store_text=False, exist_ok=True)


def test_patches_are_all_or_nothing(client, name):
    held = [{"n": 1, "shop": {"city": "Oslo", "open": True}}, {"n": 2}]
    docs = client.create_collection(name, ids=[1, 2], items=["a", "b"], metadata=held)
    with pytest.raises(nw.NotFound):
        docs.patch_metadata([1, 3], [{"n": 5}, {"n": 5}])
    for ids, patches in ([1], [{"n": "five"}]), ([1, 2], [{"n": "five"}, {}]):
        with pytest.raises(nw.InvalidInput, match="'n' of id 1 is text"):
            docs.patch_metadata(ids, patches)
    assert docs.count({"shop": {"exists": True}}) == 1
    docs.patch_metadata([1, 2], [{"n": "one", "shop": {"city": None}}, {"n": None}])
    assert docs.get([1, 2]).metadata == [{"n": "one", "shop.open": True}, {}]
    docs.patch_metadata([1], pl.DataFrame({"shop": [None]}))
    assert (docs.count({"shop": {"exists": True}}), docs.info().metadata_fields) == (
        0,
        {"n": "text"},
    )


@pytest.mark.parametrize("where", [None, {}, {"and": []}, {"or": [{"n": 2}, {}]}])
def test_a_delete_needs_a_real_filter(client, name, where):
    docs = client.create_collection(name, ids=[1], items=["a"], metadata=[{"n": 1}])
    with pytest.raises(nw.InvalidInput, match="where"):
        docs.delete(where=where)
    assert (docs.delete(where={"n": {"in": []}}), len(docs)) == (0, 1)


def test_reindex_loses_no_concurrent_write(client, name):
    texts = {n: f"tankers w{n} " * 20 for n in range(8000)}
    docs = client.create_collection(name, ids=list(texts), items=list(texts.values()))
    done, stock = threading.Event(), {}

    def write():
        for n in range(0, 6000, 3):
            texts[n] = texts[8000 + n] = f"running {n}"
            docs.upsert([n, 8000 + n], [texts[n]] * 2)
            docs.delete([n + 1])
            del texts[n + 1]
            docs.patch_metadata([n + 2], [stock.setdefault(n + 2, {"stock": n})])
            assert docs.search("tankers", k=1)
            if done.is_set():
                return

    writer = threading.Thread(target=write)
    writer.start()
    docs.reindex(STEMS)
    done.set()
    writer.join()
    fresh = client.create_collection(
        f"{name}-2", analyzer=STEMS, ids=[*texts], items=[*texts.values()]
    )
    expected = {each.id: (each.item, each.text, stock.get(each.id, {})) for each in fresh.scan()}
    assert {each.id: (each.item, each.text, each.metadata) for each in docs.scan()} == expected


def test_fuse_adds_reciprocal_ranks(client, name):
    docs = client.create_collection(name, ids=["a", "b", "c"], items=["x", "x y", "y"])
    by_x, by_y = docs.search("x", with_text=True), docs.search("y")
    fused = nw.fuse([by_x, by_y], weights=[1, 2], k=2)
    assert list(fused) == [("b", pytest.approx(3 / 62)), ("c", 2 / 61)]
    assert fused.to_polars()["text"].to_list() == ["x y", None]
    assert nw.fuse([by_y, by_x]).ids == ["b", "a", "c"]
    with pytest.raises(nw.InvalidInput, match="2 rankings but 1 weights"):
        nw.fuse([by_x, by_y], weights=[1])


@pytest.mark.parametrize("measure", ["jaccard", "dice"])
def test_texts_with_no_tokens_are_not_duplicates(client, name, measure):
    texts = ["!!!", "†††", "a b", "A B"]
    docs = client.create_collection(name, measure=measure, ids=range(4), items=texts)
    assert [pair[:2] for pair in docs.join(threshold=0.9)] == [(2, 3)]
    assert list(docs.cluster(distance=0.1).labels) == [0, 1, 2, 2]
