"""Input from scipy, polars, pandas and networkx, and results as their objects."""

import re
from datetime import UTC, date, datetime

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

import nearwise as nw

FRAMES = [pl.DataFrame, pd.DataFrame, lambda columns: pd.DataFrame(columns).convert_dtypes(), dict]
WEIGHTS = np.array([[1.0, 0, 2], [0, 3, 0]])
POSITIONS = [{0: 1, 2: 2}, {1: 3}]
WORDS = [{"a": 2, "b": 1}, {}]


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (sp.csr_matrix(WEIGHTS), POSITIONS),
        (sp.csc_array(WEIGHTS.astype(np.uint8)), POSITIONS),
        (list(sp.csr_array(WEIGHTS)), POSITIONS),
        (list(WEIGHTS), POSITIONS),
        (pl.DataFrame(WEIGHTS), POSITIONS),
        (pd.DataFrame(WEIGHTS), POSITIONS),
        (pl.Series(WEIGHTS), POSITIONS),
        (pl.Series(["a b a", ""]), WORDS),
        (pl.DataFrame({"text": ["a b a", ""]}), WORDS),
        (pd.Series(["a b a", ""], dtype="category"), WORDS),
        (np.array(["a b a", ""]), WORDS),
        (pl.Series([["a", "b", "a"], []]), WORDS),
        (pd.Series([np.array(["a", "b", "a"], object), []]), WORDS),
        (pl.Series([[{"feature": "a", "weight": 2}, {"feature": "b", "weight": 1}], []]), WORDS),
        (nw.SparseRows([0, 2, 2], ["b", "unused", "a"], [2, 1], codes=[2, 0]), WORDS),
        (nw.Sets(pl.Series([[0], [7, 7], [], [8]])[1:3]), [{7: 1}, {}]),
        (nw.Sets(pd.Series([np.array([7]), []])), [{7: 1}, {}]),
        (nw.Sets(np.array([[7, 8], [8, 8]])), [{7: 1, 8: 1}, {8: 1}]),
    ],
)
def test_items(client, name, items, expected):
    assert (
        client.create_collection(name, ids=pl.Series([5, 6]), items=items).get([5, 6]).items
        == expected
    )


def test_scipy_repeats_add_up_and_the_matrix_is_left_alone(client):
    matrix = sp.csr_array(([1.0, 5.0, 2.0], [2, 0, 2], [0, 3]), shape=(1, 4))
    assert client.compare(matrix, np.array([0, 0, 1, 0]), "dot") == 3
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([1, 5, 2], [2, 0, 2])
    assert client.entropy(matrix, smoothing=nw.Additive(1)) == pytest.approx(
        client.entropy([5, 0, 3, 0], smoothing=nw.Additive(1))
    )


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("key", [int, str, lambda number: int(number) * (2**63 // 30) - 2**62])
def test_a_long_table_equals_its_dicts(client, name, frame, key):
    random = np.random.default_rng(3)
    cells = random.choice(30 * 20, 200, replace=False)
    columns = {
        "film": [*map(key, cells // 20)],
        "user": [*map(key, cells % 20)],
        "stars": cells + 1,
    }
    expected = {}
    for film, user, stars in zip(*columns.values(), strict=True):
        expected.setdefault(film, {})[user] = stars
    titled = [*list(expected)[::2], key(31)]
    titles = frame({"film": titled, "title": [f"t{film}" for film in titled]})
    films = client.create_collection(name)
    assert films.upsert_rows(frame(columns), "film", "user", "stars", titles) == len(expected)
    stored = films.get(list(expected))
    assert stored.items == list(expected.values())
    assert stored.metadata == [{"title": f"t{film}"} if film in titled else {} for film in expected]


def test_a_long_table_without_weights_counts_its_rows(client, name):
    table = nw.LongTable(pl.DataFrame({"id": [1, 1, 2], "feature": ["x", "x", "y"]}))
    docs = client.create_collection(name, items=table, metadata={2: {"tags": ["t"]}})
    assert list(docs.get([1, 2])) == [(1, {"x": 2}, {}), (2, {"y": 1}, {"tags": ["t"]})]
    assert docs.upsert_rows(table.frame.clear()) == 0


@pytest.mark.parametrize("frame", FRAMES)
def test_metadata_frames(client, name, frame):
    moment = datetime(2020, 1, 2, 3, tzinfo=UTC)
    full = {"n": 3, "x": 0.5, "s": "é", "b": True, "l": [1], "d": date(2020, 1, 2), "t": moment}
    metadata = frame({field: [None, value] for field, value in full.items()})
    docs = client.create_collection(name, ids=[1, 2], items=["a", "b"], metadata=metadata)
    assert docs.get([1, 2]).metadata == [{}, full]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda docs: docs.upsert(pl.Series([1, None]), ["a", "b"]), "ids[1] is null"),
        (
            lambda docs: docs.upsert(pd.Series([1, None], dtype="Int64"), ["a", "b"]),
            "ids[1] is null",
        ),
        (lambda docs: docs.upsert([1, 2], pl.Series([[0.5], None])), "items[1] is null"),
        (lambda docs: docs.upsert([1], pl.Series([[1, 5]])), "may be a set or a vector"),
        (lambda docs: docs.upsert([1], pl.DataFrame({"a": [1], "b": ["x"]})), "items[0]['b']"),
        (lambda docs: docs.search(pl.Series([3, 1])), "nw.Sample(column)"),
        (lambda docs: docs.search(pd.Series(["a"])), "column.to_numpy()"),
        (
            lambda docs: docs.upsert_rows(pl.DataFrame({"id": [1]})),
            "no column 'feature'; it has id",
        ),
        (
            lambda docs: docs.upsert_rows({"id": [1, 1], "feature": ["a", None]}),
            "feature[1] is None",
        ),
        (
            lambda docs: docs.upsert_rows({"id": [1], "feature": [1]}, metadata={"id": [1, 1]}),
            "lists the id 1 twice",
        ),
    ],
)
def test_refusals(client, name, call, message):
    with pytest.raises(nw.InvalidInput, match=re.escape(message)):
        call(client.create_collection(name))


def test_results_as_frames(client, name):
    metadata = [{"score": 1, "tags": []}, {"tags": ["t"]}, {}]
    docs = client.create_collection(
        name, ids=["a", "b", "c"], items=["x y", "x", ""], metadata=metadata
    )
    hits = docs.search_many(["z", "x"], measure="jaccard", with_metadata=True)
    assert hits.to_polars().rows() == [(1, "b", 1, ["t"], None), (1, "a", 0.5, [], 1)]
    assert hits[1].to_polars().columns == ["id", "score", "tags", "metadata_score"]
    assert docs.join(0.5, measure="jaccard").to_polars().rows() == [("a", "b", 0.5)]
    assert docs.explain("a", "b", "dot").to_polars().row(0) == ("x", 1, 1, 1)
    frame = docs.get(["a", "b", "c"]).to_polars()
    copy = client.create_collection(f"{name}-copy", ids=frame["id"], items=frame["item"])
    assert copy.get(frame["id"]).items == [{"x": 1, "y": 1}, {"x": 1}, {}]


@pytest.mark.parametrize(
    "edges",
    [
        np.array([[0, 1, 0.5], [1, 2, 2]]),
        sp.coo_array(([0.25, 0.25, 2], ([0, 0, 1], [1, 1, 2])), shape=(3, 3)),
        pl.DataFrame({"from": [0, 1], "to": [1, 2], "km": [0.5, 2]}),
        pd.DataFrame({"weight": [0.5, 2], "note": ["", ""], "target": [1, 2], "source": [0, 1]}),
        [(0, 1, {"weight": 0.5}), (1, 2, 2)],
        {"source": [0, 1], "target": [1, 2], "km": [0.5, 2]},
        nx.DiGraph([(0, 1, {"weight": 0.5}), (1, 2, {"weight": 2})]).edges(data=True),
        nx.MultiDiGraph([(0, 1, {"weight": 0.5}), (0, 1, {"weight": 1}), (1, 2, {"weight": 2})]),
    ],
)
def test_edges(client, name, edges):
    graph = client.create_graph(name, edges, directed=True)
    assert sorted(graph.export().to_polars().rows()) == [(0, 1, 0.5), (1, 2, 2)]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_networkx_keeps_its_direction_and_lone_nodes(client, name, kind):
    original = kind([("a", "b", {"weight": 2.0})])
    original.add_node("alone")
    copy = client.create_graph(name, original).to_networkx()
    assert type(copy) is kind
    assert nx.utils.graphs_equal(copy, original)


def test_an_undirected_networkx_graph_goes_both_ways_in_a_directed_one(client, name):
    graph = client.create_graph(name, directed=True)
    graph.add_edges(nx.Graph([("a", "b", {"km": 3})]), weight="km")
    assert graph.distances(["a", "b"], ["b", "a"]).tolist() == [3, 3]
