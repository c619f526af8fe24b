"""Search, join and recommend equal a full scan to the last bit, under every measure."""

import itertools
import math

import numpy as np
import pytest

from tests.measures.cases import CASES, FEATURES, STOCKS, STYLES, as_matrix, random_items
from tests.search.full_scan import FullScan

COUNT = 700


@pytest.fixture(scope="module", params=STOCKS, ids=str)
def stocked(request, client):
    """A collection of several segments with dead rows, and a full scan for each measure."""
    kind, style = request.param
    random, dense = np.random.default_rng(10 + STYLES.index(style)), kind == "dense"
    encode = as_matrix if dense else list
    collection = client.create_collection(f"exact-{kind}-{style}", kind=kind)
    items = {}
    for count in (COUNT, 40):
        ids = [f"i{number}" for number in random.permutation(COUNT + 20)[:count]]
        written = random_items(random, style, count, FEATURES - 2)
        collection.upsert(ids, encode(written), [{"part": int(key[1:]) % 7} for key in ids])
        items.update(zip(ids, written, strict=True))
    collection.delete(gone := list(items)[5:60:2])
    items = {key: item for key, item in items.items() if key not in gone}
    scans = [FullScan(client, collection, items, c, dense) for c in CASES if c.takes(style, dense)]
    queries = [*random_items(random, style, 3), {FEATURES - 1: 1.0, 9: 1.0}, {}]
    yield collection, items, scans, queries, encode(queries)
    client.drop_collection(collection.name)


def test_top_k_and_thresholds_on_a_score(stocked):
    collection, _, scans, queries, sent = stocked
    for scan, k in zip(scans, itertools.cycle([1, 10, 3, 50, 2000]), strict=False):
        rankings = list(map(scan.ranking, queries, *scan.scores(sent)))
        found = collection.search_many(sent, k=k, **scan.case.options)
        assert [list(hits) for hits in found] == [hits[:k] for hits in rankings], scan.case
        for _, threshold in max(rankings, key=len)[k % 40 :][:1]:
            found = collection.search_many(sent, threshold=threshold, **scan.case.options)
            expected = [scan.reaching(hits, threshold) for hits in rankings]
            assert [list(hits) for hits in found] == expected, scan.case


def test_filters_apply_before_the_top_k(stocked):
    collection, items, scans, _, _ = stocked
    for scan, key, parts in zip(
        scans, items, itertools.cycle([[3], [0, 1, 2, 4, 6]]), strict=False
    ):
        (ranking,) = map(scan.ranking, [items[key]], *scan.scores(ids=[key]))
        passing = [hit for hit in ranking if int(hit[0][1:]) % 7 in parts and hit[0] != key]
        exclude = [hit[0] for hit in passing[:2]] + ["absent"]
        where = {"part": {"in": parts}}
        found = collection.search(id=key, k=5, where=where, exclude=exclude, **scan.case.options)
        assert list(found) == passing[2:7], scan.case


def test_joins(stocked):
    collection, items, scans, _, _ = stocked
    chosen = sorted(key for key in items if int(key[1:]) % 7 == 2)
    lefts = [key for key in chosen if items[key] or scans[0].dense]
    for scan in scans:
        scan = scan.among(chosen)
        rankings = map(scan.ranking, map(items.get, lefts), *scan.scores(ids=lefts))
        others = {
            a: [hit for hit in hits if hit[0] != a] for a, hits in zip(lefts, rankings, strict=True)
        }
        options = {"where": {"part": 2}, **scan.case.options}
        expected = [(a, *hit) for a in lefts for hit in others[a][:3]]
        assert list(collection.join(k=3, **options)) == expected, scan.case
        threshold = expected[len(expected) // 2][2]
        expected = [
            (a, b, score)
            for a in lefts
            for b, score in scan.reaching(others[a], threshold)
            if a < b or not scan.after.symmetric
        ]
        assert list(collection.join(threshold=threshold, **options)) == expected, scan.case


def test_recommendations(stocked):
    collection, items, scans, _, _ = stocked
    filled = [key for key in items if items[key]]
    for number, scan in enumerate(scans):
        if not scan.after.larger_is_nearer:
            continue
        liked, disliked = filled[number : number + 3], filled[-number - 1 :][: number % 2]
        weights = np.array([2.0, 0.5, 1.0, -1.5])[: 3 + len(disliked)]
        raw, reported = scan.scores(ids=liked + disliked)
        rankings = map(scan.ranking, map(items.get, liked), raw, reported)
        candidates = {key for hits in rankings for key, _ in hits} - {*liked, *disliked}
        with np.errstate(all="ignore"):
            totals = dict(zip(scan.ids, (reported.T * weights).sum(axis=1).tolist(), strict=True))
        ranked = sorted((-totals[key], key) for key in candidates if math.isfinite(totals[key]))
        found = collection.recommend(
            dict(zip(liked, weights, strict=False)),
            dict.fromkeys(disliked, 1.5),
            k=7,
            **scan.case.options,
        )
        assert list(found) == [(key, -total) for total, key in ranked[:7]], scan.case
