"""Shards answer as one process does. `make scale` also runs other areas on them."""

# ruff: noqa: B023 - each lambda is called at once.

import numpy as np
import pytest

import nearwise as nw
from tests.shards.twins import FITTED, Twins, documents


@pytest.fixture
def twins(client, sharded, name):
    return Twins(client, sharded, name)


def test_statistics_stay_global_under_writes(twins):
    random = np.random.default_rng(0)
    for count in (1, 1500, 40, 1):
        ids = [f"d{n}" for n in random.permutation(2000)[:count]]
        items, queries = documents(random, count), documents(random, 5)
        metadata = [{"group": n % 3} for n in range(count)]
        twins.agree(lambda c: c.upsert(ids, items, metadata))
        twins.agree(lambda c: c.update(ids[:3], items[::-1][:3], mode="add"))
        twins.agree(lambda c: c.delete([*ids[1::5], "absent"]))
        twins.agree_on_contents()
        for options in FITTED:
            twins.agree(lambda c: c.search_many(queries, **options), exactly=False)
            narrowed = options | {"where": {"group": 1}, "exclude": ids[2:9], "with_metadata": True}
            twins.agree(lambda c: c.search(id=ids[0], **narrowed), exactly=False)
        assert twins.agree(lambda c: c.recommend(ids[:1], weighting="tfidf")) or count == 1


def test_ties_go_by_id_and_not_by_shard_or_arrival(twins):
    for ids in (["m", "z", "é"], ["b", "y"], ["a", "n", "c"]):
        twins.agree(lambda c: c.upsert(ids, [{"x", "y"}] * len(ids)))
    assert [row[0] for row in twins.agree(lambda c: c.search({"x"}, k=4))] == list("abcm")
    assert len(twins.agree(lambda c: c.join(threshold=0.5))) == 8 * 7 / 2
    twins.agree(lambda c: c.join(k=2))
    twins.agree(lambda c: c.recommend(["b"], ["z"], k=3))


def test_scores_that_a_transform_rounds_together_keep_their_order(twins):
    items = [{"x": weight * 1e-20, "y": 1.0} for weight in (1, 2, 3, 4, 5, 6)]
    twins.agree(lambda c: c.upsert(range(6), items))
    hits = twins.agree(lambda c: c.search({"x"}, transform="one_minus"))
    assert hits == [(n, 1.0) for n in (5, 4, 3, 2, 1, 0)]


def test_one_shards_item_decides_for_all(twins):
    twins.agree(lambda c: c.upsert(range(4), [{"a": 1}, {"b": 1}, {"c": 2}, {"d": -1}]))
    assert len(twins.agree(lambda c: c.search({"a": 1}))) == 4
    twins.refuse(lambda c: c.search({"a": 1}, measure="js"))
    twins.refuse(lambda c: c.get([1, 7]), nw.NotFound)
    twins.agree(lambda c: c.set_metadata([0], [{"year": 1999}]))
    twins.refuse(lambda c: c.set_metadata([1], [{"year": "late"}]))
    twins.agree_on_contents()


def test_more_hits_than_a_shard_returns_at_once(client, sharded, name):
    vectors = np.random.default_rng(1).random((4500, 2))
    twins = Twins(client, sharded, name, kind="dense", ids=np.arange(4500), items=vectors)
    expected, found = (c.search_many(vectors[:1050], threshold=0.0) for c in twins.both)
    assert len(found.flat_ids) == 1050 * 4500
    assert np.array_equal(found.flat_ids, expected.flat_ids)
    assert np.array_equal(found.flat_scores, expected.flat_scores)


def test_unused_ids_and_features_are_forgotten(twins):
    items = documents(np.random.default_rng(2), 3000)
    twins.agree(lambda c: c.upsert(range(3000), items))
    twins.agree(lambda c: c.delete(range(20, 3000)))
    twins.agree(lambda c: c.upsert([2999], items[:1]))
    twins.agree_on_contents()
    twins.agree(lambda c: c.join(k=3, weighting="tfidf"), exactly=False)


def test_documents_and_their_options(twins):
    random, ids = np.random.default_rng(3), list(range(300))
    texts = [" ".join(each) + " tankers" for each in documents(random, 300, features=40)]
    metadata = [{"shop": f"s{n % 7}", "lift": 1 + random.random()} for n in ids]
    twins.agree(lambda c: c.upsert(ids, texts, metadata))
    twins.agree(lambda c: c.patch_metadata(ids[::5], [{"shop": None, "lift": 3}] * 60))
    twins.agree(lambda c: c.delete(where={"shop": "s1"}))
    twins.agree(lambda c: c.reindex(nw.Analyzer(stem="english")))
    twins.agree(lambda c: c.patch_metadata([0], [{"shop": "s1"}]))
    twins.agree_on_contents()
    twins.agree(lambda c: (c.count({"lift": 3}), list(c.count_by("shop").items())))
    for options in {"boost": "lift"}, {"group_by": "shop", "per_group": 2}:
        options |= {"k": 20, "offset": 3, "with_text": True, "measure": "jaccard"}
        assert twins.agree(lambda c: c.search_many(["tanker w1", "w2 w3"], **options))
        assert twins.agree(lambda c: c.recommend([0], **options))
