"""The formats that are not tables, and that damage to any format gives only a clean error."""

import gzip
import io
import os
import random

import numpy as np
import pytest
from scipy import sparse

from nearwise_cli.readers import FileError, delimited

MATRIX_MARKET = "%%MatrixMarket matrix coordinate real general\n% note\n2 3 2\n1 3 1.5\n2 1 -2\n"
GML = """Creator "a graph [ maker"
graph [ directed 1
  node [ id 0 label "é" ] node [ id 1 label "b" ] node [ id 2 label "alone" ]
  edge [ source 0 target 1 value 2.5 ]
  edge [ source 0 target 1 value 1 ]
]"""
GRAPHML = """<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>7</default></key>
<graph edgedefault="undirected"><node id="1"/><node id="2"/><node id="3"/>
<edge source="1" target="2"><data key="w">0.5</data></edge><edge source="1" target="2"/>
</graph></graphml>"""


def npz(matrix):
    file = io.BytesIO()
    sparse.save_npz(file, sparse.csr_array(np.array(matrix)))
    return file.getvalue()


SAMPLES = {
    "baskets.dat": ("1 2 3 \n\n4\n2 5\n", {1: {1, 2, 3}, 2: {4}, 3: {2, 5}}),
    "baskets.csv": (
        'tea ,"rye, dark",jam\ntea\njam,7up\n',
        {1: {"tea", "rye, dark", "jam"}, 2: {"tea"}, 3: {"jam", "7up"}},
    ),
    "a.svmlight": ("# note\n+1 1:0.5 7:2 # why\n-1\n", {1: {1: 0.5, 7: 2}, 2: {}}),
    "svmlight.txt": ("1,2 qid:4 0:1\n3 qid:5 2:1e3\n", {1: {0: 1}, 2: {2: 1000}}),
    "a.mtx": (MATRIX_MARKET, {0: {2: 1.5}, 1: {0: -2}}),
    "pattern.mtx": (
        "%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n",
        {0: {1: 1}, 1: {0: 1}},
    ),
    "array.mtx": (
        "%%MatrixMarket matrix array integer general\n2 2\n1\n2\n3\n4\n",
        {0: [1, 3], 1: [2, 4]},
    ),
    "a.npz": (npz([[0, 2], [0, 0]]), {0: {1: 2}, 1: {}}),
    "a.fps": ("#FPS1\n#num_bits=12\n0108\t007\n0000\tmol 2\n", {"007": {0, 11}, "mol 2": set()}),
    "a.gr": ("c note\np sp 4 2\na 1 2 5\nc more\na 2 3 0\n", [(1, 2, 5), (2, 3, 0)]),
    "a.gml": (GML, [("é", "b", 2.5), ("é", "b", 1)]),
    "a.graphml": (GRAPHML, [(1, 2, 0.5), (1, 2, 7)]),
    "snap.txt": ("# Directed graph\n# From\tTo\n0\t1\n1\t2\n", [(0, 1), (1, 2)]),
    "texts.csv": ('id,text,n\na,"x, ""y""\nz",1\nb,w,2.5\n', {"a": 'x, "y"\nz', "b": "w"}),
    "long.tsv": ("id\tfeature\tweight\tn\n1\ta\t0,5\t1\n1\tb\t2\t1\n", {1: {"a": 0.5, "b": 2}}),
    "long.csv": (
        "id,feature,weight,n\n1,10,2,7\n1,0,3,7\n20,9,1,100\n",
        {1: {10: 2, 0: 3}, 20: {9: 1}},
    ),
    "wide.csv": ("Title\n\nid;x;y\n1;2,5;3\n2;4;5\n", {1: [2.5, 3], 2: [4, 5]}),
    "records.csv": (
        "a,b,c\nx,1,true\nx,NA,false\n",
        {1: {"a": "x", "b": 1, "c": True}, 2: {"a": "x", "b": None, "c": False}},
    ),
    "lists.csv": (
        'id,vector,features\n1,"[1.5, 2]","[\'a\', \'b\']"\n2,"[3, 4]",[]\n',
        {1: ["a", "b"], 2: []},
    ),
    "vectors.csv": ("id,x\n1,[1.5 2]\n2,[3 4]\n", {1: [1.5, 2], 2: [3, 4]}),
    "a.json": ('[{"id": 1, "text": "a"},\n {"id": 2, "text": "b"}]\n', {1: "a", 2: "b"}),
    "a.jsonl": (
        '{"id":1,"features":{"a":2},"t":[1],"m":{"k":"v"}}\n{"id":2,"features":null}\n',
        {1: {"a": 2}, 2: {}},
    ),
}


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format_reads_plain_and_gzipped(read, plain, name):
    content, expected = SAMPLES[name]
    assert plain(read(content, name)) == expected
    assert plain(read(gzip.compress(as_bytes(content)), f"{name}.gz".upper())) == expected


@pytest.mark.parametrize("name", sorted(SAMPLES.keys() - {"a.npz", "texts.csv"}))
def test_each_text_format_reads_as_windows_saves_it(read, plain, name):
    content, expected = SAMPLES[name]
    assert plain(read("\ufeff" + content.replace("\n", "\r\n") + "\r\n", name)) == expected


def test_what_goes_with_the_items_and_edges(read):
    def sample(name):
        return read(SAMPLES[name][0], name)

    assert sample("a.svmlight").metadata.rows() == [(1,), (-1,)]
    assert sample("svmlight.txt").metadata.rows() == [([1, 2], 4), ([3], 5)]
    assert sample("a.fps").chosen() == {"measure": "tanimoto"}
    graphs = [sample(name) for name in ("a.gr", "a.gml", "a.graphml")]
    assert [graph.directed for graph in graphs] == [True, True, False]
    assert [graph.nodes.to_list() for graph in graphs] == [
        [1, 2, 3, 4],
        ["é", "b", "alone"],
        [1, 2, 3],
    ]


def test_baskets_of_one_length_need_saying_and_repeats_are_reported(read, plain):
    with pytest.raises(FileError, match="--file-type baskets"):
        read("1 2\n3 3\n", "a.dat")
    data = read("1 2\n3 3\n", "a.dat", file_type="baskets")
    assert plain(data) == {1: {1, 2}, 2: {3}}
    assert data.notes == ["members listed again in the same set count once: 1"]


def test_a_matrix_as_a_graph_is_undirected_if_symmetric(read, plain):
    symmetric = read(npz([[0, 2], [2, 0]]), "a.npz", graph=True)
    assert (plain(symmetric), symmetric.directed) == ([(0, 1, 2)], False)
    one_way = read(npz([[0, 2], [3, 0]]), "a.npz", graph=True)
    assert (plain(one_way), one_way.directed) == ([(0, 1, 2), (1, 0, 3)], True)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.svmlight", "1 1:1\n\n1 2:1\n1 3:1 2:1\n", "line 4: expected .* rising"),
        ("a.svmlight", "1 1:1\n1 2:nan\n", "line 2: values must be finite"),
        ("a.svmlight", "1 qid:1 1:1\n1 2:1\n", "line 2: .* no qid"),
        ("a.mtx", MATRIX_MARKET.replace("1.5", "1,5"), "line 4: not an entry"),
        ("a.mtx", MATRIX_MARKET.replace("1 3 1", "1 4 1"), "Line 4"),
        ("a.mtx", MATRIX_MARKET.replace("3 2\n", "3 3\n"), "declares 3 entries but has 2"),
        ("a.mtx", MATRIX_MARKET.replace("real", "complex"), "line 1: expected"),
        ("a.mtx", MATRIX_MARKET.replace("2 3 2", "2000000000 3 2"), "declares 2,000,000,000"),
        ("a.npz", npz([[1, 0], [0, np.inf]]), "row 1: values must be finite"),
        ("a.npz", "text", "scipy.sparse.save_npz"),
        ("a.fps", "00\ta\n0000\tb\n", "line 2: expected 2 hex digits"),
        ("a.fps", "00\ta\n0g\tb\n", "line 2: expected hex"),
        ("a.fps", "#num_bits=4\n10\ta\n", "line 2: a bit beyond"),
        ("a.fps", "00\ta\n01\ta\n", "line 2: the id 'a' is on line 1"),
        ("a.gr", "p sp 2 2\na 1 2 5\n", "declares 2 arcs but has 1"),
        ("a.gr", "p sp 2 1\na 1 3 5\n", "line 2: nodes run from 1 to 2"),
        ("a.gr", "p sp 2 1\na 1 2 -5\n", "line 2: .* cannot be negative"),
        ("a.gr", "p sp 99999999999 0\n", "declares 99,999,999,999 nodes"),
        ("a.gr", "a 1 2 5\n", "line 1: expected `p sp"),
        ("a.gml", GML.replace("2.5", "-2.5"), "edge from 'é' to 'b': .* negative"),
        ("a.gml", GML[:-1], "not valid GML"),
        ("a.graphml", GRAPHML.replace("</graph>", ""), "not valid GraphML: .* line 6"),
        ("a.graphml", GRAPHML.replace(' target="2"/', "/"), "no source or target"),
        ("a.parquet", "text", "not valid Parquet"),
        ("a.xlsx", "PK", "not valid as a spreadsheet"),
    ],
)
def test_a_fault_is_named(read, name, content, message):
    with pytest.raises(FileError, match=f"{name}.*{message}"):
        read(content, name)


ROUNDS = int(os.environ.get("NEARWISE_FUZZ_ROUNDS", "60"))
PIECES = [
    *'\n\r\t ,;"#:-.09e[]{}\0é',
    "",
    "\n\n",
    '""',
    "1e999",
    "nan",
    "9" * 20,
    "null",
    "\\ud800",
]


def mutated(content, generator):
    data = as_bytes(content)
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(data) + 1)
        stop = start + generator.choice([0, 0, 1, 1, 4, 20, len(data)])
        elsewhere = generator.randrange(len(data) + 1)
        options = [generator.choice(PIECES).encode()] * 4 + [data[elsewhere:][:12], b"\xff"]
        data = data[:start] + generator.choice(options) + data[stop:]
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_cleanly_refused(read, plain, name):
    generator, refused = random.Random(name), 0
    for _ in range(ROUNDS):
        try:
            plain(read(mutated(SAMPLES[name][0], generator), name))
        except FileError as error:
            refused += 1
            assert name in str(error).splitlines()[0]  # noqa: PT017
    assert refused


@pytest.mark.parametrize("name", ["texts.csv", "long.tsv", "long.csv", "records.csv", "snap.txt"])
def test_polars_and_the_csv_module_read_damaged_text_alike(read, plain, name, monkeypatch):
    options = {"feature": "feature"} if name == "long.csv" else {}

    def outcome(content):
        try:
            data = read(content, name, **options)
        except FileError as error:
            return str(error)
        return plain(data), data.understood, data.notes

    generator = random.Random(name)
    contents = [mutated(SAMPLES[name][0], generator) for _ in range(ROUNDS)]
    with_polars = list(map(outcome, contents))
    monkeypatch.setattr(delimited, "_read_regular", lambda *_: None)
    assert list(zip(contents, map(outcome, contents), strict=True)) == list(
        zip(contents, with_polars, strict=True)
    )
