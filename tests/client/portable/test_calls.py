"""Every call, through both clients. `make light` runs this folder on nearwise-client alone."""

import math
from datetime import UTC, date, datetime

import numpy as np
import pytest

import nearwise as nw

BIG = 2**53 + 1
BASKETS = {"a": {1, 2, 3}, "b": {1, 2}, "c": {3, 4}, "d": {9}}
ROADS = [("A", "B", 2), ("B", "C", 2), ("C", "D", 2)]


@pytest.fixture
def baskets(either, name):
    return either.create_collection(
        name,
        measure="jaccard",
        ids=list(BASKETS),
        items=list(BASKETS.values()),
        metadata=[{"size": len(basket)} for basket in BASKETS.values()],
    )


def test_known_answers_of_the_other_languages(either, name):
    notes = either.create_collection(name, measure="jaccard")
    notes.upsert([BIG, BIG + 2, 7], ["the quick brown fox", "quick brown fox", "a lazy dog"])
    assert list(notes.search(id=BIG, threshold=0.5)) == [(BIG + 2, 0.75)]
    kl = either.compare([0.75, 0.25], [0.5, 0.5], "kl", details=True)
    assert (round(kl.value, 5), kl.unit, kl.larger_is_nearer) == (0.18872, "bits", False)
    assert (kl.measure, kl.parameters["base"]) == ("kl", 2)
    assert either.compare([1, 0], [0, 1], "kl") == math.inf
    assert math.isnan(either.compare([0, 0], [1, 2], "cosine"))
    roads = either.create_graph(name, ROADS)
    assert roads.distance("A", "D") == 6
    with pytest.raises(nw.NotFound) as refusal:
        roads.distance("A", "Z")
    assert refusal.value.reason == "NOT_FOUND"
    matrix = either.matrix([{member} for member in range(1000)], measure="jaccard")
    assert np.array_equal(matrix, np.eye(1000))


def test_inline_comparisons(either):
    scores = either.compare_many([{"a"}, {"a", "b"}], [{"a"}, {"b"}], "jaccard")
    assert scores.tolist() == [1, 0.5]
    assert either.matrix([{1}, {1, 2}], [{2}], "jaccard").tolist() == [[0], [0.5]]
    explanation = either.explain({"a": 3, "b": 1}, {"a": 1, "b": 2}, "dot")
    assert (explanation.score, list(explanation)) == (5, [("a", 3), ("b", 2)])
    characters = nw.Analyzer("character", min_n=1)
    assert either.compare("ab", "ba", "jaccard", analyzer=characters) == 1
    smoothed = either.compare([6, 3, 1], [5, 5, 0], "kl", smoothing=nw.Additive(1), base=math.e)
    assert smoothed == pytest.approx(0.064883745)
    assert either.compare(nw.Sample(["x", "y"]), nw.Sample(["y", "x"]), "js") == 0


def test_measures_are_described(either):
    described = {measure.name: measure for measure in either.measures()}
    assert (described["jaccard"].highest, described["kl"].symmetric) == (1, False)
    assert not either.measure("tversky", alpha=1, beta=0).symmetric


def test_information(either):
    assert either.entropy([1, 1, 1, 1]) == 2
    assert either.entropy_many([[1, 1], [1, 0]]).tolist() == [1, 0]
    assert either.mutual_information(table=[[10, 0], [0, 10]]) == 1
    assert either.mutual_information(x=["a", "b"], y=[1, 2], details=True).unit == "bits"
    matrix = either.mutual_information_matrix({"z": [0, 1, 2, 3], "a": [0, 0, 1, 1]})
    assert matrix.tolist() == [[2, 1], [1, 1]]


def test_searches(baskets):
    hits = baskets.search({1, 2}, k=2, with_metadata=True)
    assert (hits.ids, hits.scores.tolist()) == (["b", "a"], [1, 2 / 3])
    assert (hits.metadata, hits.details.measure) == ([{"size": 2}, {"size": 3}], "jaccard")
    streamed = baskets.search({1, 2}, k=5000, with_metadata=True)
    assert (list(streamed), streamed.metadata) == (list(hits), hits.metadata)
    assert baskets.search({1, 2}, exclude="b").ids == ["a"]
    assert baskets.search({1, 2}, measure="dice", transform="one_minus").scores[0] == 0
    batch = baskets.search_many(ids=["a", "d", "c"], k=2)
    assert [each.ids for each in batch] == [["b", "c"], [], ["a"]]
    assert (batch.offsets.tolist(), batch.flat_ids.tolist()) == ([0, 2, 2, 3], ["b", "c", "a"])
    assert batch[-1].scores.tolist() == [0.25]
    assert len(baskets.search_many([])) == 0


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({}, "abcd"),
        ({"size": 2}, "bc"),
        ({"size": {"gte": 2, "lt": 3}}, "bc"),
        ({"size": {"in": [1, 3]}}, "ad"),
        ({"size": {"not": {"in": [1, 3]}}}, "bc"),
        ({"or": [{"size": 1}, {"not": {"size": {"lte": 2}}}]}, "ad"),
        ({"size": {"exists": False}}, ""),
    ],
)
def test_filters(baskets, where, expected):
    assert "".join(sorted(baskets.search({1, 3, 9}, where=where).ids)) == expected


def test_recommendations_and_joins(baskets, capsys):
    assert list(baskets.recommend({"b": 3}, negative=["c"])) == [("a", 3 * 2 / 3 - 0.25)]
    assert [hits.ids for hits in baskets.recommend_many([["b"], {"a": 1}], k=1)] == [["a"], ["b"]]
    expected = [("a", "b", 2 / 3), ("a", "c", 0.25)]
    assert sorted(baskets.join(threshold=0.2)) == expected
    assert capsys.readouterr().err == ""
    assert sorted(pair for chunk in baskets.iter_join(threshold=0.2) for pair in chunk) == expected
    assert sorted(baskets.join(k=1, progress=True).left) == ["a", "b", "c"]
    assert "of 4" in capsys.readouterr().err


def test_stored_comparisons(baskets):
    assert baskets.compare("a", "b") == 2 / 3
    assert baskets.compare_many(["a", "a"], ["b", "c"], "overlap").tolist() == [1, 0.5]
    assert baskets.matrix(["a"], ["b", "d"]).tolist() == [[2 / 3, 0]]
    assert baskets.explain("a", "b").score == 2 / 3


def test_writes_read_back(baskets):
    assert baskets.update(["b", "e"], [{1: 4}, {7: 1}], mode="add") == 2
    assert baskets.set_metadata(["e"], [{"size": 1}]) == 1
    assert baskets.delete(["a", "c", "never"]) == 2
    expected = [("b", {1: 5, 2: 1}, {"size": 2}), ("e", {7: 1}, {"size": 1})]
    assert list(baskets.get(["b", "e"])) == expected
    assert sorted(baskets.scan()) == [expected[0], ("d", {9: 1}, {"size": 1}), expected[1]]
    assert sum(map(len, baskets.scan_batches())) == baskets.count() == 3


def test_metadata_keeps_its_types(either, name):
    full = {
        "text": "é",
        "integer": BIG,
        "number": 0.5,
        "flag": False,
        "tags": ["x", "y"],
        "codes": [1, 2],
        "day": date(1969, 12, 31),
        "moment": datetime(2020, 2, 29, 1, 2, 3, 4, UTC),
    }
    docs = either.create_collection(name, ids=[1, 2], items=["a", "a"], metadata=[full, None])
    assert docs.get([1, 2]).metadata == [full, {}]
    assert docs.search("a", with_metadata=True).metadata == [full, {}]
    assert docs.set_metadata([2], [{"codes": [], "text": None}]) == 1
    for field, value in full.items():
        wanted = value[0] if isinstance(value, list) else value
        assert docs.search("a", where={field: wanted}).ids == [1]


def test_a_description_makes_the_same_collection(either, name):
    analyzer = nw.Analyzer("character", min_n=2, max_n=4, stop_words=["the"])
    smoothing = nw.Dirichlet(5, {"x": 1.0})
    info = either.create_collection(
        name, measure="kl", smoothing=smoothing, analyzer=analyzer
    ).info()
    assert (info.kind, info.measure, info.analyzer) == ("sparse", "kl", analyzer)
    assert info.parameters == {"smoothing": smoothing}
    with pytest.raises(nw.AlreadyExists):
        either.create_collection(name)
    assert either.create_collection(name, exist_ok=True).info().measure == "kl"


def test_a_handle_follows_a_replacement(either, name):
    docs = either.create_collection(name)
    either.create_collection(name, kind="dense", replace=True, ids=[1], items=[[1, 2]])
    assert docs.upsert([2], [[3, 4]]) == 1
    assert either.collection(name).get([2, 1]).items.tolist() == [[3, 4], [1, 2]]


def test_graphs(either, name):
    roads = either.create_graph(name, ROADS, directed=True, nodes=["Z"])
    assert roads.distances(["A", "D"], ["C", "A"]).tolist() == [4, math.inf]
    assert roads.distance("A", "D", hops=True, details=True).unit == "hops"
    assert roads.matrix(["A", "B"]).tolist() == [[0, 2], [math.inf, 0]]
    assert roads.path("A", "C") == nw.Path(["A", "B", "C"], 4)
    assert list(roads.paths(["D", "A"], ["A", "A"])) == [nw.Path([], math.inf), nw.Path(["A"], 0)]
    assert list(roads.nearest("C", radius=4, direction="in")) == [("B", 2), ("A", 4)]
    assert [hits.ids for hits in roads.nearest_many(["A", "D"], among=["C"])] == [["C"], []]
    assert roads.add_edges([("Z", "B")]) == roads.set_edges([("A", "B", 5)]) == 1
    assert list(roads.similar("A")) == list(roads.similar_many(["A"])[0]) == [("Z", 1)]
    assert roads.remove_edges([("C", "D"), ("D", "C")]) == 1
    assert roads.wait_indexed(timeout=100)
    assert either.graph(name).info().index.state == "ready"
    data = roads.export()
    edges = sorted(zip(data.sources, data.targets, data.weights, strict=True))
    assert edges == [("A", "B", 5), ("B", "C", 2), ("Z", "B", 1)]


def test_a_search_within_a_graph(baskets, either, name):
    either.create_graph(name, [("a", "c"), ("c", "b")])
    assert baskets.search({1, 3}, within=nw.Within(name, "a", 1, hops=True)).ids == ["a", "c"]
