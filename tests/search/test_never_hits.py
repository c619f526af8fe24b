"""Which items are never hits, spelled out. `full_scan.py` applies the rule to random items."""

import pytest

import nearwise as nw

ITEMS = {"shares": {"a": 1, "b": 1}, "apart": {"z": 1}, "empty": {}}


@pytest.mark.parametrize(
    ("query", "options", "expected"),
    [
        ({"a": 1}, {"measure": "jaccard"}, ["shares"]),
        ({"a": 1}, {"measure": "cosine"}, ["shares"]),
        ({"a": 1}, {"measure": "bm25"}, ["shares"]),
        ({"a": 1}, {"measure": "js"}, ["shares"]),
        ({"a": 1, "b": -1}, {"measure": "dot"}, ["apart", "shares"]),
        ({"a": -1}, {"measure": "cosine"}, ["apart", "shares"]),
        ({"a": -1}, {"measure": "cosine", "weighting": "binary"}, ["shares"]),
        ({"a": 1}, {"measure": "euclidean"}, ["shares", "apart"]),
        ({"a": 1}, {"measure": "js", "smoothing": nw.Additive(1)}, ["shares", "apart"]),
        ({"a": 1}, {"measure": "kl", "smoothing": "none"}, ["shares"]),
        ({"a": 1, "z": 1}, {"measure": "kl", "smoothing": "none"}, []),
    ],
)
def test_hits_among_three_items(client, name, query, options, expected):
    collection = client.create_collection(name, ids=list(ITEMS), items=list(ITEMS.values()))
    assert collection.search(query, **options).ids == expected


def test_a_negative_weight_anywhere_makes_a_score_of_0_a_hit_while_it_is_stored(client, name):
    collection = client.create_collection(name, ids=list(ITEMS), items=list(ITEMS.values()))
    collection.upsert(["signed"], [{"y": -1}])
    assert collection.search({"a": 1}).ids == ["shares", "apart", "signed"]
    collection.delete(["signed"])
    assert collection.search({"a": 1}).ids == ["shares"]
