"""The ways in which a table's columns become items, metadata or edges."""

import io
import json
from datetime import date

import polars as pl
import pytest

import nearwise as nw
from nearwise_cli.readers import FileError


def parquet(**columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_other_columns_become_metadata_and_lose_nothing_that_was_written(read, plain):
    data = read(
        "id,body,year,price,zip,serial,ok,country,tags\n"
        "a,red,2001,1.5,02134,12345678901234567890,TRUE,NA,x| y\n"
        "b,,NA,2,90210,1,false,DE,\n",
        text="body",
        split={"tags": "|"},
    )
    assert plain(data) == {"a": "red", "b": ""}
    assert data.metadata.rows() == [
        (2001, 1.5, "02134", "12345678901234567890", True, "NA", ["x", "y"]),
        (None, 2.0, "90210", "1", False, "DE", None),
    ]
    assert "'NA' in a column of numbers, dates or flags is read as missing" in data.notes


def test_one_odd_cell_that_keeps_a_column_as_text_is_pointed_out(read):
    data = read("id,text\n1,a\n2,b\nTotal,c\n")
    assert data.ids.to_list() == ["1", "2", "Total"]
    assert "column 'id' is kept as text because of 'Total' on line 4" in data.notes
    assert "line 4 looks like a total, but is read as an item" in data.notes


def test_long_rows_keep_the_columns_that_are_constant_within_an_item(read, plain):
    data = read("film,tag,title,when\n2,b,Up,1\n1,a,It,2\n2,b,Up,3\n", id="film", feature="tag")
    assert plain(data) == {2: {"b": 2}, 1: {"a": 1}}
    assert data.metadata.to_dicts() == [{"title": "It"}, {"title": "Up"}]
    assert data.notes == ["these vary within an item, so are left out: when"]


@pytest.mark.parametrize(("how", "weight"), [("sum", 9), ("mean", 3), ("max", 6), ("last", 2)])
def test_repeated_pairs_merge_as_asked(read, plain, how, weight):
    content = "id,feature,weight\n1,a,1\n1,a,6\n1,b,5\n1,a,2\n"
    assert plain(read(content, repeats=how)) == {1: {"a": weight, "b": 5}}


def test_a_second_file_adds_metadata_by_id(read, save):
    titles = save("Film,title,genres\n3,Unrated,x\n1,It,a|b\n", "titles.csv")
    options = {"id": "film", "feature": "user", "metadata": titles, "split": {"genres": "|"}}
    data = read("user,film\n7,2\n7,1\n", **options)
    assert data.metadata.rows() == [("It", ["a", "b"]), (None, None)]
    assert "items with no row in it: 1; its rows with no item: 1" in data.notes[0]


def test_wide_rows_are_dense_sparse_or_records(read, plain):
    content = "name,x,y,class\na,1,0,p\nb,2.5,3,q\n"
    assert plain(read(content, label=["class"])) == {"a": [1, 0], "b": [2.5, 3]}
    assert read(content, kind="dense").metadata.to_dicts() == [{"class": "p"}, {"class": "q"}]
    assert plain(read(content, kind="sparse")) == {"a": {"x": 1}, "b": {"x": 2.5, "y": 3}}
    assert plain(read(content))["b"] == {"x": 2.5, "y": 3, "class": "q"}


def test_an_unnamed_first_column_is_the_id(read, plain):
    assert plain(read(",0,1\n0,5,6\n1,7,8\n")) == {0: [5, 6], 1: [7, 8]}


def test_missing_marks_in_records(read, plain):
    assert plain(read("id,sex,mass\n1,NA,NA\n2,f,3\n"))[1] == {"sex": None, "mass": None}
    content = "id,job,age\n1,?,30\n2,cook,40\n"
    assert "'?' is read as a value; --missing makes it missing" in read(content).notes
    assert plain(read(content, missing=["?"]))[1] == {"job": None, "age": 30}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,text\na,x\nb,y\na,z\n", {}, "line 4: the id 'a' is on line 2 too"),
        ("id,x,y\na,1,2\nb,3,#DIV/0!\nc,5,6\n", {}, "line 3: column 'y' has '#DIV/0!'"),
        ("id,x,y\na,1,2\nb,3,NA\n", {}, "line 3: .*--kind records"),
        ("userId,movieId,rating\n1,1,4\n1,2,5\n", {}, "'userId' repeats; .*--id and --feature"),
        ("a,b\nx,1\n", {"feature": "a"}, "pass --id"),
        ("id,a\n1,XL\n", {"type": {"a": "ordinal:S,L"}}, "line 2: .* not one of its levels"),
        ("id,a\n1,maybe\n", {"type": {"a": "binary"}}, "line 2: .* not yes, no"),
        ("a,b\nx,1\n", {"weight": "b"}, "--weight needs --feature"),
        ("a,b\nx,1\n", {"graph": True, "text": "a"}, "--text does not apply to graphs"),
        ("a,b\nb,c\n", {"graph": True}, "--header or --no-header"),
        ("from,to,weight\na,b,1\nb,c,-2\n", {"graph": True}, "line 3: .* cannot be negative"),
        ("from,to,weight\na,,1\n", {"graph": True}, "line 2: column 'to' has no value"),
    ],
)
def test_unclear_or_faulty_tables_are_refused(read, content, options, message):
    with pytest.raises(FileError, match=message):
        read(content, **options)


@pytest.mark.parametrize("options", [{"kind": "wide"}, {"text": "a", "feature": "b"}, {"skip": -1}])
def test_impossible_options_are_refused(read, options):
    with pytest.raises(nw.InvalidInput, match="--"):
        read("a,b\nx,1\n", **options)


def test_parquet_keeps_its_own_types(read, plain):
    content = parquet(
        id=["1", "2"],
        features=pl.Series([[5, 9], []], dtype=pl.List(pl.UInt16)),
        day=[date(2026, 1, 2), None],
        about=[{"lang": "en"}, {"lang": "de"}],
        blob=[b"x", b"y"],
    )
    data = read(content, "data.parquet")
    assert plain(data) == {"1": {5, 9}, "2": set()}
    assert data.metadata.row(0, named=True) == {"day": date(2026, 1, 2), "about.lang": "en"}
    assert data.notes == ["metadata cannot hold Binary, so 'blob' is left out"]


@pytest.mark.parametrize(
    ("columns", "options", "item"),
    [
        ({"embedding": [[0.5, 1.0]]}, {}, [0.5, 1]),
        ({"counts": [[3, 1]]}, {"vector": "counts"}, [3, 1]),
        ({"words": [["a", "b", "a"]]}, {}, ["a", "b", "a"]),
        ({"features": [["a", "b"]], "weights": [[2, 3.0]]}, {}, {"a": 2, "b": 3}),
    ],
)
def test_columns_of_lists(read, plain, columns, options, item):
    assert plain(read(json_lines({k: v[0] for k, v in columns.items()}), "a.jsonl", **options)) == {
        1: item
    }


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"v": [[1, 5, 9], [2, 3, 4]]}, "--feature if 'v' holds sets, or --vector"),
        ({"v": [[1.0, 2.0], [3.0]]}, "row 2: .* the first vector has 2"),
        ({"v": [[1.0], [None]]}, "row 2: column 'v' has no value"),
        (
            {"features": [[], [1, 1]], "weights": [[], [1, 2]]},
            "row 2: .* a feature has two weights",
        ),
        ({"features": [[1], [1, 2]], "weights": [[1], [1]]}, "row 2: .* one weight a feature"),
        ({"id": [0.5, 1.5], "text": ["a", "b"]}, "must hold text or integers"),
    ],
)
def test_faulty_parquet_is_refused(read, columns, message):
    with pytest.raises(FileError, match=message):
        read(parquet(**columns), "data.parquet")


def test_json_lines_with_weights_and_nested_metadata(read, plain):
    content = json_lines(
        {"id": "007", "features": {"a": 1, "b": 2.5}, "about": {"year": 2001}},
        {"id": "8", "features": {}, "tags": ["x"]},
    )
    data = read("\ufeff" + content.replace("\n", "\r\n\r\n"), "data.jsonl")
    assert plain(data) == {"007": {"a": 1, "b": 2.5}, "8": {}}
    assert data.metadata.to_dicts() == [
        {"about.year": 2001, "tags": None},
        {"about.year": None, "tags": ["x"]},
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "1", "text": "b"}', "the id '1' is on line 1 too"),
        ('{"id": 2, "text": ["b"]}', "'text' has a list, but a single value on line 1"),
        ('{"id": 2, "id": 3}', "'id' is given twice"),
        ('{"id": 2, "text": "b"', "not valid JSON"),
        ("[2]", "one JSON object"),
    ],
)
def test_faulty_json_lines_are_refused(read, line, message):
    with pytest.raises(FileError, match=f"line 3: .*{message}"):
        read('{"id": 1, "text": "a"}\n\n' + line, "data.jsonl")


@pytest.mark.parametrize(
    ("content", "options", "edges"),
    [
        ("1 2\n2 3\n", {}, [(1, 2), (2, 3)]),
        ("% konect\n1  2 0.5\n2 3   0\n", {}, [(1, 2, 0.5), (2, 3, 0)]),
        ("u,v\n1,2\n", {}, [(1, 2)]),
        ("Weight;To;From\n1,5;b;007\n", {}, [("007", "b", 1.5)]),
        ("1,x\nx,2\n", {}, [("1", "x"), ("x", "2")]),
        ("km,a,b\n5,x,y\n", {"source": "b", "target": "a", "weight": "km"}, [("y", "x", 5)]),
        (",,km\nsource,target,weight\na,b,2\n", {}, [("a", "b", 2)]),
    ],
)
def test_edge_lists(read, plain, content, options, edges):
    data = read(content, "edges.txt", graph=True, **options)
    assert (plain(data), data.directed) == (edges, False)


def test_a_snap_header_says_that_it_is_a_graph_and_which_way(read, plain):
    content = "# Directed graph: x\r\n# FromNodeId\tToNodeId\r\n0\t1\r\n"
    data = read(content, "snap.txt")
    assert (plain(data), data.directed) == ([(0, 1)], True)
    assert not read(content, "snap.txt", directed=False).directed


def test_a_row_with_no_target_is_a_node(read, plain):
    data = read("from,to\nann,bo\ncy,\n", graph=True)
    assert (plain(data), data.nodes.to_list()) == ([("ann", "bo")], ["cy"])
    assert "line 3" in data.notes[0]
