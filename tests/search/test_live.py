"""After any writes and restarts, answers equal those of a model that is rebuilt each time."""

import threading

import numpy as np
import pytest

import nearwise as nw
from tests.measures.cases import case, random_items
from tests.measures.reference import Corpus, assert_agrees
from tests.search.full_scan import FullScan

FITTED = [
    case("cosine", weighting="tfidf"),
    case("bm25"),
    case("kl", smoothing=nw.Additive(0.5)),
    case("js", smoothing=nw.Dirichlet(4)),
    case("jaccard"),
]


class Model:
    """A collection as a dict, kept in step with the real one by random writes."""

    def __init__(self, seed, key):
        self.random, self.key, self.items = np.random.default_rng(seed), key, {}

    def draw(self, count):
        items = random_items(self.random, "counts", count, features=60)
        return [{self.key(feature): weight for feature, weight in item.items()} for item in items]

    def write(self, collection):
        count = self.random.choice([1, 3, 30, 500])
        ids = [self.key(number) for number in self.random.permutation(800)[:count].tolist()]
        action = self.random.choice(["upsert", "upsert", "delete", "set", "add", "remove"])
        if action == "delete":
            assert collection.delete(ids) == len(self.items.keys() & ids)
            self.items = {key: item for key, item in self.items.items() if key not in ids}
        elif action == "upsert":
            items = self.draw(count)
            collection.upsert(ids, items)
            self.items.update(zip(ids, items, strict=True))
        else:
            ids += ids[:1]
            changes = self.draw(count + 1)
            collection.update(ids, changes, mode=str(action))
            for key, change in zip(ids, changes, strict=True):
                self.items[key] = _updated(self.items.get(key, {}), change, action)

    def check(self, client, collection):
        assert {stored.id: stored.item for stored in collection.scan()} == self.items
        if not self.items:
            return
        corpus, queries = Corpus(self.items.values()), self.draw(2)
        for each in FITTED:
            scan = FullScan(client, collection, self.items, each)
            rankings = map(scan.ranking, queries, *scan.scores(queries))
            found = collection.search_many(queries, k=5, **each.options)
            for query, hits, ranking in zip(queries, found, rankings, strict=True):
                assert list(hits) == ranking[:5], each
                for key, score in ranking[:1]:
                    assert_agrees(
                        score, each.name, query, self.items[key], corpus, **each.parameters
                    )


def _updated(item, change, mode):
    if mode == "remove":
        return {feature: weight for feature, weight in item.items() if feature not in change}
    held = item if mode == "add" else {}
    return item | {feature: held.get(feature, 0) + weight for feature, weight in change.items()}


def test_random_writes_and_restarts(tmp_path):
    models = {"integers": Model(1, lambda n: 2**62 - 3 * n), "strings": Model(2, lambda n: f"é{n}")}
    for _ in range(3):
        with nw.local(tmp_path, timeout=120) as client:
            for name, model in models.items():
                collection = client.create_collection(name, exist_ok=True)
                model.check(client, collection)
                for _ in range(6):
                    model.write(collection)
                    model.check(client, collection)


def test_a_checkpoint_keeps_items_metadata_and_types(tmp_path):
    with nw.local(tmp_path, timeout=120) as client:
        kept, emptied = client.create_collection("kept"), client.create_collection("emptied")
        emptied.upsert(["a"], [{"x"}])
        for round_number in range(12):
            ids = range(round_number * 300, round_number * 300 + 310)
            kept.upsert(ids, [{f"w{i}": i + 1} for i in ids], [{"n": i} for i in ids])
            kept.delete(ids[:295])
            emptied.delete(["a"])
        before = list(kept.scan())
        client.backup(tmp_path / "backup")
    with nw.local(timeout=120) as client:
        client.restore(tmp_path / "backup")
        assert sorted(client.collection("kept").scan()) == sorted(before)
        assert before[0].item == {f"w{before[0].id}": before[0].metadata["n"] + 1}
        with pytest.raises(nw.InvalidInput, match="ids here are strings"):
            client.collection("emptied").upsert([1], [{"x"}])


def test_readers_never_see_half_a_write(client, name):
    ids = range(3000)
    collection = client.create_collection(name, measure="dot", ids=ids, items=[{0: 1}] * len(ids))

    def write():
        for weight in range(2, 20):
            collection.upsert(ids, [{0: weight}] * len(ids))

    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        scores = collection.search({0: 1}, threshold=0).scores
        assert len(scores) == len(ids)
        assert len(set(scores)) == 1
    assert collection.search({0: 1}, k=1).scores[0] == 19
