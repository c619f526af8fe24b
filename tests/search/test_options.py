"""`offset`, `boost` and `group_by` give what sorting every hit gives, whatever has been written."""

import itertools
from collections import Counter

import numpy as np
import pytest

import nearwise as nw
from tests.shards.twins import documents

MEASURES = [
    {"measure": "bm25"},
    {"measure": "jaccard"},
    {"measure": "js", "transform": "one_minus"},
]
OPTIONS = [
    {"k": 7, "offset": 5},
    {"k": 7, "boost": "lift"},
    {"k": 7, "group_by": "shop"},
    {"k": 30, "group_by": "size", "per_group": 2},
    {"k": 2000, "group_by": "shop", "per_group": 3, "offset": 1},
    {"threshold": 0.2, "boost": "lift", "group_by": "shop", "offset": 2},
    {"k": 5, "boost": "lift", "group_by": "shop", "per_group": 2, "offset": 3},
]


def random_metadata(random, count):
    sizes = [1, 2, 3] if count % 2 else [1.0, 2.5]
    rows = [
        {"shop": f"s{random.zipf(1.5) % 40}", "lift": random.choice([0, 1, random.pareto(1)])}
        for _ in range(count)
    ]
    size = itertools.cycle(sizes)
    return [(row if random.random() < 0.9 else {}) | {"size": next(size)} for row in rows]


def by_sorting(every, k=None, threshold=-np.inf, offset=0, boost=None, group_by=None, per_group=1):
    hits = [
        (key, score * row.get(boost, 1), row.get(group_by))
        for (key, score), row in zip(every, every.metadata, strict=True)
    ]
    if boost:
        hits.sort(key=lambda hit: (-hit[1], hit[0]))
    kept, seen = [], Counter()
    for key, score, group in hits:
        seen[group] += 1
        if score >= threshold and (group is None or seen[group] <= per_group):
            kept.append((key, score))
    return kept[offset:][:k]


def test_options_equal_a_full_sort_under_writes(client, name):
    random, collection = np.random.default_rng(0), client.create_collection(name)
    for count in (3001, 200, 3):
        ids = random.permutation(3500)[:count]
        collection.upsert(ids, documents(random, count), random_metadata(random, count))
        collection.delete(ids[1::7])
        queries, liked = documents(random, 3), [int(ids[0])]
        for measure in MEASURES:
            everything = {"k": 10_000, "with_metadata": True, **measure}
            every = [*collection.search_many(queries, **everything)]
            every.append(collection.recommend(liked, **everything))
            for options in OPTIONS:
                found = [*collection.search_many(queries, **measure, **options)]
                found.append(collection.recommend(liked, **measure, **options))
                expected = [by_sorting(hits, **options) for hits in every]
                assert list(map(list, found)) == expected, (measure, options)
                assert list(collection.search(queries[0], **measure, **options)) == expected[0]


def test_boosts_in_tiers_give_the_same_hits(client, name):
    random, ids = np.random.default_rng(2), np.arange(5000)
    collection = client.create_collection(name, ids=ids, items=documents(random, 5000))
    collection.set_metadata(ids, {"lift": random.pareto(2, 5000) * (ids % 9 > 0), "odd": ids % 2})
    collection.delete(ids[::11])
    queries = documents(random, 130)
    for options in {"k": 5, "where": {"odd": 1}}, {"k": 4500}, {"k": 5, "measure": "bm25"}:
        found = collection.search_many(
            queries[: 130 if options["k"] == 5 else 2], boost="lift", **options
        )
        every = collection.search_many(queries[:2], with_metadata=True, **options | {"k": 5000})
        assert list(map(list, [found[0], found[1]])) == [
            by_sorting(h, options["k"], boost="lift") for h in every
        ]


@pytest.mark.parametrize("measure", [{}, {"measure": "euclidean", "transform": "reciprocal"}])
def test_options_on_dense_rows_and_negative_scores(client, name, measure):
    random = np.random.default_rng(1)
    vectors, metadata = random.normal(size=(601, 4)), random_metadata(random, 601)
    collection = client.create_collection(
        name, kind="dense", ids=range(601), items=vectors, metadata=metadata, **measure
    )
    every = collection.search(id=0, k=1000, with_metadata=True)
    for options in [*OPTIONS, {"k": 590, "boost": "lift"}]:
        assert list(collection.search(id=0, **options)) == by_sorting(every, **options)


def test_metadata_by_field_and_refusals(client, name):
    metadata = [{"title": "a", "lift": -1, "tags": ["x"]}, {"lift": 2}]
    shop = client.create_collection(name, ids=[1, 2], items=["x", "x"], metadata=metadata)
    for k in (2, 200):
        assert shop.search("x", k, with_metadata=["title", "none"]).metadata == [{"title": "a"}, {}]
    assert list(shop.search("x", boost="lift", where={"lift": {"gte": 0}})) == [(2, 2.0)]
    assert list(shop.search("x", boost="none", group_by="none")) == [(1, 1.0), (2, 1.0)]
    for options, cause in [
        ({"boost": "lift"}, "'lift' is -1 in id 1"),
        ({"boost": "title"}, "needs numbers"),
        ({"boost": "lift", "measure": "js"}, "is a distance"),
        ({"group_by": "tags"}, "holds lists"),
        ({"group_by": "title", "per_group": 0}, "at least 1"),
        ({"per_group": 2}, "needs `group_by`"),
        ({"offset": -1}, "not be negative"),
    ]:
        with pytest.raises(nw.InvalidInput, match=cause):
            shop.search("x", **options)
