"""A collection's `recommend` under cosine, whose sums take a way of their own."""

import numpy as np
import pytest
import scipy.sparse as sp

import nearwise as nw

COUNT = 700


def full_scan(collection, liked, disliked, is_signed, **options):
    examples = liked | {key: -weight for key, weight in disliked.items()}
    scores = collection.matrix(list(examples), range(COUNT), **options)
    defined = ~np.isnan(scores).all(axis=1)
    totals = (scores[defined].T * np.array([*examples.values()])[defined]).cumsum(axis=1)[:, -1]
    is_hit = np.isfinite(totals) & (is_signed | (scores[: len(liked)] > 0).any(axis=0))
    ranked = sorted((-totals[key], key) for key in is_hit.nonzero()[0] if key not in examples)
    return [(key, -total) for total, key in ranked]


@pytest.mark.parametrize("values", ["binary", "counts", "signed", "extreme"])
def test_batches_equal_a_full_scan_to_the_last_bit_as_items_change(client, name, values):
    random = np.random.default_rng(3)
    rows = sp.random_array((COUNT, 150), density=0.025, rng=random).tocsr()
    rows.data = np.ceil(rows.data * (1 if values == "binary" else 5)) - 2.5 * (values == "signed")
    rows.data[-1] *= 1e200 if values == "extreme" else 1
    collection = client.create_collection(name, ids=range(COUNT), items=rows)
    empty = int(np.diff(rows.indptr).argmin())
    chosen = [random.permutation(COUNT)[:40].tolist() for _ in range(12)]
    likes = [
        dict(zip(ids[:n], random.integers(4, size=n), strict=True))
        for n, ids in enumerate(chosen, 1)
    ]
    dislikes = [dict.fromkeys(ids[30 : 30 + n % 3 * 4], 2.5) for n, ids in enumerate(chosen)]
    likes[-1][empty] = 1
    for written in 0, 30:
        collection.upsert(range(written), rows[100 : 100 + written])
        for weighting in None, "tfidf":
            best = collection.recommend_many(likes, dislikes, weighting=weighting)
            above = collection.recommend_many(likes, dislikes, threshold=-0.1, weighting=weighting)
            for taste in range(1, 12, 2):
                opinions = likes[taste], dislikes[taste]
                expected = full_scan(collection, *opinions, values == "signed", weighting=weighting)
                assert list(best[taste]) == expected[:10]
                assert list(above[taste]) == [hit for hit in expected if hit[1] >= -0.1]


@pytest.mark.parametrize("options", [{}, {"measure": "dot"}, {"kind": "dense"}])
def test_ids_that_are_not_stored_can_be_passed_over(client, name, options):
    rows = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 3], [1, 1, 1], [2, 0, 0.5]])
    collection = client.create_collection(name, ids=list("abcde"), items=rows, **options)
    collection.delete("e")
    likes, dislikes = [{"new": 9, "a": 2, "e": 1}, ["new"], ["b"]], [["e", "c"], None, ["z"]]
    with pytest.raises(nw.NotFound, match="'new'"):
        collection.recommend_many(likes, dislikes)
    found = collection.recommend_many(likes, dislikes, ignore_missing=True)
    expected = [collection.recommend({"a": 2}, ["c"]), [], collection.recommend(["b"])]
    assert list(map(list, found)) == list(map(list, expected))
    assert list(collection.recommend(["b", "new"], ignore_missing=True)) == list(expected[2])
