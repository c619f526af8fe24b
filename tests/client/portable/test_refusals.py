"""What the client refuses by itself, and how it names the fault."""

import re

import numpy as np
import pytest

import nearwise as nw


@pytest.fixture(scope="module")
def caller(address):
    with nw.connect(address) as client:
        yield client


@pytest.fixture(scope="module")
def docs(caller):
    yield caller.create_collection("refusals", ids=["kept"], items=["kept"])
    caller.drop_collection("refusals")


@pytest.mark.parametrize(
    ("ids", "items", "metadata", "message"),
    [
        (["a", 1], ["x", "y"], None, "ids[1] is 1, but ids[0] is 'a'"),
        ([1, True], ["x", "y"], None, "ids[1] is True, not a string or an integer"),
        ([1.0], ["x"], None, "ids[0] is 1.0"),
        (["a", None], ["x", "y"], None, "ids[1] is None"),
        (["a", b"b"], ["x", "y"], None, "ids[1] is b'b'"),
        ([0, 2**63], ["x", "y"], None, "ids[1] is 9223372036854775808, which does not fit"),
        (np.uint64([2**63]), ["x"], None, "ids[0] is 9223372036854775808, which does not fit"),
        (["\ud800"], ["x"], None, "ids[0] is not valid Unicode"),
        (["a", "b"], ["x"], None, "ids has 2 rows, but items has 1"),
        (["a"], "x", None, "for one item write [item]"),
        (["a", "b"], [np.ones(2), None], None, "items[1] is null"),
        (["a", "b"], ["x", "\udc00"], None, "items[1] is not valid Unicode"),
        (["a", "b"], [{"x"}, {"\udc00"}], None, "a feature of items[1] is not valid Unicode"),
        (["a", "b"], [{"x"}, {1}], None, "a feature of items[1] is 1"),
        (["a", "b"], [["x"], ["y", ["z"]]], None, "a feature of items[1] is ['z']"),
        (["a", "b"], [{"x": 1}, {"x": "2"}], None, "a weight of items[1] is '2', not a number"),
        (["a"], [{"x": None}], None, "a weight of items[0] is None"),
        (["a"], [{"x": 10**400}], None, "a weight of items[0] is too large"),
        (["a", "b"], [[1, 5], [1, 5, 9]], None, "nw.Sets(rows)"),
        (["a", "b"], [[1, 5], [2, 9]], None, "may be a set or a vector"),
        (["a", "b"], ["x", [2, 9]], None, "may be a set or a vector"),
        (["a"], np.ones(3), None, "items has shape (3,)"),
        (["a"], np.ones((1, 2), complex), None, "not a number"),
        (["a"], np.ma.masked_equal([[1, 2]], 2), None, "items[0, 1] is null"),
        (["a"], nw.Sets([[0.5]]), None, "a feature of items[0] is 0.5"),
        (["a"], nw.Sets(["xy"]), None, "items[0] is 'xy', not a list of members"),
        (["a"], nw.SparseRows([0, 2], ["x"]), None, "offsets must rise from 0"),
        (["a"], nw.SparseRows([0, 1], ["x"], codes=[-1]), None, "codes[0] does not point"),
        (["a"], ["x"], [{}, {}], "ids has 1 rows, but metadata has 2"),
        (["a"], ["x"], {"a": {"lang": "en"}}, "metadata['a'] must be a list"),
        (["a"], ["x"], ["en"], "metadata[0] is 'en', not a dict"),
        (["a"], ["x"], [{1: 2}], "a field name of metadata is 1"),
        (["a"], ["x"], [{"f": b"g"}], "metadata[0]['f'] is b'g'; use a string"),
        (["a", "b"], ["x", "y"], [{"f": 1}, {"f": "1"}], "metadata[1]['f'] is '1', but"),
        (["a", "b"], ["x", "y"], [{"f": 1}, {"f": True}], "metadata[1]['f'] is True, but"),
    ],
)
def test_bad_writes(docs, ids, items, metadata, message):
    with pytest.raises(nw.InvalidInput, match=re.escape(message)):
        docs.upsert(ids, items, metadata)
    assert len(docs) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"item": None}, "give either an item"),
        ({"id": "kept"}, "give either an item"),
        ({"item": [1, 5, 9]}, "may be a set or a vector"),
        ({"item": np.ones((2, 2))}, "one item is wanted"),
        ({"measure": "cosin"}, "did you mean 'cosine'?"),
        ({"wieghting": "tfidf"}, "did you mean 'weighting'?"),
        ({"weighting": 3}, "the choices are none, binary, tfidf"),
        ({"k": 2.5}, "k is 2.5, not a 64-bit integer"),
        ({"k": "3"}, "k is '3', not a 64-bit integer"),
        ({"k": True}, "k is True"),
        ({"threshold": "high"}, "threshold is 'high', not a number"),
        ({"smoothing": 0.5}, "use nw.Additive(alpha)"),
        ({"within": "friends"}, "use nw.Within(...)"),
        ({"where": "lang = en"}, "where takes dicts"),
        ({"where": {"f": {"ge": 1}}}, "unknown operator 'ge'"),
        ({"where": {"f": None}}, "{'exists': False}"),
        ({"where": {"f": [1, 2]}}, "{'in': [...]}"),
        ({"where": {"f": {"in": "en"}}}, "must be a list"),
    ],
)
def test_bad_searches(docs, arguments, message):
    with pytest.raises(nw.InvalidInput, match=re.escape(message)):
        docs.search(**{"item": "kept", **arguments})


def test_a_filter_that_holds_itself_is_refused(docs):
    where = {}
    where["not"] = where
    with pytest.raises(nw.LimitExceeded):
        docs.search("kept", where=where)


def test_rising_integers_under_tanimoto_must_say_what_they_are(caller):
    with pytest.raises(nw.InvalidInput, match="rising integers"):
        caller.compare([1, 5, 9], [1, 5, 10], "tanimoto")
    with pytest.raises(nw.InvalidInput, match="rising integers"):
        caller.matrix([[1, 5, 9], [1, 5, 10]], measure="tanimoto")
    assert caller.compare({1, 5, 9}, {1, 5, 10}, "tanimoto") == 0.5
    assert caller.compare(np.array([1, 2]), np.array([1, 2]), "tanimoto") == 1
    assert caller.compare([2, 1], [1, 2], "tanimoto") == 4 / 6


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([("a", "b"), ("c",)], "edges[1] is ('c',)"),
        ({"a": ["b"], "b": ["c"]}, "edges must be a list"),
        (["ab"], "edges[0] is 'ab'"),
        ([("a", "b", "far")], "the weight of edges[0] is 'far'"),
        ([("a", "b"), ("b", None)], "the target of edges[1] is None"),
        (np.array([[0.5, 1, 1]]), "the source of edges[0] is 0.5"),
        (np.eye(4), "not (m, 2) or (m, 3)"),
    ],
)
def test_bad_edges(caller, name, edges, message):
    with pytest.raises(nw.InvalidInput, match=re.escape(message)):
        caller.create_graph(name, edges)
    assert name not in caller.graphs()
