"""What `export` writes."""

import csv
import dataclasses
from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest

import nearwise as nw

METADATA = [
    {"id": 1, "item": "x", "day": date(2026, 1, 2), "tags": ["a"], "ok": True, "a.b": 0.1},
    {"at": datetime(2026, 1, 2, 3, tzinfo=UTC), "tags": [], "codes": [2**62], "item": "NA"},
    {"=f": "=1;'-2\n\n@3", "tags": ["a|b", "-c"], "weight": "", "zip": "007"},
]
COLLECTIONS = {
    "text": {
        "ids": ["1", "2", " 3"],
        "items": ["The red apples", "red pears", ""],
        "metadata": METADATA,
        "weighting": "tfidf",
        "analyzer": nw.Analyzer(max_n=2, stop_words=["the"]),
    },
    "fields and weights": {
        "ids": [1, 2, 3],
        "items": [{"id": "=Apples", "body": "red\n'"}, {"body": ""}, {"red": 2.5}],
        "fields": {"id": 2, "body": 1},
        "analyzer": nw.Analyzer(stem="english", rules=1),
    },
    "distributions": {
        "ids": [3, -1, 2**62],
        "items": [{1: 10 / 3, 2: 7}, {2: 30}, {1: 5, 4_000_000_000: 1e300}],
        "measure": "kl",
        "smoothing": nw.Dirichlet(2, {1: 1, 2: 2, 4_000_000_000: 1}),
    },
    "dense": {"kind": "dense", "ids": ["a", "b"], "items": np.array([[0.1, 0], [1 / 3, -2]])},
    "named": {"kind": "dense", "ids": [1], "items": pl.DataFrame({"id": [1.5], "=b": [2]})},
    "named and sparse": {"ids": [1, 2], "items": pl.DataFrame({"a": [0, 1], "b": [2, 0]})},
    "weighted dense": {
        "kind": "dense",
        "ids": [1, 2, 3],
        "items": np.array([[0.1, 0], [1, 5], [2, 1]]),
        "measure": "minkowski",
        "p": np.inf,
        "weights": [1, 0.5],
        "scaling": "zscore",
    },
    "records": {
        "ids": [1, 2, 3],
        "items": [
            {"id": "NA", "size": "S", "day": date(2026, 1, 2), "ok": True, "n": 1},
            {"id": "EU", "size": "L", "day": None, "ok": False, "n": 2.5},
            {"id": "NA", "size": None, "day": date(2026, 3, 4), "ok": False, "n": None},
        ],
        "metadata": METADATA,
        "schema": {
            "id": nw.Nominal(weight=2),
            "size": nw.Ordinal(["S", "M", "L"]),
            "day": None,
            "ok": nw.Binary(asymmetric=True),
            "n": nw.Numeric(range=10),
        },
    },
    "empty records": {"kind": "records"},
    "empty": {"measure": "jaccard"},
    "empty and dense": {"kind": "dense"},
}


def contents(collection):
    stored = {each.id: (repr(each.item), each.metadata, each.text) for each in collection.scan()}
    answers = {key: list(collection.search(id=key)) for key in stored}
    return (
        dataclasses.replace(collection.info(), name="", revision=0, memory_bytes=0),
        stored,
        answers,
    )


@pytest.mark.parametrize("file", ["out.parquet", "out.csv"])
@pytest.mark.parametrize("kind", COLLECTIONS)
def test_an_export_loads_back_to_identical_answers(nearwise, client, name, tmp_path, kind, file):
    original = client.create_collection(name, **COLLECTIONS[kind])
    assert nearwise.json("export", name, tmp_path / file)["rows"] >= len(original)
    nearwise("load", f"{name}-copy", tmp_path / file)
    copy = client.collection(f"{name}-copy")
    assert contents(copy) == contents(original)
    if kind == "text":
        assert list(copy.search("the red apples")) == list(original.search("the red apples"))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("nodes", [[1, 2, 3, 4], ["1", "2", "3", "4"], []])
def test_a_graph_loads_back_with_its_lone_nodes(nearwise, client, name, tmp_path, directed, nodes):
    edges = list(zip(nodes, nodes[1:], [0.1, 0], strict=False))
    original = client.create_graph(name, edges, directed, nodes=nodes)
    for file in "out.parquet", "out.csv":
        nearwise("export", name, tmp_path / file)
        nearwise("load", f"{name}-copy", tmp_path / file, "--replace")
        copy = client.graph(f"{name}-copy")
        assert (copy.info().directed, copy.info().node_count) == (directed, len(nodes))
        assert copy.matrix(nodes).tolist() == original.matrix(nodes).tolist()


def test_an_export_cannot_ask_to_replace_a_collection(nearwise, name, tmp_path):
    footer = '{"version": 1, "options": {}, "settings": {"dict": [["replace", true]]}}'
    pl.DataFrame({"text": ["a"]}).write_parquet(
        tmp_path / "a.parquet", metadata={"nearwise": footer}
    )
    assert "not valid as an export" in nearwise.error("load", name, tmp_path / "a.parquet")


def test_no_text_in_a_csv_can_become_a_formula(nearwise, client, name, tmp_path):
    metadata = [{"=name": "@SUM(A1)", "tags": ["-x", "y"], "n": -1, "note": " =1;=2\n+3, a-b"}]
    client.create_collection(name, ids=["=1+1"], items=[{"+cmd": -2.5}], metadata=metadata)
    nearwise("export", name, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        [row] = csv.DictReader(file)
    assert row == {
        "id": "'=1+1",
        "feature": "'+cmd",
        "weight": "-2.5",
        "'=name": "'@SUM(A1)",
        "n": "-1",
        "note": "' =1;'=2\n'+3, a-b",
        "tags": "'-x|y",
    }


def test_an_edited_csv_is_read_as_a_table_without_its_guards(nearwise, client, name, tmp_path):
    items, metadata = [{"+cmd": -2.5}, {}], [{"=note": "-x"}, {}]
    client.create_collection(name, ids=["=1", "b"], items=items, metadata=metadata)
    nearwise("export", name, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open("a") as file:
        file.write("c,tea,1,\n")
    assert "has changed since" in nearwise("load", name, tmp_path / "out.csv", "--replace")
    stored = client.collection(name).get(["=1", "b", "c"])
    assert (stored.items, stored.metadata) == ([*items, {"tea": 1}], [*metadata, {}])


def test_dense_vectors_get_a_column_a_position_in_csv(nearwise, client, name, tmp_path):
    client.create_collection(name, kind="dense", ids=[1], items=np.array([[0.5, 2]]))
    nearwise("export", name, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "id,x0,x1\n1,0.5,2.0\n"
