"""Ends, weights and direction are never a silent guess, and a frame reads as its file does."""

import json
import math
import random
from collections import namedtuple

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nearwise as nw
from nearwise_cli import readers
from nearwise_cli.readers import FileError

PATH = [(1, 2, 4), (2, 3, 5)]
UNWEIGHTED = [(1, 2, 1), (2, 3, 1)]
# A table as CSV, and whether the graph that it makes is directed, with its edges.
TABLES = {
    "id,source,target\n7,1,2\n8,2,3": (False, UNWEIGHTED),
    "Id,Source,Target\n7,1,2\n8,2,3": (False, UNWEIGHTED),
    "source,target,year\n1,2,1999\n2,3,2004": (False, UNWEIGHTED),
    "source,target,start,end,time\n1,2,0,9,4\n2,3,0,9,5": (False, UNWEIGHTED),
    "Length (m),To_Node_ID,From_Node_ID,start_time,end_time\n4,2,1,0,9\n5,3,2,0,9": (False, PATH),
    "travel_time,length,dst,src\n9,4,2,1\n9,5,3,2": (False, PATH),
    "person,friend,km\n1,2,4\n2,3,5": (False, PATH),
    "source,target,weight\n1,2.0,4\n2,3.0,5\n9,,": (False, PATH),
    "u,v,key,osmid,oneway,length\n1,2,0,7,False,4\n2,3,0,8,True,5": (True, PATH),
    "Source,Target,Type,Weight\n1,2,Directed,4\n2,3,Undirected,5": (True, [*PATH, (3, 2, 5)]),
    "from,to,oneway,cost\n1,2,no,4\n2,3,no,5": (False, PATH),
    "id,source,target,cost,reverse_cost,length\n1,1,2,4,4,0\n2,2,3,5,-1,0\n3,1,3,-1,20,0": (
        True,
        [(1, 2, 4), (2, 1, 4), (2, 3, 5), (3, 1, 20)],
    ),
}
CONTAINERS = [
    lambda frame: frame,
    lambda frame: pl.from_pandas(frame),
    lambda frame: pa.Table.from_pandas(frame),
    lambda frame: frame.to_dict("records"),
    lambda frame: frame.to_records(index=False),
    lambda frame: frame.set_index(list(frame.columns[:2])),
]


def stored(graph):
    data = graph.export()
    rows = data.to_polars().rows()
    return data.directed, sorted(rows if data.directed else [(*sorted(r[:2]), r[2]) for r in rows])


@pytest.mark.parametrize("text", TABLES)
def test_a_table_reads_alike_from_a_file_and_any_container(client, name, save, text):
    path = save(text)
    frame, expected = pd.read_csv(path), TABLES[text]
    graph = readers.read(path, graph=True).create(client, name)
    assert stored(graph) == expected
    for container in CONTAINERS:
        copy = client.create_graph(f"{name}-copy", container(frame), replace=True)
        assert (stored(copy), copy.info().node_count) == (expected, graph.info().node_count)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("home,away,year\n1,2,1999", {}, "do not say where each edge starts .*source"),
        ("boss,worker\n1,2", {"directed": True}, "do not say where each edge starts"),
        ("from,to,cost,distance\n1,2,3,4", {}, "any of the columns cost, distance"),
        ("from,to,weight\n1,2,3\n2,3,", {}, "a weight is needed; .*default.weight"),
        ("from,to,cost\n1,2,-1", {}, "cannot be negative"),
        ("from,to,weight\n1,,1\n1,2,1", {}, "but the row has a weight"),
        ("from,to,oneway\n1,2,maybe", {}, "neither one way nor both"),
        ("from,to,km\n1,2,3", {"weight": "miles"}, "no 'miles'; they have km"),
    ],
)
def test_both_refuse_what_could_mean_two_things(client, name, save, text, options, message):
    with pytest.raises(FileError, match=message):
        readers.read(save(text), graph=True, **options)
    with pytest.raises(nw.InvalidInput, match=message):
        client.create_graph(name, pl.read_csv(save(text)), **options)


def test_options_settle_it(client, name, save):
    path = save("worker,boss,cost,distance\n2,1,0,4\n3,2,0,")
    options = {"source": "Boss", "target": "worker", "weight": "distance", "default_weight": 5}
    assert stored(readers.read(path, directed=True, **options).create(client, name)) == (True, PATH)
    graph = client.create_graph(name, pl.read_csv(path), True, replace=True, **options)
    assert stored(graph) == (True, PATH)
    with pytest.raises(nw.InvalidInput, match=r"weight is \['t', 'd'\], not a string"):
        client.create_graph(name, pl.read_csv(path), weight=["t", "d"])


def test_networkx_views_and_named_tuples(client, name):
    multi = nx.MultiDiGraph([(1, 2, {"length": 4}), (1, 2, {"length": 6}), (2, 3, {"length": 5})])
    row = namedtuple("Row", "id target source")
    for edges, expected in [
        (multi.edges, (True, UNWEIGHTED)),
        (multi.edges(keys=True), (True, UNWEIGHTED)),
        (multi.edges(keys=True, data="length"), (True, PATH)),
        (nx.MultiGraph(multi).edges(keys=True, data=True), (False, PATH)),
        (list(multi.edges(keys=True, data=True)), (False, PATH)),
        (multi, (True, PATH)),
        ([row(7, 2, 1), row(8, 3, 2)], (False, UNWEIGHTED)),
        (pd.DataFrame(PATH), (False, PATH)),
        (nx.to_pandas_adjacency(nx.DiGraph(multi)), (True, UNWEIGHTED)),
        (
            pd.DataFrame(PATH).groupby([0, 1])[2].sum().rename_axis([None] * 2).rename(None),
            (False, PATH),
        ),
    ]:
        assert stored(client.create_graph(name, edges, replace=True)) == expected
    with pytest.raises(nw.InvalidInput, match="edge 1, from 2 to 3, has weight None"):
        client.create_graph(name, [(1, 2, 4), (2, 3)], replace=True)


WRITERS = {
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "net": nx.write_pajek,
    "txt": nx.write_edgelist,
    "edgelist": nx.write_weighted_edgelist,
    "json": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph))),
    "csv": lambda graph, path: nx.to_pandas_edgelist(graph).to_csv(path),
    "parquet": lambda graph, path: nx.to_pandas_edgelist(graph).to_parquet(path),
}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
def test_what_networkx_writes_has_its_distances(client, name, tmp_path, suffix, kind):
    rng, original = random.Random(suffix), kind()
    for _ in range(25):
        ends = (f"n{node}" for node in rng.sample(range(9), 2))
        original.add_edge(*ends, weight=rng.choice([5e-05, 2.5, 1e21, 3.0]))
    WRITERS[suffix](original, tmp_path / f"g.{suffix}")
    says = suffix in ("graphml", "gexf", "gml", "net", "json")
    data = readers.read(tmp_path / f"g.{suffix}", directed=None if says else original.is_directed())
    nodes, lengths = list(original), dict(nx.all_pairs_dijkstra_path_length(original))
    expected = [[lengths[a].get(b, math.inf) for b in nodes] for a in nodes]
    np.testing.assert_allclose(data.create(client, name).matrix(nodes), expected, rtol=1e-12)


GRAPHML = """<graphml><key id="l" for="all" attr.name="length" attr.type="string">
<default>4</default></key>
<key id="b" for="edge" attr.name="lit" attr.type="boolean"/><graph edgedefault="directed">
<node id="1"><graph><node id="2"/><node id="3"/>
<edge source="2" target="3" directed="false"><data key="l"> 5 </data>
<data key="b"> true </data></edge>
</graph></node><edge source="1" target="2"/></graph></graphml>"""
GML = """graph [ node [ id 1 x -Inf ] node [ id 2 x NaN ]
edge [ source 1 target 2 weight 5e-05 graphics [ weight 9 ] ] ]"""


@pytest.mark.parametrize(
    ("file", "text", "directed", "edges"),
    [
        ("a.xml", GRAPHML, True, [(1, 2, 4), (2, 3, 5), (3, 2, 5)]),
        ("a.gml", GML, False, [(1, 2, 5e-05)]),
        (
            "a.txt",
            "a b {'weight': np.float64(2.5), 'line': <LINE (0 1)>}",
            False,
            [("a", "b", 2.5)],
        ),
        ("a.edges", "from to\n1.0 1.1\n2.0 1.0", False, [("1.0", "1.1"), ("2.0", "1.0")]),
        ("a.adjlist", "1 2 3\n2\n3", False, [(1, 2), (1, 3)]),
        ("out.x", "% asym posweighted\n% 2 3 3\n1 2 4 999\n2 3 5 999", True, PATH),
        ("out.x", "% sym unweighted\n1 2 1 999", False, [(1, 2)]),
        ("out.x", "% bip unweighted\n1 1", False, [("L1", "R1")]),
        (
            "a.txt",
            "# Wiki\n# Directed graph\n# FromNodeId\tToNodeId\tSign\n1\t2\t-1",
            True,
            [(1, 2)],
        ),
        ("a.edges", "# target source\n2 1", False, [(1, 2)]),
        ("a.txt", "c a clique\np edge 3 1\ne 1 2", False, [(1, 2)]),
    ],
)
def test_a_file_is_read_as_it_says(read, plain, file, text, directed, edges):
    data = read(text, file)
    assert (data.directed, sorted(plain(data))) == (directed, edges)


def test_attributes_weigh_an_edge_list_that_is_said_to_have_no_header(read, plain):
    assert plain(read("a b {'weight': 2.5}", "a.txt", graph=True, header=False)) == [
        ("a", "b", 2.5)
    ]


def test_a_general_matrix_is_directed_even_if_it_happens_to_be_symmetric(read):
    text = "%%MatrixMarket matrix coordinate pattern general\n2 2 2\n1 2\n2 1\n"
    assert read(text, "a.mtx", graph=True).directed


def test_added_edges_keep_the_direction_that_their_file_states(client, name, read):
    graph = client.create_graph(name, directed=True)
    read("% sym positive\n1 2 4\n", "out.x").add_to(client, name)
    assert stored(graph) == (True, [(1, 2, 4), (2, 1, 4)])
    client.create_graph(name, replace=True)
    with pytest.raises(nw.InvalidInput, match="--undirected"):
        read("% asym positive\n1 2 4\n", "out.x").add_to(client, name)
