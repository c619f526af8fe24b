"""Natural input that could be misread is either read as it was meant, or refused with advice."""

import re

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearwise as nw
from nearwise._inputs import split

RATINGS = pd.DataFrame({"user": [7, 8, 8], "film": [3, 1, 2], "stars": [2, 3, 3]})


@pytest.fixture
def films(client, name):
    items = [{"a"}, {"a", "b"}, {"b"}, set()]
    return client.create_collection(name, ids=[1, 2, 3, 4], items=items)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda films: films.upsert({1, 2}, [{"a"}, {"b"}]), "ids is a set"),
        (lambda films: films.set_metadata({1, 2}, [{}, {}]), "ids is a set"),
        (lambda films: films.compare_many([1, 2], {2, 3}), "rights is a set"),
        (lambda films: films.recommend(pd.Series({1: 3})), "series.to_dict()"),
        (lambda films: films.recommend(RATINGS.set_index("film")["stars"]), "series.to_dict()"),
        (lambda films: films.search(RATINGS["film"].value_counts()), "column.to_dict()"),
        (lambda films: films.search(id=1, top_k=3), "use 'k'"),
        (lambda films: films.search(id=1, name="jaccard"), "no parameter 'name'"),
        (lambda films: films.join(k=1, inside=None), "'inside'; the choices are"),
        (lambda films: films.search(id=1, where=pl.col("year") == 1), "where takes dicts"),
    ],
)
def test_refusals(films, call, message):
    with pytest.raises(nw.InvalidInput, match=re.escape(message)):
        call(films)


def test_sets_serve_where_order_means_nothing(client, films):
    films.set_metadata([1, 2, 3], {"year": [1, 2, 3]})
    found = films.search({"a", "b"}, exclude={1, 4}, where={"year": {"in": {1, 3}}})
    assert found.ids == [3]
    assert films.recommend({1, 3}).ids == [2]
    graph = client.create_graph(films.name, {(1, 2), (2, 3)}, nodes={8, 9})
    assert graph.nearest(1, among={3, 9}).ids == [3]
    assert films.search({"b"}, within=nw.Within(graph, 1, 1)).ids == [2]
    assert sorted(films.get({1, 2}).ids) == [1, 2]
    assert films.delete({1, 2}) == 2


def test_a_column_cut_from_a_frame_lists_ids(films):
    assert films.recommend(RATINGS[RATINGS.user == 8]["film"]).ids == [3]


@pytest.mark.parametrize("measure", ["cosine", "overlap", "containment", "jaccard"])
def test_an_empty_example_adds_nothing(films, measure):
    alone = list(films.recommend([1], measure=measure))
    assert alone == [(2, films.compare(1, 2, measure))]
    assert list(films.recommend([4, 1], measure=measure)) == alone
    assert list(films.recommend([1], [4], measure=measure)) == alone
    assert films.recommend([4], [1], measure=measure).ids == []


@pytest.mark.parametrize("part_bytes", [split.PART_BYTES, 60])
def test_ids_that_joined_metadata_leaves_out_keep_theirs(client, name, monkeypatch, part_bytes):
    monkeypatch.setattr(split, "PART_BYTES", part_bytes)
    films = client.create_collection(name)
    rows = {"id": [1, 2, 3, 4], "feature": ["a", "b", "c", "d"]}
    films.upsert_rows(rows, metadata={"id": [1, 2, 4], "title": ["x", "old", "z"]})
    films.upsert_rows(rows, metadata={2: {"year": 1999}})
    expected = [{"title": "x"}, {"year": 1999}, {}, {"title": "z"}]
    assert films.get(rows["id"]).metadata == expected
    with pytest.raises(nw.InvalidInput, match="'title' of id 2"):
        films.upsert_rows(rows, metadata={2: {"title": 5}})
    assert films.get(rows["id"]).metadata == expected


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_two_frames_are_matched_by_column_name(client, frame):
    left, right = frame({"a": [1, 2], "b": [5, 9]}), frame({"b": [5, 9], "a": [1, 2]})
    np.testing.assert_array_equal(client.matrix(left, right, "manhattan"), [[0, 5], [5, 0]])
    np.testing.assert_array_equal(client.compare_many(left, right, "manhattan"), [0, 0])


def test_a_weight_that_no_edge_has_is_refused(client, name):
    roads = nx.Graph([(1, 2, {"length": 7}), (2, 3)])
    with pytest.raises(nw.InvalidInput, match="the edges have no 'lenght'; they have length"):
        client.create_graph(name, roads, weight="lenght")
    assert client.create_graph(name, roads, default_weight=1).distance(1, 3) == 8


@pytest.mark.parametrize("kind", ["dense", "sparse"])
def test_a_collection_matches_columns_by_name_across_restarts(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(split, "PART_BYTES", 30)
    first, turned = pl.DataFrame({"a": [1, 9], "b": [9, 1]}), pd.DataFrame({"b": [8], "a": [2]})

    def check(points):
        assert list(points.search_many(turned, k=2)[0]) == [(3, 0), (1, 2)]

    with nw.local(tmp_path) as client:
        points = client.create_collection(
            "p", kind=kind, measure="manhattan", ids=[1, 2], items=first
        )
        points.upsert([3], turned)
        check(points)
    with nw.local(tmp_path) as client:
        check(client.collection("p"))
        client.backup(tmp_path / "backup")
        client.restore(tmp_path / "backup", replace=True)
        check(points := client.collection("p"))
        client.create_collection("q", kind=kind, ids=[1], items=turned)
        with pytest.raises(nw.InvalidInput, match="column 'a' is number 1 here"):
            points.join(k=1, other="q")
        with pytest.raises(nw.InvalidInput, match="column 'b' is number 1 here"):
            points.upsert([4], pl.DataFrame({"b": [1], "c": [2]}))
