"""What writes store, and that a refused one stores nothing."""

import math

import numpy as np
import pytest

import nearwise as nw


def contents(collection):
    return {stored.id: (stored.item, stored.metadata) for stored in collection.scan()}


@pytest.fixture
def counts(client, name):
    items, metadata = [{"x": 1e308}, {"x": 1, "y": 2}], [{"n": 1}, {}]
    return client.create_collection(
        name, measure="js", ids=["a", "b"], items=items, metadata=metadata
    )


@pytest.mark.parametrize(
    ("write", "error", "message"),
    [
        (lambda c: c.upsert(["c", "d"], [{"x": 1}, {"y": math.nan}]), nw.InvalidInput, "'d'.*'y'"),
        (lambda c: c.upsert(["c", "a"], [{"x": 1}, {"z": -1}]), nw.InvalidInput, "'a'.*'z'.*-1"),
        (lambda c: c.upsert(["c", "c"], [{"x"}, {"y"}]), nw.InvalidInput, "'c' is listed twice"),
        (lambda c: c.upsert([7], [{"x"}]), nw.InvalidInput, "id 7 has the wrong type"),
        (lambda c: c.upsert(["c"], [{7}]), nw.InvalidInput, "feature 7 has the wrong type"),
        (lambda c: c.upsert(["c"], [{"x"}], [{"n": "one"}]), nw.InvalidInput, "'n' of id 'c'"),
        (lambda c: c.update(["a"], [{"x": 1e308}], "add"), nw.InvalidInput, "'a'.*'x'.*overflow"),
        (lambda c: c.update(["b"], [{"y": -3}], "add"), nw.InvalidInput, "'b'.*'y'.*-1"),
        (lambda c: c.set_metadata(["a", "c"], [{"n": 2}, {}]), nw.NotFound, "'c'"),
        (lambda c: c.search(id="c"), nw.NotFound, "'c'"),
        (lambda c: c.get(["a", "c"]), nw.NotFound, "'c'"),
        (lambda c: c.search({"x"}, k=-1), nw.InvalidInput, "k"),
        (lambda c: c.search({"x"}, threshold=math.nan), nw.InvalidInput, "threshold"),
        (lambda c: c.search({"x"}, measure="kl"), nw.InvalidInput, "smoothing"),
        (lambda c: c.search({"q"}, measure="smc", dimension=2), nw.InvalidInput, "3 features"),
        (lambda c: c.recommend(["a"]), nw.InvalidInput, "transform"),
        (lambda c: c.join(), nw.InvalidInput, "`k` or `threshold`"),
    ],
)
def test_a_refusal_changes_nothing(counts, write, error, message):
    before, info = contents(counts), counts.info()
    with pytest.raises(error, match=message):
        write(counts)
    assert contents(counts) == before
    assert (counts.info().revision, counts.info().feature_count) == (info.revision, 2)
    counts.upsert(["e"], [{"w": 2}])
    assert counts.search({"w": 1}).ids == ["e"]


def test_metadata_stays_unless_it_is_given(counts):
    counts.upsert(["c", "a"], [{"z"}, ["y", "y"]])
    counts.update(["a"], [{"y": 0, "w": 5}])
    assert contents(counts)["a"] == ({"w": 5}, {"n": 1})
    assert contents(counts)["c"] == ({"z": 1}, {})
    counts.upsert(["a"], [{"w"}], [{"n": "a field that nothing else has may change its type"}])
    assert counts.info().metadata_fields == {"n": "text"}
    counts.delete(["a"])
    assert counts.info().metadata_fields == {}


def test_a_stored_item_that_a_measure_cannot_read_is_named_until_it_is_gone(client, name):
    collection = client.create_collection(name, ids=[1, 2], items=[{"x": 1}, {"x": -1}])
    with pytest.raises(nw.InvalidInput, match="id 2: feature 'x' has weight -1"):
        collection.search({"x"}, measure="js")
    assert list(collection.search({"y"})) == [(1, 0), (2, 0)]
    collection.delete([2])
    assert list(collection.search({"x"}, measure="js")) == [(1, 0)]
    assert list(collection.search({"y"})) == []


def test_dense_collections_keep_one_length(client, name):
    collection = client.create_collection(name, kind="dense")
    assert list(collection.search([1, 2])) == []
    collection.upsert([1], [[1, 0, 2]])
    for bad, message in ([[1, 2]], "length 2"), ([{"a"}], "not a dense vector"):
        with pytest.raises(nw.InvalidInput, match=message):
            collection.upsert([2], bad)
    np.testing.assert_array_equal(collection.get([1])[0].item, [1, 0, 2])


def test_exist_ok_refuses_only_contradictions(client, name):
    client.create_collection(name, weighting="tfidf").upsert([1], ["kept"])
    assert len(client.create_collection(name, exist_ok=True)) == 1
    assert len(client.create_collection(name, measure="cosine", shrink=0, exist_ok=True)) == 1
    for settings in ({"measure": "jaccard"}, {"weighting": "none"}, {"kind": "dense"}):
        with pytest.raises(nw.AlreadyExists, match=next(iter(settings))):
            client.create_collection(name, exist_ok=True, **settings)


def test_a_failed_replacement_keeps_the_old_collection(counts, client):
    with pytest.raises(nw.InvalidInput):
        client.create_collection(counts.name, replace=True, ids=[1], items=[{"x": math.inf}])
    assert len(counts) == 2
    client.create_collection(counts.name, replace=True, ids=[1], items=[{5}])
    assert contents(counts) == {1: ({5: 1}, {})}


def test_defaults_reach_only_the_measures_that_they_belong_to(client, name):
    items = [{"a": 2, "b": 1}, {"a": 1}]
    collection = client.create_collection(
        name, measure="jaccard", shrink=2, weighting="tfidf", ids=[1, 2], items=items
    )
    assert collection.compare(1, 2) == 1 / 4
    assert collection.compare(1, 2, shrink=0) == 1 / 2
    assert collection.compare(1, 2, "dice") == 2 / 3
    assert collection.compare(1, 2, "cosine") == pytest.approx(2 / math.hypot(2, 1 + math.log(1.5)))
    assert collection.compare(1, 2, "total_variation") == pytest.approx(1 / 3)
